"""Text in one language, which a teacher or a back-translator is to translate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tolka.corpus.reading import FORMATS_IN_WORDS, format_of
from tolka.errors import DataError
from tolka.text.languages import base
from tolka.text.lines import read_lines
from tolka.text.sentences import find_sentences
from tolka.text.task import Task
from tolka.training.data.corpus import digest_of


@dataclass(frozen=True)
class PlainText:
    """A file with a sentence or a paragraph on each line."""

    path: Path
    language: str
    encoding: str

    @classmethod
    def open(cls, name: str, language: str, encoding: str) -> "PlainText":
        text = cls(Path(name), language, encoding)
        is_txt = name.lower().removesuffix(".gz").endswith(".txt")
        if format_of(text.path) and not is_txt:
            raise DataError(
                f"{name} is a {FORMATS_IN_WORDS} file by its name; "
                "give it as DATA, or give plain text in one language"
            )
        if text.path.is_fifo() or text.path.is_char_device():
            raise DataError(f"{name} is a pipe, and its text is read more than once; give a file")
        if next(text.lines(), None) is None:
            raise DataError(
                f"{name} is empty; give text with a sentence or a paragraph on each line"
            )
        return text

    @cached_property
    def digest(self) -> str:
        return digest_of([self.path], self.encoding.lower())

    def lines(self) -> Iterator[tuple[int, str]]:
        """Those that are not blank, with their numbers."""
        lines = map(str.strip, read_lines(self.path, self.encoding))
        return ((number, line) for number, line in enumerate(lines, 1) if line)


def sentences_of(text: str, language: str) -> list[str]:
    """A model translates a sentence at a time. For other tasks, it takes the whole text."""
    if Task.of(language) is Task.GENERATION:
        return [text]
    return [text[start:end] for start, end in find_sentences(text, base(language))]
