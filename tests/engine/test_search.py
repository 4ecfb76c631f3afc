"""The searches and the batching that run inside the engine, against their references in Python."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import PropertyMock, patch

import numpy as np
import pytest
from engines import START, random_engine, random_source
from tiny_models import VOCABULARY_SIZE, tiny_config

from tolka.engine import _native, batcher
from tolka.search.beam import BeamSearch
from tolka.search.greedy import GreedySearch
from tolka.search.protocol import SearchInput
from tolka.search.sampling import Sampler
from tolka.search.scheduler import Scheduler
from tolka.search.scoring import Probe, Scorer
from tolka.search.series import Series
from tolka.search.source import Features
from tolka.store.generation import Generation

END = 2
# With so few tokens to choose from, random weights end their outputs and repeat themselves.
MOST_TOKENS = tuple(range(9, VOCABULARY_SIZE))


@pytest.fixture(scope="module")
def engine():
    return random_engine(tiny_config(), threads=2)


def in_python(engine):
    """A scheduler that sees only the `Decoder` protocol."""
    names = "batch_rows", "admit", "advance", "release"
    return Scheduler(SimpleNamespace(**{name: getattr(engine, name) for name in names}))


def input_for(seed, max_length=12, margin=math.inf, heads=((1, 2), (0, 0)), **generation):
    fields = {"start_token": START, "end_token": END, "banned_tokens": MOST_TOKENS} | generation
    source = random_source(seed, 1 + 5 * seed % 23)
    return SearchInput(source, Generation(**fields), max_length, heads, margin)


def plain(found):
    return [[replace(h, attention=np.asarray(h.attention).tolist()) for h in one] for one in found]


def lasting(seed=0):
    return BeamSearch(input_for(seed, 128, beam=16, banned_tokens=(END,)))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"beam": 1},
        {"beam": 12, "length_penalty": 0.6, "length_offset": 5},
        {"length_penalty": 0.0},
        {"margin": 0.3},
        {"margin": 0.0, "heads": ()},
        {"forced_tokens": (7, 40, 7), "min_length": 4},
        {"no_repeat_ngram": 1, "min_length": 20},
        {"no_repeat_ngram": 2, "min_length": 9},
        {"no_repeat_ngram": 3, "max_length": 30, "min_length": 25},
        {"banned_tokens": tuple(range(VOCABULARY_SIZE))},
        {"max_length": 1},
    ],
    ids=lambda settings: " ".join(settings),
)
def test_the_engines_searches_equal_the_reference_to_the_bit(engine, settings):
    def searches():
        for seed in range(12):
            search_input = input_for(seed, **settings)
            yield GreedySearch(search_input)
            yield BeamSearch(search_input, n_best=1 + seed % 4)

    assert plain(Scheduler(engine).run(searches())) == plain(in_python(engine).run(searches()))


def test_the_engine_runs_beam_search_without_python(engine):
    search = BeamSearch(input_for(1))
    search.query = search.update = None
    assert Scheduler(engine).run([search])[0][0].tokens


def test_searches_in_python_share_the_steps_from_any_thread(engine):
    def search(scheduler, seed):
        one = input_for(seed)
        kinds = Sampler(one, seed=1), Scorer(one, [5, 6]), BeamSearch(one, output_start=[3])
        outcomes = scheduler.submit([*kinds, BeamSearch(one)], urgent=seed % 3 == 0)
        return plain(outcome.result() for outcome in outcomes)

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(search, [Scheduler(engine)] * 30, range(30)))
    assert found == [search(in_python(engine), seed) for seed in range(30)]


def test_each_tokens_log_probability_is_that_of_a_scorer_and_of_a_probe(engine):
    one, scheduler = input_for(3, forced_tokens=(7,), min_length=3), Scheduler(engine)
    for [found] in scheduler.run([GreedySearch(one), BeamSearch(one), Sampler(one, seed=1)]):
        [scored], [probed] = scheduler.run([Scorer(one, found.tokens), Probe(one, found.tokens)])
        expected = scored.token_log_probs[: len(found.tokens) + found.finished]
        assert found.token_log_probs == pytest.approx(expected, abs=0.01)
        assert probed.token_log_probs[0] == pytest.approx(expected[0], abs=0.01)


def test_a_token_is_banned_only_at_the_start(engine):
    def outputs(scheduler, **first):
        found = scheduler.run(BeamSearch(replace(input_for(seed), **first)) for seed in range(12))
        return [one[0].tokens for one in found]

    usual = outputs(Scheduler(engine))
    banned = tuple({tokens[0] for tokens in usual if tokens})[:2]
    found = outputs(Scheduler(engine), banned_first=banned)
    assert found == outputs(in_python(engine), banned_first=banned)
    assert not any(tokens[0] in banned for tokens in found if tokens)
    assert any(token in banned for tokens in found for token in tokens)


@pytest.mark.parametrize("scheduler_of", [Scheduler, in_python])
def test_a_series_finds_what_its_searches_find_alone(engine, scheduler_of):
    def searches(one):
        forced = replace(one, generation=input_for(0, forced_tokens=(7, 8)).generation)
        yield from (Probe(one, [3, 4]), BeamSearch(forced, n_best=2), Sampler(one, seed=1))
        yield from (GreedySearch(one), Scorer(forced, [5, 6]), BeamSearch(one))

    def steps(one):
        found = []
        for search in searches(one):
            found.append((yield search))
        return found

    inputs = [input_for(seed) for seed in range(6)]
    all_series = [Series(one.source, steps(one), rows=4) for one in inputs]
    scheduler_of(engine).run(all_series)
    for one, series in zip(inputs, all_series, strict=True):
        assert plain(series.result) == plain(Scheduler(engine).run(searches(one)))


def test_a_series_fails_alone_and_runs_its_beam_search_without_python(engine):
    def steps(then):
        search = BeamSearch(input_for(1))
        search.query = search.update = None
        [best] = yield search
        return then(best)

    bad, good = (Series(input_for(1).source, steps(then)) for then in (len, lambda h: h.tokens))
    outcomes = Scheduler(engine).submit([bad, good])
    assert isinstance(outcomes[0].exception(60), TypeError)
    assert outcomes[1].result(60)[0].tokens == good.result


def test_a_bad_search_fails_alone(engine):
    broken = Sampler(input_for(1), seed=1)
    broken.update = lambda answer: 1 / 0
    empty = BeamSearch(SearchInput([], input_for(1).generation, 5))
    no_such_head = BeamSearch(input_for(1, heads=[(9, 9)]))
    *bad, good = Scheduler(engine).submit([broken, empty, no_such_head, BeamSearch(input_for(1))])
    assert [type(one.exception()) for one in bad] == [ZeroDivisionError, ValueError, ValueError]
    assert plain([good.result()]) == plain(in_python(engine).run([BeamSearch(input_for(1))]))


def test_a_query_that_the_engine_cannot_read_fails_alone(engine):
    bad, good = Scheduler(engine).submit([Scorer(input_for(1), [one]) for one in (2**40, 5)])
    assert isinstance(bad.exception(60), TypeError)
    assert good.result(60)


def test_an_error_while_the_engine_reads_a_search_is_raised_and_ends_no_process(engine):
    search, scheduler = BeamSearch(input_for(1)), Scheduler(engine)
    interrupted = PropertyMock(side_effect=KeyboardInterrupt)
    with patch.object(SearchInput, "max_new_tokens", interrupted), pytest.raises(KeyboardInterrupt):
        scheduler.submit([search])
    assert scheduler.run([search])


def test_features_in_another_order_live_until_they_are_read(engine):
    def searches(store):
        for seed in range(40):
            vectors = np.random.default_rng(seed).random((9, tiny_config().width), np.float32)
            yield GreedySearch(replace(input_for(seed), source=Features(store(vectors))))

    scheduler = Scheduler(engine)
    found = scheduler.run(searches(np.asfortranarray))
    assert plain(found) == plain(scheduler.run(searches(np.asarray)))


def test_a_top_k_of_any_size_keeps_all_tokens(engine):
    samplers = [Sampler(input_for(1), seed=1, top_k=top_k) for top_k in (0, 10**30)]
    whole, huge = Scheduler(engine).submit(samplers)
    assert plain([huge.result(60)]) == plain([whole.result(60)])


@pytest.mark.parametrize("is_after", [False, True])
@pytest.mark.parametrize(
    ("owner", "name"),
    [(batcher, "_beam_settings"), (_native.Scheduler, "submit"), (threading.Thread, "start")],
)
def test_ctrl_c_while_submitting_blocks_neither_later_work_nor_exit(engine, owner, name, is_after):
    function, scheduler = getattr(owner, name), Scheduler(engine)

    def interrupted(*arguments):
        if is_after:
            function(*arguments)
        raise KeyboardInterrupt

    with patch.object(owner, name, interrupted), pytest.raises(KeyboardInterrupt):
        scheduler.submit([lasting(), lasting()])
    assert scheduler.submit([GreedySearch(input_for(1))])[0].result(60)
    closing = threading.Thread(target=scheduler.close, daemon=True)
    closing.start()
    closing.join(60)
    assert not closing.is_alive()


@pytest.mark.parametrize("kind", [GreedySearch, lambda one: Sampler(one, seed=1)])
def test_an_urgent_search_overtakes_and_cancelled_ones_make_room(engine, kind):
    scheduler = Scheduler(engine)
    queued = scheduler.submit([lasting() for _ in range(2000)])
    scheduler.submit([kind(input_for(1))], urgent=True)[0].result()
    assert queued[-1].cancel()
    for outcome in queued:
        outcome.cancel()
    assert scheduler.run([kind(input_for(1))])


def test_no_more_sources_are_admitted_than_the_limit():
    engine, running, counts = random_engine(tiny_config(), threads=1), set(), []
    engine.limits = engine.limits._replace(sentences=3)

    def steps(one):
        yield Probe(one, [3])
        running.add(id(one))
        yield BeamSearch(one)
        counts.append(len(running))
        running.remove(id(one))

    inputs = [input_for(seed, 40, banned_tokens=(END,)) for seed in range(12)]
    Scheduler(engine).run([Series(one.source, steps(one)) for one in inputs])
    assert len(counts) == 12
    assert max(counts) <= 3


def test_closing_cancels_what_runs_and_what_waits(engine):
    scheduler = Scheduler(engine)
    outcomes = scheduler.submit([lasting() for _ in range(2000)])
    scheduler.close()
    assert all(outcome.done() for outcome in outcomes)
    assert outcomes[-1].cancelled()
