from random import Random

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFont, features

from tolka.corpus.folders import read_folder
from tolka.images.drawing.fonts import Font
from tolka.images.drawing.printing import typeset
from tolka.images.drawing.texts import wrap

TEXT = "The house is small, and the garden behind it is smaller still.\nIt has 3 trees.\n"


@pytest.fixture
def draw(tolka, tmp_path):
    """Draws with the font that comes with Pillow, which has little but ASCII."""
    (tmp_path / "font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)

    def run(text, *options, output="lines"):
        (tmp_path / "text.txt").write_bytes(text.encode())
        font = "--font", tmp_path / "font.ttf"
        return tolka("draw", tmp_path / "text.txt", *font, "-o", tmp_path / output, *options)

    return run


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def texts(folder):
    return [excerpt.text for excerpt in read_folder(folder).usable()]


def test_the_folder_is_data_and_has_all_the_text_once(draw, tmp_path):
    assert draw(TEXT, "--length", 20).status == 0
    lines = texts(tmp_path / "lines")
    assert max(map(len, lines)) <= 20
    assert sorted(" ".join(lines).split()) == sorted(TEXT.split())


def test_the_seed_and_the_visible_text_decide_the_pictures(draw, tmp_path):
    untidy = "\ufeff\r\n" + TEXT.replace("\n", " \r\n").replace("garden ", "gar\xadden\t")
    for output, text, seed in [("a", TEXT, 1), ("b", untidy, 1), ("c", TEXT, 2)]:
        draw(text, "--count", 7, "--seed", seed, output=output)
    assert len(texts(tmp_path / "a")) == 7
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_a_character_that_the_font_lacks_is_never_drawn(draw, tmp_path):
    status, _, err = draw("A cat\nA 猫\n", "--count", 5)
    assert (status, "U+732B" in err) == (0, True)
    assert "猫" not in "".join(texts(tmp_path / "lines"))
    status, _, err = draw("猫\n", output="none")
    assert (status, "no line can be drawn" in err) == (1, True)
    assert not (tmp_path / "none").exists()


def test_text_that_needs_shaping_is_refused_where_pillow_cannot_shape(draw, monkeypatch):
    monkeypatch.setattr(features, "check", lambda feature: False)
    status, _, err = draw("Plain\nسلام\n")
    assert (status, "line 2" in err, "FriBiDi" in err) == (1, True, True)


def test_bad_input_is_named_and_nothing_is_overwritten(draw, tmp_path):
    assert "no text" in draw(" \n\u200b\n").err
    assert "scalable font" in draw(TEXT, "--font", tmp_path / "text.txt").err
    draw(TEXT)
    before = contents(tmp_path / "lines")
    assert "exists already" in draw("Other text").err
    assert contents(tmp_path / "lines") == before


@given(st.text("ab 猫e\u0301", max_size=80), st.integers(1, 30))
def test_wrapping_loses_nothing_and_splits_no_letter(text, longest):
    text = " ".join(word.lstrip("\u0301") for word in text.split())
    lines = list(wrap(text, longest, Random(0)))
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(len(regex.findall(r"\X", line)) <= longest for line in lines)
    assert not any(line.startswith("\u0301") for line in lines)


@pytest.mark.skipif(not features.check("raqm"), reason="Pillow cannot shape text here")
def test_arabic_is_joined_and_starts_on_the_right():
    try:
        font = Font(ImageFont.truetype("DejaVuSans.ttf").path)
    except OSError:
        pytest.skip("the font DejaVu Sans is not installed")
    ink = typeset("لسسس", font, True, np.random.default_rng(0))  # the first letter is the tall one
    is_inked = np.asarray(ink.crop(ink.getbbox())) > 0
    assert is_inked.any(0).all()
    assert is_inked[0].argmax() > 0.8 * is_inked.shape[1]


def test_some_lines_are_cut_at_their_ink_and_others_have_room(draw, tmp_path):
    font = Font(tmp_path / "font.ttf")
    inks = [typeset("Happy", font, False, np.random.default_rng(seed)) for seed in range(20)]
    rooms = [ink.height - ink.crop(ink.getbbox()).height for ink in inks]
    assert (min(rooms), max(rooms) > 8) == (0, True)
