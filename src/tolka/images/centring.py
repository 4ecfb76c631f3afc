"""Brings the writing of a line to one place, size and shade, however the line was cut out.

A small model knows only the margins that it was trained with. As in OCRopus (Breuel et al. 2013),
the size comes from how far the ink lies from its middle, which needs no knowledge of the script.
"""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from tolka.images import ink

# Distances are in spreads. A spread is the ink's mean distance from the line's middle.
_BODY = 3  # on either side of the middle; a tall letter ends about there
_BORDER = 1  # above and below that, into which all further writing is squeezed
_MARGIN = 2  # at both ends, so that a model sees where the text stops

_MAX_HEIGHT = 256  # pixels; a higher picture is reduced first
_LEAST_SPREAD = 1 / 64  # of the picture's height, so that dots are not blown up without bound
_PALE = 0.3  # of the strokes' darkness; what is paler is kept, but not measured


def centred(line: Image.Image) -> Image.Image:
    """A line in black on white, level, and with the usual margins. No writing is cut off."""
    grey = ink.greys(line).reduce(-(-line.height // _MAX_HEIGHT))
    dark = ink.darkness(grey, grey.height)
    marks = dark > ink.noise_floor(dark)
    if not marks.any():
        return Image.new("L", grey.size, 255)
    writing = _without_rules(marks)
    dark = (dark / _usual_darkness(dark * writing)).clip(0, 1)

    ys, xs = np.nonzero(writing)
    is_stroke = dark[ys, xs] > _PALE
    slope, middle = _middle_line(xs[is_stroke] + 0.5, ys[is_stroke] + 0.5)
    heights = ys + 0.5 - (middle + slope * (xs + 0.5))
    spread = max(np.abs(heights[is_stroke]).mean(), _LEAST_SPREAD * grey.height, 1)
    body = round(_BODY * spread)
    border = round((_BODY + _BORDER) * spread) - body
    above = max(math.ceil(-heights.min()) + 1, body + border)
    below = max(math.ceil(heights.max()) + 1, body + border)

    left, width = xs.min() - _MARGIN * spread, round(np.ptp(xs) + 2 * _MARGIN * spread)
    level = Image.fromarray((255 - 255 * dark).astype(np.uint8)).transform(
        (width, above + below),
        Image.Transform.AFFINE,
        (1, 0, left, slope, 1, middle + slope * left - above),
        Image.Resampling.BILINEAR,
        fillcolor=255,
    )

    def band(top: int, bottom: int, rows: int) -> ink.Integers:
        box = 0, top, width, bottom
        return np.asarray(level.resize((width, rows), Image.Resampling.BOX, box))

    top, bottom = above - body, above + body
    bands = band(0, top, border), band(top, bottom, 2 * body), band(bottom, level.height, border)
    return Image.fromarray(np.vstack(bands))


def _without_rules(marks: ink.Mask) -> ink.Mask:
    """Underlines and the page's edge are longer than any stroke, and would count as tall ink."""
    length = 2 * int(marks.any(axis=1).sum()) + 1
    cores = ndimage.minimum_filter1d(marks, length, mode="constant")
    writing: ink.Mask = marks & ~ndimage.maximum_filter1d(cores, length)
    return writing if writing.any() else marks


def _usual_darkness(dark: ink.Floats) -> float:
    """That of the strokes in most columns, so that a speck does not decide for a line in pencil."""
    peaks = dark.max(axis=0)
    return float(dark[dark > np.quantile(peaks[peaks > 0], 0.75) / 2].mean())


def _middle_line(xs: ink.Floats, ys: ink.Floats) -> tuple[float, float]:
    """The slope of the straight line through the ink, and its height at the left edge."""
    across, down = xs - xs.mean(), ys - ys.mean()
    covariance, variance = (across * down).mean(), across.var() + 1
    height = 2 * _BODY * np.abs(down - covariance / variance * across).mean()
    # The slope of a short word would come from its tall letters, so it is drawn towards none.
    slope = covariance / (variance + height**2)
    return float(slope), float(ys.mean() - slope * xs.mean())
