"""Pictures of lines as examples, distorted a little each time."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from tolka.corpus.excerpt import Excerpt
from tolka.errors import DataError, MissingExtraError
from tolka.search.source import Features
from tolka.store.bundle import Manifest
from tolka.store.front_ends import Patches
from tolka.training.data.dataset import Epoch, Example, Indices
from tolka.training.media.arrays import Values, decoded_arrays
from tolka.training.media.corpus import FolderCorpus
from tolka.training.media.items import Item, usable_items

try:
    from PIL import Image, ImageFilter

    from tolka.images.excerpts import excerpt_pictures
    from tolka.images.ink import is_blank
    from tolka.images.pixels import framed, picture_features
except ImportError:
    raise MissingExtraError("reading pictures", "images") from None

_DETAIL = 2  # lines are cached at up to this many times the model's height

# Distances are shares of the line's height.
_MARGIN = 0.12
_WOBBLE = 0.03
_SLANT = 0.2
_STRETCH = 0.15  # of the width, as a whole and from one part to the next
_BLUR = 0.02
_NOISE = 8  # grey levels


class Lines:
    unit = "lines"

    def __init__(self, model: Manifest, augmentation: float) -> None:
        assert isinstance(model.config.front_end, Patches)
        self._model, self._patches = model, model.config.front_end
        self._augmentation = augmentation

    def items(self, corpus: FolderCorpus) -> list[Item]:
        key = corpus.digest, self._patches.height, self._patches.channels, self._patches.centred
        arrays = decoded_arrays(corpus.data, key, partial(self._decode, corpus.excerpts), np.uint8)
        return usable_items(corpus, list(zip(corpus.excerpts, arrays, strict=True)), self._model)

    def features(self, line: Item) -> Features:
        return picture_features(Image.fromarray(line.values), self._patches)

    def epoch(self, lines: Sequence[Item], drawn: Indices, random: np.random.Generator) -> Epoch:
        return Epoch(
            drawn,
            np.array([self._lengths(line) for line in lines], np.int32),
            lambda number, random: self._example(lines[number], random),
            # Stretched lines all cost the same, and a batch of only short texts teaches little.
            batches_by_length=not self._patches.stretched,
        )

    def _decode(self, excerpts: list[Excerpt]) -> Iterator[Values | DataError]:
        for excerpt, picture in zip(excerpts, excerpt_pictures(excerpts), strict=True):
            if isinstance(picture, DataError):
                yield picture
            elif is_blank(picture):  # it would teach the model to invent
                yield DataError(f"{excerpt.place} has a text, but its picture is blank")
            else:
                line = framed(picture, self._patches)  # so that its length is known for batching
                line = line.convert("L") if self._patches.channels == 1 else line.copy()
                line.thumbnail((line.width, _DETAIL * self._patches.height))
                yield np.asarray(line)

    def _lengths(self, line: Item) -> tuple[int, int]:
        patches, (height, width, *_) = self._patches, line.values.shape
        rows, columns = patches.grid
        if not patches.stretched:
            columns = min(-(-width * patches.height // (height * patches.patch_width)), columns)
        return rows * columns, len(line.direction.generation.target(line.tokens))

    def _example(self, line: Item, random: np.random.Generator) -> Example:
        picture = Image.fromarray(line.values)
        if random.random() < self._augmentation:
            picture = worn(warped(picture, random), random)
        return picture_features(picture, self._patches), line.target()


def warped(line: Image.Image, random: np.random.Generator) -> Image.Image:
    """With another slant, width and margins, and an unsteady baseline. No ink is cut off."""
    width, height = line.size
    parts = max(round(width / height / 2), 1)
    lean = random.uniform(-_SLANT, _SLANT) * height / 2
    left, right, above, below = random.uniform(0, _MARGIN, 4) * height
    xs = np.linspace(-abs(lean) - left, width + abs(lean) + right, parts + 1)
    shifts = random.uniform(-_WOBBLE, _WOBBLE, parts + 1) * height
    tops, bottoms = shifts - shifts.max() - above, shifts - shifts.min() + height + below

    stretches = random.uniform(1 - _STRETCH, 1 + _STRETCH, parts + 1)
    edges = np.append(0, np.ceil(np.diff(xs) * stretches[0] * stretches[1:]).cumsum()).astype(int)
    size = int(edges[-1]), round(bottoms[0] - tops[0])
    mesh = [  # each upright part of the result, and the four corners that it is taken from
        (
            (edges[a], 0, edges[b], size[1]),
            (
                *(xs[a] + lean, tops[a], xs[a] - lean, bottoms[a]),
                *(xs[b] - lean, bottoms[b], xs[b] + lean, tops[b]),
            ),
        )
        for a, b in pairwise(range(parts + 1))
    ]
    paper = np.percentile(np.atleast_3d(np.asarray(line)), 70, axis=(0, 1))
    # What lies outside the line comes out transparent, and there the paper shows.
    bent = line.convert(line.mode + "A").transform(
        size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR
    )
    result = Image.new(line.mode, size, tuple(paper.astype(int).tolist()))
    result.paste(bent, mask=bent)
    return result


def worn(line: Image.Image, random: np.random.Generator) -> Image.Image:
    """With bolder or fainter strokes, and as another scanner would see it."""
    pixels = np.asarray(line, np.float32)
    if random.random() < 0.5:
        neighbours = np.roll(pixels, 1, 0), np.roll(pixels, 1, 1), pixels
        changed = np.min(neighbours, 0) if random.random() < 0.5 else np.max(neighbours, 0)
        pixels = pixels + random.uniform(0, 0.7) * (changed - pixels)
    mean = pixels.mean()
    pixels = mean * random.uniform(0.85, 1.1) + (pixels - mean) * random.uniform(0.7, 1.2)
    pixels += random.uniform(0, _NOISE) * random.standard_normal(pixels.shape, np.float32)
    line = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    if random.random() < 0.3:
        line = line.filter(ImageFilter.GaussianBlur(random.uniform(0, _BLUR) * line.height))
    return line
