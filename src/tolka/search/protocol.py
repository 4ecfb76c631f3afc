"""What a search is asked, what it finds, and how the scheduler drives it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tolka.search.decoder import Answer, Query, Shortlist
from tolka.search.source import Source
from tolka.store.generation import Generation


@dataclass(frozen=True, slots=True)
class SearchInput:
    """One sentence to write an output for."""

    source: Source
    generation: Generation
    max_length: int  # of the output, counting its forced tokens and its end token
    heads: Sequence[tuple[int, int]] = ()  # whose attention to keep, for alignment
    margin: float = math.inf  # a beam is dropped once its log-probability is this far behind
    shortlist: Shortlist | None = None
    banned_first: tuple[int, ...] = ()  # may not be the first token that a search chooses

    @property
    def max_new_tokens(self) -> int:
        """The most tokens that a search may choose."""
        return max(1, self.max_length - len(self.generation.forced_tokens))

    def first_query(self, sentence: int, output_start: Sequence[int] = ()) -> Query:
        """The first step of every search: it reads all tokens that are known in advance.

        Those are the start token, the forced tokens and `output_start`. Only `output_start` is part
        of the output, so only it is scored. The caller adds what it asks about the next token.
        """
        start, given = self.generation.start_token, (*self.generation.forced_tokens, *output_start)
        query = Query(sentence, [0], [start], top=0, heads=self.heads, shortlist=self.shortlist)
        query.given, query.scored = given, len(output_start)
        return query

    def banned_after(self, tokens: Sequence[int]) -> Sequence[int]:
        """The tokens that may not follow these."""
        generation = self.generation
        banned = generation.banned_tokens
        if not tokens:
            banned += self.banned_first
        if len(tokens) < generation.min_length:
            banned += (generation.end_token,)
        if size := generation.no_repeat_ngram:
            banned += _completing_repeats(tokens, size)
        return banned

    def score(self, log_prob: float, length: int) -> float:
        """What an output of this many tokens, its end token included, is ranked by."""
        offset, power = self.generation.length_offset, self.generation.length_penalty
        return log_prob / math.pow((offset + max(length, 1)) / (offset + 1), power)


def longest_translation(source: Source) -> int:
    """In tokens. A longer output is almost always a loop."""
    return 3 * len(source) + 10


def _completing_repeats(tokens: Sequence[int], size: int) -> tuple[int, ...]:
    stem = tokens[len(tokens) - size + 1 :]
    ends = range(size - 1, len(tokens))
    return tuple(tokens[end] for end in ends if tokens[end - size + 1 : end] == stem)


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """An output of a search."""

    tokens: list[int]  # without the start, forced and end tokens
    log_prob: float  # of those tokens and the end token
    score: float  # what outputs are ranked by: `log_prob` after the length penalty
    finished: bool  # False: it reached the length cap before its end token
    # Per token and the end token, as in `Answer`; empty unless heads were named. From the engine it
    # is a view of a matrix, so read it through NumPy.
    attention: Sequence[Sequence[float]]
    token_log_probs: Sequence[float] = ()  # per token and the end token


class Search(Protocol):
    """The state of one sentence's search. The scheduler alternates `query` and `update`."""

    @property
    def source(self) -> Source: ...

    @property
    def rows(self) -> int:
        """The most rows that a query will have from now on."""

    def query(self, sentence: int) -> Query: ...

    def update(self, answer: Answer) -> list[Hypothesis] | None:
        """Take in a step's answer. Return the outputs, best first, once the search is over."""
