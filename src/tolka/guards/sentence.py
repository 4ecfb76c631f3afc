"""A sentence, examined: what in it is for the model, and what must be kept from it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from tolka.guards.capitals import is_in_capitals, to_usual_case
from tolka.guards.foreign import find_foreign, find_quoted_scripts
from tolka.guards.kept import Kept, Role
from tolka.guards.literals import find_literals
from tolka.guards.repertoire import Repertoire
from tolka.text.edits import Edit, Rewrite
from tolka.text.segmenters import Span

# In the outline of a sentence, these fill what is kept. Both are for private use, and no word.
KEPT, ORNAMENT = "\ue000", "\ue001"

_LETTER = re.compile(r"[^\W\d_]")
_UNUSUAL_CLASS = re.compile("[^a0. ]")  # of those that `Repertoire` gives
_BULLET = r"[-–—•·*+>#|]++(?=\s)|•|\[[ xX]\](?=\s)|\(?(?:\d{1,2}|[a-z])\)(?=\s)"
_HEAD = re.compile(rf"(?:[\s\ufeff{ORNAMENT}]|{_BULLET}|{KEPT}++:(?=\s))*+")
_REVERSED_TAIL = re.compile(rf"(?:[\s{ORNAMENT}]|[)(DP]-?[:;](?=\s)|{KEPT}++\s++(?=[:.!?]))*+")
_BREAK = re.compile(rf"\w \w{{1,30}}+[.!?]? ?{ORNAMENT}++ (?=\w)")
_WRAPPED = re.compile(r"\([^()]*+\)|\[[^][]*+\]|(\*{1,3}+|_{1,2}+)[^*_]++\1")


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    kept: Sequence[Kept]  # in order, with no overlap
    outline: str  # the text, with what is kept filled in
    edits: Sequence[Edit] = ()  # make the rest easier for the model to read
    is_in_capitals: bool = False

    @classmethod
    def examine(
        cls, text: str, repertoire: Repertoire, language: str, terms: Sequence[Span] = ()
    ) -> Self:
        """What a glossary says of `terms` goes before all rules here, except inside a literal."""
        kept = [one for one in find_literals(text) if not _is_term(one, terms)]
        prose = blank(text, [one[:2] for one in kept])
        classes = blank(prose.translate(repertoire), terms, "-").replace("-", ".")
        if not (kept or _UNUSUAL_CLASS.search(classes) or is_in_capitals(text)):
            return cls(text, kept, text)
        foreign = list(find_foreign(text, classes, repertoire))
        classes = blank(classes, [one[:2] for one in foreign])
        foreign += find_quoted_scripts(text, classes, language)
        if not kept and not foreign:
            outline = text
        else:
            kept = list(_merged(sorted(kept + foreign, key=lambda one: one.start), text))
            outline = Rewrite(
                text, [_filling(one) for one in kept if one.role is not Role.WORD]
            ).text
            prose = blank(text, [one[:2] for one in kept])

        edits = [
            Edit(*odd.span(), repertoire.plainer(text[odd.start() : odd.end()]))
            for odd in re.finditer("[pi]+", classes)
            if prose[odd.start()] != " "
        ]
        if not is_in_capitals(outline):
            return cls(text, kept, outline, edits)
        edits += to_usual_case(prose, repertoire.source)
        kept = [_in_usual_case(one, text) for one in kept]
        return cls(text, kept, outline, edits, is_in_capitals=True)

    def core(self) -> Span | None:
        """The part for the model, without bullets, emoji and the like at its ends; or none."""
        outline = self.outline
        if not _LETTER.search(outline):
            return None
        start = _HEAD.match(outline).end()  # type: ignore[union-attr]
        end = len(outline) - _REVERSED_TAIL.match(outline[::-1]).end()  # type: ignore[union-attr]
        if wrapped := _WRAPPED.fullmatch(outline, start, end):
            start, end = start + len(wrapped[1] or "("), end - len(wrapped[1] or ")")
        elif start < end:  # a bracket that reaches into another sentence
            start += outline[start] == "(" and ")" not in outline
            end -= outline[end - 1] == ")" and "(" not in outline
        return (start, end) if _LETTER.search(outline, start, end) else None

    def breaks(self) -> list[int]:
        """Where an emoji or an arrow does the work of a full stop."""
        found = _BREAK.finditer(self.outline) if ORNAMENT in self.outline else ()
        return [one.end() for one in found if self.outline[one.end()].isupper()]

    def is_prose(self, start: int, end: int) -> bool:
        """Whether nothing in a span is kept from the model."""
        return self.outline[start:end] == self.text[start:end]

    def hiding(self, numbers: Iterable[Span]) -> Self:
        """The same, with a stand-in for all that is kept, and for these numbers."""
        kept = [one._replace(face="") if one.role is not Role.WORD else one for one in self.kept]
        kept += [Kept(*number, Role.COUNT) for number in numbers if self.is_prose(*number)]
        return replace(self, kept=list(_merged(sorted(kept, key=lambda one: one.start), self.text)))


def blank(text: str, spans: Sequence[Span], filler: str = " ") -> str:
    """The text with the spans filled in, so that offsets stay as they are."""
    if not spans:
        return text
    return Rewrite(text, [Edit(start, end, filler * (end - start)) for start, end in spans]).text


def _filling(kept: Kept) -> Edit:
    filler = ORNAMENT if kept.role is Role.ORNAMENT else KEPT
    return Edit(kept.start, kept.end, filler * (kept.end - kept.start))


def _is_term(kept: Kept, terms: Sequence[Span]) -> bool:
    index = bisect_left(terms, kept.start + 1, key=lambda term: term[0]) - 1
    return index >= 0 and kept.end <= terms[index][1]


def _merged(stretches: Iterable[Kept], text: str) -> Iterator[Kept]:
    """Those that touch travel as one, also across a mark: {0}{1}, %d/%d, 😀🎉."""
    last = None
    for kept in stretches:
        if last and re.fullmatch(r"[-/:.@_=x×]?", text[last.end : kept.start]):
            role = kept.role if kept.role is last.role and kept.role is not Role.WORD else Role.NAME
            end = max(last.end, kept.end)
            last = Kept(last.start, end, role, is_ordered=last.is_ordered or kept.is_ordered)
        else:
            yield from filter(None, [last])
            last = kept
    yield from filter(None, [last])


def _in_usual_case(kept: Kept, text: str) -> Kept:
    is_respelt = kept.face != text[kept.start : kept.end]
    return kept._replace(face=kept.face.capitalize()) if is_respelt else kept
