"""What goes between sentences that were translated one by one."""

import re

from tolka.text.sentences import needs_space

_WIDE_STOP = re.compile("[。！？，；：][”’」』）]?$")
_CLOSER_OF = {'"': '"', "“": "”", "„": "“", "«": "»", "「": "」", "『": "』"}
_QUOTE = re.compile('["“”„«»「」『』]')


def space_between(gap: str, source_before: str, before: str, after: str) -> str:
    """The source's own gap, unless one of the two languages has no space between sentences."""
    if not gap and needs_space(before, after):
        return " "
    if gap == " " and _WIDE_STOP.search(before[-2:]) and not _WIDE_STOP.search(source_before[-2:]):
        return ""
    return gap


class Quotation:
    """A model that sees only the last sentence of a quotation often leaves out its closing mark."""

    def __init__(self) -> None:
        self._open: list[str] = []

    def missing_mark(self, source: str, translation: str) -> str:
        """Call it for each sentence in turn."""
        marks = _QUOTE.findall(translation)
        for mark in marks:
            if self._open and mark in (_CLOSER_OF[self._open[-1]], '"', "”"):
                self._open.pop()
            elif mark in _CLOSER_OF:
                self._open.append(mark)
        if not _QUOTE.match(source[-1:]):
            return ""
        unclosed, self._open = self._open, []
        is_lost = unclosed and len(marks) < len(_QUOTE.findall(source))
        return _CLOSER_OF[unclosed[-1]] if is_lost else ""
