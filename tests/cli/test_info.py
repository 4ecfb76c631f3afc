import math

from tiny_models import tiny_model

from tolka.engine.decoder import kernels


def rows(printed):
    return {line[:14].strip(): line[14:] for line in printed.splitlines()}


def test_without_a_model_it_names_the_kernels_in_use(tolka, monkeypatch):
    assert rows(tolka("info").out)["kernels"] == kernels()
    monkeypatch.setenv("TOLKA_KERNELS", "portable")
    assert rows(tolka("info").out)["kernels"] == "portable"


def test_a_model_has_its_shape_languages_and_parameters(tolka, tmp_path):
    model = tiny_model(tmp_path / "model", targets=("de", "pt-BR"), norm="rms")
    found = rows(tolka("info", model.folder).out)
    parameters = sum(math.prod(tensor.shape) for tensor in model.tensors().values())
    assert (found["from"], found["to"], found["settings"]) == ("en", "de pt-BR", "norm=rms")
    assert found["parameters"] == f"{parameters:,}"
    assert "width=32" in found["shape"]
    assert f"beam={model.generation.beam} " in found["translation"]


def test_a_truncated_model_gets_one_message(tolka, tmp_path):
    weights = tiny_model(tmp_path / "model").folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    status, out, err = tolka("info", weights.parent)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert f"{weights} is cut short" in err
