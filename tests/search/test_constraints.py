"""Revisions of a model that copies its source, and whose attention is on the diagonal."""

import pytest

from tolka.search.constraints import ConstrainedSearch, Constraint, Phrase, Revision, TokenLetters
from tolka.search.decoder import Answer
from tolka.search.heads import Heads
from tolka.search.protocol import SearchInput
from tolka.store.generation import Generation

START, END = 0, 1
SOURCE = [10, 11, 12, 13, 14]
HEADS = Heads(writing=((0, 0),), reading=((0, 1),))
LIKELY, UNLIKELY = -0.1, -9.0


def revise(*constraints, prefix_length=0):
    """A token below 50 is a word and moves the model on; any other goes on with a word."""
    search_input = SearchInput(
        [*SOURCE, END], Generation(start_token=START, end_token=END, beam=4), 20
    )
    competing = {at for constraint in constraints for at in constraint.source}

    def letters_of(token):
        return TokenLetters(0, 5) if token < 50 else TokenLetters(2, None)

    def log_prob(at, token):
        return LIKELY if token == search_input.source[at] else UNLIKELY

    def attention(at):
        return [float(n == on) for on in (at, at - 1) for n in range(6)]

    revision = Revision(
        SOURCE, competing, prefix_length, constraints, range(len(SOURCE)), letters_of
    )
    search, positions = ConstrainedSearch(search_input, revision, HEADS), [-1]
    while True:
        query = search.query(0)
        moves = zip(query.parents, query.tokens, strict=True)
        positions = [min(positions[row] + (token < 50), len(SOURCE)) for row, token in moves]
        answer = Answer([], [], [], [], [], [])
        for token in query.given:
            answer.given_log_probs.append(log_prob(positions[0], token))
            answer.given_attention.append(attention(positions[0]))
            positions[0] += 1
        for at, asked in zip(positions, query.asked, strict=True):
            answer.tokens.append([search_input.source[at]])
            answer.log_probs.append([LIKELY])
            answer.asked.append([log_prob(at, one) for one in asked])
            answer.attention.append(attention(at))
        if outputs := search.update(answer):
            return outputs[0]


def constraint(at, *phrases):
    return Constraint(range(at, at + 1), 0, tuple(map(Phrase, phrases)))


def test_a_phrase_takes_the_place_of_its_source():
    output = revise(constraint(2, (30, 60, 61)))
    assert (output.tokens, output.finished) == ([10, 11, 30, 60, 61, 13, 14], True)


def test_each_of_several_phrases_finds_its_own_place():
    output = revise(constraint(3, (31,)), constraint(0, (30, 60)), constraint(4, (31,)))
    assert output.tokens == [30, 60, 11, 12, 31, 31]


def test_the_likeliest_of_a_term_s_phrases_is_taken():
    assert revise(constraint(1, (30, 60), (11,))).tokens == SOURCE


def test_the_log_probability_is_the_model_s_own():
    output = revise(constraint(2, (30, 60)), prefix_length=2)
    assert output.log_prob == pytest.approx(5 * LIKELY + 2 * UNLIKELY)


def test_a_phrase_with_no_fitting_place_is_not_added_at_the_end():
    assert revise(constraint(1, (30,)), prefix_length=3).tokens == SOURCE
