"""A shard has the pairs that one model makes of one text. It lies in the run's folder.

Pairs are appended to its file, and its progress is saved after they are on the disk. So after a
kill at any moment, the file is cut back to the saved size, and the work goes on from there.
"""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from tolka.errors import TrainingError
from tolka.store.files import durable
from tolka.training.data.corpus import Corpus, digest_of
from tolka.training.folder import RunFolder
from tolka.training.spec import RunSpec
from tolka.training.synthetic.plain_text import PlainText
from tolka.training.synthetic.teachers import Teacher

_CHUNK = 1 << 20


class ShardProgress(Struct, kw_only=True):
    model: str
    text: str
    read: int = 0  # sentences
    line: int = 0  # that of the last one
    is_complete: bool = False
    kept: int = 0
    left_out: dict[str, int] = {}  # by reason
    seconds: float = 0
    size: int = 0  # of the file of pairs, in bytes
    crc32: int | None = None  # of those bytes; an older run has none
    digest: str = ""  # of that file, when the work last ended


@dataclass(frozen=True)
class Shard:
    teacher: Teacher
    text: Corpus | PlainText
    pairs: Path

    @property
    def text_name(self) -> str:
        return self.text.data if isinstance(self.text, Corpus) else str(self.text.path)

    def read_progress(self) -> ShardProgress:
        """None has been made if there is no record, or if the file of pairs is gone."""
        if self.pairs.exists():
            with suppress(FileNotFoundError, msgspec.DecodeError):
                return msgspec.json.decode(self._progress_file.read_bytes(), type=ShardProgress)
        return ShardProgress(model=self.teacher.name, text=self.text_name)

    def cut_back(self, progress: ShardProgress) -> None:
        """Drop what was written after the last save. Edited pairs are refused, and left whole."""
        crc32, unread = 0, progress.size
        with self.pairs.open("a+b") as file:
            file.seek(0)
            while chunk := file.read(min(unread, _CHUNK)):
                crc32, unread = zlib.crc32(chunk, crc32), unread - len(chunk)
            if unread or progress.crc32 not in (None, crc32):
                raise _changed(self)
            file.truncate(progress.size)
        progress.crc32 = crc32

    def write_progress(self, progress: ShardProgress) -> None:
        with durable(self._progress_file) as temporary:
            temporary.write_bytes(msgspec.json.format(msgspec.json.encode(progress)) + b"\n")

    @property
    def _progress_file(self) -> Path:
        return self.pairs.with_suffix(".progress.json")


@dataclass(frozen=True)
class SyntheticCorpus(Corpus):
    is_back_translated: bool = False


def shards_of(spec: RunSpec, folder: RunFolder) -> list[Shard]:
    """Teachers translate DATA's sources and the plain text. Back-translators have only theirs."""
    if not (teaching := spec.teaching):
        return []
    sources: list[Corpus | PlainText] = [*spec.corpora, *teaching.monolingual]
    return [
        Shard(teacher, text, folder.synthetic / f"{kind}-{one}-text-{other}.jsonl")
        for kind, teachers, texts in (
            ("teacher", teaching.teachers, sources),
            ("back-translator", teaching.back_translators, teaching.monolingual_target),
        )
        for one, teacher in enumerate(teachers, 1)
        for other, text in enumerate(texts, 1)
    ]


def synthetic_corpora(spec: RunSpec, folder: RunFolder) -> list[SyntheticCorpus]:
    """The pairs of the shards, once making has ended. They must be as they were made."""
    corpora = []
    for shard in shards_of(spec, folder):
        progress = shard.read_progress()
        if not progress.digest or progress.digest != digest_of([shard.pairs]):
            raise _changed(shard)
        if progress.kept:
            is_backward = shard.teacher.is_backward
            corpora.append(SyntheticCorpus(str(shard.pairs), *spec.languages, "utf-8", is_backward))
    return corpora


def _changed(shard: Shard) -> TrainingError:
    return TrainingError(
        f"{shard.pairs} or its .progress.json is missing or has changed; restore it, "
        "or choose another output folder. To train on edited pairs, give them as DATA"
    )
