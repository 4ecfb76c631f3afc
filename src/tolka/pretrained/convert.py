"""Turns a transformers checkpoint into a model's folder."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import structs

from tolka.errors import ConfigError
from tolka.pretrained import trocr, whisper
from tolka.pretrained.checkpoint import Checkpoint, Settings, explaining
from tolka.pretrained.families import FAMILIES, WHISPER, Family, identify
from tolka.pretrained.language_tags import read_language_tags
from tolka.pretrained.picture_tensors import PictureModelTensors
from tolka.pretrained.tensors import ImportedTensors
from tolka.pretrained.vocabularies import read_tokenizer
from tolka.store.bundle import Manifest, write_bundle
from tolka.store.config import TransformerConfig
from tolka.store.generation import Generation

# Older configs spell out every default, and this one would cut nearly any output short.
_DEFAULT_MAX_LENGTH = 20
# Generation settings that our search lacks, each with the value that turns it off.
_NOT_APPLIED = {"repetition_penalty": 1, "encoder_no_repeat_ngram_size": 0, "num_beam_groups": 1}
# What describes each family that has a front end.
_DESCRIBERS = {WHISPER.name: whisper.describe}


def describe(checkpoint: Checkpoint) -> Manifest:
    """The model, from the checkpoint's small files. Its weights may yet change the config."""
    with explaining(checkpoint):
        if trocr.reads_pictures(checkpoint):
            manifest = trocr.describe(checkpoint)
        else:
            family, settings = identify(checkpoint)
            manifest = _DESCRIBERS.get(family.name, _describe_text)(checkpoint, family, settings)
        manifest.check()
    return manifest


def convert(checkpoint: Checkpoint, described: Manifest, folder: Path) -> None:
    """Write the checkpoint as a model, holding one tensor in memory at a time."""
    config = described.config
    assert isinstance(config, TransformerConfig)
    with explaining(checkpoint):
        tensors: ImportedTensors | PictureModelTensors
        if trocr.reads_pictures(checkpoint):
            tensors = PictureModelTensors(checkpoint, config)
        else:
            family = FAMILIES[described.family]
            tensors = ImportedTensors(checkpoint, family, config, described.tokenizer)
        manifest = replace(described, config=tensors.config)
        manifest.check()
    write_bundle(folder, manifest, tensors)


def _describe_text(checkpoint: Checkpoint, family: Family, settings: Settings) -> Manifest:
    config = family.read_config(settings)
    if settings.get("share_encoder_decoder_embeddings") is False:
        size = settings.get("decoder_vocab_size", config.vocabulary_size)
        config = structs.replace(config, target_vocabulary_size=size)
    tokenizer = read_tokenizer(checkpoint, family, config)
    sources, targets = read_language_tags(checkpoint, family, tokenizer)

    given = checkpoint.json("generation_config.json", optional=True)
    settings |= {key: value for key, value in given.items() if value is not None}
    if any(tag.target_tokens for tag in targets.values()):
        settings.pop("forced_bos_token_id", None)  # it is a language, which --to chooses
    for key, neutral in _NOT_APPLIED.items():
        if settings.get(key, neutral) != neutral:
            logging.getLogger("tolka").warning(
                "%s asks for %s, which is not applied", checkpoint.name, key
            )
    generation = _translation(settings)
    if generation.end_token != tokenizer.target.end:
        raise ConfigError(
            f"its end token is {generation.end_token}, and its tokenizer's {tokenizer.target.end}"
        )
    tasks: dict[str, Settings] = {"": {}} | {
        task["prefix"].strip(): task
        for name, task in settings.get("task_specific_params", {}).items()
        if task.get("prefix") and not name.startswith("translation")
    }
    limit = config.max_length
    return Manifest(
        config=config,
        tokenizer=tokenizer,
        generation=generation,
        sources=sources,
        targets=targets,
        tasks={key: _task(generation, settings | task, limit) for key, task in tasks.items()},
        family=family.name,
        origin=checkpoint.name,
        licence=checkpoint.licence,
    )


def _translation(settings: Settings) -> Generation:
    """Generation settings for translating: the checkpoint's special tokens, and our defaults."""
    forced, end = settings.get("forced_bos_token_id"), settings["eos_token_id"]
    if settings.get("force_bos_token_to_be_generated"):
        forced = settings["bos_token_id"]
    banned = [word[0] for word in settings.get("bad_words_ids", []) if len(word) == 1]
    values = {
        "start_token": settings["decoder_start_token_id"],
        "end_token": end[0] if isinstance(end, list) else end,
        "forced_tokens": [] if forced is None else [forced],
        "banned_tokens": banned + settings.get("suppress_tokens", []),
    }
    return msgspec.convert(values, Generation)


def _task(base: Generation, settings: Settings, limit: int) -> Generation:
    """The checkpoint's own settings. transformers counts the start token in its lengths."""
    longest = settings.get("max_length", _DEFAULT_MAX_LENGTH)
    longest = settings.get(
        "max_new_tokens", limit if longest == _DEFAULT_MAX_LENGTH else longest - 1
    )
    shortest = settings.get("min_new_tokens", settings.get("min_length", 0) - 1)
    values = structs.asdict(base) | {
        "beam": settings.get("num_beams", 1),
        "length_penalty": settings.get("length_penalty", 1.0),
        "min_length": max(shortest - len(base.forced_tokens), 0),
        "max_length": min(longest, limit),
        "no_repeat_ngram": settings.get("no_repeat_ngram_size", 0),
    }
    return msgspec.convert(values, Generation)
