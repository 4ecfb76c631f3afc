"""A test set, and an existing translation of it, paired line by line."""

from collections.abc import Sequence
from pathlib import Path

from tolka.corpus.pair import Pair
from tolka.errors import DataError
from tolka.text.lines import read_lines


def read_hypotheses(path: Path, entries: Sequence[Pair], encoding: str) -> list[str]:
    """A translation for each usable entry. The file may have lines for the other entries too."""
    lines = list(read_lines(path, encoding))
    is_usable = [not entry.left_out for entry in entries]
    filled = max((number for number, line in enumerate(lines, 1) if line.strip()), default=0)
    if filled <= len(entries) <= len(lines):
        return [line for line, keep in zip(lines, is_usable, strict=False) if keep]
    if filled <= sum(is_usable) <= len(lines):
        return lines[: sum(is_usable)]
    raise DataError(
        f"{path} has {len(lines)} lines and the corpus has {sum(is_usable)} pairs; "
        "give one translation a line, in the order of the corpus"
    )
