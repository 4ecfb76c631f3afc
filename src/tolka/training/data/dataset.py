"""What the trainer needs of its data, whether that is text, recordings or pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tolka.search.source import Features
from tolka.store.generation import Generation
from tolka.text.tokenizer import Vocabulary
from tolka.training.data.examples import Ids

MOST_DEV_EXAMPLES = 3000  # a larger dev set is sampled

Indices = NDArray[np.int64]
Example = tuple[Ids | Features, Ids]  # what the encoder reads, and what the decoder is to predict


class Epoch(NamedTuple):
    """Numbered examples, each of which is made only when it is trained on."""

    order: Indices
    lengths: NDArray[np.int32]  # (numbers, 2): of each source and target, before any augmentation
    load: Callable[[int, np.random.Generator], Example]  # its only source of chance is the second
    batches_by_length: bool = True


class Dataset(Protocol):
    """The pairs, clips or lines of all training corpora, numbered through."""

    @property
    def sizes(self) -> Sequence[int]:
        """How many each corpus has."""

    def epoch(self, drawn: Indices, random: np.random.Generator) -> Epoch:
        """The examples that hold these."""


class Metric(NamedTuple):
    name: str
    score: Callable[[list[str], list[str]], float]  # of outputs and references
    sign: int = 1  # -1 if lower is better


class DevExample(NamedTuple):
    name: str  # the source's text, or the place of a recording or picture
    reference: str
    example: Example
    generation: Generation  # its `max_length` is the longest output worth waiting for


@dataclass(frozen=True)
class DevSet:
    """The order is random but fixed, so that the first few examples are a fair sample."""

    size: int
    load: Callable[[int], DevExample]
    vocabulary: Vocabulary
    metric: Metric


class TrainingData(NamedTuple):
    dataset: Dataset
    dev: DevSet | None
    unit: str  # what the corpora are counted in, such as "pairs"
