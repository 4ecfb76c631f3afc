import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tolka.images.centring import centred


def written(text="The garden behind the house is small", size=40):
    """Cut right at its ink."""
    ink = Image.new("L", (30 * size, 3 * size))
    ImageDraw.Draw(ink).text((size, size), text, 255, ImageFont.load_default(size))
    return ImageOps.invert(ink.crop(ink.getbbox()))


def ruled(line):
    line = ImageOps.expand(line, (0, 20, 0, 0), 255)
    ImageDraw.Draw(line).rectangle((0, 0, line.width, 4), 0)
    return line


def pale_with_a_speck(line):
    line = line.point(lambda grey: 190 + grey // 4)
    ImageDraw.Draw(line).rectangle((66, 15, 69, 18), 0)
    return line


def outline(line):
    return np.asarray(centred(line).resize((60, 16), Image.Resampling.BOX), float).ravel()


@pytest.mark.parametrize(
    "cut",
    [
        lambda line: ImageOps.expand(line, (30, 60, 4, 110), 255),
        lambda line: line.resize((4 * line.width, 4 * line.height)),
        lambda line: line.rotate(4, Image.Resampling.BILINEAR, expand=True, fillcolor=255),
        lambda line: line.point(lambda grey: 110 + grey // 3).convert("RGB"),
        ruled,
        pale_with_a_speck,
    ],
    ids=["margins", "size", "slope", "shade", "rule", "speck"],
)
def test_the_cut_of_a_line_does_not_matter(cut):
    line = written()
    assert np.abs(outline(cut(line)) - outline(line)).mean() < 8
    assert np.abs(outline(ImageOps.mirror(line)) - outline(line)).mean() > 16


def test_a_line_that_was_cut_at_its_ink_ends_in_paper():
    greys = np.asarray(centred(written()))
    assert greys[:, [*range(5), *range(-5, 0)]].min() == 255


def test_a_mark_far_above_and_pencil_at_the_end_are_kept():
    line = ImageOps.expand(written(), (0, 40, 200, 0), 255)
    ImageDraw.Draw(line).ellipse((300, 0, 312, 12), 0)
    ImageDraw.Draw(line).rectangle((line.width - 30, 50, line.width - 24, 70), 200)
    greys = np.asarray(centred(line))
    assert greys[:2].min() < 100
    assert 150 < greys[:, -60:].min() < 220


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (9000, 3), (40, 40)])
@pytest.mark.parametrize("has_dot", [False, True])
def test_a_picture_with_next_to_nothing_stays_small(size, has_dot):
    line = Image.new("L", size, 255)
    line.putpixel((0, 0), 0 if has_dot else 255)
    assert all(0 < new <= max(old, 50) for new, old in zip(centred(line).size, size, strict=True))
