"""Fetches the public corpora, by pinned addresses and the checksums of downloads.tsv."""

import csv
import gzip
import hashlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import urlopen

from tolka.errors import ConfigError, DataError
from tolka.store.files import cache_folder, staged

TABLE = Path(__file__).with_name("downloads.tsv")
CREDITS = {
    "multi30k": "image captions in en, de and fr; Elliott, Frank, Sima'an and Specia 2016; "
    "for research use",
    "tatoeba": "short sentences in en and zh; the contributors of tatoeba.org, through OPUS "
    "(Tiedemann 2012); CC BY 2.0 FR",
    "wmt14": "the news test sets of 2013 and 2014 in en, de and fr; Bojar et al. 2013 and 2014; "
    "for research use",
}
CHUNK = 1 << 16
TIMEOUT = 30  # seconds of silence


class Download(NamedTuple):
    name: str  # of the file, once it is unpacked
    size: int
    sha256: str
    url: str

    @property
    def cached(self) -> Path:
        return cache_folder() / "downloads" / self.sha256

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


def credit_of(corpus: str) -> str:
    if corpus not in CREDITS:
        raise ConfigError(f"there is no corpus {corpus!r}; choose one of {', '.join(CREDITS)}")
    return CREDITS[corpus]


def mirrored(url: str, mirror: str | None) -> str:
    """A mirror has a file under the same path as its own host."""
    if mirror and not mirror.lower().startswith(("http://", "https://")):
        raise ConfigError(f"the mirror {mirror!r} is no web address; start it with https://")
    return mirror.rstrip("/") + urlsplit(url).path if mirror else url


def downloads_of(corpus: str, mirror: str | None = None) -> list[Download]:
    table = TABLE.read_text("utf-8").splitlines()
    return [
        Download(name, int(size), sha, mirrored(url, mirror))
        for owner, name, size, sha, url in csv.reader(table[1:], delimiter="\t")
        if owner == corpus
    ]


def read_url(url: str, limit: int, progress: Callable[[int], object] = lambda _: None) -> bytes:
    """The content, cut off soon after `limit` bytes. `progress` gets each count of bytes."""
    content = bytearray()
    try:
        with urlopen(url, timeout=TIMEOUT) as response:
            while len(content) <= limit and (chunk := response.read(CHUNK)):
                content += chunk
                progress(len(chunk))
    except (OSError, HTTPException) as error:
        raise DataError(
            f"cannot download {url} ({getattr(error, 'reason', error)}); "
            "check the network, or name another host with --mirror"
        ) from None
    return bytes(content)


def fetch(download: Download, progress: Callable[[int], object]) -> None:
    """Bring a file into the cache, unless it is there."""
    if download.cached.exists() and download.matches(download.cached.read_bytes()):
        return
    content = read_url(download.url, download.size, progress)
    if not download.matches(content):
        raise DataError(
            f"{download.url} does not have the checksum that it should, so it was not kept; "
            "try again, or name another host with --mirror"
        )
    with staged(download.cached) as temporary:
        temporary.write_bytes(content)


def unpack(download: Download, folder: Path) -> None:
    """Copy a fetched file into a folder."""
    content = download.cached.read_bytes()
    content = gzip.decompress(content) if download.url.endswith(".gz") else content
    write_new(folder / download.name, content)


def write_new(path: Path, content: bytes) -> None:
    """Another file of that name is never replaced."""
    if not path.exists():
        with staged(path) as temporary:
            temporary.write_bytes(content)
    elif path.read_bytes() != content:
        raise DataError(f"{path} is there already, and differs; move it, or use another folder")
