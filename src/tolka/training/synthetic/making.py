"""Makes a run's shards: translates each text, within the time that the run allows for it."""

import logging
import math
import os
import time
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO, NamedTuple

from tolka.corpus import faults
from tolka.corpus.pair import Pair
from tolka.corpus.reading import tally
from tolka.corpus.writing import as_json
from tolka.errors import DataError
from tolka.text.sentences import on_one_line
from tolka.training.data.arrays import LOG_EVERY_SECONDS
from tolka.training.data.corpus import Corpus, digest_of
from tolka.training.folder import RunFolder
from tolka.training.spec import RunSpec
from tolka.training.synthetic.dev_lines import DevLines
from tolka.training.synthetic.plain_text import PlainText
from tolka.training.synthetic.selection import Selection, Sentence
from tolka.training.synthetic.shards import Shard, ShardProgress, shards_of
from tolka.translation.pipeline import Pipeline
from tolka.translation.result import Translation
from tolka.translation.runtime import Runtime
from tolka.translation.translator import Translator

log = logging.getLogger("tolka")

SAVE_SECONDS = 2  # the most work that a kill can lose
_ORDINARY_FAULTS = (faults.IN_DEV, faults.DUPLICATE, faults.NO_WORDS)


class _Size(NamedTuple):
    characters: int
    lines: int


def make_pairs(spec: RunSpec, folder: RunFolder, device: str, threads: int) -> None:
    """Make or resume every shard, within the share of --minutes that making pairs may take."""
    dev = DevLines(spec.dev.pairs() if spec.dev else (), spec.languages)
    shards = shards_of(spec, folder)
    # All text is read first, so that a bad line is found before hours are spent.
    texts = dict.fromkeys([*spec.corpora, *(shard.text for shard in shards)])
    sizes = {text: _size(text) for text in texts}

    # Each shard gets an equal part of the time left. The short ones go first, and pass theirs on.
    shards.sort(key=lambda shard: sizes[shard.text])
    seconds = 60 * spec.recipe.minutes * spec.recipe.teacher_share or math.inf
    folder.synthetic.mkdir(exist_ok=True)
    for done, shard in enumerate(shards):
        progress, lines = shard.read_progress(), sizes[shard.text].lines
        maker = _Maker(spec, shard, progress, dev, lines)
        try:
            maker.run(seconds / (len(shards) - done), device, threads)
        except KeyboardInterrupt:
            log.info(f"the pairs so far are in {folder.synthetic}; the same command resumes")
            raise
        _report(shard, progress, lines, spec.recipe.teacher_share)
        seconds -= progress.seconds
    if not any(shard.read_progress().kept for shard in shards):
        raise DataError(
            "no usable pair was made; check with tolka translate that the model can translate "
            "this text, and give enough --minutes for it to do so"
        )


def _size(text: Corpus | PlainText) -> _Size:
    """It splits no sentences, since that would take a huge text longer than the whole run."""
    lines = ((p.line, p.source) for p in text.pairs()) if isinstance(text, Corpus) else text.lines()
    characters = last = 0
    for number, line in lines:
        characters, last = characters + len(line), number
    return _Size(characters, last)


class _Maker:
    def __init__(
        self, spec: RunSpec, shard: Shard, progress: ShardProgress, dev: DevLines, lines: int
    ) -> None:
        self._spec, self._shard, self._progress, self._lines = spec, shard, progress, lines
        source, target = spec.languages
        languages = (target, source) if shard.teacher.is_backward else (source, target)
        self._selection = Selection(dev, languages)
        self._clock_origin = time.monotonic() - progress.seconds

    def run(self, seconds: float, device: str, threads: int) -> None:
        """Make pairs until the text ends, or the shard has had `seconds` in all."""
        shard, progress = self._shard, self._progress
        shard.cut_back(progress)
        with shard.pairs.open("ab") as file:
            if not progress.read or (not progress.is_complete and progress.seconds < seconds):
                runtime = Runtime.open(shard.teacher.model, device=device, threads=threads)
                pipeline = Pipeline(runtime, *shard.teacher.pair, self._spec.prefix or None)
                with closing(runtime), Translator(pipeline) as translator:
                    self._append(translator, file, seconds)
        progress.digest = digest_of([shard.pairs])
        shard.write_progress(progress)

    def _append(self, translator: Translator, file: BinaryIO, seconds: float) -> None:
        shard, progress = self._shard, self._progress
        saved, logged = progress.seconds, -math.inf
        for sentence, translation in self._translated(translator):
            self._take(sentence, translation, file)
            progress.seconds = time.monotonic() - self._clock_origin
            if progress.seconds >= seconds:
                break
            if progress.seconds - saved >= SAVE_SECONDS:
                self._save(file)
                saved = progress.seconds
            if progress.seconds - logged >= LOG_EVERY_SECONDS:
                log.info(
                    f"{shard.teacher.name} is translating {shard.text_name}: "
                    f"line {progress.line:,} of {self._lines:,}"
                )
                logged = progress.seconds
        else:
            progress.is_complete = True
        self._save(file)

    def _translated(self, translator: Translator) -> Iterator[tuple[Sentence, Translation]]:
        waiting: deque[Sentence] = deque()  # unlike `tee`, the translator's thread may fill it

        def texts() -> Iterator[str]:
            for sentence in self._selection.sentences(self._shard.text, self._progress.read):
                waiting.append(sentence)
                yield "" if sentence.fault else sentence.text

        beam = self._spec.recipe.teacher_beam or None
        for translation in translator.translate_many(texts(), beam=beam):
            yield waiting.popleft(), translation

    def _take(self, sentence: Sentence, translation: Translation, file: BinaryIO) -> None:
        progress = self._progress
        progress.read, progress.line = progress.read + 1, sentence.line
        pair = Pair(sentence.text, on_one_line(translation.text).strip(), sentence.line)
        if fault := sentence.fault or self._selection.fault_of_pair(pair, translation):
            progress.left_out[fault] = progress.left_out.get(fault, 0) + 1
            return
        if self._shard.teacher.is_backward:
            pair = pair._replace(source=pair.target, target=pair.source)
        line = f"{as_json(pair, *self._spec.languages)}\n".encode()
        progress.size += file.write(line)
        progress.crc32 = zlib.crc32(line, progress.crc32 or 0)
        progress.kept += 1

    def _save(self, file: BinaryIO) -> None:
        file.flush()
        os.fsync(file.fileno())
        self._shard.write_progress(self._progress)


def _report(shard: Shard, progress: ShardProgress, lines: int, share: float) -> None:
    left_out = Counter(progress.left_out)
    log.info(
        f"{shard.teacher.name} made {progress.kept:,} pairs of {shard.text_name}, in {shard.pairs}"
        + (f"; left out: {tally(left_out)}" if left_out else "")
    )
    if not progress.is_complete:
        log.warning(
            f"{shard.text_name}: translating stopped at line {progress.line:,} of {lines:,}, "
            f"since making pairs may take {share:.0%} of --minutes; for more pairs, raise "
            "--minutes or teacher_share in a new run"
        )
    if sum(n for fault, n in left_out.items() if fault not in _ORDINARY_FAULTS) > progress.kept:
        log.warning(
            f"{shard.text_name}: most sentences gave no usable pair; check that the text is in "
            f"{shard.teacher.pair[0]}, and that {shard.teacher.name} translates it well"
        )
