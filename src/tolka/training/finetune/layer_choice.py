"""Which decoder layers a model can best do without.

Evenly spaced layers (Shleifer and Rush 2020) are the usual choice. But layers differ too much for
one rule: t5-small needs its fifth far more than its last.
"""

from collections.abc import Sequence
from heapq import nsmallest
from itertools import combinations

import torch
from torch import nn

from tolka.corpus.pair import Pair
from tolka.models.encoder_decoder import EncoderDecoder
from tolka.models.layout import pack
from tolka.models.transformer import Transformer
from tolka.store.bundle import Direction
from tolka.training.loss import smoothed_cross_entropy

# The loss is measured hundreds of times, so only on the starts of a few pairs.
PAIRS, SOURCE_TOKENS, TARGET_TOKENS = 32, 256, 32
# The layer that is easiest to drop alone may be needed once others have gone, so each round drops
# one from several sets of layers. It measures about this many smaller sets.
SETS_PER_ROUND = 24


@torch.no_grad()
def best_layers(
    model: EncoderDecoder, direction: Direction, sample: Sequence[Pair], count: int
) -> list[int]:
    """A beam search for the lowest loss on `sample`. It leaves the model without some layers."""
    assert isinstance(model, Transformer)
    generation, longest = direction.generation, model.config.max_length
    sources, targets = [], []
    for pair in sample[:PAIRS]:
        ids = generation.target(direction.encode_target(pair.target))
        sources.append(direction.encode_source(pair.source)[: min(SOURCE_TOKENS, longest)])
        targets.append(ids[: min(TARGET_TOKENS, longest)])
    memory, target = model.read(*pack(sources, model.device)), pack(targets, model.device)
    layers = model.decoder.layers

    def loss(kept: Sequence[int]) -> float:
        model.decoder.layers = nn.ModuleList(layers[index] for index in kept)
        [term] = model.decoder_loss_terms(*memory, *target, generation.start_token)
        return float(smoothed_cross_entropy(term.states, term.weight, term.bias, term.labels, 0))

    best = [tuple(range(len(layers)))]
    for size in reversed(range(count, len(layers))):
        smaller = {subset for kept in best for subset in combinations(kept, size)}
        best = nsmallest(max(SETS_PER_ROUND // size, 1), sorted(smaller), key=loss)
    return list(best[0])
