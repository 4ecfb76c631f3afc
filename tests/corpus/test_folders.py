import unicodedata

import pytest
from media_folders import write

from tolka.corpus.excerpt import Medium
from tolka.corpus.folders import is_media_folder, read_folder
from tolka.errors import DataError

ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Layout>
<Page WIDTH="100" HEIGHT="80"><PrintSpace><TextBlock>
<TextLine ID="a" HPOS="1" VPOS="2" WIDTH="90" HEIGHT="20"><String CONTENT="Été  1928"/></TextLine>
<TextLine ID="b" HPOS="1" VPOS="30" WIDTH="90" HEIGHT="20"><String CONTENT=""/></TextLine>
</TextBlock></PrintSpace></Page></Layout></alto>"""


def entries(folder):
    return [
        (entry.path.relative_to(folder).as_posix(), entry.left_out or entry.text)
        for entry in read_folder(folder).entries
    ]


@pytest.mark.parametrize(
    "table",
    [
        'file_name,text\nclips/a.wav,"Yes, we can"\nclips/é.wav,Grüße\n',
        "file_name,text\nclips/a.wav,Yes, we can\nclips/é.wav,Grüße\n",
        "\ufeffFile Name;Transcription\r\nclips\\a.wav;Yes, we can\r\n;\r\nCLIPS\\É.WAV;Grüße\r\n",
        "My clips\n\nid\tsentence\tpath\n1\tYes, we can\ta.wav\n2\tGrüße\té.wav",
        "sep=;\nfile;text\nC:\\Data\\clips\\a.wav;Yes, we can\n/home/x/clips/é.wav;Grüße\n",
        'a|Yes, we can|Yes, we can\né|Grüße|"Grüße" he said\n',
        unicodedata.normalize("NFD", "file_name,text\n./clips/a.wav,Yes, we can\né.wav") + ",Grüße",
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, table):
    write(tmp_path, {"Metadata.CSV": table, "clips/a.wav": "", "clips/é.wav": "", "._a.wav": ""})
    assert entries(tmp_path) == [("clips/a.wav", "Yes, we can"), ("clips/é.wav", "Grüße")]


def test_a_folder_counts_once_however_many_links_lead_to_it(tmp_path):
    write(tmp_path, {"first/a.wav": "", "first/a.txt": "one"})
    (tmp_path / "latest").symlink_to(tmp_path / "first")
    assert entries(tmp_path) == [("first/a.wav", "one")]


def test_each_subfolder_may_have_a_table_with_languages(tmp_path):
    files = {
        "de/metadata.csv": "file_name,text,language\n1.ogg,eins,German\n",
        "fr/metadata.jsonl": '{"file_name": "1.ogg", "text": "un", "locale": "fr_fr"}\n',
    }
    folder = read_folder(write(tmp_path, files | {"de/1.ogg": "", "fr/1.ogg": ""}))
    assert [(each.text, each.language) for each in folder.entries] == [
        ("eins", "de"),
        ("un", "fr-FR"),
    ]


def test_nothing_is_left_out_in_silence(tmp_path, caplog):
    table = "file_name,text\nann/1.wav,one\nben/1.wav,uno\nann/2.wav,\nann/3.wav,3,5\n"
    write(tmp_path, {"metadata.csv": table} | {f"ann/{n}.wav": "" for n in range(1, 5)})
    assert entries(tmp_path) == [
        ("ann/1.wav", "one"),
        ("ben/1.wav", "missing file"),  # and not Ann's file of that name
        ("ann/2.wav", "empty text"),
        ("ann/3.wav", "more cells than columns"),
        ("ann/4.wav", "missing text"),
    ]
    assert len(read_folder(tmp_path).usable()) == 1
    assert "1 missing file, 1 empty text" in caplog.text
    assert "metadata.csv, line 3: no file is 'ben/1.wav'" in caplog.text


def test_a_table_without_the_columns_is_refused_with_its_labels(tmp_path):
    write(tmp_path, {"metadata.csv": "clip,words\na.wav,one\n", "a.wav": ""})
    with pytest.raises(DataError, match=r"line 1: cannot find .* the file has 'clip', 'words'"):
        read_folder(tmp_path)


def test_subtitles_give_what_is_spoken_in_each_cue(tmp_path):
    srt = "1\n00:00:01,000 --> 00:00:02,500\n- <i>Hallo</i>\n- Ja? [Tür]\n"
    vtt = "WEBVTT\n\n00:03.000 --> 00:04.000\n<v Ann>R&amp;D\n"
    files = {"a.mp4": "", "a.de.srt": srt, "b.mp3": "", "b.vtt": vtt, "b.fr.vtt": "", "b.txt": "x"}
    found = read_folder(write(tmp_path, files | {"cover.jpg": ""})).entries
    assert [(each.text, each.span, each.language, each.place) for each in found] == [
        ("Hallo Ja?", (1, 2.5), "de", "a.de.srt, line 2"),
        ("R&D", (3, 4), "", "b.vtt, line 3"),
    ]


def test_pictures_have_a_line_of_text_or_a_layout(tmp_path):
    files = {"1.bin.png": "", "1.gt.txt": "\ufeffA line\r\n", "1.txt": "an earlier reading"}
    files |= {"2.JPG": "", "alto/2.xml": ALTO, "3.tif": "", "3.txt": "Two\nlines"}
    files |= {"4.png": "", "4.gt.txt": b"\xe9t\xe9", "5.gt.txt": "alone", "README.txt": "Hello"}
    assert entries(write(tmp_path, files)) == [
        ("1.bin.png", "A line"),
        ("2.JPG", "Été 1928"),
        ("2.JPG", "empty text"),
        ("3.tif", "page without lines"),
        ("4.png", "unreadable text"),
        ("5.gt.txt", "missing file"),
    ]
    folder = read_folder(tmp_path, encoding="cp1252")
    assert (folder.medium, folder.entries[4].text) == (Medium.PICTURE, "été")


def test_a_prefix_comes_before_a_folder_of_its_name(tmp_path):
    write(tmp_path, {"train/a.wav": "", "train.txt": "", "train.zip": "", "texts/train.en": ""})
    assert is_media_folder(tmp_path / "train")
    assert not is_media_folder(tmp_path / "texts")
    assert not is_media_folder(write(tmp_path, {"train.en": "", "train.de": ""}) / "train")


def test_accents_that_are_stored_apart_are_composed(tmp_path):
    write(tmp_path, {"a.png": "", "a.xml": unicodedata.normalize("NFD", ALTO)})
    assert entries(tmp_path)[0] == ("a.png", "\xc9t\xe9 1928")
