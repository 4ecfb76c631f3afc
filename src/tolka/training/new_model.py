"""A model to train from scratch: a vocabulary learned on the data, and random weights."""

import logging
from collections.abc import Sequence

import torch

from tolka.models.loading import build
from tolka.store.bundle import Manifest
from tolka.store.config import TransformerConfig
from tolka.store.generation import Generation
from tolka.store.weights import Tensors
from tolka.training.data.vocabulary import learn_tokenizer
from tolka.training.recipe import SEARCH_KEYS
from tolka.training.spec import RunSpec

log = logging.getLogger("tolka")


def new_model(spec: RunSpec, texts: Sequence[str], threads: int) -> tuple[Manifest, Tensors]:
    """It names no languages yet. Its encoder is the published one, if the run has such."""
    recipe, encoder = spec.recipe, spec.encoder
    tokenizer = learn_tokenizer(texts, recipe.vocabulary_size, threads)
    vocabulary = tokenizer.target
    if len(vocabulary) < recipe.vocabulary_size:
        log.info(f"the corpus is small, so the vocabulary has only {len(vocabulary):,} tokens")
    manifest = Manifest(
        config=spec.new_config(len(vocabulary)),
        tokenizer=tokenizer,
        generation=Generation(
            start_token=vocabulary.id_of("<s>"),
            end_token=vocabulary.end,
            # Banning line breaks keeps one output line for each input line.
            banned_tokens=tuple(map(vocabulary.id_of, ["<unk>", "<s>", "<0x0A>", "<0x0D>"])),
            **{key: getattr(recipe, key) for key in SEARCH_KEYS},
        ),
        sources={},
        targets={},
        origin=encoder.origin if encoder else "",
        licence=encoder.licence if encoder else "",
    )
    torch.manual_seed(recipe.seed)
    tensors = {name: one.numpy() for name, one in build(manifest.config).state_dict().items()}
    if encoder:
        assert isinstance(manifest.config, TransformerConfig)
        tensors |= encoder.tensors(manifest.config)
    return manifest, tensors
