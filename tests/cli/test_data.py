import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest

from tolka.corpus import downloads, tatoeba

TEXTS = {"val.en": b"A dog.\n", "val.de": b"Ein Hund.\n"}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path):
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


@pytest.fixture
def fetch(tolka, served, tmp_path, monkeypatch):
    """Runs the command against a local server of the folder `served`."""
    monkeypatch.setenv("TOLKA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}/"
        yield lambda name: tolka("data", name, "-o", tmp_path / "out", "--mirror", mirror)
        server.shutdown()


@pytest.fixture
def small_corpus(served, tmp_path, monkeypatch):
    rows = ["corpus\tname\tbytes\tsha256\turl"]
    for name, text in TEXTS.items():
        packed = gzip.compress(text)
        (served / f"{name}.gz").write_bytes(packed)
        facts = f"{len(packed)}\t{hashlib.sha256(packed).hexdigest()}"
        rows.append(f"multi30k\t{name}\t{facts}\thttps://host.invalid/{name}.gz")
    (tmp_path / "table").write_text("\n".join(rows))
    monkeypatch.setattr(downloads, "TABLE", tmp_path / "table")


def test_a_corpus_is_unpacked_and_then_needs_no_network(fetch, small_corpus, served, tmp_path):
    done = fetch("Multi30k")
    assert (done.status, done.out) == (0, f"{tmp_path / 'out' / 'val'}\n")
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == TEXTS
    (served / "val.en.gz").unlink()
    assert fetch("multi30k").status == 0


def test_a_file_with_another_checksum_is_not_kept(fetch, small_corpus, served, tmp_path):
    (served / "val.en.gz").write_bytes(gzip.compress(b"A cat.\n"))
    done = fetch("multi30k")
    assert done.status == 1
    assert "checksum" in done.err
    assert not (tmp_path / "out").exists()


def test_a_file_of_the_users_is_not_replaced(fetch, small_corpus, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/val.de").write_text("mine")
    assert "is there already" in fetch("multi30k").err
    assert (tmp_path / "out/val.de").read_text() == "mine"


def test_failures_name_a_remedy(fetch):
    assert "check the network" in fetch("wmt14").err
    assert "one of multi30k, tatoeba, wmt14" in fetch("europarl").err


def serve_tatoeba(served, english, chinese):
    path = served / urlsplit(tatoeba.URL).path[1:]
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w") as archive:
        archive.writestr("Tatoeba.cmn-en.en", english)
        archive.writestr("Tatoeba.cmn-en.cmn", chinese)
    return path


def test_tatoeba_is_split_the_same_each_time(fetch, served, tmp_path):
    numbers, out = range(200), tmp_path / "out"
    english, chinese = ("".join(map(form.format, numbers)) for form in ("Line {}.\n", "第{}句\n"))
    serve_tatoeba(served, english, chinese)
    for _ in range(2):
        done = fetch("tatoeba")
        assert (done.status, done.out) == (0, f"{out / 'test'}\n{out / 'dev'}\n{out / 'train'}\n")
    found = {}
    for part in ("test", "dev", "train"):
        lines = [(out / f"{part}.{side}").read_text("utf-8").splitlines() for side in ("en", "zh")]
        found[part] = [int(line[5:-1]) for line in lines[0]]
        assert lines[1] == [f"第{number}句" for number in found[part]]
    assert sorted(number for part in found.values() for number in part) == list(numbers)
    assert found["test"] == [56, 136, 114, 94, 8]  # scores compare only while the rule stays


@pytest.mark.parametrize(
    ("chinese", "damage"),
    [
        ("狗。\n", lambda content: content.replace(b"A dog", b"A cat")),
        ("狗。\n", lambda content: content[:-30]),
        ("狗。\n", lambda content: content.replace(b"cmn-en", b"yue-en")),
        ("狗。\n猫。\n", lambda content: content),
    ],
)
def test_a_wrong_archive_of_tatoeba_is_refused(fetch, served, tmp_path, chinese, damage):
    path = serve_tatoeba(served, "A dog.\n", chinese)
    path.write_bytes(damage(path.read_bytes()))
    assert "is not the archive that it should be" in fetch("tatoeba").err
    assert not (tmp_path / "out").exists()


def test_the_published_checksums_fit_the_test_sets(fetch, served, data, tmp_path, monkeypatch):
    rows = downloads.TABLE.read_text().splitlines()
    rows = rows[:1] + [row for row in rows if "\tnewstest2014" in row]
    (tmp_path / "table").write_text("\n".join(rows))
    monkeypatch.setattr(downloads, "TABLE", tmp_path / "table")
    for download in downloads.downloads_of("wmt14"):
        path = served / urlsplit(download.url).path[1:]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((data / "wmt14" / download.name).read_bytes())
    assert fetch("wmt14").status == 0
    assert len((tmp_path / "out/newstest2014-fr.fr").read_bytes().splitlines()) == 3003
