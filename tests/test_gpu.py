"""What must hold on a CUDA device. Without one, all of it is skipped."""

import copy

import numpy as np
import pytest
import torch
from engines import in_one_step, token_by_token
from media_folders import noise, scribble, with_table
from random_models import AUTOREGRESSIVE, CONFIGS, START, random_model, transformer
from tiny_models import (
    SENTENCES,
    VARIANTS,
    random_features,
    tiny_model,
    tiny_reading_model,
    tiny_speech_model,
)
from training_runs import before_call, records_of, reversal_pairs, train, write_corpus

import tolka
from tolka.models.decoder import TorchDecoder
from tolka.models.loading import load
from tolka.search.decoder import Query
from tolka.store.bundle import Bundle
from tolka.training.data.batches import Batches
from tolka.training.optimizer import Optimizer
from tolka.training.step import Batch, Stepper

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
GPU = "cuda"
TRAINED = CONFIGS | {"wide-heads": transformer(width=128, feed_forward=256)}
LEARNS = {"width": 64, "feed_forward": 128, "batch_tokens": 1000, "warmup_steps": 20}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "train", reversal_pairs(2000))


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "dev", reversal_pairs(50, seed=1))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root, numbered = tmp_path_factory.mktemp("folders"), list(enumerate(["house", "is"] * 4))
    with_table(root / "clips", [(f"{n}.wav", noise(0.3, n), word) for n, word in numbered])
    with_table(root / "lines", [(f"{n}.png", scribble(60, 20, n), word) for n, word in numbered])
    tiny_speech_model(root / "whisper")
    tiny_reading_model(root / "trocr")
    return root


def random_batch():
    draw = np.random.default_rng(0)
    return Batch(
        *([draw.integers(23, size=n) for n in row] for row in draw.integers(1, 20, (2, 9)))
    )


def stepper_of(model, device, dtype):
    model = copy.deepcopy(model).to(device)
    return Stepper(model, Optimizer(model, learning_rate=0.01), start_token=START, dtype=dtype)


def gradient(model, device, dtype):
    stepper = stepper_of(model, device, dtype)
    stepper.backward([random_batch()], number=0)
    return torch.cat([p.grad.flatten().cpu() for p in stepper.model.parameters()])


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 0.002), (torch.bfloat16, 0.2)])
@pytest.mark.parametrize("name", TRAINED)
def test_the_gradient_is_that_of_the_cpu(name, dtype, error):
    model = random_model(TRAINED[name])
    found, expected = gradient(model, GPU, dtype), gradient(model, "cpu", torch.float32)
    assert (found - expected).norm() < error * expected.norm()


@pytest.mark.parametrize("name", TRAINED)
def test_a_step_never_makes_the_host_wait(name):
    stepper = stepper_of(random_model(TRAINED[name], dropout=0.1), GPU, torch.bfloat16)
    first = stepper.step([random_batch()], number=0, rate=1.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        second = stepper.step([random_batch()], number=0, rate=1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert second != first


@pytest.mark.parametrize("name", AUTOREGRESSIVE)
def test_decoding_gives_the_numbers_of_the_cpu(name):
    model, heads = random_model(AUTOREGRESSIVE[name]), AUTOREGRESSIVE[name].attention_heads[-2:]
    expected = token_by_token(TorchDecoder(model), heads)
    decoder = TorchDecoder(model.to(GPU))
    assert token_by_token(decoder, heads) == pytest.approx(expected, abs=2e-3)
    assert in_one_step(decoder, heads) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("variant", VARIANTS)
def test_translations_are_those_of_the_cpu(variant, beam, tmp_path):
    def texts(device):
        with tolka.load(folder, device=device, precision="float32") as translator:
            return [result.text for result in translator.translate_many(SENTENCES[:3], beam=beam)]

    folder = tiny_model(tmp_path / "model", **VARIANTS[variant]).folder
    assert texts(GPU) == texts("cpu")


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_an_interrupted_run_resumes_and_learns(corpus, dev, precision, tmp_path, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    options = {"dev": dev, "steps": 300, "settings": LEARNS, "device": GPU}
    monkeypatch.setattr(Batches, "at", Batches.at)
    before_call(Batches, "at", 100, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, tmp_path, **options)
    model = train(corpus, tmp_path, **options)
    assert records_of(model, "dev_bleu")[-1]["dev_bleu"] > 90
    for where in ({"device": GPU, "precision": precision}, {"device": "cpu"}):
        with tolka.load(model, **where) as translator:
            assert translator.translate("red cat runs here").text == "here runs cat red"


def test_a_run_moves_between_the_gpu_and_the_cpu(corpus, tmp_path):
    for steps, device in ((4, GPU), (8, "cpu"), (12, GPU)):
        train(corpus, tmp_path, steps=steps, device=device)
        assert records_of(tmp_path)[-1]["step"] == steps


@pytest.mark.parametrize("rank", [0, 2])
def test_fine_tuning_lowers_the_dev_loss(corpus, dev, rank, tmp_path):
    start = tiny_model(tmp_path / "start").folder
    settings = {"lora_rank": rank, "learning_rate": 0.01}
    model = train(
        corpus, tmp_path / "run", init=start, dev=dev, steps=20, settings=settings, device=GPU
    )
    first, *_, last = records_of(model, "dev_loss")
    assert last["dev_loss"] < first["dev_loss"]


@pytest.mark.parametrize("start", ["whisper", "speech-tiny", "trocr", "vit-tiny", "swin-tiny"])
def test_models_of_sound_and_pictures_learn_and_decode_as_on_the_cpu(folders, start, tmp_path):
    def best_tokens(device):
        decoder = TorchDecoder(load(Bundle.open(model), device))
        [sentence] = decoder.admit([random_features(decoder.model.config)])
        return decoder.advance([Query(sentence, [0], [START], top=5)])[0].log_probs[0]

    hears = start in ("whisper", "speech-tiny")
    data = folders / ("clips" if hears else "lines")
    options = {"preset": start} if "-" in start else {"init": folders / start}
    options |= {"source": "en"} if hears else {}
    settings = {"validate_every_steps": 10}
    model = tolka.train(
        data, output=tmp_path, dev=data, steps=20, settings=settings, device=GPU, **options
    )
    first, *_, last = records_of(model, "dev_loss")
    assert last["dev_loss"] < first["dev_loss"]
    assert best_tokens(GPU) == pytest.approx(best_tokens("cpu"), abs=0.01)


def test_a_worker_on_nccl_has_the_gradient_of_a_lone_process():
    model = random_model(TRAINED["paper"])
    expected = gradient(model, GPU, torch.bfloat16)
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("cpu:gloo,cuda:nccl", store=store, rank=0, world_size=1)
    try:
        found = gradient(model, GPU, torch.bfloat16)
    finally:
        torch.distributed.destroy_process_group()
    assert (found - expected).norm() < 0.02 * expected.norm()
