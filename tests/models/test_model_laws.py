"""What holds for every architecture."""

import numpy as np
import pytest
import torch
from msgspec import structs
from random_models import AUTOREGRESSIVE, CONFIGS, CPU, forced_log_probs, random_model
from torch import nn

from tolka.models.dropout import Dropout
from tolka.models.inspection import attention_maps
from tolka.models.layout import pack
from tolka.models.mask_predict import MaskPredictDecoder
from tolka.models.recurrent import LSTM
from tolka.models.scope import Scope
from tolka.search.decoder import Query
from tolka.search.source import Features

SOURCE, TARGET = [4, 9, 2, 7], [0, 6, 3, 3, 12]
LONG = list(range(1, 20))


def same(first, second):
    return torch.allclose(first, second, atol=1e-5)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_config_names_the_models_tensors(name):
    tensors = random_model(CONFIGS[name]).state_dict()
    assert {key: value.shape for key, value in tensors.items()} == CONFIGS[name].tensor_shapes()


# Without residual connections, the output of a random model hardly depends on its tokens at all.
@pytest.mark.parametrize("name", [name for name in AUTOREGRESSIVE if name != "bare"])
def test_no_position_sees_a_later_one(name):
    model = random_model(CONFIGS[name])
    first, second = forced_log_probs(model, [SOURCE] * 2, [TARGET, [*TARGET[:3], 5, 5]])
    assert list(map(same, first, second)) == [True, True, True, False, False]


@pytest.mark.parametrize("name", CONFIGS)
def test_no_sentence_sees_its_neighbours_or_padding(name):
    model = random_model(CONFIGS[name])
    (alone,) = forced_log_probs(model, [SOURCE], [TARGET])
    _, among, _ = forced_log_probs(model, [LONG, SOURCE, [1]], [[0], TARGET, LONG])
    assert same(alone, among)


@pytest.mark.parametrize("name", CONFIGS)
def test_the_order_of_the_source_counts_unless_there_are_no_positions(name):
    model = random_model(CONFIGS[name])
    first, second = forced_log_probs(model, [SOURCE, SOURCE[::-1]], [TARGET] * 2)
    assert same(first, second) == (name == "no-positions")


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("paper", {"encoder": (2, 2, 4, 4), "decoder": (3, 2, 5, 5), "cross": (3, 2, 5, 4)}),
        ("relative", {"encoder": (2, 2, 4, 4), "decoder": (3, 2, 5, 5), "cross": (3, 2, 5, 4)}),
        ("conv", {"cross": (3, 2, 5, 4)}),
        ("lstm-attention", {"cross": (1, 2, 5, 4)}),
        ("lstm", {}),
    ],
)
def test_attention_maps_hold_a_distribution_for_each_query(name, shapes):
    maps = attention_maps(random_model(CONFIGS[name]), SOURCE, TARGET)
    assert {kind: weights.shape for kind, weights in maps.items()} == shapes
    for weights in maps.values():
        np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5)


def test_mask_predict_takes_features_and_an_encoder_of_its_own_width():
    model = random_model(structs.replace(CONFIGS["mask-predict"], encoder_width=24))
    vectors = model.embedding.weight[SOURCE].detach().numpy() * 24**0.5
    decoder = MaskPredictDecoder(model, end_token=2)
    sentences = decoder.admit([SOURCE, Features(vectors)])
    tokens, features = decoder.advance([Query(sentence, [0], [0], 2) for sentence in sentences])
    assert features.tokens == tokens.tokens
    assert features.log_probs[0] == pytest.approx(tokens.log_probs[0], abs=1e-5)


@pytest.mark.parametrize("candidates", [4, 100])
@pytest.mark.parametrize("likeliest", [5, 60])
def test_mask_predict_tries_no_length_far_above_the_likeliest(likeliest, candidates, monkeypatch):
    model = random_model(structs.replace(CONFIGS["mask-predict"], max_length=500))
    decode, tried = model.decode, []

    def watched(tokens, scope, *memory):
        tried.extend(scope.queries.host_lengths)
        return decode(tokens, scope, *memory)

    monkeypatch.setattr(model, "decode", watched)
    monkeypatch.setattr(model, "length_states", lambda *_: torch.ones(1, 16))
    model.length_embedding.weight.data[500 + likeliest - len(SOURCE)] = 2
    [output] = model.search([SOURCE], candidates, end=2, banned=())
    assert tried[0] == likeliest
    assert len(output) in tried
    assert max(tried) <= 2 * likeliest + 10


def test_the_lstm_is_pytorchs_with_a_forget_bias_of_one():
    cell, twin, x = LSTM(5, 7), nn.LSTM(5, 7), torch.linspace(-2, 2, 30).view(6, 5)
    twin.load_state_dict(
        {
            "weight_ih_l0": cell.input.weight,
            "bias_ih_l0": cell.input.bias + torch.tensor([0, 1, 0, 0]).repeat_interleave(7),
            "weight_hh_l0": cell.recurrent.weight,
            "bias_hh_l0": cell.recurrent.bias,
        }
    )
    _, layout = pack([range(6)], CPU)
    assert same(cell(x, Scope(layout, layout)), twin(x)[0])


def test_dropout_keeps_the_mean_and_draws_anew_each_time():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.25), torch.ones(200, 200)
    first, second = dropout(ones), dropout(ones)
    assert float((first == 0).float().mean()) == pytest.approx(0.25, abs=0.01)
    assert float(first.mean()) == pytest.approx(1, abs=0.02)
    assert float((first * second).mean()) == pytest.approx(1, abs=0.03)
    assert torch.equal(dropout.eval()(ones, residual=ones), 2 * ones)
