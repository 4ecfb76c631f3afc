"""Where translations are written, so that no input and no earlier output is ever harmed."""

import gzip
import logging
import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path, PurePath
from typing import BinaryIO, TextIO, cast

from tolka.errors import DataError
from tolka.store.bundle import CONFIG_FILE, SOURCE_ONLY_FILE
from tolka.store.files import staged

logger = logging.getLogger("tolka")

RECORD_NAME = ".tolka-record"

_MODEL_FILES = (
    *("*config.json", "*tokens*.json", "tokenizer.json", "*vocab.json", "merges.txt", "*.model"),
    *("*.safetensors*", "pytorch_model*", "*.segmenter", "*.spm", SOURCE_ONLY_FILE),
)
_HIDDEN = (".", "~$")  # Word keeps a hidden ~$name.docx beside a document that is open


def plan_folder(
    inputs: Sequence[Path],
    folder: Path,
    format: str | None,
    include: Sequence[str] = (),
    *,
    jsonl: bool = False,
) -> dict[Path, Path]:
    """The input for each file to be written in `folder`. A folder's layout is kept.

    A document's `jsonl` records are no document, so their name gains that suffix.
    """
    from tolka.documents import format_of, output_name

    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file; name a folder to hold the translations")
    plan: dict[Path, Path] = {}
    for given in inputs:
        root = given if given.is_dir() else given.parent
        for path in _files_in(given, folder, format, include) if given.is_dir() else [given]:
            output = folder / path.relative_to(root)
            if jsonl and (format or format_of(path) or "text") != "text":
                output = output.with_name(f"{output.name}.jsonl")
            elif own := format or format_of(path):
                output = output.with_name(output_name(output.name, own))
            if plan.setdefault(output, path) != path:
                raise DataError(
                    f"{plan[output]} and {path} would both become {output}; "
                    "translate them into different folders"
                )
    return plan


def pair_files(
    original: Path, translation: Path, format: str | None, include: Sequence[str]
) -> dict[Path, Path]:
    """The source of each translation, for two files or two folders. A folder may lack some."""
    if missing := [path for path in (original, translation) if not path.exists()]:
        raise DataError(f"there is no file or folder {missing[0]}; check the path")
    if original.is_dir() != translation.is_dir():
        raise DataError(f"only one of {original} and {translation} is a folder; give two of a kind")
    if not original.is_dir():
        return {translation: original}
    return plan_folder([original], translation, format, include)


def _files_in(
    folder: Path, outputs: Path, format: str | None, include: Sequence[str]
) -> list[Path]:
    from tolka.documents import FORMATS, format_of

    taken: list[Path] = []
    unknown, not_named, used = set(), set(), set()
    for path in walk(folder, outputs.resolve()):
        own = format or format_of(path)
        patterns = {pattern for pattern in include if _is_named(path, folder, pattern)}
        if not own:
            unknown.add(path.suffix or path.name)
        elif format or patterns or not FORMATS[own].is_opt_in:
            taken.append(path)
            used |= patterns
        else:
            not_named.add(path.suffix)
    for pattern in (each for each in include if each not in used):
        logger.warning("%s: --include %s names no file of a known format", folder, pattern)
    if not_named:
        listed, example = ", ".join(sorted(not_named)), min(not_named)
        notice = f"{folder}: {listed} files are left out unless named, as by --include '*{example}'"
        if not taken:
            raise DataError(notice)
        logger.info("%s", notice)
    if not taken:
        raise DataError(f"{folder} holds no file of a known format; name one with --format")
    if unknown:
        listed = ", ".join(sorted(unknown))
        logger.info("%s: files of no known format are left out: %s", folder, listed)
    return taken


def _is_named(path: Path, folder: Path, pattern: str) -> bool:
    """Whether a pattern matches the end of a file's path, or a folder on the way to it."""
    inside = path.relative_to(folder)
    endings = ["/".join(inside.parts[first:]) for first in range(len(inside.parts))]
    pattern = PurePath(pattern).as_posix()
    forms = {pattern, pattern.replace("**/", ""), f"{pattern}/*"}
    return any(fnmatch(name, form) for name in [*endings, path.as_posix()] for form in forms)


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


def records_above(output: Path) -> list[Path]:
    """The records of updates that may know a file, the nearest first."""
    folders = Path(os.path.abspath(output)).parents  # noqa: PTH100
    return [path for folder in folders if os.path.isfile(path := folder / RECORD_NAME)]  # noqa: PTH113


def check_outputs(
    inputs: Sequence[Path | None], outputs: Sequence[Path | None], *also_read: Path | None
) -> None:
    """Refuse an output that is write-protected, a model's file, or an input under any name.

    In the two lists, None is standard input or output. `also_read` is for the files that options
    name, such as a glossary.
    """
    files = [*(path or sys.stdin for path in inputs), *filter(None, also_read)]
    read = set(map(_identity, files)) - {None}
    for output in outputs:
        if _identity(output or sys.stdout) in read:
            raise DataError(
                f"{output or 'standard output'} is also an input; write to another place with -o"
            )
        if output:
            _check_path(output)
        if output and _is_part_of_model(output):
            raise DataError(f"{output} is a file of a model; write to another place with -o")
        if output and _is_protected(output):
            raise DataError(
                f"{output} is write-protected; allow writing to it, or write to another place"
            )


def _check_path(output: Path) -> None:
    """The system refuses to look at a name that is too long, or into a folder that is closed."""
    try:
        # It does not judge the names below a folder that is yet to be made.
        folder = next(filter(Path.exists, output.parents), output.parent)
        for name in output.relative_to(folder).parts:
            with suppress(FileNotFoundError, NotADirectoryError):
                (folder / name).stat()
    except OSError as error:
        raise DataError(f"cannot write {output}: {error.strerror}; choose another name") from None


def _is_part_of_model(output: Path) -> bool:
    """Of any model, ours or a checkpoint. Other files may well be written beside those."""
    if not (output.is_file() and any(fnmatch(output.name, name) for name in _MODEL_FILES)):
        return False
    weights = chain(output.parent.glob("*.safetensors"), output.parent.glob("pytorch_model*"))
    return output.with_name(CONFIG_FILE).exists() and any(weights)


def _is_protected(path: Path) -> bool:
    # A rename replaces any file, and the administrator may write to any, so neither would object.
    return path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))


def _identity(file: Path | TextIO) -> tuple[int, int] | None:
    try:
        found = os.stat(file if isinstance(file, Path) else file.fileno())  # noqa: PTH116
    except OSError:
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes the place of `path` once it is whole."""
    check_outputs([], [path])
    if path is None:
        yield sys.stdout.buffer
    elif path.is_dir():
        raise DataError(f"{path} is a folder; name a file in it")
    elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as stream:
            yield stream
    else:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        try:
            with staged(path.resolve()) as temporary, opener(temporary, "wb") as file:
                if path.exists():  # keep the permissions of the file that is replaced
                    shutil.copymode(path, temporary)
                yield cast(BinaryIO, file)
        except OSError as error:
            raise DataError(f"cannot write {path}: {error.strerror or error}") from None
