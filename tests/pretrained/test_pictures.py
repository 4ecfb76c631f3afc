import numpy as np
import pytest
import torch
import transformers
from msgspec import structs
from picture_checkpoints import (
    CPU,
    ENCODERS,
    LAYOUTS,
    assert_close,
    assert_reads_as_transformers,
    picture,
    their_pixels,
    write_encoder,
    write_picture_model,
)
from safetensors.torch import load_file, save_file
from tiny_checkpoints import edit_json
from tiny_models import FRONT_ENDS, tiny_reading_model

from tolka.errors import ConfigError, ModelError
from tolka.images.pixels import picture_features
from tolka.models.layout import pack
from tolka.models.loading import build
from tolka.pretrained.export import export
from tolka.pretrained.find import find_model
from tolka.pretrained.picture_start import find_start


@pytest.mark.parametrize("layout", LAYOUTS)
def test_import_and_export_keep_the_logits(layout, tmp_path):
    folder = write_picture_model(tmp_path / "theirs", layout)
    model = find_model(folder)
    assert_reads_as_transformers(model, folder)

    assert export(model, tmp_path / "exported") == "VisionEncoderDecoderModel"
    assert_reads_as_transformers(model, tmp_path / "exported")
    assert_reads_as_transformers(find_model(tmp_path / "exported"), folder)


@pytest.mark.parametrize("start", ["vit-tiny", "swin-tiny", "deit"])
def test_a_model_trained_here_is_exported(start, tolka, tmp_path):
    (tmp_path / "lines").mkdir()
    picture().save(tmp_path / "lines/1.png")
    (tmp_path / "lines/1.gt.txt").write_text("The house is small.")
    options = {
        "vit-tiny": ["--preset", start, "--set", "bias=false"],
        "swin-tiny": ["--preset", start, "--set", "window=2"],
        "deit": ["--init", write_encoder(tmp_path / "deit", "deit")],
    }[start]
    options += ["--set", "exportable=true", "--set", "picture_width=64", "--steps", 1]
    outcome = tolka("train", tmp_path / "lines", *options, "--threads", 1, "-o", tmp_path / "model")
    assert outcome.status == 0, outcome.err
    model = find_model(tmp_path / "model")
    export(model, tmp_path / "exported")
    assert_reads_as_transformers(model, tmp_path / "exported")
    processor = transformers.AutoProcessor.from_pretrained(tmp_path / "exported")
    assert isinstance(processor, transformers.TrOCRProcessor)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [(FRONT_ENDS["unstretched_lines"], "exportable=true"), ({"gated": True}, "gated = false")],
)
def test_a_model_that_transformers_cannot_hold_is_refused(settings, remedy, tmp_path):
    model = tiny_reading_model(tmp_path / "model", **settings)
    with pytest.raises(ModelError, match=remedy):
        export(model, tmp_path / "exported")
    assert not (tmp_path / "exported").exists()


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"decoder": {"model_type": "gpt2"}}, "decoder 'gpt2'"),
        ("config.json", {"encoder": {"model_type": "donut-swin"}}, "encoder 'donut-swin'"),
        ("config.json", {"model_type": "vit"}, "only an encoder.*--init"),
        ("preprocessor_config.json", {"do_center_crop": True, "crop_size": 16}, "crops"),
        ("preprocessor_config.json", {"size": {"shortest_edge": 24}}, "not a fixed height"),
    ],
)
def test_other_variants_are_refused_before_their_weights_are_needed(
    file, changes, message, tmp_path
):
    folder = write_picture_model(tmp_path / "theirs", "base")
    (folder / "model.safetensors").unlink()
    edit_json(folder / file, **changes)
    with pytest.raises(ModelError, match=message):
        find_model(folder)


def test_a_missing_or_leftover_tensor_is_refused(tmp_path):
    file = write_picture_model(tmp_path / "theirs", "bridged") / "model.safetensors"
    weights = load_file(file)
    save_file(weights | {"encoder.extra": torch.ones(1)}, file)
    with pytest.raises(ModelError, match=r"no use for the tensor encoder\.extra"):
        find_model(file.parent)
    del weights["enc_to_dec_proj.bias"]
    save_file(weights, file)
    with pytest.raises(ModelError, match=r"lacks the tensor enc_to_dec_proj\.bias"):
        find_model(file.parent)


def started(encoder, **picture_settings):
    """A model with these weights in its encoder."""
    front_end = structs.replace(encoder.config.front_end, **picture_settings)
    config = structs.replace(encoder.config, front_end=front_end, decoder_layers=1)
    model = build(config).eval()
    tensors = {name: torch.tensor(array) for name, array in encoder.tensors(config).items()}
    missing, _ = model.load_state_dict(tensors, strict=False)
    assert all(name.startswith(("decoder.", "embedding.")) for name in missing)
    return model


@torch.no_grad()
def states(model, image):
    return model.read(*pack([picture_features(image, model.config.front_end)], CPU))[0]


@torch.no_grad()
def assert_encodes_as_transformers(name):
    encoder, image = find_start(name), picture(300, 200)
    model = started(encoder)
    # In float32, transformers' own rounding in vit-base can exceed the tolerance.
    theirs = transformers.AutoModel.from_pretrained(name).double()
    wanted = theirs(their_pixels(name, image).double())
    assert_close(states(model, image), wanted.last_hidden_state[0])


@pytest.mark.parametrize("name", ENCODERS)
def test_an_encoders_states_equal_transformers(name, tmp_path):
    assert_encodes_as_transformers(write_encoder(tmp_path / "classifier", name))
    assert_encodes_as_transformers(write_encoder(tmp_path / "bare", name, transformers.AutoModel))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["google/vit-base-patch16-224", "microsoft/swin-tiny-patch4-window7-224"]
)
def test_a_published_encoders_states_equal_transformers(name, download):
    assert_encodes_as_transformers(download(name))


@pytest.mark.slow
def test_trocr_base_reads_as_in_transformers(download):
    folder = download("microsoft/trocr-base-handwritten")
    assert_reads_as_transformers(find_model(folder), folder)


@pytest.mark.parametrize("name", ENCODERS)
def test_an_encoder_starts_a_model_of_grey_lines(name, tmp_path):
    encoder, grey = find_start(write_encoder(tmp_path / name, name)), picture().convert("L")
    line = {"height": 16, "width": 400, "stretched": False}
    model = started(encoder, channels=1, mean=(0.5,), deviation=(0.5,), **line)
    assert_close(states(model, grey), states(started(encoder, **line), grey))
    with pytest.raises(ConfigError, match="patches as they are"):
        started(encoder, patch_width=1)


def test_positions_are_interpolated_to_the_new_grid(tmp_path):
    encoder = find_start(write_encoder(tmp_path / "vit", "vit"))
    old, new = (
        started(encoder, **size).encoder.positions.weight.detach()
        for size in ({}, {"height": 16, "width": 80, "stretched": False})
    )
    grid = old[1:].view(1, 3, 3, -1).permute(0, 3, 1, 2)
    wanted = torch.nn.functional.interpolate(grid, (2, 10), mode="bilinear")[0]
    np.testing.assert_array_equal(new[0], old[0])
    assert_close(new[1:], wanted.permute(2, 1, 0).flatten(0, 1))  # column by column
