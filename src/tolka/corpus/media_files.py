"""The files in a folder of recordings or pictures, and the names by which people refer to them."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath, PureWindowsPath

from tolka.corpus.excerpt import Medium

_SUFFIXES = {
    Medium.SOUND: "wav flac mp3 ogg oga opus m4a m4b aac wma aif aifc aiff au caf amr sph ape dss "
    "ac3 mp2 w64 wv mka weba mp4 m4v mkv mov avi webm mpg mpeg wmv flv 3gp ogv mts m2ts mxf "
    "asf vob",
    Medium.PICTURE: "png jpg jpeg jp2 tif tiff bmp gif webp pbm pgm ppm",
}
_MEDIA = {f".{each}": medium for medium, suffixes in _SUFFIXES.items() for each in suffixes.split()}


def medium_of(path: Path) -> Medium | None:
    return _MEDIA.get(path.suffix.lower())


def suffixes_of(medium: Medium) -> list[str]:
    return [suffix for suffix, own in _MEDIA.items() if own is medium]


def walk(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden, a folder's own before those of its subfolders.

    Unlike documents to translate, examples count once however many links lead to their folder.
    """
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def folded(name: str) -> str:
    """Windows and macOS ignore a name's case, and macOS stores its accents apart."""
    return unicodedata.normalize("NFC", name).casefold()


class FileFinder:
    """Finds the files that a table names, although it was written on another system."""

    def __init__(self, media: Iterable[Path]) -> None:
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for path in media:
            self._by_name[folded(path.name)].append(path)
            self._by_name[folded(path.stem)].append(path)

    def find(self, name: str, folder: Path) -> list[Path]:
        """The files that `name`, in a table in `folder`, may mean.

        It may lack its suffix or its first folders, or be a path from where the table was made.
        """
        written = PureWindowsPath(name)
        path = folder / name.replace("\\", "/")
        if os.path.isfile(path):  # noqa: PTH113  (pathlib fails on a name that is too long)
            return [Path(os.path.normpath(path))]
        wanted = _folders(written)
        is_from_outside = bool(written.anchor) or folded(folder.resolve().name) in wanted
        found = {
            path: _folders(path.relative_to(folder))
            for path in self._by_name.get(folded(written.name), [])
            if path.is_relative_to(folder)
        }
        return [path for path, folders in found.items() if folders == wanted] or [
            path
            for path, folders in found.items()
            if _ends_with(folders, wanted) or (is_from_outside and _ends_with(wanted, folders))
        ]


def _folders(path: PurePath) -> list[str]:
    return [folded(part) for part in path.parts[:-1]]


def _ends_with(whole: list[str], end: list[str]) -> bool:
    return not end or whole[-len(end) :] == end
