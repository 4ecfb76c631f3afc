"""What `transcribe` and `read` share: which file goes where, and the run over those files."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, BinaryIO

from typer import BadParameter, Exit, Option

from tolka.cli import FAILED, FINISHED_WITH_WARNINGS
from tolka.cli.progress import Progress, progress_bar
from tolka.errors import DataError
from tolka.translation.outputs import check_outputs, open_output, walk

logger = logging.getLogger("tolka")

Output = Annotated[
    str | None,  # not a Path, which would drop the slash that marks a new folder
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="A file, or a folder to hold one for each input.  [default: standard output]",
    ),
]


@dataclass(frozen=True)
class FileTypes:
    """What a command reads and writes."""

    plural: str  # such as "recordings"
    suffixes: Collection[str]  # of the files that are taken from a folder, with the dot
    formats: Mapping[str, str]  # the suffix of each format's files; the first is the default
    joinable: Collection[str] = ("txt", "jsonl")  # the formats that can hold several inputs


@dataclass(frozen=True)
class Job:
    path: Path
    output: Path | None  # None is standard output; neighbouring jobs may share one
    format: str


Warn = Callable[[object], None]
Convert = Callable[[Job, Warn, Progress], Generator[str]]


def plan(
    types: FileTypes,
    inputs: Sequence[Path],
    output: str | None,
    format: str | None = None,
    *,
    default: str | None = None,
    language: str | None = None,
    also_read: Sequence[Path | None] = (),
) -> list[Job]:
    """A job for each file, in order. Whatever can be known to fail is refused here.

    The format is the one given, or that of the output's name, or the `default`. In a folder of
    outputs, a `language` becomes part of each name, as in talk.de.srt.
    """
    if format and (format := format.lower().lstrip(".")) not in types.formats:
        raise BadParameter(f"there is no format {format}; use {', '.join(types.formats)}")
    if missing := [path for path in inputs if not os.path.exists(path)]:  # noqa: PTH110
        raise DataError(f"there is no file or folder {missing[0]}; check the path")
    target = None if output in (None, "-") else Path(str(output))
    by_suffix = {suffix: name for name, suffix in reversed(list(types.formats.items()))}
    named = by_suffix.get(target.suffix.lower()) if target else None
    is_single = len(inputs) == 1 and not inputs[0].is_dir()
    is_folder = target and (
        os.path.isdir(target) or str(output).endswith(("/", os.sep)) or not (named or is_single)  # noqa: PTH112
    )
    if target and target.suffix and not (is_folder or named or format):
        raise BadParameter(
            f"{target.suffix} names no format; end OUT in {', '.join(types.formats.values())}, "
            "or give --format"
        )
    format = format or (None if is_folder else named) or default or next(iter(types.formats))
    files = [each for given in inputs for each in _files(types, given)]
    if target and is_folder:
        suffix = f"{f'.{language}' if language else ''}{types.formats[format]}"
        jobs = [Job(*pair, format) for pair in _places(files, target, suffix)]
    elif len(files) > 1 and format not in types.joinable:
        raise BadParameter(f"{format} cannot hold several {types.plural}; name a folder with -o")
    else:
        jobs = [Job(path, target, format) for path, _ in files]
    check_outputs([job.path for job in jobs], list({job.output for job in jobs}), *also_read)
    return jobs


def _files(types: FileTypes, given: Path) -> list[tuple[Path, Path]]:
    """Each file, and its path within what was given. In a folder, page2 comes before page10."""
    if not given.is_dir():
        return [(given, Path(given.name))]
    found = sorted(walk(given), key=_natural_order)
    taken = [path for path in found if path.suffix.lower() in types.suffixes]
    if not taken:
        raise DataError(f"{given} holds no {types.plural} of a known type; name the files")
    others = {path.suffix.lower() or path.name for path in found}
    if others := others - {*types.suffixes, *types.formats.values(), ".csv"}:
        logger.info("%s: files of other types are left out: %s", given, ", ".join(sorted(others)))
    return [(path, path.relative_to(given)) for path in taken]


def _natural_order(path: Path) -> list[str]:
    return [re.sub(r"\d+", lambda n: n[0].zfill(30), part.casefold()) for part in path.parts]


def _places(files: list[tuple[Path, Path]], folder: Path, suffix: str) -> list[tuple[Path, Path]]:
    """Each input with its output. Inputs with one stem keep their suffixes: talk.mp4.srt."""
    if os.path.isfile(folder):  # noqa: PTH113
        raise DataError(f"{folder} is a file; name a folder to hold the results")
    files = list(dict.fromkeys(files))
    stems = Counter(str(inside.with_suffix("")).casefold() for _, inside in files)
    inputs: dict[Path, Path] = {}
    for path, inside in files:
        is_shared = stems[str(inside.with_suffix("")).casefold()] > 1
        output = folder / f"{inside if is_shared else inside.with_suffix('')}{suffix}"
        if inputs.setdefault(output, path) != path:
            raise DataError(
                f"{inputs[output]} and {path} would both become {output}; "
                "name the folder that holds both, or give each a command of its own"
            )
    return [(path, output) for output, path in inputs.items()]


class _NothingWrittenError(Exception):
    """Every input of an output failed, so an earlier file of that name stays as it is."""


def run(jobs: Sequence[Job], convert: Convert, *, strict: bool = False) -> None:
    """Write what `convert` yields for each job, and exit with the worst status of any.

    A `DataError` ends only its own job. A file appears whole or not at all.
    """
    warnings = failures = 0

    def warn(path: Path, warning: object) -> None:
        nonlocal warnings
        warnings += 1
        logger.warning("%s, %s", path, warning)

    @contextmanager
    def reporting_failure() -> Iterator[None]:
        nonlocal failures
        try:
            yield
        except DataError as error:
            failures += 1
            logger.error("%s", error)

    for output, group in groupby(jobs, lambda job: job.output):
        with reporting_failure(), suppress(_NothingWrittenError), open_output(output) as stream:
            is_written = False
            for job in group:
                with reporting_failure():
                    _write(job, convert, partial(warn, job.path), stream)
                    is_written = True
            if not is_written:
                raise _NothingWrittenError
    if failures or (strict and warnings):
        raise Exit(FAILED if failures else FINISHED_WITH_WARNINGS)


def _write(job: Job, convert: Convert, warn: Warn, stream: BinaryIO) -> None:
    """Standard output gets each piece as it comes. A file gets nothing of a job that fails."""
    with (
        progress_bar(job.path, job.output, time_left=True) as progress,
        closing(convert(job, warn, progress)) as pieces,
    ):
        for piece in ["".join(pieces)] if job.output else pieces:
            stream.write(piece.encode(errors="replace"))
            stream.flush()
