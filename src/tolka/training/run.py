"""`tolka.train`: check the arguments, make a `RunSpec` of them, and launch the trainer."""

import os
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tolka.engine.hardware import default_threads
from tolka.errors import ConfigError, MissingExtraError
from tolka.store.bundle import Bundle, Manifest
from tolka.store.config import TransformerConfig
from tolka.text.languages import is_language, normalise
from tolka.text.task import GENERATION_SIDES, Task
from tolka.training.data.corpus import Corpus
from tolka.training.finetune.defaults import encoder_recipe, fine_tuning_recipe, languages_of
from tolka.training.finetune.shrinking import shrinkable_keys
from tolka.training.media.folders import Folders, check_medium, check_settings
from tolka.training.memory import BYTES_IN_TRAINING, available_memory
from tolka.training.presets import DEFAULT_PRESETS, preset_recipe
from tolka.training.recipe import (
    BUDGET_KEYS,
    FRONT_END_KEYS,
    SHAPE_KEYS,
    TEACHER_KEYS,
    Settings,
    read_recipe,
)
from tolka.training.spec import RunSpec
from tolka.training.synthetic.teachers import TeachingFlags

if TYPE_CHECKING:
    from tolka.pretrained.picture_start import PretrainedEncoder

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath]


def train(
    data: Paths | None = None,
    *,
    output: StrPath,
    source: str | None = None,
    target: str | None = None,
    dev: StrPath | None = None,
    preset: str | None = None,
    recipe: StrPath | None = None,
    init: StrPath | None = None,
    teacher: Paths | None = None,
    monolingual: Paths | None = None,
    back_translator: Paths | None = None,
    monolingual_target: Paths | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    settings: Settings | None = None,
    prefix: str | None = None,
    encoding: str = "utf-8",
    precision: str | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Path:
    """Train a model on text, recordings or pictures, or fine-tune `init`. Returns its folder.

    The same call again resumes. `settings` may hold any recipe key. See docs/training.md.

    A `teacher` makes more pairs from the sources of `data` and from `monolingual` text, and a
    `back_translator` from `monolingual_target` text. See docs/distillation.md.
    """
    started = time.monotonic()
    if not (find_spec("torch") and find_spec("tensorboard")):
        raise MissingExtraError("training", "train")
    if precision not in (None, "float32", "bfloat16", "int8"):
        raise ConfigError(f"training cannot be done in {precision}; use float32, bfloat16 or int8")
    if threads is not None and threads < 1:
        raise ConfigError(f"threads is {threads}; use 1 or more")
    names = _names(data)
    flags = TeachingFlags(*map(_names, (teacher, monolingual, back_translator, monolingual_target)))
    flags.check(has_data=bool(names))

    arguments = {"minutes": minutes, "steps": steps, "seed": seed}
    asked = _layered(
        read_recipe(Path(recipe)) if recipe else {},
        settings or {},
        {key: value for key, value in arguments.items() if value is not None},
    )
    named_in_recipe = asked.pop("preset", None)
    preset = preset or (None if named_in_recipe is None else str(named_in_recipe))
    model, encoder = _pretrained_model(init, preset, asked)
    dev = os.fspath(dev) if dev else None
    every = [*names, dev] if dev else names
    folders = Folders.read(every, encoding)
    medium = folders.medium if folders else None
    preset = "" if init else (preset or DEFAULT_PRESETS[medium]).lower()
    if model:
        defaults = fine_tuning_recipe(model, device)
    else:
        defaults = encoder_recipe(encoder.config) if encoder else preset_recipe(preset)
    front_end = model.config.front_end if model else defaults.front_end
    first = (names or flags.monolingual)[0]
    check_medium(medium, front_end, first, f"the preset {preset}" if preset else str(init))
    check_settings(medium, asked, prefix)
    if not any(flags):
        _refuse("there is no --teacher or --back-translator", asked, TEACHER_KEYS)
    corpora: Mapping[str, Corpus]
    teaching = None
    if folders:
        if any(flags):
            raise ConfigError(
                f"teachers make pairs of text, not {folders.medium.value}; leave them out"
            )
        corpora = folders.corpora(source, target, model)
    else:
        if flags.teacher and not (prefix or (source and target) or (model and names)):
            source, target = flags.languages(source, target)
        source, target = _languages(source, target, prefix, model, first, encoding)
        teaching = flags.open(source, target, prefix, encoding) if any(flags) else None
        corpora = {name: Corpus(name, source, target, encoding) for name in every}
    spec = RunSpec(
        corpora=[corpora[name] for name in names],
        dev=corpora[dev] if dev else None,
        prefix=prefix or "",
        init=model,
        encoder=encoder,
        teaching=teaching,
        preset=preset,
        settings=asked,
        recipe=defaults.changed(asked),
    )
    _check(spec, device)

    from tolka.training.trainer import launch  # importing torch takes seconds

    threads = threads or max(default_threads() // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
    folder = Path(output)
    launch(
        spec, folder, device=device, precision=precision or "auto", threads=threads, started=started
    )
    return folder


def _names(paths: Paths | None) -> list[str]:
    return [str(paths)] if isinstance(paths, str | os.PathLike) else list(map(str, paths or ()))


def _check(spec: RunSpec, device: str) -> None:
    recipe = spec.recipe
    if recipe.corpus_weights and not spec.corpora:
        raise ConfigError("corpus_weights is for the corpora of DATA, and there is none; omit it")
    if len(recipe.corpus_weights) not in (0, len(spec.corpora)):
        raise ConfigError(
            f"corpus_weights has {len(recipe.corpus_weights)} numbers and DATA has "
            f"{len(spec.corpora)} corpora; give one number for each, in order"
        )
    config = spec.init.config if spec.init else spec.new_config(recipe.vocabulary_size)
    if recipe.frozen_layers > config.encoder_layers:
        raise ConfigError(
            f"frozen_layers is {recipe.frozen_layers}, and the encoder has "
            f"{config.encoder_layers} layers; freeze no more than that"
        )
    needed = BYTES_IN_TRAINING * config.parameter_count
    if not recipe.lora_rank and needed > (memory := available_memory(device)):
        remedy = "use LoRA, with lora_rank=16" if spec.init else "choose a smaller shape"
        raise ConfigError(
            f"training this model takes at least {needed / 1e9:,.1f} GB of memory, "
            f"and there are {memory / 1e9:,.1f} GB; {remedy}"
        )


def _layered(*layers: Settings) -> dict[str, object]:
    """Later layers win. A budget in one replaces any budget below it."""
    merged: dict[str, object] = {}
    for layer in layers:
        if any(layer.get(key) for key in BUDGET_KEYS):
            merged = {key: value for key, value in merged.items() if key not in BUDGET_KEYS}
        merged |= layer
    return merged


def _pretrained_model(
    init: StrPath | None, preset: object, asked: Settings
) -> "tuple[Bundle | None, PretrainedEncoder | None]":
    """What `init` names: a whole model, or an encoder alone."""
    if init is None:
        if asked.get("lora_rank"):
            raise ConfigError("LoRA changes a trained model; name one with --init")
        _refuse("a new model has nothing to keep", asked, ["frozen_layers"])
        return None, None
    if preset:
        raise ConfigError("the model given to --init already has a shape; leave out the preset")
    from tolka.pretrained.picture_start import find_start

    def check(model: Manifest) -> None:
        free = shrinkable_keys(model, asked)
        fixed = [
            key for key in (*SHAPE_KEYS, *FRONT_END_KEYS, "vocabulary_size") if key not in free
        ]
        _refuse("the model given to --init already has a shape", asked, fixed)
        if not isinstance(model.config, TransformerConfig):
            _refuse("only a Transformer's layers can be frozen", asked, ["frozen_layers"])
        _refuse("a trained decoder needs no help from CTC", asked, ["ctc_weight"])

    start = find_start(os.fspath(init), check)
    if isinstance(start, Bundle):
        check(start)
        return start, None
    own = [key for key in SHAPE_KEYS if key.startswith("encoder_") or key in start.settings]
    _refuse(f"{init} already has a shape", asked, [*own, "patch_height", "patch_width"])
    _refuse(f"{init} has no decoder, and a new one is trained in full", asked, ["lora_rank"])
    return None, start


def _refuse(reason: str, asked: Settings, keys: Sequence[str]) -> None:
    if given := [key for key in keys if key in asked and (asked[key] or key in SHAPE_KEYS)]:
        raise ConfigError(f"{reason}; leave out {', '.join(given)}")


def _languages(
    source: str | None,
    target: str | None,
    prefix: str | None,
    model: Bundle | None,
    data: str,
    encoding: str,
) -> tuple[str, str]:
    if prefix and not (source or target):
        return GENERATION_SIDES
    if model and not (source and target):
        source, target = languages_of(model, source, target, data, encoding)
    if not (source and target):
        raise ConfigError("name the languages of the data, as in --from en --to de")
    sides = normalise(source), normalise(target)
    if not all(map(is_language, sides)) and sides != GENERATION_SIDES:
        raise ConfigError("src and tgt go together; for such a task, give --from src --to tgt")
    if sides[0] == sides[1]:
        raise ConfigError(
            f"--from and --to are both {sides[0]}; within one language, use --from src --to tgt"
        )
    if prefix and Task.of(*sides) is Task.TRANSLATION:
        raise ConfigError("--prefix is for tasks other than translation: --from src --to tgt")
    return source, target
