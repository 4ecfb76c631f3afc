"""A corpus kept as two files, line by line: `train.en` and `train.de`."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from tolka.corpus.pair import EMPTY, Pair
from tolka.errors import DataError
from tolka.text import languages
from tolka.text.lines import read_lines


def suffixes(prefix: Path) -> dict[str, Path]:
    """The files that start with `prefix`, by what follows it. A plain file hides its `.gz`."""
    start = prefix.name.removesuffix(".") + "."
    siblings = sorted(prefix.parent.iterdir(), reverse=True) if prefix.parent.is_dir() else []
    return {
        path.name.removeprefix(start).removesuffix(".gz"): path
        for path in siblings
        if path.name.startswith(start)
    }


def side_file(prefix: Path, language: str) -> Path:
    files = suffixes(prefix)
    found = [language] if language in files else languages.matches(language, files)
    if len(found) == 1:
        return files[found[0]]
    problem = "several files could be" if found else "no file is"
    raise DataError(
        f"{prefix}: {problem} {language}; the suffixes are {', '.join(sorted(files))}. "
        "Name two of them with --from and --to"
    )


def read_sides(source: Path, target: Path, encoding: str) -> Iterator[Pair]:
    lines = enumerate(zip_longest(read_lines(source, encoding), read_lines(target, encoding)), 1)
    for number, (left, right) in lines:
        if left is None or right is None:
            surplus = [bool((left or right or "").strip())]
            surplus += [bool((one or other or "").strip()) for _, (one, other) in lines]
            if not any(surplus):  # blank lines at the end of one file shift nothing
                return
            short, long = number - 1, number - 1 + len(surplus)
            counts = (short, long) if left is None else (long, short)
            raise DataError(
                f"{source} has {counts[0]} lines and {target} has {counts[1]}; "
                "each line needs its translation on the same line of the other file"
            )
        yield Pair(left, right, number, "" if left.strip() and right.strip() else EMPTY)
