"""Training on folders of recordings and pictures."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from media_folders import noise, scribble, with_table, write
from safetensors.numpy import load_file
from tiny_models import tiny_reading_model, tiny_speech_model
from training_runs import before_call, records_of, weights_of

import tolka
from tolka.errors import ConfigError, DataError, TrainingError
from tolka.store.bundle import Bundle
from tolka.training.data.batches import Batches

WORDS = ["house", "small", "the house", "is"]
SMALL = {"decoder_layers": 1, "width": 16, "feed_forward": 16, "heads": 2, "batch_tokens": 200}
NEW_MODELS = {
    "speech-tiny": SMALL | {"encoder_layers": 1, "window_seconds": 1},
    "vit-tiny": SMALL | {"encoder_layers": 1},
    "swin-tiny": SMALL | {"stage_layers": [1, 1]},
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root, numbered = tmp_path_factory.mktemp("folders"), list(enumerate(WORDS * 2))
    with_table(root / "clips", [(f"{n}.wav", noise(0.3, n), word) for n, word in numbered])
    with_table(root / "lines", [(f"{n}.png", scribble(60, 20, n), word) for n, word in numbered])
    tiny_speech_model(root / "whisper", languages=("en", "de", "fi", "es"))
    tiny_reading_model(root / "trocr")
    return root


@pytest.fixture
def train(folders, tmp_path):
    """`start` is a preset or one of the models, and decides which folder is the data."""

    def run(start, data=None, *, output="run", steps=2, settings=(), **options):
        usual = folders / ("clips" if start in ("whisper", "speech-tiny") else "lines")
        options |= {"preset": start} if start in NEW_MODELS else {"init": folders / start}
        return tolka.train(
            data or usual,
            output=tmp_path / output,
            steps=steps,
            settings=NEW_MODELS.get(start, {}) | dict(settings),
            threads=1,
            device="cpu",
            **options,
        )

    return run


@pytest.mark.parametrize(
    ("start", "settings", "precision"),
    [
        ("whisper", {}, None),
        ("trocr", {"lora_rank": 2}, None),
        ("speech-tiny", {}, None),
        ("swin-tiny", {}, None),
        ("vit-tiny", {}, "bfloat16"),  # which trains copies of the weights, CTC's too
    ],
)
def test_resuming_equals_not_stopping(train, start, settings, precision, monkeypatch):
    train = partial(train, precision=precision)

    def outcome(folder):
        state = load_file(folder / "checkpoints/state.safetensors")
        return weights_of(folder), {name: tensor.tobytes() for name, tensor in state.items()}

    def interrupt():
        raise KeyboardInterrupt

    unbroken = train(start, output="unbroken", steps=5, settings=settings)
    monkeypatch.setattr(Batches, "at", Batches.at)
    before_call(Batches, "at", 4, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(start, steps=5, settings=settings)
    assert outcome(train(start, steps=5, settings=settings)) == outcome(unbroken)


def test_a_new_model_learns_to_read(train, folders):
    settings = {"width": 32, "augmentation": 0, "dropout": 0, "validate_every_steps": 30}
    settings |= {"learning_rate": 0.02, "muon_learning_rate": 0.03, "average_checkpoints": 1}
    model = train("vit-tiny", dev=folders / "lines", steps=60, settings=settings)
    assert records_of(model, "dev_cer")[-1]["dev_cer"] == 0
    with tolka.load_reader(model, threads=1) as reader:
        assert reader.read(folders / "lines/2.png", single_line=True).text.strip() == "the house"


def test_the_lowest_error_rate_is_the_best(train, folders, monkeypatch):
    rates = iter([50.0, 20.0, 30.0])
    monkeypatch.setattr("tolka.training.media.data._speech_wer", lambda *_, **__: next(rates))
    model = train("whisper", dev=folders / "clips", settings={"validate_every_steps": 1})
    assert [record["best"] for record in records_of(model, "dev_wer")] == [True, True, False]


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_frozen_layers_are_not_trained(train, lora_rank):
    model = train("whisper", settings={"frozen_layers": 1, "lora_rank": lora_rank})
    trained = " ".join(load_file(model / "checkpoints/state.safetensors"))
    assert "encoder.layers.1." in trained
    assert not any(part in trained for part in ("front_end", "encoder.pos", "encoder.layers.0."))


def test_a_new_language_takes_over_the_token_of_a_similar_one(train, folders, tmp_path, caplog):
    texts = ["onde está a casa pequena", "a casa é pequena e vermella"]
    data = with_table(tmp_path / "gl", [(f"{n}.wav", noise(0.3), t) for n, t in enumerate(texts)])
    model, before = (
        Bundle.open(train("whisper", data, source="GL")),
        Bundle.open(folders / "whisper"),
    )
    assert (set(model.sources), model.tuned_pair) == ({"en", "de", "fi", "gl"}, ("gl", "gl"))
    assert model.sources["gl"] == before.sources["es"]
    assert "takes over that of Spanish" in caplog.text


def test_the_language_is_told_from_the_texts(train, tmp_path):
    texts = ["das Haus ist nicht klein", "wir öffnen die Tür"]
    data = with_table(tmp_path / "de", [(f"{n}.wav", noise(0.3), t) for n, t in enumerate(texts)])
    assert Bundle.open(train("whisper", data)).tuned_pair == ("de", "de")


def test_what_is_left_out_is_named_on_every_run(train, folders, tmp_path, caplog):
    data = shutil.copytree(folders / "clips", tmp_path / "data")
    write(data, {"long.wav": noise(3), "long.txt": "is", "broken.wav": "RIFF", "broken.txt": "is"})
    write(data, {"wordy.wav": noise(1), "wordy.txt": "house " * 500})
    for output in ("first", "cached"):
        caplog.clear()
        train("whisper", data, output=output, steps=1)
        for fault in ("3 of 11", "long.wav is longer than the model's 2 s", "broken.wav", "wordy"):
            assert fault in caplog.text


def test_a_blank_picture_with_a_text_is_not_learned(train, folders, tmp_path, caplog):
    data = shutil.copytree(folders / "lines", tmp_path / "data")
    write(data, {"paper.png": scribble(ink=0), "paper.gt.txt": "house"})
    train("trocr", data, steps=1)
    assert "paper.gt.txt has a text, but its picture is blank" in caplog.text


def test_a_folder_with_nothing_usable_is_an_error(train, tmp_path):
    data = write(tmp_path / "data", {"long.wav": noise(3), "long.txt": "is"})
    with pytest.raises(DataError, match=r"(?s)nothing in .*long\.wav is longer.*\.srt"):
        train("whisper", data)


def test_a_moved_folder_resumes_and_an_edited_one_does_not(train, folders, tmp_path):
    train("trocr")
    data = shutil.copytree(folders / "lines", tmp_path / "moved")
    train("trocr", data, steps=3)
    write(data, {"0.png": scribble(seed=99)})
    with pytest.raises(TrainingError, match="training data has changed"):
        train("trocr", data, steps=4)


@pytest.mark.parametrize(
    ("start", "data", "options", "message"),
    [
        ("whisper", "lines", {}, "folder of pictures, and .*whisper is for recordings"),
        ("vit-tiny", "clips", {}, "the preset vit-tiny is for pictures; use --init openai"),
        ("trocr", "nowhere", {}, "nowhere is not a folder of them"),
        ("whisper", "clips", {"dev": "nowhere"}, "nowhere is not; check the path"),
        ("whisper", "clips", {"source": "de", "target": "en"}, "leave out --to"),
        ("whisper", "clips", {"target": "en"}, "leave out --to"),
        ("whisper", "clips", {"settings": {"subword_dropout": 0.1}}, "not for training on record"),
        ("whisper", "clips", {"settings": {"frozen_layers": 9}}, "the encoder has 2 layers"),
        ("whisper", "clips", {"settings": {"ctc_weight": 1}}, "leave out ctc_weight"),
        ("vit-tiny", "lines", {"settings": {"frozen_layers": 1}}, "leave out frozen_layers"),
        ("vit-tiny", "lines", {"settings": {"picture_height": 0}}, "picture_height is 0"),
        ("speech-tiny", "clips", {"settings": {"window_seconds": 0}}, "window_seconds is 0"),
    ],
)
def test_arguments_that_do_not_go_together(train, folders, start, data, options, message):
    with pytest.raises(ConfigError, match=message):
        train(start, folders / data, **options)


@pytest.mark.parametrize(
    ("name", "init"), [("digits-from-scratch", None), ("digits-whisper-tiny", "whisper")]
)
def test_the_shipped_recipes_train(folders, tmp_path, name, init):
    recipe = Path(__file__).parents[2] / f"recipes/{name}.toml"
    start = init and folders / init
    tolka.train(folders / "clips", recipe=recipe, init=start, steps=1, output=tmp_path, threads=1)
    assert records_of(tmp_path)[0]["loss"] > 0


def test_the_command_needs_no_languages_and_no_preset(tolka, folders, tmp_path):
    settings = [f"--set={key}={value}" for key, value in NEW_MODELS["speech-tiny"].items()]
    command = ["train", folders / "clips", "-o", tmp_path, "--steps", 1, "--threads", 1]
    assert tolka(*command, *settings).status == 0
    assert not Bundle.open(tmp_path).config.front_end.padded
    assert np.isfinite(records_of(tmp_path)[0]["loss"])
