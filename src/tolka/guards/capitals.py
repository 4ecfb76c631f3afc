"""A sentence in capitals is shown to the model as ordinary text."""

import re
from collections.abc import Iterator

from tolka.text.edits import Edit
from tolka.text.tokenizer import Vocabulary

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
LONGEST_ACRONYM = 5


def is_in_capitals(prose: str) -> bool:
    """A stray small letter, as in 10km or McDONALD, makes no difference."""
    if prose[1:].islower():
        return False
    capitals = sum(map(str.isupper, prose))
    return capitals > 1 and capitals >= 9 * sum(map(str.islower, prose))


def to_usual_case(prose: str, vocabulary: Vocabulary) -> Iterator[Edit]:
    """Each word in the case that takes the fewest tokens, which is how the model has met it."""
    for word in _WORD.finditer(prose):
        forms = [word[0].lower(), word[0].capitalize()]
        if len(word[0]) <= LONGEST_ACRONYM:
            forms.append(word[0])
        usual = min(forms, key=lambda form: len(vocabulary.encode(form)))
        is_first = word.start() < 3 and not any(map(str.isalnum, prose[: word.start()]))
        yield Edit(*word.span(), usual.capitalize() if is_first and usual.islower() else usual)


def to_capitals(prose: str) -> Iterator[Edit]:
    """Word by word, since ß becomes two letters."""
    return (Edit(*word.span(), word[0].upper()) for word in _WORD.finditer(prose))
