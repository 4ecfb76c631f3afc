"""What holds of the engine whatever its weights. These need no torch."""

import math
import time

import numpy as np
import pytest
from engines import START, Walk, in_one_step, random_engine, random_source, token_by_token, walk
from tiny_models import VARIANTS, VOCABULARY_SIZE, random_tensors, tiny_config, tiny_model

from tolka.engine import _native
from tolka.engine.decoder import EngineDecoder, can_run, kernels
from tolka.engine.packed_cache import packed_weights
from tolka.engine.packing import pack
from tolka.engine.quantisation import to_bfloat16
from tolka.errors import ConfigError, ModelError
from tolka.search.beam import BeamSearch
from tolka.search.decoder import Draw, Query
from tolka.search.protocol import SearchInput
from tolka.search.sampling import Sampler
from tolka.search.scheduler import Scheduler
from tolka.search.source import Features
from tolka.store.generation import Generation

SOURCE = random_source(0, 9)


@pytest.fixture(params=_native.kernel_names())
def each_kernels(request, monkeypatch):
    monkeypatch.setenv("TOLKA_KERNELS", request.param)


@pytest.fixture(scope="module")
def engine():
    return random_engine(tiny_config(), threads=2)


def first_step(engine, **options):
    (sentence,) = engine.admit([SOURCE])
    (answer,) = engine.advance([Query(sentence, [0], [START], **{"top": 1} | options)])
    engine.release(sentence)
    return answer


def crowd():
    return [Walk(seed, 1 + 7 * seed % 40, 3 + seed % 6, heads=[(1, 2)]) for seed in range(24)]


@pytest.mark.parametrize("variant", ["paper", "t5_gated"])
def test_given_tokens_in_one_step_equal_single_steps_to_the_bit(variant):
    engine, heads = random_engine(tiny_config(**VARIANTS[variant]), threads=2), [(1, 2), (0, 3)]
    assert in_one_step(engine, heads) == token_by_token(engine, heads)


@pytest.mark.parametrize("variant", ["paper", "t5_gated"])
@pytest.mark.parametrize(("threads", "arrivals"), [(1, 24), (2, 24), (3, 2), (7, 5)])
def test_neighbours_order_and_threads_change_no_bit(each_kernels, variant, threads, arrivals):
    config = tiny_config(**VARIANTS[variant] | {"width": 136, "feed_forward": 200})
    lonely = random_engine(config)
    alone = [walk(lonely, [one])[0] for one in crowd()]
    assert walk(random_engine(config, threads), crowd()[::-1], arrivals)[::-1] == alone


def mostly_silent_tensors(config):
    """About a fifth of the ReLUs fire, so that some rows skip zeros and others are too dense."""
    tensors = random_tensors(config)
    for name, tensor in tensors.items():
        if name.endswith("expand.bias"):
            tensor[len(tensor) * 2 // 5 :] = -1000
    return tensors


@pytest.mark.parametrize(("threads", "arrivals"), [(1, 24), (2, 24), (16, 3)])
def test_neighbours_and_threads_change_no_bit_of_a_wide_sparse_model(threads, arrivals):
    config = tiny_config(width=256, feed_forward=1024, encoder_layers=1, decoder_layers=1)
    packed = dict(pack(config, mostly_silent_tensors(config)))

    def walks():
        return [Walk(seed, [3, 120, 40][seed % 3], 3, heads=[(0, 2)]) for seed in range(12)]

    lonely = EngineDecoder(config, packed, 1)
    alone = [walk(lonely, [one])[0] for one in walks()]
    assert walk(EngineDecoder(config, packed, threads), walks(), arrivals) == alone


def test_skipping_zeros_agrees_with_the_whole_product(monkeypatch):
    config = tiny_config(feed_forward=1024)

    def asked(layout):
        packed = dict(pack(config, mostly_silent_tensors(config)))
        assert f"decoder.layers.0.feed_forward.contract.{layout}" in packed
        (steps,) = walk(EngineDecoder(config, packed, 1), [Walk(0)])
        return np.concatenate([answer.asked for _, answer in steps])

    sparse = asked("lines")
    monkeypatch.setattr("tolka.engine.packing.NARROWEST_SPARSE", 2048)
    assert abs(asked("panels") - sparse).mean() < 0.01


def test_a_head_can_be_asked_for_twice(engine):
    (weights,) = first_step(engine, heads=[(1, 2), (0, 0), (1, 2)]).attention
    assert weights[:9] == weights[18:] != weights[9:18]


@pytest.mark.parametrize("encoder_width", [24, 200])
def test_neighbours_change_no_bit_when_the_encoder_has_its_own_shape(encoder_width):
    config = tiny_config(encoder_width=encoder_width, encoder_heads=1, encoder_feed_forward=130)
    alone = [walk(random_engine(config), [one])[0] for one in crowd()[:6]]
    assert walk(random_engine(config, threads=2), crowd()[:6], arrivals=2) == alone


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_instruction_set_agrees_with_the_portable_one(variant, monkeypatch):
    def asked(name):
        monkeypatch.setenv("TOLKA_KERNELS", name)
        (steps,) = walk(random_engine(tiny_config(**VARIANTS[variant])), [Walk(0)])
        return np.concatenate([answer.asked for _, answer in steps])

    expected = asked("portable")
    for name in _native.kernel_names():
        # A float that differs in its last place may round to another 8-bit value.
        assert abs(asked(name) - expected).mean() < 0.02


def test_a_search_over_features_equals_one_over_the_tokens_that_they_embed():
    config = tiny_config(**VARIANTS["bart"])
    embedded = to_bfloat16(random_tensors(config)["embedding.weight"][SOURCE])
    vectors = (embedded.astype(np.uint32) << 16).view(np.float32)
    sources = SOURCE, Features(vectors), Features(vectors[::-1]), Features(vectors.copy())
    inputs = [SearchInput(one, Generation(start_token=START, end_token=2), 8) for one in sources]
    scheduler = Scheduler(random_engine(config))
    tokens, features, backwards, _ = scheduler.run(map(BeamSearch, inputs))
    assert tokens == features != backwards
    _, features, backwards, copied = scheduler.run(Sampler(one, seed=1) for one in inputs)
    assert copied == features != backwards


def test_the_best_tokens_come_in_order_and_their_probabilities_add_up(engine):
    answer = first_step(engine, top=10_000)
    assert sorted(answer.tokens[0]) == list(range(VOCABULARY_SIZE))
    assert answer.log_probs[0] == sorted(answer.log_probs[0], reverse=True)
    assert sum(map(math.exp, answer.log_probs[0])) == pytest.approx(1, abs=1e-4)
    assert first_step(engine, top=3).tokens[0] == answer.tokens[0][:3]


def test_a_ban_hides_a_token_but_changes_no_log_probability(engine):
    free = first_step(engine, top=5)
    best = free.tokens[0][0]
    found = first_step(engine, top=4, banned=[[best]], asked=[[best]])
    assert found.tokens[0] == free.tokens[0][1:]
    # The ban changes which logits in the denominator are computed again exactly.
    assert found.asked[0] + found.log_probs[0] == pytest.approx(free.log_probs[0], abs=5e-3)


@pytest.mark.parametrize(("temperature", "top_k", "top_p"), [(1, 0, 1), (2, 5, 1), (0.5, 9, 0.8)])
def test_draws_follow_the_cut_distribution(engine, temperature, top_k, top_p):
    free, draws = first_step(engine, top=top_k or VOCABULARY_SIZE, banned=[[3]]), 500
    shares = np.exp(np.array(free.log_probs[0]) / temperature)
    shares = shares[(shares.cumsum() - shares) / shares.sum() < top_p]
    settings = [Draw(temperature, top_k, top_p, index / draws) for index in range(draws)]
    drawn = [first_step(engine, banned=[[3]], draw=draw).tokens[0][0] for draw in settings]
    seen = [drawn.count(token) / draws for token in free.tokens[0][: len(shares)]]
    assert sum(seen) == pytest.approx(1)
    assert seen == pytest.approx(shares / shares.sum(), abs=0.01)


@pytest.mark.parametrize("source", [[], [-1], [VOCABULARY_SIZE], [1] * 129, [2**40], ["a"], None])
def test_a_bad_source_raises(engine, source):
    with pytest.raises((ValueError, TypeError)):
        engine.admit([SOURCE, source])


@pytest.mark.parametrize(
    "vectors",
    [
        np.zeros((3, 31), np.float32),
        np.zeros((0, 32), np.float32),
        np.zeros((129, 32), np.float32),
        np.zeros((3, 32), np.int64),
        np.full((3, 32), np.nan, np.float32),
    ],
)
def test_bad_features_raise(engine, vectors):
    with pytest.raises(ValueError, match=r"features must|length is"):
        engine.admit([Features(vectors)])


@pytest.mark.parametrize(
    "fault",
    [
        {"sentence": 10**9},
        {"parents": [1]},
        {"parents": [-1]},
        {"parents": [0, 0]},
        {"parents": [], "tokens": []},
        {"tokens": [VOCABULARY_SIZE]},
        {"tokens": [1.5]},
        {"top": -1},
        {"given": [VOCABULARY_SIZE]},
        {"given": range(128)},
        {"given": [1], "parents": [0, 0], "tokens": [1, 1]},
        {"given": [1], "scored": 2},
        {"scored": -1},
        {"asked": [[-1]]},
        {"asked": [[1], [2]]},
        {"banned": [[VOCABULARY_SIZE]]},
        {"heads": [(2, 0)]},
        {"heads": [(0, 4)]},
        {"draw": Draw(0, 0, 1, 0.5)},
        {"draw": Draw(math.nan, 0, 1, 0.5)},
    ],
    ids=str,
)
def test_a_bad_query_raises_and_harms_no_other(engine, fault):
    sound, faulty = engine.admit([SOURCE, SOURCE])
    fields = {"sentence": faulty, "parents": [0], "tokens": [START], "top": 1} | fault
    with pytest.raises((ValueError, TypeError)):
        engine.advance([Query(sound, [0], [START], 1), Query(**fields)])
    assert engine.advance([Query(sound, [0], [START], 1)]) == [first_step(engine)]


def test_a_sentence_is_named_once_a_step_and_not_beyond_its_end(engine):
    query = Query(engine.admit([[1] * 128])[0], [0], [START], 1)
    with pytest.raises(ValueError, match="same sentence"):
        engine.advance([query, query])
    for _ in range(128):
        engine.advance([query])
    with pytest.raises(ValueError, match="length is 129"):
        engine.advance([query])
    engine.release(query.sentence)
    with pytest.raises(ValueError, match="no sentence"):
        engine.release(query.sentence)


def test_any_array_of_the_wrong_size_raises():
    config = tiny_config(**VARIANTS["bart"])
    arrays = dict(pack(config, random_tensors(config)))
    for name, array in arrays.items():
        with pytest.raises(ValueError, match=name):
            EngineDecoder(config, arrays | {name: array[4:]}, 1)


def test_weights_that_are_not_finite_are_refused():
    tensors = random_tensors(tiny_config())
    tensors["embedding.weight"][3, 3] = np.nan
    with pytest.raises(ModelError, match=r"embedding\.weight"):
        dict(pack(tiny_config(), tensors))


@pytest.mark.parametrize(
    "setting",
    [{"positions": "relative"}, {"projections": False}, {"residual": False}, {"norm": "none"}],
)
def test_the_engine_declines_arithmetic_that_it_lacks(setting):
    assert can_run(tiny_config())
    assert not can_run(tiny_config(**setting))


def test_unknown_kernels_are_refused_with_the_usable_ones(monkeypatch):
    monkeypatch.setenv("TOLKA_KERNELS", "mmx")
    with pytest.raises(ConfigError, match="portable"):
        kernels()


def test_idle_threads_sleep(engine):
    first_step(engine)
    before = time.process_time()
    time.sleep(0.3)
    assert time.process_time() - before < 0.15


def test_packed_weights_follow_the_model_and_are_made_again_if_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("TOLKA_HOME", str(tmp_path / "home"))

    def answer(bundle):
        return first_step(EngineDecoder(bundle.config, packed_weights(bundle, lambda _: {}), 1))

    old = answer(tiny_model(tmp_path / "model"))
    bundle = tiny_model(tmp_path / "model", seed=1)
    new = answer(bundle)
    assert new != old
    (file,) = (tmp_path / "home/packed").iterdir()
    whole = file.read_bytes()
    flipped = [
        whole[:at] + bytes([whole[at] ^ 128]) + whole[at + 1 :]
        for at in range(7, len(whole), len(whole) // 5)
    ]
    for damaged in (b"", whole[:1000], whole[64:128] + whole[:64] + whole[128:], *flipped):
        file.write_bytes(damaged)
        assert answer(bundle) == new
        assert file.read_bytes() == whole
