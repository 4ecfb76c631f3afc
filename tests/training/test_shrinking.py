"""--init with fewer decoder layers and a part of the vocabulary."""

from types import SimpleNamespace

import numpy as np
import pytest
from random_models import CPU, TRANSFORMERS, random_model
from tiny_checkpoints import LAYOUTS, TEXTS, assert_same_as_transformers, write_checkpoint
from tiny_models import tiny_model
from training_runs import train, write_corpus

from tolka.corpus.pair import Pair
from tolka.errors import ConfigError
from tolka.models.layout import pack
from tolka.pretrained.export import export
from tolka.pretrained.find import find_model
from tolka.store.bundle import Bundle, write_bundle
from tolka.text.task import Task
from tolka.training.finetune.adapters import add_new_rows
from tolka.training.finetune.freezing import freeze_lower_layers
from tolka.training.finetune.shrinking import _essential, shrunk
from tolka.training.recipe import Recipe

SEEN = "The house is small."


@pytest.mark.parametrize(
    "layout", ["t5", "marian-tagged", "marian-separate", "m2m100", "nllb", "madlad", "bart"]
)
def test_a_shrunk_model_spells_what_the_original_did_and_exports(layout, tmp_path):
    old = find_model(write_checkpoint(tmp_path / "checkpoint", layout))
    _, pair, asking = LAYOUTS[layout]
    sides = old.tokenizer.source, old.tokenizer.target
    size = max((len(_essential(side)) + 2 * len(side)) // 3 for side in sides)
    settings = {"decoder_layers": 1, "vocabulary_size": size}
    spec = SimpleNamespace(
        init=old,
        settings=settings,
        recipe=Recipe(vocabulary_size=size, shape={"decoder_layers": 1}),
        task=Task.of(*pair),
        prefix="",
        model_languages=lambda model: pair,
    )
    write_bundle(tmp_path / "small", *shrunk(old, old.tensors(), spec, [Pair(SEEN, SEEN, 1)]))
    new = Bundle.open(tmp_path / "small")
    assert new.config.output_size <= size < max(map(len, sides))

    for before, after in zip(sides, (new.tokenizer.source, new.tokenizer.target), strict=True):
        for text in [*TEXTS, *before.tokens]:
            assert after.decode(after.encode(text)) == before.decode(before.encode(text))
    was, now = (model.direction(*pair).encode_source(SEEN) for model in (old, new))
    rows = (model.tensors()["embedding.weight"][ids] for model, ids in ((old, was), (new, now)))
    np.testing.assert_array_equal(*rows)
    if layout == "t5":
        biases = (model.tensors()["decoder.positions.weight"] for model in (old, new))
        np.testing.assert_array_equal(*biases)

    export(new, tmp_path / "exported")
    assert_same_as_transformers(new, tmp_path / "exported", pair, **asking)


def test_training_starts_from_the_kept_layers_and_still_adds_characters(tmp_path):
    old = find_model(write_checkpoint(tmp_path / "checkpoint", "nllb"))
    data = write_corpus(tmp_path / "data", [(SEEN, "Ǆ Haus"), ("A house.", "Ein Haus.")])
    settings = {"decoder_layers": 1, "vocabulary_size": old.config.vocabulary_size - 5}
    run = train(data, tmp_path / "run", init=old.folder, dev=data, steps=2, settings=settings)
    new = Bundle.open(run)
    assert (new.config.decoder_layers, new.pairs) == (1, [("en", "de")])
    assert not new.tokenizer.target.missing("Ǆ")


@pytest.mark.parametrize("harmful", [0, 1, 2])
def test_the_layer_that_raises_the_loss_is_dropped(harmful, corpus, tmp_path):
    settings = {"decoder_layers": 3, "dropout": 0, "warmup_steps": 5}
    trained = Bundle.open(train(corpus, tmp_path / "trained", steps=30, settings=settings))
    tensors, name = dict(trained.tensors()), "decoder.layers.{}.feed_forward.contract.weight"
    noise = np.random.default_rng(0).normal(0, 100, tensors[name.format(harmful)].shape)
    tensors[name.format(harmful)] = noise.astype(np.float32)
    write_bundle(tmp_path / "old", trained, tensors)

    settings = {"decoder_layers": 2}
    run = train(corpus, tmp_path / "run", init=tmp_path / "old", steps=1, settings=settings)
    start = Bundle.open(run / "checkpoints/start").tensors()
    for new, old in enumerate(sorted({0, 1, 2} - {harmful})):
        np.testing.assert_array_equal(start[name.format(new)], tensors[name.format(old)])


@pytest.mark.parametrize("layout", ["t5", "marian-separate"])
def test_a_frozen_encoder_keeps_its_weights_while_new_characters_are_learnt(layout, tmp_path):
    old = find_model(write_checkpoint(tmp_path / "checkpoint", layout))
    data = write_corpus(tmp_path / "data", [("A ŋ.", "Ein Haus"), ("A house.", "Ein Haus.")])
    settings = {"frozen_layers": old.config.encoder_layers, "learning_rate": 0.003}
    run = train(data, tmp_path / "run", init=old.folder, dev=data, steps=5, settings=settings)
    before, after = (Bundle.open(folder).tensors() for folder in (run / "checkpoints/start", run))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    parts = {name.partition(".")[0] for name in changed}
    assert "decoder" in parts
    assert "encoder" not in parts
    rows = np.flatnonzero((before["embedding.weight"] != after["embedding.weight"]).any(1))
    assert rows.min() == old.config.vocabulary_size


@pytest.mark.parametrize(("source", "learns"), [([3, 4], False), ([3, 22], True)])
def test_a_gradient_passes_a_frozen_encoder_only_to_reach_a_new_token(source, learns):
    model = random_model(TRANSFORMERS["paper"])
    freeze_lower_layers(model, model.config.encoder_layers, new_tokens=1)
    add_new_rows(model, {"embedding.weight": 1}, learning_rate=0.01)
    memory, _ = model.read(*pack([source], CPU))
    assert memory.requires_grad == learns


@pytest.mark.parametrize("settings", [{"decoder_layers": 9}, {"vocabulary_size": 90_000}])
def test_a_model_cannot_grow(settings, corpus, tmp_path):
    old = tiny_model(tmp_path / "old")
    with pytest.raises(ConfigError, match="can only shrink"):
        train(corpus, tmp_path / "run", init=old.folder, settings=settings)
