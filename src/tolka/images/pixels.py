"""The weightless half of a patch front end: from a picture to rows of features."""

import numpy as np
from PIL import Image

from tolka.images.centring import centred
from tolka.search.source import Features
from tolka.store.front_ends import Patches


def picture_features(picture: Image.Image, patches: Patches) -> Features:
    """One row for each patch of an 8-bit picture of any size, in the order that `Patches` gives."""
    return patch_rows(framed(picture, patches), patches)


def patch_rows(picture: Image.Image, patches: Patches) -> Features:
    """The same for a picture that is framed already."""
    pixels = np.atleast_3d(np.array(resized(picture, patches), np.float32))
    pixels /= 255
    pixels -= np.asarray(patches.mean, np.float32)
    pixels /= np.asarray(patches.deviation, np.float32)
    rows, _ = patches.grid
    cut = pixels.reshape(rows, patches.patch_height, -1, patches.patch_width, patches.channels)
    row, y, column, x, channel = range(5)
    order = (row, column) if patches.stretched else (column, row)
    return Features(cut.transpose(*order, channel, y, x).reshape(-1, patches.feature_width))


def framed(picture: Image.Image, patches: Patches) -> Image.Image:
    """What the model sees of a picture, before it is resized."""
    return centred(picture) if patches.centred else picture


def resized(picture: Image.Image, patches: Patches) -> Image.Image:
    """In the model's size. A picture that is too wide is squeezed, and never cut."""
    _, columns = patches.grid
    if not patches.stretched:
        width = picture.width * patches.height / picture.height
        columns = min(max(round(width / patches.patch_width), 1), columns)
    size = columns * patches.patch_width, patches.height
    picture = picture.convert("L" if patches.channels == 1 else "RGB")
    return picture.resize(size, Image.Resampling[patches.resampling.upper()])
