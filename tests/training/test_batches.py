"""From text to the pairs of each update."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from training_runs import write_corpus

from tolka.corpus.pair import Pair
from tolka.store.bundle import Direction
from tolka.store.generation import Generation
from tolka.text.task import Task
from tolka.training.data.arrays import token_arrays
from tolka.training.data.batches import Batches
from tolka.training.data.corpus import Corpus
from tolka.training.data.examples import ExampleEncoder
from tolka.training.data.subword_dropout import SubwordDropout
from tolka.training.data.text import Pairs
from tolka.training.data.vocabulary import learn_tokenizer
from tolka.training.recipe import Recipe
from tolka.training.state import Progress

TEXTS = st.text(st.characters(codec="utf-8") | st.sampled_from(" ▁\t12ab"))


@pytest.fixture(scope="module")
def encoder():
    tokenizer = learn_tokenizer(["a cat and 12 bats", "<s> </s> <unk> ▁", "x" * 70_000], 320, 1)
    generation = Generation(start_token=1, end_token=2, forced_tokens=(7,))
    return ExampleEncoder(Direction(Task.GENERATION, tokenizer, generation, "say: ", (5,)), 64, 1)


@pytest.fixture(scope="module")
def corpora(encoder, tmp_path_factory):
    """Of 300 and 100 pairs. Each source holds its number."""
    folder = tmp_path_factory.mktemp("corpora")
    pairs = [(f"{n}" + " a" * (n % 17), "cat" + " a" * (n % 17 + n % 3)) for n in range(400)]
    prefixes = write_corpus(folder / "a", pairs[:300]), write_corpus(folder / "b", pairs[300:])
    return [token_arrays(Corpus(str(prefix), "en", "de"), encoder) for prefix in prefixes]


def epoch_of(batches, epoch=0):
    """The micro-batches of each update."""
    progress = Progress(epoch=epoch)
    while progress.epoch == epoch:
        yield batches.at(progress)[0]
        batches.advance(progress)


def numbers_in(updates, encoder):
    decode = encoder.direction.tokenizer.source.decode
    sources = [source for update in updates for part in update for source in part.sources]
    return [int(decode(source[1:]).split()[1]) for source in sources]


@given(TEXTS)
def test_the_vocabulary_gives_any_text_back(encoder, text):
    vocabulary = encoder.direction.tokenizer.target
    assert vocabulary.decode(vocabulary.encode(text)) == text


def test_an_alphabet_larger_than_the_vocabulary_is_spelt_in_bytes():
    text = "".join(map(chr, range(0x4E00, 0x5200)))
    vocabulary = learn_tokenizer([text], 300, 1).source
    assert len(vocabulary) <= 300
    assert vocabulary.decode(vocabulary.encode(text)) == text


@given(TEXTS, TEXTS)
def test_training_reads_the_ids_that_translating_does(encoder, source, target):
    ((read, written),) = encoder.examples([Pair(source, target, 1)])
    assert read.tolist() == encoder.direction.encode_source(source)
    assert written.tolist() == [7, *encoder.direction.encode_target(target), 2]


def test_a_corpus_is_tokenised_once(encoder, tmp_path, monkeypatch):
    corpus = Corpus(str(write_corpus(tmp_path / "c", [("a cat", "bats")])), "en", "de")
    first = token_arrays(corpus, encoder)
    monkeypatch.delattr(ExampleEncoder, "examples")
    assert token_arrays(corpus, encoder)[0][1].tolist() == first[0][1].tolist()


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_an_epoch_has_every_pair_once_over_all_workers(corpora, encoder, workers):
    shares = [
        Batches(Pairs(corpora, encoder), Recipe(batch_tokens=200), rank, workers)
        for rank in range(workers)
    ]
    seen = [number for share in shares for number in numbers_in(epoch_of(share), encoder)]
    assert sorted(seen) == list(range(400))


def test_the_order_follows_from_the_seed_and_the_epoch(corpora, encoder):
    def order(seed, epoch):
        batches = Batches(Pairs(corpora, encoder), Recipe(batch_tokens=200, seed=seed))
        return numbers_in(epoch_of(batches, epoch), encoder)

    assert order(1, 0) == order(1, 0)
    assert order(2, 0) != order(1, 0) != order(1, 1)


def test_weights_say_how_often_an_epoch_goes_through_each_corpus(corpora, encoder):
    batches = Batches(Pairs(corpora, encoder), Recipe(batch_tokens=200, corpus_weights=(0.2, 2.5)))
    seen = Counter(numbers_in(epoch_of(batches), encoder))
    assert Counter(times for number, times in seen.items() if number < 300) == {1: 60}
    assert Counter(times for number, times in seen.items() if number >= 300) == {2: 50, 3: 50}


def test_updates_have_their_size_and_micro_batches_have_little_padding(corpora, encoder):
    updates = list(
        epoch_of(Batches(Pairs(corpora, encoder), Recipe(batch_tokens=400, pass_tokens=150)))
    )
    tokens = padded = 0
    for update in updates:
        rows = [[max(map(len, pair)) for pair in zip(*part, strict=True)] for part in update]
        assert sum(map(sum, rows)) == pytest.approx(400, abs=50)
        assert all(len(row) * max(row) <= 150 for row in rows)
        tokens += sum(map(sum, rows))
        padded += sum(len(row) * max(row) for row in rows)
    assert padded < 1.05 * tokens


@given(TEXTS, st.floats(0, 0.99), st.integers(1, 80))
def test_split_subwords_spell_the_same_text_and_still_fit(encoder, text, rate, max_length):
    tokenizer = encoder.direction.tokenizer
    [example] = encoder.examples([Pair(f"cat {text}", f"{text} bats", 1)])
    split = SubwordDropout(tokenizer, rate, max_length).split(example, np.random.default_rng(0))
    for before, after in zip(example, split, strict=True):
        assert tokenizer.source.decode(after) == tokenizer.source.decode(before)
        assert (after[0], after[-1]) == (before[0], before[-1])  # the tag and the end
        assert len(before) <= len(after) <= max(max_length, len(before))


def test_subwords_are_split_at_the_rate_asked_and_alike_on_resuming(corpora, encoder):
    def targets(step, rate):
        batches = Batches(Pairs(corpora, encoder, rate), Recipe(batch_tokens=100_000))
        parts, _ = batches.at(Progress(step=step))
        return [token for part in parts for target in part.targets for token in target]

    whole, some, every = (len(targets(0, rate)) for rate in (0, 0.25, 1))
    assert (some - whole) / (every - whole) == pytest.approx(0.25, abs=0.03)
    assert targets(3, 0.25) == targets(3, 0.25) != targets(4, 0.25)
