"""Lists the files of a user's folder."""

import logging
from collections.abc import Iterator
from pathlib import Path

logger = logging.getLogger("tolka")

# Word keeps a ~$name.docx beside a document that is open, and macOS adds a folder to its archives.
_HIDDEN = (".", "~$", "__MACOSX")


def walk(folder: Path, outputs: Path | None = None, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files under a folder, through links too, except hidden ones and earlier outputs."""
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_HIDDEN):
            continue
        if not path.exists():
            logger.warning("%s is left out: it links to nothing", path)
        elif path.is_file():
            yield path
        elif not path.is_dir() or path.resolve() == outputs:
            continue
        elif any(each.is_relative_to(path.resolve()) for each in above):
            logger.warning("%s is left out: it links to a folder that holds it", path)
        else:
            yield from walk(path, outputs, above)
