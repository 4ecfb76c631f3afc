"""Every setting of a run, and how settings are read from a TOML file or the command line."""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin, get_type_hints

from msgspec import Meta, ValidationError, convert, structs

from tolka.errors import ConfigError
from tolka.store.config import ARCHITECTURES, STACK_SETTINGS, ModelConfig
from tolka.store.front_ends import FrontEnd, Patches, Spectrogram

FORMAT_VERSION = 1
Settings = Mapping[str, Any]

BUDGET_KEYS = ("steps", "minutes", "epochs")
SEARCH_KEYS = ("beam", "length_penalty", "length_offset")  # kept in the model, for translating
TEACHER_KEYS = ("teacher_beam", "teacher_share")
PICTURE_KEYS = ("picture_height", "picture_width", "patch_height", "patch_width", "exportable")
FRONT_END_KEYS = ("window_seconds", *PICTURE_KEYS)
# Only public checkpoints need these fields of a config. All its other fields are recipe keys.
_NOT_OFFERED = (
    *("vocabulary_size", "target_vocabulary_size", "norm_epsilon", "embedding_norm", "sinusoids"),
    *("first_position", "buckets", "bucket_distance", "scale_embedding", "scale_output"),
    *("output_bias", "front_end", "shift_along_lines"),
    *(f"encoder_{name}" for name in STACK_SETTINGS),
)
SHAPE_KEYS = tuple(
    {
        one.name: None
        for config in ARCHITECTURES.values()
        for one in structs.fields(config)
        if one.name not in _NOT_OFFERED
    }
)

# The types of settings. The description is the remedy that an error message offers.
_MOST = 2**63 - 1
Count = Annotated[int, Meta(ge=0, le=_MOST, description="a whole number, 0 or more")]
PositiveCount = Annotated[int, Meta(gt=0, le=_MOST, description="a whole number, more than 0")]
Number = Annotated[float, Meta(ge=0, le=_MOST, description="a number, 0 or more")]
PositiveNumber = Annotated[float, Meta(gt=0, le=_MOST, description="a number, more than 0")]
Share = Annotated[float, Meta(ge=0, lt=1, description="a number, 0 or more and less than 1")]
PositiveShare = Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1")]
Proportion = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
Seconds = Annotated[float, Meta(ge=0, le=300, description="a number of seconds up to 300")]
Pixels = Annotated[int, Meta(ge=0, le=10_000, description="a number of pixels up to 10,000")]
Counts = Annotated[tuple[PositiveCount, ...], Meta(description="a list such as [2, 2]")]
Beam = Annotated[int, Meta(ge=0, le=256, description="a whole number up to 256")]
Flag = Annotated[bool, Meta(description="true or false")]
VocabularySize = Annotated[
    int, Meta(ge=300, le=_MOST, description="300 or more, since every byte needs a token")
]
CorpusWeights = Annotated[
    tuple[Annotated[float, Meta(gt=0, le=1000)], ...],
    Meta(description="a list of numbers above 0 and up to 1000, such as [1, 0.5]"),
]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are those of "Attention Is All You Need". docs/training.md explains each key."""

    architecture: str = "transformer"  # set by the preset alone
    shape: Settings = field(default_factory=dict)  # of SHAPE_KEYS, for the architecture's config
    vocabulary_size: VocabularySize = 37_000
    window_seconds: Seconds = 0  # above 0, a new model hears up to so much sound at once
    picture_height: Pixels = 0  # above 0, a new model reads lines that are scaled to this height
    picture_width: Pixels = 0  # a longer line is squeezed
    patch_height: Pixels = 0
    patch_width: Pixels = 0
    exportable: bool = False  # a new model of pictures gets a shape that transformers has
    corpus_weights: CorpusWeights = ()  # how often an epoch goes through each corpus
    teacher_beam: Beam = 0  # of teachers and back-translators; 0: each one's own
    teacher_share: PositiveShare = 0.4  # of `minutes`, at most, for making pairs

    steps: int = 100_000  # one of these three is the budget, and the others are 0
    minutes: float = 0
    epochs: float = 0

    batch_tokens: PositiveCount = 25_000  # in one update, over all workers
    pass_tokens: PositiveCount = 4096  # in one micro-batch, which is what must fit in memory
    dropout: Share = 0.1
    label_smoothing: Share = 0.1
    consistency: float = 0
    subword_dropout: Share = 0
    augmentation: Proportion = 0  # the share of recordings or pictures that are distorted
    ctc_weight: float = 0
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveNumber = 0.0007  # at its peak
    muon_learning_rate: float = 0.01
    relative_learning_rate: Share = 0  # above 0, Adam's for a tensor is this times its size
    weight_decay: float = 0
    clip_norm: float = 0
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    warmup_steps: int = 4000
    lora_rank: int = 0
    frozen_layers: int = 0  # of the encoder, from the bottom
    seed: int = 1

    checkpoint_every_steps: int = 0  # 0 here and below: chosen from the budget
    validate_every_steps: int = 0
    average_checkpoints: PositiveCount = 5
    patience: int = 0  # validations without a new best before training stops; 0: no limit

    beam: PositiveCount = 4
    length_penalty: float = 0.6
    length_offset: int = 5

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """From a preset's or a stored run's settings, which may name an architecture."""
        keys = dict(settings)
        return cls(architecture=keys.pop("architecture", cls.architecture)).changed(keys)

    @property
    def budget_key(self) -> str:
        return next(key for key in BUDGET_KEYS if getattr(self, key))

    @property
    def budget(self) -> float:
        return self.steps or self.minutes or self.epochs

    @property
    def budget_in_words(self) -> str:
        return f"{self.budget:,.10g} {self.budget_key[: -1 if self.budget == 1 else None]}"

    @property
    def front_end(self) -> FrontEnd | None:
        """That of a new model. It is never padded, so a short source costs little."""
        if self.window_seconds:
            usual = Spectrogram()
            frames = round(self.window_seconds * usual.rate / usual.hop)
            return Spectrogram(frames=frames, padded=False)
        if not self.picture_height:
            return None
        return Patches(
            height=self.picture_height,
            width=self.picture_width,
            patch_height=self.patch_height or self.picture_height,
            patch_width=self.patch_width,
            channels=1,
            mean=(0.8,),  # so that paper is near 0, and ink stands out from the positions
            deviation=(0.2,),
            stretched=False,
            centred=True,
            class_token=False,
        )

    def weights_of(self, corpora: int) -> list[float]:
        """Those of DATA, and then 1 for each corpus of synthetic pairs."""
        return [*self.corpus_weights, *[1.0] * (corpora - len(self.corpus_weights))]

    def changed(self, settings: Settings) -> Self:
        """This recipe with some keys set. A new budget replaces the old one, in any unit."""
        values = {key: _checked(key, value) for key, value in settings.items()}
        if foreign := sorted({*values} & {*SHAPE_KEYS} - {*self._default_shape()}):
            raise ConfigError(
                f"a {self.architecture} model has no {foreign[0]}; "
                "leave it out, or choose another preset"
            )
        if named := [key for key in BUDGET_KEYS if key in values]:
            if sum(values[key] > 0 for key in named) != 1:
                raise ConfigError("set exactly one of steps, minutes and epochs to more than 0")
            values = dict.fromkeys(BUDGET_KEYS, 0) | values
        shape = {key: values.pop(key) for key in SHAPE_KEYS if key in values}
        recipe = replace(self, shape={**self.shape, **shape}, **values)
        config = recipe.model(recipe.vocabulary_size)  # refuses an impossible shape before any work
        if recipe.consistency and not config.is_autoregressive:
            raise ConfigError("two passes of this model mask different tokens; set consistency=0")
        if recipe.consistency and not recipe.dropout:
            raise ConfigError("with no dropout two passes are the same; set consistency=0")
        return recipe

    def model(self, vocabulary_size: int) -> ModelConfig:
        kind = ARCHITECTURES[self.architecture]
        return kind(vocabulary_size=vocabulary_size, front_end=self.front_end, **self.shape)

    def settings(self) -> dict[str, Any]:
        """Every key and its value, from which `Recipe.of` makes the same recipe."""
        values = asdict(self)
        shape = values.pop("shape")
        return self._default_shape() | dict(shape) | values

    def _default_shape(self) -> dict[str, Any]:
        config = ARCHITECTURES[self.architecture]
        return {one.name: one.default for one in structs.fields(config) if one.name in SHAPE_KEYS}


_TYPES = {
    key: {int: Count, float: Number, bool: Flag, tuple[int, ...]: Counts}.get(kind, kind)
    for owner in (Recipe, *ARCHITECTURES.values())
    for key, kind in get_type_hints(owner, include_extras=True).items()
    if (key not in ("architecture", "shape") if owner is Recipe else key in SHAPE_KEYS)
}
# What other toolkits call these keys.
_KNOWN_AS = {
    "lr": "learning_rate",
    "batch_size": "batch_tokens",
    "max_tokens": "batch_tokens",
    "d_model": "width",
    "hidden_size": "width",
    "d_ff": "feed_forward",
    "layers": "encoder_layers",
    "max_steps": "steps",
    "early_stopping": "patience",
}


def read_recipe(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Beside recipe keys, they may name a `preset` to start from."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        version = settings.pop("format_version", FORMAT_VERSION)
        if version != FORMAT_VERSION:
            raise ConfigError(f"format_version is {version!r}; upgrade Tolka to read it")
        for key, value in settings.items():
            if isinstance(value, dict):
                raise ConfigError(f"a recipe has no sections; remove the line [{key}]")
            if key != "preset":
                _checked(key, value)
    except OSError as error:
        raise ConfigError(f"cannot read the recipe {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, ConfigError) as error:
        raise ConfigError(f"{path}: {error}") from None
    return settings


def parse_setting(text: str) -> tuple[str, Any]:
    """`key=value` as typed after --set: TOML, but words need no quotes and lists no brackets."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ConfigError(f"--set {text} has no value; write it as key=value, such as dropout=0.2")
    key = key.lower().replace("-", "_")
    if _TYPES.get(key) in (CorpusWeights, Counts):
        return key, [_parse_value(item) for item in value.strip("[]").split(",") if item.strip()]
    return key, _parse_value(value)


def _parse_value(text: str) -> Any:
    for parse in (int, float, lambda text: tomllib.loads(f"value = {text.lower()}")["value"]):
        try:
            return parse(text)
        except ValueError:
            continue
    return text


def _checked(key: str, value: Any) -> Any:
    if key not in _TYPES:
        close = difflib.get_close_matches(key, [*_TYPES, *_KNOWN_AS], n=1)
        if close:
            meant = _KNOWN_AS.get(close[0], close[0])
            raise ConfigError(f"'{key}' is not a recipe key; did you mean '{meant}'?")
        raise ConfigError(f"'{key}' is not a recipe key; the keys are {', '.join(sorted(_TYPES))}")

    kind = _TYPES[key]
    try:
        return convert(_normalised(value), kind)
    except ValidationError:
        is_choice, details = get_origin(kind) is Literal, get_args(kind)
        wanted = f"one of {', '.join(details)}" if is_choice else details[1].description
        raise ConfigError(f"{key} is {value!r}; use {wanted}") from None


def _normalised(value: Any) -> Any:
    """Accept words in any case, 1e3 as a whole number, and NumPy's floats."""
    if isinstance(value, list | tuple):
        return list(map(_normalised, value))
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value.lower() if isinstance(value, str) else value
