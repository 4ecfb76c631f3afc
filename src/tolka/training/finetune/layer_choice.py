"""Which decoder layers a model can best do without.

Evenly spaced layers (Shleifer and Rush 2020) are the usual choice. But layers differ too much for
one rule: t5-small needs its fifth far more than its last.
"""

from collections.abc import Sequence

import torch
from torch import nn

from tolka.corpus.pair import Pair
from tolka.models.layout import pack
from tolka.models.loading import with_weights
from tolka.models.transformer import Transformer
from tolka.store.bundle import Direction
from tolka.store.config import ModelConfig
from tolka.store.weights import Tensors
from tolka.training.loss import smoothed_cross_entropy

MEASURED_TOKENS = 1024  # about one batch, so that choosing costs as much as a few updates


@torch.no_grad()
def best_layers(
    config: ModelConfig, tensors: Tensors, direction: Direction, sample: Sequence[Pair], count: int
) -> list[int]:
    """Drop one layer at a time: each time the one without which the loss on `sample` is lowest."""
    model = with_weights(config, tensors, torch.device("cpu"))
    assert isinstance(model, Transformer)
    sources, targets = _first_examples(direction, sample, config.max_length)
    memory, target = model.read(*pack(sources, model.device)), pack(targets, model.device)
    layers = model.decoder.layers

    def loss(kept: list[int]) -> float:
        model.decoder.layers = nn.ModuleList(layers[index] for index in kept)
        [term] = model.decoder_loss_terms(*memory, *target, direction.generation.start_token)
        return float(smoothed_cross_entropy(term.states, term.weight, term.bias, term.labels, 0))

    kept = list(range(len(layers)))
    while len(kept) > count:
        kept = min(([one for one in kept if one != dropped] for dropped in kept), key=loss)
    return kept


def _first_examples(
    direction: Direction, sample: Sequence[Pair], max_length: int
) -> tuple[list[list[int]], list[list[int]]]:
    sources, targets = [], []
    forced, end = direction.generation.forced_tokens, direction.generation.end_token
    for pair in sample:
        sources.append(direction.encode_source(pair.source)[:max_length])
        targets.append([*forced, *direction.encode_target(pair.target), end][:max_length])
        if max(sum(map(len, side)) for side in (sources, targets)) >= MEASURED_TOKENS:
            break
    return sources, targets
