"""Writes a model as a checkpoint that transformers loads, and that gives the same logits."""

import json
import re
from pathlib import Path

import numpy as np
from msgspec import structs

from tolka.errors import ModelError
from tolka.pretrained.checkpoint import Settings
from tolka.pretrained.equivalents import equivalent_config, equivalent_tensor
from tolka.pretrained.families import BART, FAMILIES, MARIAN, PEGASUS, T5, WHISPER, Family
from tolka.pretrained.picture_export import ExportedPictureTensors, picture_files
from tolka.pretrained.tensors import BIAS, SHARED, SOURCE, TARGET
from tolka.pretrained.tokenizer_files import Files, padding, tokenizer_files
from tolka.pretrained.trocr import TROCR
from tolka.pretrained.whisper_files import whisper_files
from tolka.store.bundle import Bundle, LanguageTag, Manifest
from tolka.store.config import STACK_SIZES, TransformerConfig
from tolka.store.files import staged_folder
from tolka.store.generation import Generation
from tolka.store.position_tables import sinusoids
from tolka.store.weights import LazyTensors, Tensor, Tensors, write_weights
from tolka.text.task import SRC, Task

# What writes the settings and the tokenizer of each family that has a front end.
_WRITERS = {WHISPER.name: whisper_files}


def export(bundle: Bundle, folder: Path) -> str:
    """Write the checkpoint into a new or empty folder, and return its transformers class."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ModelError(f"{folder} exists already; name a new or empty folder")
    tensors: LazyTensors
    if bundle.task is Task.READING:
        family, tensors = TROCR, ExportedPictureTensors(bundle)
        files = picture_files(bundle, tensors.config)
    else:
        own = _exportable_config(bundle)
        family, config = _choose_family(bundle, own)
        tensors = _ExportedTensors(bundle.tensors(), own, family, config)
        files = _WRITERS.get(family.name, _text_files)(bundle, _config(family, config))
    files["README.md"] = _card(bundle).encode()
    with staged_folder(folder) as temporary:
        write_weights(temporary / "model.safetensors", tensors.shapes, tensors)
        for name, content in files.items():
            if not isinstance(content, bytes):
                content = json.dumps(content, indent=2, ensure_ascii=False).encode()
            (temporary / name).write_bytes(content)
    return family.model_class


def _exportable_config(model: Manifest) -> TransformerConfig:
    own = model.config
    if type(own) is not TransformerConfig:
        raise ModelError(
            "transformers has no class for this model's architecture; "
            "only a plain Transformer can be exported"
        )
    if own.front_end and model.family not in _WRITERS:
        raise ModelError(
            "transformers has no class for a speech model that was trained from "
            "scratch; train with --init to export"
        )
    return own


def _choose_family(model: Manifest, config: TransformerConfig) -> tuple[Family, TransformerConfig]:
    """The family that has the model's shape, and the model's config as that family holds it."""
    families = [FAMILIES[model.family]] if model.family in FAMILIES else [MARIAN, PEGASUS, BART, T5]
    forms = ((family, equivalent_config(config, family)) for family in families)
    family, fitted = min(forms, key=lambda form: len(_mismatches(form[1], form[0])))
    if mismatches := _mismatches(fitted, family):
        needs = ", and ".join(
            f"{name} = {json.dumps(value)} where the model has {json.dumps(getattr(config, name))}"
            for name, value in mismatches.items()
        )
        raise ModelError(
            f"no transformers class has this model's shape: the nearest, {family.model_class}, "
            f"needs {needs}; train with that setting to export"
        )
    return family, fitted


def _mismatches(config: TransformerConfig, family: Family) -> Settings:
    """The family's fixed settings in which the model differs from it."""
    needed = {field.name: field.default for field in structs.fields(config)} | family.fixed
    needed |= {"head_size": config.width // config.heads, "output_bias": family.has_output_bias}
    free = {*family.keys.values(), "tied_output", "front_end"}
    if "gated" not in family.fixed:
        free.add("gated")
    if family.allows_target_vocabulary:
        free.add("target_vocabulary_size")
    if family.allows_position_table and config.positions == "learned":
        free.add("positions")
    if config.positions != "sinusoidal" or needed["positions"] != "sinusoidal":
        free |= {"sinusoids", "first_position"}
    if config.positions != "bucketed":
        free |= {"buckets", "bucket_distance"}
    # An encoder size of 0 means the decoder's, which is the clearer value to show.
    shared = {f"encoder_{size}": getattr(config, size) for size in STACK_SIZES}
    return {
        name: shared.get(name, value)
        for name, value in needed.items()
        if name not in free and getattr(config, name) != value
    }


def _is_tied(family: Family, config: TransformerConfig) -> bool:
    """Before transformers 5, a tied T5 is also a scaled one."""
    return config.tied_output and config.scale_output == (family.fixed["norm"] == "rms")


class _ExportedTensors(LazyTensors):
    """A model's weights under a family's names and in its shapes, read on demand."""

    def __init__(
        self, tensors: Tensors, own: TransformerConfig, family: Family, config: TransformerConfig
    ) -> None:
        self._tensors, self._family, self._configs = tensors, family, (own, config)
        self._own_shapes = config.tensor_shapes()

        kept = (name for name in self._own_shapes if not re.fullmatch(family.zeros, name))
        names = {family.tensor_name(name, config): name for name in kept}
        target = names.get(TARGET) or names[SHARED]
        if config.target_vocabulary_size:
            names[SOURCE] = names.pop(SHARED)
        if not _is_tied(family, config):  # then transformers shares no embedding by itself
            source = {} if config.front_end else {SOURCE: "embedding.weight"}
            names = source | {TARGET: target, family.output: target} | names
        self._tables = {}
        if family.stores_sinusoids and config.positions == "sinusoidal":
            for name in ("encoder.positions.weight", "decoder.positions.weight"):
                self._tables[name] = sinusoids(config, config.decoder)
                self._own_shapes[name] = self._tables[name].shape
                names[family.tensor_name(name, config)] = name
        self._names = {
            ("" if theirs in (family.output, BIAS) else family.prefix) + theirs: ours
            for theirs, ours in names.items()
        }
        self.shapes = {
            theirs: family.stored_shape(ours, self._own_shapes[ours])
            for theirs, ours in self._names.items()
        }

    def __getitem__(self, theirs: str) -> Tensor:
        name = self._names[theirs]
        if name in self._tables:
            return self._tables[name]
        is_untied = name == "output.weight" and name not in self._tensors
        own_name = "embedding.weight" if is_untied else name
        if own_name not in self._tensors:  # a bias that the model lacks
            return np.zeros(self.shapes[theirs], np.float32)
        tensor = equivalent_tensor(name, self._tensors[own_name], *self._configs)
        return self._family.to_stored(name, tensor)


def _config(family: Family, config: TransformerConfig) -> Settings:
    settings = family.write_config(config) | {
        "model_type": family.name,
        "architectures": [family.model_class],
        "is_encoder_decoder": True,
        "tie_word_embeddings": _is_tied(family, config),
        "forced_eos_token_id": None,
    }
    if config.target_vocabulary_size:
        settings["share_encoder_decoder_embeddings"] = False
        settings["decoder_vocab_size"] = config.target_vocabulary_size
    return settings


def _text_files(model: Manifest, settings: Settings) -> Files:
    return tokenizer_files(model) | {
        "config.json": settings | _tokens(model) | _prefixes(model),
        "generation_config.json": _generation(model),
    }


def _prefixes(model: Manifest) -> Settings:
    settings = {}
    if prefix := model.sources.get(SRC, LanguageTag()).text:
        settings["prefix"] = prefix
    tasks = {
        re.sub(r"\W+", "_", prefix).strip("_"): {"prefix": f"{prefix} "} | _search(search)
        for prefix, search in model.tasks.items()
        if prefix
    }
    tags = [*model.sources.values(), *model.targets.values()]
    if not any(tag.source_tokens or tag.target_tokens for tag in tags):
        for source, target in model.language_pairs:
            prefix = model.direction(source, target).prefix
            tasks[f"translation_{source}_to_{target}"] = {"prefix": prefix}
    return settings | {"task_specific_params": tasks}


def _tokens(model: Manifest) -> Settings:
    return {
        "decoder_start_token_id": model.generation.start_token,
        "eos_token_id": model.generation.end_token,
        "pad_token_id": padding(model),
    }


def _generation(model: Manifest) -> Settings:
    search = model.generation if model.target_languages else model.tasks.get("", model.generation)
    search = structs.replace(
        search,
        forced_tokens=search.forced_tokens + _default_target(model).target_tokens,
        max_length=search.max_length or model.config.max_length - 1,
    )
    return _tokens(model) | _search(search)


def _default_target(model: Manifest) -> LanguageTag:
    """The language that the model writes unless it is told another, if it has one."""
    if model.tuned_pair:
        return model.targets[model.tuned_pair[1]]
    return next(iter(model.targets.values())) if len(model.targets) == 1 else LanguageTag()


def _search(search: Generation) -> Settings:
    """transformers counts the start token in its lengths. Settings that are off are left out."""
    settings = {
        "num_beams": search.beam,
        "length_penalty": search.beam > 1 and search.length_penalty,
        "min_length": search.min_length and 1 + len(search.forced_tokens) + search.min_length,
        "max_length": search.max_length and 1 + search.max_length,
        "no_repeat_ngram_size": search.no_repeat_ngram,
        "bad_words_ids": [[token] for token in search.banned_tokens],
    }
    settings = {key: value for key, value in settings.items() if value}
    if search.forced_tokens:
        settings["forced_bos_token_id"] = search.forced_tokens[0]
    return settings


def _card(model: Manifest) -> str:
    licence = f"license: {model.licence}\n" if model.licence else ""
    # A local path means nothing to other people, and may be private.
    origin = model.origin if re.fullmatch(r"\w[\w.-]*/[\w.-]+", model.origin) else ""
    return (
        f"---\nlibrary_name: transformers\n{licence}---\n\n"
        f"Exported from Tolka.{f' It derives from {origin}.' if origin else ''}\n"
    )
