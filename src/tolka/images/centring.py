"""Brings the writing of a line to one place, size and shade, however the line was cut out.

A small model knows only the margins that it was trained with. As in OCRopus (Breuel et al. 2013),
the size comes from how far the ink lies from its middle, which needs no knowledge of the script.
"""

import math

import numpy as np
from PIL import Image

from tolka.images import ink

# Distances are in spreads. A spread is the ink's mean distance from the line's middle.
_BODY = 3  # on either side of the middle; a tall letter ends about there
_BORDER = 1  # above and below that, into which all further ink is squeezed
_MARGIN = 2  # at both ends, so that a model sees where the text stops

_MAX_HEIGHT = 128  # pixels; a higher picture is reduced first
_LEAST_SPREAD = 1 / 24  # of the picture's height, so that a dash is not blown up to a bar
_INK = 0.3  # of the strokes' darkness; what is paler does not count in measuring


def centred(line: Image.Image) -> Image.Image:
    """A line in black on white, level, and with the usual margins. No ink is cut off."""
    grey = ink.greys(line).reduce(-(-line.height // _MAX_HEIGHT))
    dark = ink.darkness(grey, grey.height)
    if not (strokes := dark[dark > dark.max() / 2]).size:
        return Image.new("L", grey.size, 255)
    floor = min(ink.noise_floor(dark), _INK * strokes.mean())
    inked = np.flatnonzero(dark.max(axis=0) > floor)  # with pencil that stands beside ink
    dark = (dark / strokes.mean()).clip(0, 1)

    ys, xs = (at + 0.5 for at in np.nonzero(dark > _INK))
    across = xs - xs.mean()
    # The slope of a short word would come from its tall letters, so it is drawn towards none.
    slope = (across * ys).mean() / (across.var() + grey.height**2)
    heights = ys - ys.mean() - slope * across
    spread = max(np.abs(heights).mean(), _LEAST_SPREAD * grey.height, 1)
    body, border = round(_BODY * spread), round(_BORDER * spread)
    above, below = (
        max(math.ceil(far) + 1, body + border) for far in (-heights.min(), heights.max())
    )

    left, width = inked[0] - _MARGIN * spread, round(np.ptp(inked) + 2 * _MARGIN * spread)
    top = ys.mean() + slope * (left - xs.mean()) - above
    level = Image.fromarray((255 - 255 * dark).astype(np.uint8)).transform(
        (width, above + below),
        Image.Transform.AFFINE,
        (1, 0, left, slope, 1, top),
        Image.Resampling.BILINEAR,
        fillcolor=255,
    )
    bands = (0, above - body, border), (above - body, above + body, 2 * body)
    parts = [
        level.resize((width, rows), Image.Resampling.BOX, (0, start, width, end))
        for start, end, rows in (*bands, (above + body, level.height, border))
    ]
    return Image.fromarray(np.vstack(parts))
