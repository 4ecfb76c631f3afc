"""Tatoeba's Chinese and English pairs, from a fixed release by OPUS, in three parts.

A hash of its English decides each pair's part, so the same pairs in any order give the same files.
"""

import hashlib
import io
import zlib
from collections.abc import Iterable
from zipfile import BadZipFile, ZipFile

from tolka.errors import DataError
from tolka.text.lines import stream_lines

URL = "https://object.pouta.csc.fi/OPUS-Tatoeba/v2023-04-12/moses/cmn-en.txt.zip"
MEMBERS = {"en": "Tatoeba.cmn-en.en", "zh": "Tatoeba.cmn-en.cmn"}
MAX_BYTES = 1 << 24  # of the archive and of each member, which have about 2 MB
ONE_IN = 25  # of the pairs is for the test set, and as many for the dev set

Texts = tuple[str, str]  # English and Chinese


def files_of(archive: bytes, url: str) -> dict[str, bytes]:
    """The content of train.en, train.zh and so on."""
    return {
        f"{name}.{language}": "".join(f"{pair[side]}\n" for pair in pairs).encode()
        for name, pairs in split(_read(archive, url)).items()
        for side, language in enumerate(MEMBERS)
    }


def split(pairs: Iterable[Texts]) -> dict[str, list[Texts]]:
    """No sentence of either language is in two parts."""
    parts: dict[str, list[Texts]] = {"test": [], "dev": [], "train": []}
    for english, chinese in sorted(set(pairs), key=lambda pair: _digest("\t".join(pair))):
        name = {0: "test", 1: "dev"}.get(_digest(_key(english)) % ONE_IN, "train")
        parts[name].append((english, chinese))
    taken: set[str] = set()
    for part in parts.values():
        part[:] = [pair for pair in part if _key(pair[1]) not in taken]
        taken.update(_key(chinese) for _, chinese in part)
    return parts


def _read(archive: bytes, url: str) -> list[Texts]:
    try:
        with ZipFile(io.BytesIO(archive)) as zipped:
            english, chinese = (_lines(zipped, member) for member in MEMBERS.values())
        return [pair for pair in zip(english, chinese, strict=True) if all(pair)]
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise DataError(
            f"{url} is not the archive that it should be ({error}); "
            "try again, or name another host with --mirror"
        ) from None


def _lines(zipped: ZipFile, member: str) -> list[str]:
    if zipped.getinfo(member).file_size > MAX_BYTES:
        raise BadZipFile(f"{member} is too large")
    content = io.BytesIO(zipped.read(member))  # this verifies its CRC-32
    return [line.strip() for line in stream_lines(content, name=member)]


def _key(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest())
