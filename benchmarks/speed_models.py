"""The models that speed.py runs, each in Tolka's format and in CTranslate2's."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import structs
from sentencepiece import SentencePieceTrainer

from tolka.pretrained.find import find_model
from tolka.store.bundle import Bundle, LanguageTag, Manifest, write_bundle
from tolka.store.config import TransformerConfig
from tolka.store.files import cache_folder, staged
from tolka.store.generation import Generation
from tolka.store.position_tables import sinusoids
from tolka.text.tokenizer import Tokenizer, Vocabulary

WORK = cache_folder() / "benchmark"
# A random model never ends a sentence, so both engines are made to write this many tokens.
HELD_LENGTH = 28
OPUS_MT_PIECES = 32_000
SHAPES = {
    "base-shape": TransformerConfig(vocabulary_size=37_000),
    "opus-mt-shape": TransformerConfig(
        vocabulary_size=58_101, activation="swish", sinusoids="halves", output_bias=True
    ),
}


@dataclass(frozen=True)
class Model:
    name: str
    bundle: Bundle
    peer_folder: Path
    languages: tuple[str, str] = ("en", "de")
    held_length: int = 0

    @property
    def prefix(self) -> str:
        return self.bundle.direction(*self.languages).prefix

    def count_tokens(self, outputs: list[str]) -> int:
        if self.held_length:
            return self.held_length * len(outputs)
        return sum(len(self.bundle.tokenizer.target.encode(text)) + 1 for text in outputs)


def prepare(name: str, data: Path, precision: str = "int8") -> Model:
    """`name` is one of SHAPES, a T5 checkpoint's name, or the folder of a model trained here."""
    WORK.mkdir(parents=True, exist_ok=True)
    if name in SHAPES and not (WORK / name).exists():
        _write_random(name, data)
    bundle = find_model(str(WORK / name) if name in SHAPES else name)
    peer_folder = WORK / f"{Path(name).name}-{bundle.fingerprint}-{precision}"
    if not peer_folder.exists():
        with staged(peer_folder) as draft:
            _converter(name, bundle).convert(str(draft), quantization=precision)
            (draft / "pieces.model").write_bytes(bundle.tokenizer.source.segmenter.model)
    if name in SHAPES:
        return Model(name, bundle, peer_folder, ("src", "tgt"), HELD_LENGTH)
    return Model(Path(name).name, bundle, peer_folder)


def _learn_pieces(files: list[Path], size: int) -> bytes:
    pieces = io.BytesIO()
    SentencePieceTrainer.train(
        input=list(map(str, files)),
        model_writer=pieces,
        model_type="bpe",
        vocab_size=size,
        minloglevel=2,
    )
    return pieces.getvalue()


def _tokenizer(name: str, data: Path) -> Tokenizer:
    files, size = sorted(data.glob("wmt14/*")), SHAPES[name].vocabulary_size
    if name != "opus-mt-shape":
        return Tokenizer.from_sentencepiece(_learn_pieces(files, size))
    # Each side of OPUS-MT has its own pieces, and one table numbers them all.
    sides = ([file for file in files if (file.suffix == ".en") == is_en] for is_en in (True, False))
    own = Tokenizer.from_sentencepiece(*(_learn_pieces(side, OPUS_MT_PIECES) for side in sides))
    tokens = dict.fromkeys([*own.source.tokens, *own.target.tokens])
    unused = (f"▁unused{number}" for number in range(size - len(tokens)))
    table = structs.replace(own.source.table, tokens=(*tokens, *unused))
    return Tokenizer(*(Vocabulary(side.segmenter, table) for side in (own.source, own.target)))


def _write_random(name: str, data: Path) -> None:
    config = SHAPES[name]
    manifest = Manifest(
        config=config,
        tokenizer=_tokenizer(name, data),
        generation=Generation(
            start_token=1, end_token=2, min_length=HELD_LENGTH, max_length=HELD_LENGTH
        ),
        sources={"src": LanguageTag()},
        targets={"tgt": LanguageTag()},
    )
    random = np.random.default_rng(0)
    tensors = {
        name: name.endswith("norm.weight") + 0.02 * random.standard_normal(shape, np.float32)
        for name, shape in config.tensor_shapes().items()
    }
    write_bundle(WORK / name, manifest, tensors)


def _converter(name: str, bundle: Bundle):
    from ctranslate2.converters import Converter, TransformersConverter

    class OwnConverter(Converter):
        def _load(self):
            return _specification(bundle)

    return TransformersConverter(name) if bundle.family else OwnConverter()


def _specification(bundle: Bundle):
    """A model trained here, in CTranslate2's terms."""
    from ctranslate2.specs import Activation, TransformerSpec

    config, tensors = bundle.config, bundle.tensors()
    is_bucketed = config.positions == "bucketed"
    model = TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm_position == "before",
        activation=getattr(Activation, config.activation.upper()),
        relative_attention_bias=is_bucketed,
    )

    def linear(spec, stem, *parts):
        spec.weight = np.concatenate([tensors[f"{stem}.{part}.weight"] for part in parts])
        if config.bias:
            spec.bias = np.concatenate([tensors[f"{stem}.{part}.bias"] for part in parts])

    def norm(spec, stem):
        spec.gamma = tensors[f"{stem}.weight"]
        spec.beta = tensors[f"{stem}.bias"] if config.bias else np.zeros_like(spec.gamma)

    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        if not is_bucketed:
            stack.position_encodings.encodings = sinusoids(config, config.decoder)
        if config.norm_position == "before":
            norm(stack.layer_norm, f"{side}.final_norm")
        for index, layer in enumerate(stack.layer):
            stem = f"{side}.layers.{index}"
            if is_bucketed:
                own = layer.self_attention
                own.relative_attention_bias = tensors[f"{side}.positions.weight"]
                own.relative_attention_max_distance = np.int32(config.bucket_distance)
            attentions = [("self_attention", layer.self_attention, ["query key value", "output"])]
            if side == "decoder":
                attentions += [
                    ("cross_attention", layer.attention, ["query", "key value", "output"])
                ]
            for kind, attention, groups in attentions:
                norm(attention.layer_norm, f"{stem}.{kind}_norm")
                for spec, group in zip(attention.linear, groups, strict=True):
                    linear(spec, f"{stem}.{kind}", *group.split())
            norm(layer.ffn.layer_norm, f"{stem}.feed_forward_norm")
            linear(layer.ffn.linear_0, f"{stem}.feed_forward", "expand")
            linear(layer.ffn.linear_1, f"{stem}.feed_forward", "contract")

    table = tensors["embedding.weight"]
    model.encoder.embeddings[0].weight = model.decoder.embeddings.weight = table
    model.decoder.projection.weight = table
    if config.output_bias:
        model.decoder.projection.bias = tensors["output.bias"]
    tokens = list(bundle.tokenizer.source.tokens)
    model.register_source_vocabulary(tokens)
    model.register_target_vocabulary(tokens)
    model.config.decoder_start_token = tokens[bundle.generation.start_token]
    return model
