"""A model that reads pictures, as transformers' VisionEncoderDecoder with TrOCR's decoder."""

import json

import numpy as np
from msgspec import structs

from tolka.errors import ModelError
from tolka.pretrained.picture_encoders import (
    PUBLISHED_SWIN,
    SHARED_SETTINGS,
    write_encoder,
    write_preprocessing,
)
from tolka.pretrained.picture_tensors import stored_name, stored_shape
from tolka.pretrained.tokenizer_files import Files, padding, tokenizer_files
from tolka.pretrained.trocr import MODEL_TYPE, TROCR
from tolka.store.bundle import Bundle, Manifest
from tolka.store.config import ModelConfig, SwinConfig, TransformerConfig
from tolka.store.front_ends import Patches
from tolka.store.position_tables import sinusoids
from tolka.store.weights import LazyTensors, Tensor


class ExportedPictureTensors(LazyTensors):
    """A model's weights under transformers' names and in its shapes, read on demand.

    Sinusoids are written out as a learned table, and what the model lacks is written as zeros.
    """

    def __init__(self, model: Bundle) -> None:
        own = model.config
        assert isinstance(own, TransformerConfig)
        if _nearest(own) != own:
            raise ModelError(
                f"no transformers class has this model's shape: {TROCR.model_class} stretches "
                "all pictures to one size, and has the norm after each sublayer of its decoder; "
                "train with --set exportable=true to export"
            )
        _require_a_class(own)
        self._own, self._tensors = own, model.tensors()
        positions = "none" if isinstance(own, SwinConfig) else "learned"
        self.config = structs.replace(
            own, bias=True, positions="learned", encoder_positions=positions
        )
        shapes = self.config.tensor_shapes()
        self._names = {stored_name(name, own): name for name in shapes}
        self.shapes = {
            theirs: stored_shape(ours, shapes[ours], own) for theirs, ours in self._names.items()
        }

    def __getitem__(self, theirs: str) -> Tensor:
        name, stored = self._names[theirs], np.zeros(self.shapes[theirs], np.float32)
        stack = self._own.encoder if name.startswith("encoder") else self._own.decoder
        if name in self._tensors:
            tensor = self._tensors[name]
        elif name.endswith("positions.weight") and stack.positions == "sinusoidal":
            tensor = sinusoids(self._own, stack)
        else:
            return stored
        stored.reshape(-1)[-tensor.size :] = tensor.reshape(-1)  # after any unused rows
        return stored


def picture_files(model: Manifest, config: TransformerConfig) -> Files:
    """All but the weights."""
    assert isinstance(config.front_end, Patches)
    tokens = {
        "decoder_start_token_id": model.generation.start_token,
        "eos_token_id": model.generation.end_token,
        "pad_token_id": padding(model),
    }
    decoder = TROCR.write_config(config) | {
        "model_type": TROCR.name,
        "is_decoder": True,
        "add_cross_attention": True,
        "cross_attention_hidden_size": config.source_width,
        "tie_word_embeddings": config.tied_output,
    }
    settings = {
        "model_type": MODEL_TYPE,
        "architectures": [TROCR.model_class],
        "is_encoder_decoder": True,
        "encoder": write_encoder(config),
        "decoder": decoder | tokens,
    }
    search = {"num_beams": model.generation.beam, "max_length": config.max_length}
    return tokenizer_files(model) | {
        "config.json": settings | tokens,
        "generation_config.json": tokens | search,
        "preprocessor_config.json": write_preprocessing(config.front_end),
    }


def exportable_config(config: ModelConfig) -> TransformerConfig:
    """The config of a new model of pictures, changed as far as transformers' classes need."""
    assert isinstance(config, TransformerConfig)
    nearest = _nearest(config)
    _require_a_class(nearest)
    return nearest


def _nearest(config: TransformerConfig) -> TransformerConfig:
    patches, is_swin = config.front_end, isinstance(config, SwinConfig)
    assert isinstance(patches, Patches)
    return structs.replace(
        config,
        front_end=structs.replace(patches, stretched=True, centred=False, class_token=not is_swin),
        norm_position="after",
        encoder_norm_position="before",
        **(PUBLISHED_SWIN if is_swin else {}),
    )


def _require_a_class(config: TransformerConfig) -> None:
    """Refuse those of the user's own settings that transformers' classes cannot take."""
    needed = SHARED_SETTINGS | {"bias": config.bias, "head_size": config.width // config.heads}
    needed["encoder_head_size"] = 0
    if config.positions in ("relative", "bucketed"):
        needed["positions"] = "learned"
    needs = [
        f"{name} = {json.dumps(value)}"
        for name, value in needed.items()
        if getattr(config, name) != value
    ]
    if isinstance(config, SwinConfig):
        side = min(config.memory_grid(config.max_source_length))
        if side < config.window:
            needs.append(f"window = {side}, or else a larger picture_height")
    if needs:
        raise ModelError(
            f"no transformers class has this model's shape: the nearest, {TROCR.model_class}, "
            f"needs {', and '.join(needs)}; train with those settings to export"
        )
