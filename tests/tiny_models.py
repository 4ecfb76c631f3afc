"""Random models that take milliseconds to make, and need no torch."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import structs
from sentencepiece import SentencePieceTrainer

from tolka.search.source import Features
from tolka.store.bundle import Bundle, LanguageTag, Manifest, write_bundle
from tolka.store.config import SwinConfig, TransformerConfig
from tolka.store.front_ends import Patches, Spectrogram
from tolka.store.generation import Generation
from tolka.store.speech import Speech
from tolka.text.tokenizer import Tokenizer, Vocabulary

SENTENCES = [
    "The house is small.",
    "The quick brown fox jumps over the lazy dog.",
    "Open the file, and save 12 copies of it!",
    "A man and a woman walk along the river in the morning.",
    "Where is the station? It is behind the old church.",
    "Das Haus ist klein.",
    "Der schnelle braune Fuchs springt über den faulen Hund.",
    "Speichern Sie die Datei, und schließen Sie das Fenster!",
    "Ein Mann und eine Frau gehen am Morgen den Fluss entlang.",
    "Wo ist der Bahnhof? Er liegt hinter der alten Kirche.",
]
VOCABULARY_SIZE = 384

_T5 = {
    "norm": "rms",
    "norm_position": "before",
    "bias": False,
    "positions": "bucketed",
    "scale_embedding": False,
    "scale_attention": False,
}
# The settings of each family, as overrides for `tiny_config` and `tiny_model`.
VARIANTS = {
    "paper": {},
    "t5": _T5 | {"scale_output": True},
    "t5_gated": _T5
    | {"gated": True, "activation": "gelu_tanh", "tied_output": False, "head_size": 12},
    "marian": {"activation": "swish", "sinusoids": "halves", "output_bias": True},
    "bart": {
        "activation": "gelu",
        "positions": "learned",
        "embedding_norm": True,
        "scale_embedding": False,
        "output_bias": True,
    },
    "m2m100": {"norm_position": "before", "sinusoids": "halves_inclusive", "first_position": 2},
    "separate": {"target_vocabulary_size": 352},
}
_LEARNED = {"activation": "gelu", "positions": "learned", "scale_embedding": False}
# The same for models with a front end. The two-second window has 100 positions.
FRONT_ENDS = {
    "whisper": _LEARNED
    | {"front_end": Spectrogram(bands=20, frames=200), "norm_position": "before"},
    "unpadded_sound": {"front_end": Spectrogram(bands=20, frames=200, padded=False)},
    "trocr": _LEARNED
    | {
        "front_end": Patches(height=16, width=24, patch_height=4, patch_width=4),
        "embedding_norm": True,
        "activation": "relu",
        "encoder_width": 24,
        "encoder_norm_position": "before",
        "encoder_norm_epsilon": 1e-12,
        "encoder_embedding_norm": False,
        "encoder_activation": "gelu",
    },
    "unstretched_lines": {
        "front_end": Patches(
            height=16, width=600, patch_width=4, channels=1, stretched=False, class_token=False
        ),
        "positions": "learned",
        "encoder_positions": "sinusoidal",
    },
}


@cache
def sentencepiece_model(size, sentences=tuple(SENTENCES), **settings):
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=model,
        vocab_size=size,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **{"model_type": "bpe"} | settings,
    )
    return model.getvalue()


@cache
def tiny_tokenizer(size=VOCABULARY_SIZE, target_size=0):
    """Gives any text back, like that of a model trained here. <unk>, <s> and </s> are 0, 1, 2."""
    exact = {
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
    }
    target = sentencepiece_model(target_size, **exact) if target_size else None
    return Tokenizer.from_sentencepiece(sentencepiece_model(size, **exact), target)


def tiny_config(**overrides):
    shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 32, "feed_forward": 64, "heads": 4}
    return TransformerConfig(
        **{"vocabulary_size": VOCABULARY_SIZE, "max_length": 128} | shape | overrides
    )


def tiny_swin_config(**overrides):
    """For lines of any width, whose first stage is one window high."""
    lines = structs.replace(FRONT_ENDS["unstretched_lines"]["front_end"], patch_height=4)
    stages = {"stage_layers": (2, 2), "stage_heads": (2, 4), "window": 4, "front_end": lines}
    return SwinConfig(**tiny_config().stored_fields() | stages | overrides)


def random_tensors(config, seed=0):
    """No tensor is constant, so that leaving one out changes the output."""
    random = np.random.default_rng(seed)
    tensors = {}
    for name, shape in config.tensor_shapes().items():
        noise = random.standard_normal(shape, np.float32)
        if name.endswith("norm.weight"):
            tensors[name] = 1 + 0.1 * noise
        else:
            tensors[name] = noise * (0.1 if len(shape) == 1 else shape[1] ** -0.5)
    return tensors


def tiny_model(folder, *, seed=0, sources=("en",), targets=("de",), **overrides):
    """Write a random model, and open it. Its outputs are noise, and seldom end by themselves."""
    config = tiny_config(**overrides)
    tokenizer = tiny_tokenizer(config.vocabulary_size, config.target_vocabulary_size)
    banned = tuple(map(tokenizer.target.id_of, ["<unk>", "<s>", "<0x0A>", "<0x0D>"]))
    manifest = Manifest(
        config=config,
        tokenizer=tokenizer,
        generation=Generation(start_token=1, end_token=2, banned_tokens=banned),
        sources=dict.fromkeys(sources, LanguageTag()),
        targets=dict.fromkeys(targets, LanguageTag()),
    )
    write_bundle(Path(folder), manifest, random_tensors(config, seed))
    return Bundle.open(folder)


def random_features(config, length=None, seed=0):
    """A source for a model with a front end; by default the longest."""
    shape = length or config.max_source_length, config.feature_width
    return Features(np.random.default_rng(seed).standard_normal(shape, np.float32))


def tiny_speech_model(folder, *, seed=0, languages=("en", "de"), translates=True, **overrides):
    """A random Whisper, with its tokens in Whisper's order: text, the end, the rest, the times."""
    settings = FRONT_ENDS["whisper"] | overrides
    times = tiny_config(**settings).encoder.max_length + 1
    names = ["end", "start", *languages, "translate", "transcribe", "previous", "no_speech"]
    names += ["no_timestamps", *(f"{0.02 * step:.2f}" for step in range(times))]
    ids = {name: token for token, name in enumerate(names, VOCABULARY_SIZE)}
    text = tiny_tokenizer().target
    table = structs.replace(
        text.table,
        tokens=text.tokens + tuple(f"<|{name}|>" for name in names),
        end=ids["end"],
        special=(*text.table.special, *ids.values()),
    )
    vocabulary = Vocabulary(text.segmenter, table)
    config = tiny_config(vocabulary_size=len(vocabulary), **settings)
    banned = [*map(text.id_of, ["<unk>", "<s>", "</s>", "<0x0A>", "<0x0D>"])]
    banned += range(ids["start"], ids["no_timestamps"] + 1)
    is_told = len(languages) > 1
    manifest = Manifest(
        config=config,
        tokenizer=Tokenizer(vocabulary, vocabulary),
        generation=Generation(
            start_token=ids["start"], end_token=ids["end"], banned_tokens=tuple(banned), beam=5
        ),
        sources={code: LanguageTag(target_tokens=(ids[code],) * is_told) for code in languages},
        targets={},
        speech=Speech(
            transcribe_token=ids["transcribe"] if is_told else None,
            translate_token=ids["translate"] if is_told else None,
            translates=translates and is_told,
            previous_token=ids["previous"],
            no_speech_token=ids["no_speech"],
            no_timestamps_token=ids["no_timestamps"],
            first_timestamp=ids["0.00"],
            timestamp_count=times,
            banned_first=(text.id_of("\u2581"), ids["end"]),
            alignment_heads=tuple(config.attention_heads[-2:]),
        ),
    )
    write_bundle(Path(folder), manifest, random_tensors(config, seed))
    return Bundle.open(folder)


def tiny_reading_model(folder, *, seed=0, **overrides):
    """A random model that reads pictures, shaped as TrOCR is."""
    settings = FRONT_ENDS["trocr"] | overrides
    return tiny_model(folder, seed=seed, sources=("src",), targets=(), **settings)
