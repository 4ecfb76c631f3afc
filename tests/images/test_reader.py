import subprocess
import sys

import numpy as np
import pytest
from drawn_pages import DrawnPage
from PIL import Image
from scipy import ndimage
from scripted_reading import scripted_reader
from tiny_models import tiny_model, tiny_reading_model

import tolka
from tolka.documents.page_layout import Region
from tolka.images.paragraphs import join_lines
from tolka.images.recognition import Recogniser, _Part
from tolka.images.result import LineReading, Segment


def blots(count):
    """A line of words, each of which is a blot."""
    picture = Image.new("L", (40 * count + 10, 32), 255)
    for at in range(count):
        picture.paste(0, (40 * at + 10, 8, 40 * at + 30, 24))
    return picture


def a_word_for_each_blot(picture):
    return " ".join(["a"] * ndimage.label(picture < 0)[1])


def kinds(reading):
    return [warning.kind for warning in reading.warnings]


def test_many_lines_come_back_in_order():
    counts = [1 + at * 7 % 9 for at in range(50)]
    readings = scripted_reader(a_word_for_each_blot).read_lines(map(blots, counts))
    assert [len(reading.text.split()) for reading in readings] == counts


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize(("count", "max_length"), [(100, 256), (20, 14)])
def test_a_line_too_long_for_the_picture_or_the_output_is_read_whole(count, max_length, beam):
    reader = scripted_reader(a_word_for_each_blot, max_length=max_length)
    [reading] = reader.read_lines([blots(count)], beam=beam)
    assert reading.text.split() == ["a"] * count
    assert len(reader.shown) > 1


def test_a_line_is_parted_by_its_length_once_centred():
    line, page = blots(70), Image.new("L", (6000, 150), 255)
    page.paste(line, (0, 60))
    reader = scripted_reader(["a"], centred=True)
    close, wide = (reading.text for reading in reader.read_lines([line, page]))
    assert close == wide != "a"


def test_the_wide_gaps_of_a_table_are_not_shown_to_the_model():
    row = Image.new("L", (900, 32), 255)
    row.paste(blots(2), (0, 0))
    row.paste(blots(1), (600, 0))
    reader = scripted_reader(a_word_for_each_blot)
    assert [reading.text for reading in reader.read_lines([row])] == ["a a a"]
    assert [picture.shape[1] < 50 for picture in reader.shown] == [True, True]


def test_the_parts_of_a_line_are_joined_in_the_direction_of_their_script():
    row = Image.new("L", (900, 32), 255)
    row.paste(blots(2), (0, 0))
    row.paste(blots(1), (600, 0))
    words = {"a": "\u05d2", "a a": "\u05d3"}
    [reading] = scripted_reader(lambda part: words[a_word_for_each_blot(part)]).read_lines([row])
    assert reading.text == "\u05d2 \u05d3"


def test_a_blank_line_is_never_shown_to_the_model():
    grain = np.random.default_rng(0).normal(0, 4, (40, 400)) + np.linspace(120, 220, 400)
    ruled = Image.new("L", (400, 40), 230)
    ruled.paste(40, (0, 30, 400, 32))
    ruled.paste(0, (90, 10, 92, 12))
    lines = [Image.fromarray(grain.astype(np.uint8)), ruled, Image.new("RGB", (1, 1))]
    reader = scripted_reader(["invented"])
    assert [(each.text, each.warnings) for each in reader.read_lines(lines)] == [("", [])] * 3
    assert not reader.shown


def test_a_faint_line_is_not_blank():
    [reading] = scripted_reader(["a"]).read_lines([blots(1).point(lambda v: 200 if v else 175)])
    assert reading.text == "a"


@pytest.mark.parametrize(
    ("text", "max_length", "kind"),
    [
        ("the " * 6, 99, "loop"),
        ("The house is small", 3, "truncated"),
        ("", 99, "empty"),
        ("a\ufffd", 99, "doubtful"),
    ],
)
def test_a_fault_gets_a_warning(text, max_length, kind):
    [reading] = scripted_reader([text], max_length=max_length).read_lines([blots(8)])
    assert kinds(reading) == [kind]


def test_a_sure_phrase_does_not_hide_a_doubtful_one(monkeypatch):
    def read_part(_, picture, *limits):
        return [_Part("a", -0.1, 30, True) if picture.width > 100 else _Part("0", -2, 2, True)]
        yield

    monkeypatch.setattr(Recogniser, "_read", read_part)
    row = Image.new("L", (900, 32), 255)
    row.paste(blots(8), (0, 0))
    row.paste(blots(1), (800, 0))
    [reading] = scripted_reader([]).read_lines([row])
    assert (reading.text, reading.confidence > 0.9, kinds(reading)) == ("a 0", True, ["doubtful"])


def test_a_page_gives_its_lines_with_their_places(tmp_path):
    page = DrawnPage(500, 300)
    page.column(30, 50, 250, 2)
    page.photograph(310, 40, 470, 240)
    page.picture.save(tmp_path / "a.png")
    reading = scripted_reader(["one", "two"]).read(str(tmp_path / "a.png"))
    assert (reading.text, kinds(reading)) == ("one\ntwo", ["unread"])
    for segment, line in zip(reading.segments, page.lines, strict=True):
        assert segment.box == pytest.approx(line.box, abs=6)
        assert (segment.page, segment.confidence) == (1, pytest.approx(0.99, abs=0.001))


@pytest.mark.parametrize("degrees", [0, 180])
def test_a_page_that_reads_better_upside_down_gets_a_warning(tmp_path, monkeypatch, degrees):
    def read(_, line):
        ink = np.asarray(line) < 128
        is_upright = ink[:, : line.width // 2].sum() > ink[:, line.width // 2 :].sum()
        return LineReading("a", 0.6 if is_upright else 0.3)
        yield

    monkeypatch.setattr(Recogniser, "read", read)
    page = DrawnPage(400, 200)
    for y in (50, 100, 150):
        page.write(20, y, "WMBWMB", stroke_width=1)
        page.write(125, y, "little tiles lit")
    page.picture.rotate(degrees).save(tmp_path / "a.png")
    assert kinds(scripted_reader([]).read(tmp_path / "a.png")) == ["upside_down"] * bool(degrees)


def test_a_stored_model_reads_without_torch_and_a_random_one_is_doubted(tmp_path):
    tiny_reading_model(tmp_path / "model")
    blots(2).save(tmp_path / "a.png")
    program = (
        "import sys, tolka\n"
        "reading = tolka.load_reader('model', threads=1).read('a.png')\n"
        "print(len(reading.segments), len(reading.warnings), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"1 1 False\n"


def test_a_text_model_is_refused(tmp_path):
    tiny_model(tmp_path / "model")
    with pytest.raises(tolka.TolkaError, match="tolka translate"):
        tolka.load_reader(tmp_path / "model")


def paragraphs(*blocks):
    segments = [
        Segment("", (), text=text, region=Region(str(at)), page=1, confidence=1, warnings=[])
        for at, block in enumerate(blocks)
        for text in block.split("\n")
    ]
    return [paragraph.text for paragraph in join_lines(segments)]


def test_lines_are_joined_over_hyphens_columns_and_page_numbers():
    assert paragraphs(
        "The Harbour at Night",
        "The ships came in before the eve-\nning , and left again with the .\nmorning tide.\n"
        "Nobody in the North-\nWest had seen such a fleet, nor",
        "17",
        "would they for years.",
    ) == [
        "The Harbour at Night",
        "The ships came in before the evening, and left again with the morning tide.",
        "Nobody in the North-West had seen such a fleet, nor would they for years.",
        "17",
    ]


def test_no_line_is_lost_in_joining():
    lines = ["> quoted", "- ", "1.", "-----", "", "a) first item", "b) second", "-", ">"]
    assert " ".join(paragraphs("\n".join(lines))).split() == " ".join(lines).split()
