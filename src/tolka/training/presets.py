"""Named recipes. `base` and `big` are the paper's; the others learn fast on a small machine."""

from tolka.corpus.excerpt import Medium
from tolka.errors import ConfigError
from tolka.training.recipe import Recipe, Settings

DEFAULT_PRESET = "tiny"
DEFAULT_PRESETS = {None: DEFAULT_PRESET, Medium.SOUND: "speech-tiny", Medium.PICTURE: "vit-tiny"}

_QUICK: Settings = {
    "optimizer": "muon",
    "learning_rate": 0.01,
    "muon_learning_rate": 0.015,
    "weight_decay": 0.1,
    "clip_norm": 1.0,
    "schedule": "linear",
    "warmup_steps": 100,
    "average_checkpoints": 3,
    "length_penalty": 1.0,
    "length_offset": 0,
}

_TINY_TRAINING: Settings = {
    **_QUICK,
    "vocabulary_size": 8000,
    "batch_tokens": 2048,
    "dropout": 0.15,
    "steps": 5000,
}
_TINY: Settings = {
    **_TINY_TRAINING,
    "encoder_layers": 4,
    "decoder_layers": 4,
    "width": 128,
    "feed_forward": 256,
    "heads": 4,
    "norm_position": "before",
    "bias": False,
    "positions": "bucketed",  # in short runs, much better than sinusoids
}
# The other architectures are mostly compared in short runs, which higher rates suit.
_HIGHER_RATES: Settings = {"learning_rate": 0.015, "muon_learning_rate": 0.02}
_SINUSOIDAL: Settings = {**_TINY, **_HIGHER_RATES, "positions": "sinusoidal"}
_RECURRENT: Settings = {
    **_TINY_TRAINING,
    **_HIGHER_RATES,
    "architecture": "recurrent",
    "width": 256,
    "dropout": 0.2,
}

_MEDIA: Settings = {
    **_QUICK,
    "encoder_layers": 4,
    "decoder_layers": 2,
    "width": 128,
    "feed_forward": 512,
    "heads": 4,
    "norm_position": "before",
    "max_length": 448,
    "vocabulary_size": 400,  # little more than the letters, which a small model can spell with
    "learning_rate": 0.003,
    "muon_learning_rate": 0.01,
    "dropout": 0.1,
    "augmentation": 0.8,
    "ctc_weight": 0.5,
    "steps": 5000,
}
_LINES: Settings = {
    **_MEDIA,
    "picture_height": 32,
    "picture_width": 1536,
    "dropout": 0,  # it slows learning much, and augmentation already varies the lines
    "beam": 1,
}

PRESETS: dict[str, Settings] = {
    "tiny": _TINY,
    "small": {
        **_TINY,
        "encoder_layers": 6,
        "decoder_layers": 3,
        "width": 256,
        "feed_forward": 1024,
        "heads": 4,
        "vocabulary_size": 16_000,
        "batch_tokens": 8192,
        "learning_rate": 0.003,
        "muon_learning_rate": 0.005,
        "warmup_steps": 400,
        "steps": 30_000,
    },
    # The decoder and the output layer run for every beam at every step, so they are kept small.
    "student": {
        **_TINY,
        "encoder_layers": 6,
        "decoder_layers": 2,
        "feed_forward": 512,
        "vocabulary_size": 4000,
        "dropout": 0.1,
        "steps": 10_000,
        "beam": 1,  # a teacher's output is regular enough for greedy search (Kim and Rush 2016)
    },
    "base": {},
    "big": {
        "width": 1024,
        "feed_forward": 4096,
        "heads": 16,
        "dropout": 0.3,
        "learning_rate": 0.0005,
        "average_checkpoints": 20,
        "steps": 300_000,
    },
    "rnn": {**_RECURRENT, "cell": "tanh", "muon_learning_rate": 0.003, "dropout": 0.1},
    "lstm": _RECURRENT,
    "gru": {**_RECURRENT, "cell": "gru"},
    "lstm-attention": {**_RECURRENT, "bidirectional": True, "attention": True},
    "conv": {
        **_TINY_TRAINING,
        **_HIGHER_RATES,
        "architecture": "convolutional",
        "encoder_layers": 3,
        "decoder_layers": 2,
        "width": 192,
        "heads": 4,
    },
    "tiny-sinusoidal": _SINUSOIDAL,
    "tiny-relative": {**_SINUSOIDAL, "positions": "relative"},
    "tiny-unprojected": {**_SINUSOIDAL, "projections": False},
    "non-autoregressive": {**_SINUSOIDAL, "architecture": "mask-predict", "dropout": 0.1},
    "speech-tiny": {**_MEDIA, "window_seconds": 20, "batch_tokens": 4096},
    "vit-tiny": {**_LINES, "patch_height": 32, "patch_width": 8, "batch_tokens": 2048},
    "swin-tiny": {
        **_LINES,
        "architecture": "swin",
        "stage_layers": (2, 2),
        "stage_heads": (2, 4),
        "window": 8,
        "patch_height": 8,
        "patch_width": 4,
        "batch_tokens": 8192,
        "pass_tokens": 16_384,
    },
}


def preset_recipe(name: str) -> Recipe:
    if name.lower() not in PRESETS:
        raise ConfigError(f"there is no preset '{name}'; use one of {', '.join(PRESETS)}")
    return Recipe.of(PRESETS[name.lower()])
