"""Makes a picture of one line, as if it had been printed and scanned."""

import math
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from tolka.images.drawing.fonts import Font, needs_shaping

_TYPE_SIZE = 48  # pixels; the line is drawn this large, and then scaled down
_BLACK_AND_WHITE_SHARE = 0.3  # of the pictures, as many scanners and archives make them


def typeset(text: str, font: Font, right_to_left: bool, random: Generator) -> Image.Image:
    """The ink alone, light on black, with varied spacing."""
    face, is_shaped = font.sized(_TYPE_SIZE), needs_shaping(text)
    direction = "rtl" if right_to_left else None
    text = text.replace(" ", " " * random.choice([1, 2], p=[0.8, 0.2]))  # as in justified text
    # Letters can be set apart only where they do not join.
    is_tracked = not (is_shaped or right_to_left) and random.random() < 0.2
    runs = list(text) if is_tracked else [text]
    tracking = _TYPE_SIZE * random.uniform(-0.02, 0.1)
    widths = [face.getlength(run, direction=direction) + tracking for run in runs]
    margin = 2 * _TYPE_SIZE  # for stacked marks and flourishes
    ink = Image.new("L", (math.ceil(sum(widths)) + 2 * margin, 2 * margin + _TYPE_SIZE))
    pen = ImageDraw.Draw(ink)
    for run, left in zip(runs, np.cumsum([margin, *widths[:-1]]), strict=True):
        pen.text((left, margin + _TYPE_SIZE), run, 255, face, "ls", direction=direction)
    left, top, right, bottom = ink.getbbox() or (0, 0, *ink.size)
    # A line of small letters or dots stays as high as others, or it would be scaled up.
    top, bottom = min(top, margin + _TYPE_SIZE // 3), max(bottom, margin + _TYPE_SIZE)
    # Many programs cut a line right at its ink, and others leave room.
    room = _TYPE_SIZE * max(random.uniform(-0.4, 1.2), 0)
    margins = room * random.uniform(0, [0.4, 0.25, 0.4, 0.25])
    return ink.crop(tuple(np.add((left, top, right, bottom), margins * (-1, -1, 1, 1))))


def distort(ink: Image.Image, random: Generator) -> Image.Image:
    """Heavier or lighter, slanted, askew, wider or narrower, and of another size."""
    spread, weight = random.uniform(0.4, 1.2), random.uniform(0.75, 2)
    ink = ink.filter(ImageFilter.GaussianBlur(spread))
    greys = np.asarray(ink)
    full = np.median(greys[greys >= greys.max() // 3]) + 1  # so that a hairline does not fade away
    ink = ink.point([round(255 * min(weight * grey / full, 1) ** 1.5) for grey in range(256)])

    slant = random.normal(0, 0.04)
    rise = random.normal(0, 0.06) * ink.height  # from one end of the line to the other
    size = ink.width + math.ceil(abs(slant) * ink.height), ink.height + math.ceil(abs(rise))
    shear = 1, slant, min(-slant * ink.height, 0), rise / ink.width, 1, min(-rise, 0)
    ink = ink.transform(size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR)

    scale, stretch = random.uniform(0.45, 1), random.uniform(0.85, 1.15)
    size = math.ceil(ink.width * scale * stretch), math.ceil(ink.height * scale)
    return ink.resize(size, Image.Resampling.BILINEAR)


def save_as_scan(ink: Image.Image, stem: Path, random: Generator) -> None:
    """Write the ink on uneven paper, as a JPEG or as a PNG in black and white."""
    cover = np.asarray(ink, np.float32) / 255
    grain = random.standard_normal(cover.shape, np.float32)
    if random.random() < _BLACK_AND_WHITE_SHARE:
        # The grain roughens the edges of strokes. The threshold is low, to keep the thin ones.
        is_paper = cover * (1 + random.uniform(0, 0.25) * grain) < random.uniform(0.2, 0.4)
        Image.fromarray(is_paper).save(stem.with_suffix(".png"))
        return
    paper = random.uniform(170, 255) + random.uniform(0, 12) * _blotches(ink, random)
    black = random.uniform(0, 80) + random.uniform(0, 15) * _blotches(ink, random)
    greys = paper + (black - paper) * cover + random.uniform(0, 8) * grain
    picture = Image.fromarray(greys.clip(0, 255).astype(np.uint8))
    picture.save(stem.with_suffix(".jpg"), quality=int(random.integers(40, 90)))


def _blotches(like: Image.Image, random: Generator) -> np.ndarray:
    """Smooth noise, with about one light or dark spot to a letter."""
    coarse = random.standard_normal((2, 2 + like.width // like.height), np.float32)
    return np.asarray(Image.fromarray(coarse).resize(like.size, Image.Resampling.BILINEAR))
