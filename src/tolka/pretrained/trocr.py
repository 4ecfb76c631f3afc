"""Describes a VisionEncoderDecoder checkpoint: an encoder of pictures before TrOCR's decoder."""

from dataclasses import replace

import msgspec
from msgspec import structs

from tolka.errors import ConfigError, ModelError
from tolka.pretrained.checkpoint import Checkpoint, Settings
from tolka.pretrained.families import BART, M2M100
from tolka.pretrained.picture_encoders import (
    DEIT,
    ENCODERS,
    PUBLISHED_SWIN,
    SWIN,
    EncoderFamily,
    read_encoder,
    read_preprocessing,
    sides,
)
from tolka.pretrained.vocabularies import read_tokenizer
from tolka.store.bundle import LanguageTag, Manifest
from tolka.store.config import ARCHITECTURES, TransformerConfig
from tolka.store.front_ends import Patches
from tolka.store.generation import Generation
from tolka.text.task import SRC

MODEL_TYPE = "vision-encoder-decoder"

TROCR = replace(  # BART's decoder
    BART,
    name="trocr",
    model_class="VisionEncoderDecoderModel",
    keys={theirs: ours for theirs, ours in BART.keys.items() if not ours.startswith("encoder")}
    | {"layernorm_embedding": "embedding_norm"},
    defaults=BART.defaults
    | {"vocab_size": 50_265, "d_model": 1024, "decoder_ffn_dim": 4096, "pad_token_id": 1}
    | {"decoder_layers": 12, "decoder_attention_heads": 16, "max_position_embeddings": 512}
    | {"layernorm_embedding": True, "use_learned_position_embeddings": True},
    prefix="decoder.model.",
    output="decoder.output_projection.weight",
    has_output_bias=False,
)


class EncoderOnlyError(ModelError):
    """The checkpoint is an encoder of pictures, with no decoder."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(
            f"{checkpoint.name} is only an encoder of pictures, and cannot write; start a model "
            "from it with tolka train --init, or use one such as microsoft/trocr-base-handwritten"
        )
        self.checkpoint = checkpoint


def reads_pictures(checkpoint: Checkpoint) -> bool:
    return checkpoint.settings.get("model_type") in (MODEL_TYPE, *ENCODERS)


def describe(checkpoint: Checkpoint) -> Manifest:
    if checkpoint.settings["model_type"] != MODEL_TYPE:
        raise EncoderOnlyError(checkpoint)
    family, preprocessing = _encoder_family(checkpoint), read_preprocessing(checkpoint)
    encoder = read_encoder(family, checkpoint.settings["encoder"], preprocessing)
    _require_whole_pictures(encoder["front_end"], preprocessing, crops=family is DEIT)
    if family is SWIN:
        encoder |= PUBLISHED_SWIN

    decoder = TROCR.defaults | _given(checkpoint.settings["decoder"])
    fields = structs.asdict(TROCR.read_config(decoder)) | encoder
    if not decoder["use_learned_position_embeddings"]:
        fields |= {key: M2M100.fixed[key] for key in ("positions", "sinusoids")}
        fields["first_position"] = decoder["pad_token_id"] + 1
    config = msgspec.convert(msgspec.to_builtins(fields), ARCHITECTURES[family.architecture])
    assert isinstance(config, TransformerConfig)

    tokenizer = read_tokenizer(checkpoint, TROCR, config)
    search = checkpoint.json("generation_config.json", optional=True)
    search = decoder | _given(checkpoint.settings) | _given(search)
    generation = {
        "start_token": search["decoder_start_token_id"],
        "end_token": tokenizer.target.end,
        "beam": search.get("num_beams", 1),
    }
    return Manifest(
        config=config,
        tokenizer=tokenizer,
        generation=msgspec.convert(generation, Generation),
        sources={SRC: LanguageTag()},
        targets={},
        family=TROCR.name,
        origin=checkpoint.name,
        licence=checkpoint.licence,
    )


def _encoder_family(checkpoint: Checkpoint) -> EncoderFamily:
    encoder, decoder = (checkpoint.settings[side]["model_type"] for side in ("encoder", "decoder"))
    if encoder not in ENCODERS or decoder != TROCR.name:
        raise ModelError(
            f"{checkpoint.name} joins the encoder {encoder!r} to the decoder {decoder!r}, which "
            "Tolka does not run; use a model of ViT, DeiT or Swin with TrOCR's decoder"
        )
    return ENCODERS[encoder]


def _require_whole_pictures(patches: Patches, preprocessing: Settings, *, crops: bool) -> None:
    """Refuse a processor that does more than to stretch a picture to the encoder's size."""
    size = patches.height, patches.width
    made = [preprocessing.get("size", size)]
    if preprocessing.get("do_center_crop", crops):
        made.append(preprocessing.get("crop_size", size))
    pads = preprocessing.get("do_pad") or preprocessing.get("do_thumbnail")
    if pads or any(sides(one) != size for one in made):
        raise ConfigError(
            "its image processor crops or pads pictures, or gives them another size than the "
            f"encoder's {patches.height} by {patches.width}"
        )


def _given(settings: Settings) -> Settings:
    return {key: value for key, value in settings.items() if value is not None}
