"""Makes a trained model smaller: fewer decoder layers, and one pair's part of the vocabulary."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from msgspec import structs

from tolka.corpus.pair import Pair
from tolka.errors import ConfigError
from tolka.store.bundle import Bundle, LanguageTag, Manifest
from tolka.store.config import TransformerConfig
from tolka.store.generation import Generation
from tolka.store.weights import LazyTensors, Tensor, Tensors
from tolka.text.task import Task
from tolka.text.tokenizer import Tokenizer, Vocabulary
from tolka.training.recipe import Settings
from tolka.training.spec import RunSpec
from tolka.translation.shortlists import shortlists, source_only

log = logging.getLogger("tolka")

SHRINKING_KEYS = ("decoder_layers", "vocabulary_size")
_DECODER_LAYER = re.compile(r"(?<=^decoder\.layers\.)\d+")
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


def shrinkable_keys(model: Manifest, asked: Settings) -> Sequence[str]:
    """The settings of its shape that --init may change. A model can only get smaller."""
    config = model.config
    if type(config) is not TransformerConfig or config.front_end:
        return ()
    limits = config.decoder_layers, max(config.vocabulary_size, config.output_size)
    for key, most in zip(SHRINKING_KEYS, limits, strict=True):
        if isinstance(value := asked.get(key), int | float) and value > most:
            raise ConfigError(
                f"the model given to --init already has a shape, which can only shrink; "
                f"use at most {most:,} for {key}, or leave it out"
            )
    return SHRINKING_KEYS


def shrunk(
    model: Manifest, tensors: Tensors, spec: RunSpec, sample: Sequence[Pair], device: str = "cpu"
) -> tuple[Manifest, Tensors]:
    """The model as small as the run asks, and for its pair alone. `sample` shows that pair."""
    if not any(key in spec.settings for key in SHRINKING_KEYS):
        return model, tensors
    assert spec.init
    before = model.config
    languages, listed = spec.model_languages(model), _listed_tokens(spec.init, spec)
    if spec.task is Task.TRANSLATION:
        source, target = languages
        unwritten = source_only(model.tokenizer.target, (pair.target for pair in sample))
        model = replace(
            model,
            sources={source: model.sources[source]},
            targets={target: model.targets[target]},
            tasks={},
            # It keeps the original's shortlist, with whatever else its corpus writes.
            source_only=tuple(token for token in unwritten if token not in listed),
        )

    direction, layers = model.direction(*languages, spec.prefix), [*range(before.decoder_layers)]
    count = spec.recipe.shape.get("decoder_layers", len(layers))
    if count < len(layers):
        # These import torch, which a refused command should not wait for.
        from tolka.models.devices import choose_device
        from tolka.models.loading import with_weights
        from tolka.training.finetune.layer_choice import best_layers

        log.info(f"choosing {count} of the {len(layers)} decoder layers")
        whole = with_weights(before, tensors, choose_device(device))
        layers = best_layers(whole, direction, sample, count)

    rows: dict[str, list[int]] = {}
    if "vocabulary_size" in spec.settings:
        read = Counter(chain.from_iterable(direction.encode_source(p.source) for p in sample))
        written = Counter(chain.from_iterable(direction.encode_target(p.target) for p in sample))
        sources, targets = _kept_tokens(model, read, written, listed, spec.recipe.vocabulary_size)
        model = _with_tokens(model, sources, targets)
        rows = dict.fromkeys(["target_embedding.weight", "output.weight", "output.bias"], targets)
        rows["embedding.weight"] = sources

    model = replace(model, config=structs.replace(model.config, decoder_layers=count))
    log.info(
        f"keeping decoder layers {', '.join(str(layer + 1) for layer in layers)} of "
        f"{before.decoder_layers}, and {model.config.output_size:,} of {before.output_size:,} "
        f"tokens: {model.config.parameter_count:,} of {before.parameter_count:,} parameters"
    )
    return model, _KeptTensors(tensors, model, layers, rows)


def _listed_tokens(original: Bundle, spec: RunSpec) -> set[int]:
    """The tokens that the original may write in the target language."""
    listed = shortlists(original).get(spec.model_languages(original)[1])
    return {at for at in range(original.config.output_size) if not listed or listed[at]}


def _kept_tokens(
    model: Manifest, read: Counter[int], written: Counter[int], listed: set[int], size: int
) -> tuple[list[int], list[int]]:
    """The ids to keep on each side. Sides that share their ids keep the same."""
    source, target = model.tokenizer.source, model.tokenizer.target
    tags = [*model.sources.values(), *model.targets.values()]
    must_read = _essential(source) | {token for tag in tags for token in tag.source_tokens}
    must_write = _essential(target) | {token for tag in tags for token in tag.target_tokens}
    for search in (model.generation, *model.tasks.values()):
        must_write |= {search.start_token, search.end_token, *search.forced_tokens}
    if source.tokens == target.tokens:
        both = _choose(source, must_read | must_write, read + written, listed, size)
        return both, both
    return _choose(source, must_read, read, (), size), _choose(
        target, must_write, written, listed, size
    )


def _essential(vocabulary: Vocabulary) -> set[int]:
    """The tokens without which some text could no longer be spelt, and the special ones."""
    words, pieces = {*vocabulary.table.words}, vocabulary.tokens
    letters = {piece for piece in pieces if len(piece) == 1}
    return {*vocabulary.special} | {
        token
        for token, piece in enumerate(pieces)
        # A letter may exist only within longer pieces.
        if len(piece) == 1 or piece in words or _BYTE.fullmatch(piece) or not letters >= {*piece}
    }


def _choose(
    vocabulary: Vocabulary,
    essential: set[int],
    counts: Counter[int],
    likely: Iterable[int],
    size: int,
) -> list[int]:
    """The corpus's tokens by frequency, then the `likely` ones, then the others, up to `size`."""
    if len(essential) > size:
        raise ConfigError(
            f"vocabulary_size is {size:,}, and the model's letters and special tokens alone are "
            f"{len(essential):,}; use more than that"
        )
    ids = {piece: token for token, piece in enumerate(vocabulary.tokens)}
    kept = set(essential)
    by_frequency = (token for token, _ in counts.most_common())
    for token in chain(by_frequency, sorted(likely), range(len(vocabulary))):
        # BPE reaches a piece only through its parts, so those come with it.
        piece = vocabulary.tokens[token]
        parts = (piece[start:end] for end in range(len(piece) + 1) for start in range(end))
        new = {ids[part] for part in parts if part in ids} - kept
        if len(kept) + len(new) <= size:
            kept |= new
        if len(kept) == size:
            break
    return sorted(kept)


def _with_tokens(model: Manifest, sources: list[int], targets: list[int]) -> Manifest:
    """The manifest of these tokens alone, with every id in it renumbered."""
    old = model.tokenizer
    source = old.source.restricted(sources)
    target = source if old.target is old.source else old.target.restricted(targets)
    read, written = ({old: new for new, old in enumerate(kept)} for kept in (sources, targets))

    def renumbered(tokens: Iterable[int], ids: Mapping[int, int] = written) -> tuple[int, ...]:
        return tuple(ids[token] for token in tokens if token in ids)

    def tags(languages: Mapping[str, LanguageTag]) -> dict[str, LanguageTag]:
        return {
            language: LanguageTag(
                text=tag.text,
                source_tokens=renumbered(tag.source_tokens, read),
                target_tokens=renumbered(tag.target_tokens),
            )
            for language, tag in languages.items()
        }

    def search(generation: Generation) -> Generation:
        return structs.replace(
            generation,
            start_token=written[generation.start_token],
            end_token=written[generation.end_token],
            forced_tokens=renumbered(generation.forced_tokens),
            banned_tokens=renumbered(generation.banned_tokens),
        )

    config = model.config
    assert isinstance(config, TransformerConfig)
    target_size = config.target_vocabulary_size and len(target)
    return replace(
        model,
        config=structs.replace(
            config, vocabulary_size=len(source), target_vocabulary_size=target_size
        ),
        tokenizer=Tokenizer(source, target),
        generation=search(model.generation),
        tasks={prefix: search(generation) for prefix, generation in model.tasks.items()},
        sources=tags(model.sources),
        targets=tags(model.targets),
        source_only=renumbered(model.source_only),
    )


class _KeptTensors(LazyTensors):
    """T5's relative bias belongs to the whole decoder, so it stays whichever layers go."""

    def __init__(
        self, tensors: Tensors, model: Manifest, layers: list[int], rows: dict[str, list[int]]
    ) -> None:
        self._tensors, self._layers, self._rows = tensors, layers, rows
        self.shapes = model.config.tensor_shapes()

    def __getitem__(self, name: str) -> Tensor:
        tensor = self._tensors[_DECODER_LAYER.sub(lambda at: str(self._layers[int(at[0])]), name)]
        return tensor[self._rows[name]] if name in self._rows else tensor
