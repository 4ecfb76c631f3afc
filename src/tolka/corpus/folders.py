"""From a folder of recordings or pictures, as the commands take it, to excerpts.

No sound or picture is opened here.
"""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tolka.corpus import prefix
from tolka.corpus.excerpt import NO_TEXT, OTHER_MEDIUM, Excerpt, Medium
from tolka.corpus.media_files import FileFinder, folded, medium_of, walk
from tolka.corpus.reading import format_of, tally
from tolka.errors import DataError
from tolka.text.task import GENERATION_SIDES

logger = logging.getLogger("tolka")

_FORMS = (
    "add a metadata.csv with the columns file_name and text, "
    "or put a .txt, .gt.txt, .srt, .vtt, ALTO or PAGE file of the same name beside each one"
)


@dataclass(frozen=True)
class Folder:
    path: Path
    medium: Medium
    entries: Sequence[Excerpt]  # in the order of the table, or of the files' names
    files: Sequence[Path] = ()  # that were read, or may be: tables, texts, sound and pictures

    def usable(self) -> list[Excerpt]:
        """The entries that are not left out; there must be one. A warning counts the others."""
        usable = [entry for entry in self.entries if not entry.left_out]
        if len(usable) == len(self.entries):
            return usable
        reasons = tally(Counter(entry.left_out for entry in self.entries if entry.left_out))
        first = next(entry for entry in self.entries if entry.left_out)
        reasons += f" (first at {first.place}{first.note and ': '}{first.note})"
        if not usable:
            raise DataError(
                f"{self.path} has no {self.medium.value} with a usable text: {reasons}; {_FORMS}"
            )
        logger.warning("%s: left out %s; tolka check lists them", self.path, reasons)
        return usable


def is_media_folder(data: str | Path) -> bool:
    """Whether DATA is a folder of recordings or pictures, and not the name of a parallel corpus."""
    path = Path(data)
    if not path.is_dir() or format_of(path):
        return False
    sides = [suffix.replace("_", "-").partition("-")[0] for suffix in prefix.suffixes(path)]
    is_prefix = path.name and sum(len(side) == 2 or side in GENERATION_SIDES for side in sides) > 1
    return not is_prefix and any(medium_of(file) or _is_table(file) for file in walk(path))


def read_folder(data: str | Path, *, encoding: str = "utf-8") -> Folder:
    """An entry for every row of the folder's tables, and for every file that they do not name."""
    from tolka.corpus.metadata import read_metadata
    from tolka.corpus.sidecars import Sidecars

    root = Path(os.path.normpath(data))
    files = list(walk(root))
    media = list(filter(medium_of, files))
    tables: dict[Path, Path] = {}
    for table in filter(_is_table, files):
        if (first := tables.setdefault(table.parent, table)) != table:
            raise DataError(f"{table.parent} has both {first.name} and {table.name}; keep one")

    finder, sidecars = FileFinder(media), Sidecars(root, files, encoding)
    entries = [e for table in tables.values() for e in read_metadata(table, root, finder, encoding)]
    listed = {entry.path.resolve() for entry in entries if "\0" not in str(entry.path)}
    entries += [e for path in media if path.resolve() not in listed for e in sidecars.read(path)]
    # kraken and macOS store accents apart, and public models have no tokens for them in that form.
    entries = [entry._replace(text=unicodedata.normalize("NFC", entry.text)) for entry in entries]

    medium = _usual_medium(entries, root)
    entries = [
        entry if medium_of(entry.path) in (medium, None) else entry._replace(left_out=OTHER_MEDIUM)
        for entry in entries
        if medium_of(entry.path) in (medium, None) or entry.left_out != NO_TEXT  # a cover picture
    ]
    entries += [] if tables else sidecars.unclaimed(medium)
    return Folder(root, medium, entries, [*tables.values(), *sidecars.claimed, *media])


def _is_table(path: Path) -> bool:
    return folded(path.name) in ("metadata.csv", "metadata.tsv", "metadata.jsonl")


def _usual_medium(entries: Sequence[Excerpt], root: Path) -> Medium:
    """That of most files with a text."""
    for paths in ({entry.path for entry in entries if entry.text}, {e.path for e in entries}):
        if counts := Counter(filter(None, map(medium_of, sorted(paths)))):
            return counts.most_common(1)[0][0]
    raise DataError(f"{root} has no recordings or pictures; check the path")
