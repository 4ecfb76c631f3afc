"""A picture or a recording as the viewer needs it: what the model reads, and what people see."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tolka.errors import DataError, MissingExtraError
from tolka.search.source import Features
from tolka.store.config import ModelConfig
from tolka.store.front_ends import Patches, Spectrogram

MAX_SHOWN = 1400, 400  # pixels of a picture
MAX_COLUMNS = 300  # of a recording's attention; more positions are summed, to keep the page small
_PAGE_HEIGHT = 500  # pixels; a higher picture that is not much wider is hardly one line

logger = logging.getLogger("tolka")


@dataclass(frozen=True)
class Medium:
    kind: Literal["picture", "recording"]
    features: Features
    greys: NDArray[np.uint8]  # the picture or the spectrogram
    # (rows, columns, n): the positions of the memory that lie over each part of `greys`
    cells: NDArray[np.int64]
    seconds: float = 0.0


def open_line(path: Path, config: ModelConfig, patches: Patches) -> Medium:
    from tolka.images.cutting import cut_line
    from tolka.images.pictures import open_picture
    from tolka.images.pixels import framed, patch_rows

    picture = cut_line(open_picture(path))
    if picture.height > max(_PAGE_HEIGHT, picture.width / 2):
        logger.warning("%s looks like a page, but is read as one line; crop it to a line", path)
    picture = framed(picture, patches)
    features = patch_rows(picture, patches)
    rows, columns = config.memory_grid(len(features))
    positions = len(patches.leading_tokens) + np.arange(rows * columns)
    cells = positions.reshape(rows, columns, order="C" if patches.stretched else "F")
    picture.thumbnail(MAX_SHOWN)
    return Medium("picture", features, np.asarray(picture.convert("L")), cells[..., None])


def open_recording(path: Path, spectrogram: Spectrogram) -> Medium:
    """As much of its start as the model hears at once."""
    try:
        from tolka.speech.audio import Audio
        from tolka.speech.spectrogram import log_mel
    except ModuleNotFoundError as error:
        raise MissingExtraError("showing attention over a recording", "speech") from error

    samples = Audio(path, spectrogram.rate).read(0, spectrogram.seconds + 1)
    if not len(samples):
        raise DataError(f"{path} has no sound; name another recording")
    if len(samples) > spectrogram.samples:
        logger.warning("only the first %g seconds of %s are shown", spectrogram.seconds, path)
    samples = samples[: spectrogram.samples]
    features = log_mel(samples, spectrogram)
    frames = features.vectors[: -(-len(samples) // spectrogram.hop)]
    positions = spectrogram.positions(len(frames))
    summed = -(-positions // MAX_COLUMNS)
    cells = np.arange(positions - positions % summed).reshape(1, -1, summed)
    loudness = (frames - frames.min()) / (np.ptp(frames) or 1)
    greys = np.rint(255 * (1 - loudness**2)).astype(np.uint8).T[::-1]  # low pitches below
    return Medium("recording", features, greys, cells, len(samples) / spectrogram.rate)
