"""The loss, the optimiser and the step."""

import random

import pytest
import torch
import torch.nn.functional as F
from random_models import CONFIGS, START, random_model

from tolka.models import kernels
from tolka.models.loading import build, decoder_for
from tolka.search.beam import BeamSearch
from tolka.search.protocol import SearchInput
from tolka.search.scheduler import Scheduler
from tolka.store.config import (
    ConvolutionalConfig,
    MaskPredictConfig,
    RecurrentConfig,
    TransformerConfig,
)
from tolka.store.generation import Generation
from tolka.training import loss
from tolka.training.finetune.adapters import adapted_weights, add_lora
from tolka.training.optimizer import Optimizer, orthogonalise
from tolka.training.step import Batch, Stepper

END = 1
BATCH = Batch([[4, 9, 2, END], [3, END], [8, 8, END]], [[6, END], [2, 11, 12, END], [END]])


def stepper_for(model, **options):
    return Stepper(model, Optimizer(model, learning_rate=0.01), start_token=START, **options)


def gradient_of(model):
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_the_fused_loss_and_its_gradients_equal_cross_entropy(
    monkeypatch, smoothing, has_bias, dtype, error
):
    monkeypatch.setattr(loss, "CPU_CHUNK", 500)  # several chunks, the last one short
    torch.manual_seed(0)
    shapes = [(41, 8), (37, 8), (37,)][: 2 + has_bias]
    inputs = [torch.randn(shape).to(dtype).requires_grad_() for shape in shapes]
    wide = [tensor.detach().float().requires_grad_() for tensor in inputs]
    targets = torch.randint(37, (41,))

    found = loss.smoothed_cross_entropy(*[*inputs, None][:3], targets, smoothing)
    expected = F.cross_entropy(F.linear(*wide), targets, reduction="sum", label_smoothing=smoothing)
    assert found.item() == pytest.approx(expected.item(), rel=error)
    (found / 3).backward()
    (expected / 3).backward()
    for own, reference in zip(inputs, wide, strict=True):
        assert (own.grad - reference.grad).norm() < error * reference.grad.norm()


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_consistency_adds_the_twins_divergence_both_ways(monkeypatch, dtype, error):
    monkeypatch.setattr(loss, "CPU_CHUNK", 500)
    torch.manual_seed(0)
    inputs = [torch.randn(shape).to(dtype).requires_grad_() for shape in [(42, 8), (37, 8), (37,)]]
    wide = [tensor.detach().float().requires_grad_() for tensor in inputs]
    targets = torch.randint(37, (21,)).repeat(2)

    found = loss.smoothed_cross_entropy(*inputs, targets, 0.1, consistency=3)
    logits = F.linear(*wide)
    twins = logits.log_softmax(1).chunk(2)
    divergences = [F.kl_div(*way, reduction="sum", log_target=True) for way in (twins, twins[::-1])]
    expected = F.cross_entropy(logits, targets, reduction="sum", label_smoothing=0.1)
    expected += 3 * sum(divergences) / 2
    assert found.item() == pytest.approx(expected.item(), rel=error)
    found.backward()
    expected.backward()
    for own, reference in zip(inputs, wide, strict=True):
        assert (own.grad - reference.grad).norm() < error * reference.grad.norm()


@pytest.mark.parametrize("name", ["paper", "lstm-attention"])
def test_without_dropout_twins_agree_and_consistency_changes_nothing(name):
    plain, twice = (stepper_for(random_model(CONFIGS[name]), consistency=c) for c in (0, 3))
    torch.testing.assert_close(*(one.backward([BATCH], number=0) for one in (plain, twice)))
    torch.testing.assert_close(gradient_of(plain.model), gradient_of(twice.model))


def test_adam_is_pytorchs():
    ours, theirs = (random_model(CONFIGS["paper"]) for _ in range(2))
    optimizer = Optimizer(ours, kind="adam", learning_rate=0.02)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.98), 1e-9)
    for _ in range(3):
        for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            own.grad = other.grad = torch.randn_like(own)
        optimizer.update(rate=0.5)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_relative_steps_follow_the_size_of_each_tensor_unless_it_is_all_zeros():
    model = torch.nn.ParameterDict(
        {"large": torch.full((2, 2), -8.0), "small": torch.full((3,), 0.5), "new": torch.zeros(3)}
    )
    optimizer = Optimizer(model, kind="adam", learning_rate=0.25, relative_learning_rate=0.1)
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)
    for _ in range(2):  # with a constant gradient, each step has the size of its rate
        optimizer.update(rate=1.0)
    means = {name: tensor.mean().item() for name, tensor in model.items()}
    assert means == pytest.approx({"large": -9.6, "small": 0.4, "new": -0.5})


def test_relative_steps_of_lora_follow_the_weight_that_it_adapts():
    model = torch.nn.Sequential(torch.nn.Linear(4, 4))
    torch.nn.init.constant_(model[0].weight, 5.0)
    add_lora(model, rank=2)
    rates = {"learning_rate": 1e-4, "relative_learning_rate": 0.1}
    optimizer = Optimizer(model, kind="adam", sized_like=adapted_weights(model), **rates)
    model[0].up.grad = torch.ones_like(model[0].up)
    optimizer.update(rate=1.0)
    assert model[0].up.mean().item() == pytest.approx(-0.5)


@pytest.mark.parametrize("shape", [(2, 12, 40), (2, 40, 12)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muon_evens_out_singular_values_and_keeps_their_vectors(shape, dtype):
    torch.manual_seed(0)
    matrices = 50 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    values = left.mT @ orthogonalise(matrices.to(dtype)).float() @ right.mT
    assert (values - torch.eye(12)).abs().max() < 0.35


def test_accumulating_equals_one_large_batch():
    whole, parts = (stepper_for(random_model(CONFIGS["paper"])) for _ in range(2))
    halves = [Batch(*(side[rows] for side in BATCH)) for rows in (slice(1), slice(1, 3))]
    torch.testing.assert_close(whole.backward([BATCH], number=0), parts.backward(halves, number=0))
    torch.testing.assert_close(gradient_of(whole.model), gradient_of(parts.model))


def test_gradients_are_clipped():
    stepper = stepper_for(random_model(CONFIGS["paper"]), clip=0.01)
    stepper.backward([BATCH], number=0)
    assert gradient_of(stepper.model).norm().item() == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("name", CONFIGS)
def test_bfloat16_gives_nearly_the_gradients_of_float32(name):
    gradients = []
    for dtype in (torch.float32, torch.bfloat16):
        stepper = stepper_for(random_model(CONFIGS[name]), dtype=dtype)
        stepper.backward([BATCH], number=0)
        gradients.append(gradient_of(stepper.model))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.97


@pytest.mark.skipif(torch.float32 not in kernels.NATIVE, reason="needs Linux, GCC and AVX2")
@pytest.mark.parametrize("name", ["paper", "t5"])
def test_int8_gives_nearly_the_gradients_of_float32(name, monkeypatch):
    monkeypatch.setattr(kernels, "SMALLEST_INT8_SIDE", 1)
    gradients = []
    for dtype in (torch.float32, torch.int8):
        stepper = stepper_for(random_model(CONFIGS[name]), dtype=dtype)
        stepper.backward([BATCH], number=0)
        gradients.append(gradient_of(stepper.model))
    assert not torch.equal(*gradients)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.97


@pytest.mark.skipif(torch.float32 not in kernels.NATIVE, reason="needs Linux, GCC and AVX2")
def test_int8_does_not_push_all_embeddings_one_way():
    """A model that is as sure as smoothing allows has next to nothing left to learn."""
    torch.manual_seed(0)
    tokens, vocabulary, smoothing = 1024, 128, 0.1
    targets = torch.randint(vocabulary, (tokens,))
    wanted = (1 - smoothing) * F.one_hot(targets, vocabulary) + smoothing / vocabulary
    states = wanted.log() - wanted.log().min()
    states[::4] = states[::4].roll(1, 1)  # the mistakes set the scale of the rounding
    weight = torch.eye(vocabulary, requires_grad=True)
    with kernels.int8_products():
        loss.smoothed_cross_entropy(states + 1, weight, None, targets, smoothing).backward()
    # A softmax ignores what all rows have in common, so that must get no gradient.
    assert abs(weight.grad.sum(0).mean()) < 0.01 * tokens


@pytest.mark.parametrize("name", ["paper", "t5", "relative", "lstm-attention", "mask-predict"])
def test_a_step_reads_no_value_back_from_the_device(name):
    """A tensor on the meta device has no values, so whatever would make a GPU wait fails here."""
    model = random_model(CONFIGS[name], dropout=0.1).to("meta")
    assert stepper_for(model).backward([BATCH], number=0).is_meta


SMALL = {"vocabulary_size": 8, "max_length": 8, "width": 32, "heads": 2}
SMALL |= {"encoder_layers": 1, "decoder_layers": 1}
LAYER = {"feed_forward": 32, "norm_position": "before"}
LEARNERS = {
    "transformer": TransformerConfig(**SMALL, **LAYER),
    "relative": TransformerConfig(**SMALL, **LAYER, positions="relative"),
    "mask-predict": MaskPredictConfig(**SMALL, **LAYER, rounds=2),
    "conv": ConvolutionalConfig(**SMALL),
    "rnn": RecurrentConfig(**SMALL, cell="tanh"),
    "gru": RecurrentConfig(**SMALL, cell="gru"),
    "lstm-attention": RecurrentConfig(**SMALL, bidirectional=True, attention=True),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_each_architecture_learns_to_reverse_lines_that_it_has_not_seen(name):
    draw, steps = random.Random(0), 200
    lines = sorted({tuple(draw.choices(range(2, 8), k=draw.randint(3, 4))) for _ in range(2000)})
    draw.shuffle(lines)
    unseen, seen = lines[:50], lines[50:]
    torch.manual_seed(0)
    stepper = stepper_for(build(LEARNERS[name]))
    for number in range(steps):
        some = draw.sample(seen, 48)
        batch = Batch([[*line, END] for line in some], [[*line[::-1], END] for line in some])
        stepper.step([batch], number=number, rate=2 * (1 - number / steps))

    scheduler = Scheduler(decoder_for(stepper.model.eval(), END))
    generation = Generation(start_token=START, end_token=END, beam=2)
    found = scheduler.run([BeamSearch(SearchInput([*line, END], generation, 8)) for line in unseen])
    right = [best.tokens == list(line[::-1]) for (best,), line in zip(found, unseen, strict=True)]
    scheduler.close()
    assert sum(right) >= 40
