"""Has a model read one line, and checks what it wrote."""

import math
import unicodedata
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
import regex
from msgspec import structs
from PIL import Image
from scipy import ndimage

from tolka.errors import ConfigError
from tolka.images import ink
from tolka.images.pixels import framed, patch_rows
from tolka.images.result import LineReading, ReadingWarning
from tolka.search.beam import BeamSearch
from tolka.search.greedy import GreedySearch
from tolka.search.protocol import SearchInput
from tolka.store.front_ends import Patches
from tolka.text.direction import is_mostly_right_to_left
from tolka.text.sentences import needs_space
from tolka.translation.coroutines import Coroutine, gather
from tolka.translation.decoding import PRUNING_MARGIN
from tolka.translation.options import MAX_BEAM
from tolka.translation.runtime import Runtime

DOUBTFUL = 0.7  # a lower confidence gets a warning
MAX_ASPECT = 30  # a line that is more times as wide as high is read in parts
MAX_PARTS = 64
LINES_AHEAD = 32  # enough to fill a batch; each holds megabytes of features

_MAX_SQUEEZE = 1.25  # of a line, for a model that keeps proportions
_MAX_GAP = 2  # heights of a line
_MAX_HALVINGS = 3  # of a line whose text does not end
_TOKENS_PER_HEIGHT = 10  # of a line's length: over three narrow letters of three bytes each
_LOOP = regex.compile(r"(\p{L}.{1,30}?)\1{4,}|(\p{L})\2{11,}|(\d+ )\3{11,}")
_UNWRITABLE = regex.compile(r"[\p{Cc}\p{Cs}\ufffe\uffff]")


class _Part(NamedTuple):
    text: str
    log_prob: float
    tokens: int
    is_finished: bool


class Recogniser:
    def __init__(self, runtime: Runtime, beam: int | None, right_to_left: bool = False) -> None:
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise ConfigError(f"beam is {beam}; use 1 to {MAX_BEAM}")
        self._runtime, self.right_to_left = runtime, right_to_left
        self._patches = patches = cast(Patches, runtime.model.config.front_end)
        generation = runtime.model.transcription().generation
        self._generation = structs.replace(generation, beam=beam or generation.beam)
        own_aspect = _MAX_SQUEEZE * patches.width / patches.height
        self._max_aspect = max(own_aspect, MAX_ASPECT) if patches.stretched else own_aspect

    def read(self, line: Image.Image) -> Coroutine[LineReading]:
        phrases = split_into_phrases(line)
        parts = yield from self._read_all(phrases, _MAX_HALVINGS, MAX_PARTS / line.width)
        texts = [part.text for part in parts if part.text]
        # The script tells the order of the parts, even where no language was named.
        letters = "".join(filter(str.isalpha, "".join(texts)))
        if is_mostly_right_to_left(letters) if letters else self.right_to_left:
            texts.reverse()
        text = "".join(a + " " * needs_space(a, b) for a, b in pairwise([*texts, ""])).strip()
        return LineReading(text, _confidence(parts), _warnings(parts))

    def _read_all(
        self, pictures: list[Image.Image], halvings: int, parts_per_pixel: float = 0
    ) -> Coroutine[list[_Part]]:
        found = yield from gather([self._read(one, halvings, parts_per_pixel) for one in pictures])
        return [part for parts in found for part in parts]

    def _read(
        self, picture: Image.Image, halvings: int, parts_per_pixel: float
    ) -> Coroutine[list[_Part]]:
        """What is too wide for the model is cut up first, within `parts_per_pixel` of its width."""
        seen = framed(picture, self._patches)
        count = min(seen.width / seen.height / self._max_aspect, parts_per_pixel * picture.width)
        if count > 1:
            return (yield from self._read_all(split_at_gaps(picture, math.ceil(count)), halvings))
        if ink.is_blank(picture):
            return []
        model, aspect = self._runtime.model, picture.width / picture.height
        limit = min(32 + round(_TOKENS_PER_HEIGHT * aspect), model.config.max_length)
        features = patch_rows(seen, self._patches)
        inputs = SearchInput(features, self._generation, limit, margin=PRUNING_MARGIN)
        search = GreedySearch(inputs) if self._generation.beam == 1 else BeamSearch(inputs)
        [[output, *_]] = yield self._runtime.scheduler.submit([search])
        text = _clean(model.tokenizer.target.decode(output.tokens))
        if not output.finished and halvings and aspect > 2:
            # Half of a line fits the model's output, and seldom starts the same loop.
            halves = split_at_gaps(picture, 2)
            return (yield from self._read_all(halves, 0 if _loops(text) else halvings - 1))
        return [_Part(text, output.log_prob, len(output.tokens) + 1, output.finished)]


def split_into_phrases(line: Image.Image) -> list[Image.Image]:
    """A line without its wide gaps, such as those in a table, which a model fills with words."""
    inked = np.flatnonzero(_ink_in_columns(line))
    widest = max(_MAX_GAP * line.height, line.width / MAX_PARTS)
    if not len(inked) or np.diff([0, *inked, line.width]).max() <= widest:
        return [line]
    margin = line.height // 4 + 1
    return [
        line.crop((max(run[0] - margin, 0), 0, min(run[-1] + margin, line.width), line.height))
        for run in np.split(inked, np.flatnonzero(np.diff(inked) > widest) + 1)
    ]


def split_at_gaps(line: Image.Image, count: int) -> list[Image.Image]:
    """Parts of about the same width, cut where there is least ink."""
    if count < 2:
        return [line]
    nearby = ndimage.gaussian_filter1d(_ink_in_columns(line), max(line.height / 8, 1))
    step, cuts = line.width / count, [0]
    for index in range(1, count):
        start, end = round((index - 0.25) * step), round((index + 0.25) * step)
        cuts.append(start + int(np.argmin(nearby[start : end + 1])))
    edges = pairwise(sorted({*cuts, line.width}))
    return [line.crop((left, 0, right, line.height)) for left, right in edges]


def _ink_in_columns(line: Image.Image) -> ink.Floats:
    dark = ink.darkness(ink.greys(line), min(line.size))
    return np.asarray((dark > ink.noise_floor(dark)).sum(axis=0, dtype=float))


def _clean(text: str) -> str:
    """One line, which any format can hold."""
    return unicodedata.normalize("NFC", " ".join(_UNWRITABLE.sub(" ", text).split()))


def _loops(text: str) -> bool:
    return bool(_LOOP.search(text))


def _confidence(parts: list[_Part]) -> float:
    tokens = sum(part.tokens for part in parts)
    return math.exp(min(sum(part.log_prob for part in parts), 0) / max(tokens, 1))


def _warnings(parts: list[_Part]) -> list[ReadingWarning]:
    if any(_loops(part.text) for part in parts):
        return [ReadingWarning("loop", "the text repeats itself, so the model may have looped")]
    if not all(part.is_finished for part in parts):
        return [ReadingWarning("truncated", "the text did not end, so some may be missing")]
    if not all(part.text for part in parts):
        return [ReadingWarning("empty", "there is ink for which the model wrote nothing")]
    if any("\ufffd" in part.text for part in parts):
        return [ReadingWarning("doubtful", "\ufffd stands for a character that is incomplete")]
    # A sure line must not hide what the model made of a stain beside it.
    if (least := min((_confidence([part]) for part in parts), default=1)) < DOUBTFUL:
        what = " of a part" if len(parts) > 1 else ""
        return [ReadingWarning("doubtful", f"the model is unsure{what} (confidence {least:.2f})")]
    return []
