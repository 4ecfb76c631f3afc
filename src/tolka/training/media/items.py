"""The clips or lines of a folder that a model can be trained on."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tolka.corpus.excerpt import Excerpt
from tolka.errors import DataError
from tolka.store.bundle import Direction, Manifest
from tolka.text import languages
from tolka.training.data.examples import Ids
from tolka.training.media.arrays import Values
from tolka.training.media.corpus import FolderCorpus

log = logging.getLogger("tolka")

_MOST_LISTED = 5


class Item(NamedTuple):
    """A clip or a line."""

    place: str
    text: str
    values: Values  # samples or pixels, memory-mapped
    tokens: Ids  # of the text alone
    direction: Direction

    def target(self) -> Ids:
        return np.array(self.direction.generation.target(self.tokens))


def usable_items(
    corpus: FolderCorpus,
    decoded: Sequence[tuple[Excerpt, Values | DataError]],
    model: Manifest,
) -> list[Item]:
    """Those that could be decoded and that fit in the model. A warning names the others."""

    @cache
    def direction_for(language: str) -> Direction:
        return model.transcription(languages.match(language, model.sources))

    items, faults = [], []
    for excerpt, values in decoded:
        direction = direction_for(excerpt.language or corpus.source)
        tokens = np.array(direction.encode_target(excerpt.text), np.int32)
        most = model.config.max_length - len(direction.generation.forced_tokens) - 2
        if isinstance(values, DataError):
            faults.append(str(values))
        elif len(tokens) > most:
            faults.append(
                f"{excerpt.place} has {len(tokens):,} tokens of text, and the model writes "
                f"{most} at most; split it"
            )
        else:
            place = excerpt.place if excerpt.span or excerpt.line else excerpt.path.name
            items.append(Item(place, excerpt.text, values, tokens, direction))

    listed = "".join(f"\n  {fault}" for fault in list(dict.fromkeys(faults))[:_MOST_LISTED])
    if not items:
        raise DataError(f"nothing in {corpus.data} can be used:{listed}")
    if faults:
        log.warning(f"{corpus.data}: left out {len(faults):,} of {len(decoded):,}, as in{listed}")
    return items
