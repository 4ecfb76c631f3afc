"""Whether a translation drops a minus sign, as "5 Grad" for "-5 degrees".

A hyphen has many other uses, and a minus can be put in words. Where in doubt, nothing is reported.
"""

import re

from tolka.guards.numbers import Changes

# What may be written in place of the sign. A language that is not listed is not checked.
_IN_WORDS = {
    "de": "minus|negativ|unter|frost|kälte|weniger|verl[oiu]|defizit|rückg|zurück|sank|gesunken",
    "en": "minus|negative|below|under|zero|frost|less|los[est]|deficit|down|decl|decr",
    "es": "menos|negativ|bajo|cero|p[eé]rd|déficit|caída|desc|dismin",
    "fr": "moins|négati|sous|zéro|per[td]|déficit|baiss|recul|dimin",
    "it": "meno|negativ|sotto|zero|per[sd]|deficit|cal[oa]|dimin",
    "nl": r"min\b|minus|minder|negatie|onder|vorst|verl[io]|tekort|daling|gedaald",
    "pt": "menos|negativ|abaixo|zero|perd|d[eé]fic|queda|dimin",
    "ro": r"minus|negativ|sub\b|zero|pierd|deficit|scă[dz]",
}
_AMOUNT = r"[$€£¥₹]?(?P<digits>\d++(?:[.,]\d++)*+)"
_NEGATIVE = re.compile(rf"(?<![^\s(])[-−]{_AMOUNT}")
_NUMBER = re.compile(rf"(?P<sign>[-−‐-―][ \xa0\u202f]?)?{_AMOUNT}")
# A hyphen with a stray space before it: 5 -10, 9am -5pm, COVID -19; and 5 km -10 km.
_JOINED = re.compile(r"(?:\d[^\s,;]*|[A-Z]{2})\s+$")
_UNIT_BEFORE = re.compile(r"\d\s(\S+\s)$")
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_REACH = 20  # characters before a sign


def compare_signs(source: str, output: str, language: str) -> Changes:
    """A number that lost its sign counts as lost with it, so that a retry hides both."""
    changes = Changes([], [])
    negatives = [found for found in _NEGATIVE.finditer(source) if not _is_hyphen(found)]
    words = _IN_WORDS.get(language)
    if not (negatives and words) or re.search(rf"\b(?:{words})", output, re.IGNORECASE):
        return changes
    written = list(_NUMBER.finditer(output))
    for negative in negatives:
        same = [found for found in written if _figures(found) == _figures(negative)]
        if same and not any(found["sign"] for found in same):
            changes.lost.append(negative.span())
            changes.invented.append(same[0].span())
    return changes


def _is_hyphen(found: re.Match[str]) -> bool:
    text, (start, end) = found.string, found.span()
    before = text[max(start - _REACH, 0) : start]
    unit = _UNIT_BEFORE.search(before)
    is_range = bool(unit and text.startswith(unit[1].strip(), end + 1))
    return is_range or bool(_JOINED.search(before) or _YEAR.fullmatch(found["digits"]))


def _figures(number: re.Match[str]) -> str:
    return re.sub("[.,]", "", number["digits"])
