"""From attention to evidence that a stretch of tokens has no counterpart on the other side.

Each token gets evidence for or against it, and the stretch with the highest sum is the suspect.
The constants were fitted to planted faults, for under 1% of false alarms of each kind on people's
translations. benchmarks/meaning.py measures them.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import chain
from math import sqrt
from operator import mul
from typing import NamedTuple

from tolka.alignment.calibration import Calibration
from tolka.engine._native import coverage_and_support

SHARE_FLOOR = 0.1  # added to a token's total attention, as in `search.heads.share_of`

# A source token with less coverage than this is evidence of an omission. More speaks against one,
# up to a multiple of it. The same holds for a target token's support and an invention.
COVERED, MOST_COVERED = 0.678, 1.5
SUPPORTED, MOST_SUPPORTED = 0.213, 3.0
GRAMMAR = 0.2  # taken off each target token's evidence, since some words only serve the grammar
SURPRISAL_WEIGHT = 0.05  # of a target token's surprisal, beside its support
FREEDOM_WEIGHT = 1.5  # how much more evidence of an invention a free translation takes
SURPRISING, MOST_SURPRISING = 4.0, 12.0  # in natural log-probability

# The evidence that raises an alarm in a text of the usual size. A longer text has more stretches
# that may look wrong by chance, so it takes more.
USUAL_SIZE, LEAST_SIZE, SIZE_POWER = 25.0, 15.0, 0.25
OMISSION_THRESHOLD = 4.4
UNSUPPORTED_THRESHOLD = 1.97
SURPRISING_THRESHOLD = 12.5
MOST_FREEDOM = 2.5  # a model that finds the rest of a text stranger cannot judge by surprisal
# A model of less strength cannot align a text whose mean surprisal shows it to be unfamiliar.
SHARP, UNFAMILIAR = 0.7, 5.0
LEAKED = 0.35  # the mean coverage that such a model's attention leaks onto omitted tokens


class Stretch(NamedTuple):
    """The tokens from `start` to `end`."""

    level: float  # the evidence against them, as a multiple of its threshold
    start: int
    end: int

    def scaled(self, factor: float) -> "Stretch":
        return Stretch(self.level * factor, self.start, self.end)


def read_attention(
    rows: Sequence[Sequence[float]],
    calibration: Calibration,
    source: range,  # the tokens of the text, which the end token follows
    target_sizes: Sequence[float],
) -> tuple[list[float], list[float]]:
    """Each source token's coverage and each target token's support, from a hypothesis's `rows`.

    Both come from the better heads' mean attention, scaled so that an aligned pair gets about 1.
    For coverage, each target token hands out the root of its size among the source tokens that it
    attends to. Support is a token's largest attention, less where another target token attends to
    that source token more: an invented token borrows its source.
    """
    view = rows if isinstance(rows, memoryview) else memoryview(array("f", chain(*rows)))
    length, heads = source.stop + 1, len(calibration.better)
    all_heads = view.nbytes // view.itemsize // (len(rows) * length)
    return coverage_and_support(
        view,
        all_heads,
        length,
        (all_heads - heads, all_heads) if calibration.reads else (0, heads),
        (source.start, source.stop),
        int(calibration.reads),
        list(map(sqrt, target_sizes)),
        1 / (heads * calibration.strength),
        SHARE_FLOOR,
    )


def find_unaligned(
    coverage: Sequence[float],
    support: Sequence[float],
    strength: float,
    source: Sequence[float],  # the size of each token, where 1 is a short word
    target: Sequence[float],
    surprisals: Sequence[float],  # minus the log-probability of each target token
) -> tuple[Stretch, Stretch]:
    """The stretch of the source that is likeliest omitted, and that of the target invented."""
    surprisal = _capped(surprisals, MOST_SURPRISING)
    if strength < SHARP and sum(surprisal) / len(surprisal) > UNFAMILIAR:
        return Stretch(0.0, 0, 0), Stretch(0.0, 0, 0)
    sharpness = strength**0.5  # blurred attention leaks onto other words, so more is asked for

    omitted = _least_covered(coverage, source, sharpness)
    if strength < SHARP and omitted.level:
        # More than a leak is no omission: a terser language has less attention to hand out.
        within = slice(omitted.start, omitted.end)
        mean = sum(map(mul, source[within], _capped(coverage[within], 1))) / sum(source[within])
        omitted = _least_covered(coverage, source, min(sharpness * max(mean / LEAKED, 1), 1))

    support = _capped(support, MOST_SUPPORTED, sharpness / SUPPORTED)
    evidence = [
        size * (1 - GRAMMAR - value + SURPRISAL_WEIGHT * surprise)
        for size, value, surprise in zip(target, support, surprisal, strict=True)
    ]
    invented = _best_stretch(evidence, UNSUPPORTED_THRESHOLD)
    if invented.level:
        freedom = _freedom(surprisal, target, invented)
        invented = invented.scaled(1 / (1 + FREEDOM_WEIGHT * freedom))

    # A small model attends to something for any word, but it is surprised by another's invention.
    if max(surprisal) > SURPRISING:
        pairs = zip(target, surprisal, strict=True)
        evidence = [sqrt(size) * (surprise - SURPRISING) for size, surprise in pairs]
        strange = _best_stretch(evidence, SURPRISING_THRESHOLD)
        freedom = _freedom(surprisal, target, strange)
        if freedom < MOST_FREEDOM and 3 * (strange.end - strange.start) <= 2 * len(target):
            invented = max(invented, strange.scaled(1 / (1 + freedom)))

    # Where little of the target is supported, the source's words lack attention for that reason.
    supported = max((sum(map(mul, target, _capped(support, 1))) + 1) / (sum(target) + 1), 0.5)
    return (
        omitted.scaled(supported**0.5 / _size_factor(source)),
        invented.scaled(1 / _size_factor(target)),
    )


def _least_covered(coverage: Sequence[float], sizes: Sequence[float], scale: float) -> Stretch:
    covered = _capped(coverage, MOST_COVERED, scale / COVERED)
    evidence = [size * (1 - value) for size, value in zip(sizes, covered, strict=True)]
    return _best_stretch(evidence, OMISSION_THRESHOLD)


def _capped(values: Iterable[float], most: float, scale: float = 1.0) -> list[float]:
    limit = most / scale
    return [value * scale if value < limit else most for value in values]


def _size_factor(sizes: Sequence[float]) -> float:
    return float((max(sum(sizes), LEAST_SIZE) / USUAL_SIZE) ** SIZE_POWER)


def _freedom(surprisal: list[float], sizes: Sequence[float], stretch: Stretch) -> float:
    """The mean surprisal outside a stretch. A free translation aligns badly throughout."""
    pairs = list(zip(surprisal, sizes, strict=True))
    del pairs[stretch.start : stretch.end]
    rest = _capped([surprise for surprise, size in pairs if size], SURPRISING)
    return (sum(rest) + 2) / (len(rest) + 2)  # with no rest, it is 1


def _best_stretch(evidence: list[float], threshold: float) -> Stretch:
    """The run with the highest sum, by Kadane's algorithm."""
    best, total, start = (0.0, 0, 0), 0.0, 0
    for end, value in enumerate(evidence, 1):
        total += value
        if total <= 0:
            total, start = 0.0, end
        elif total > best[0]:
            best = total, start, end
    return Stretch(best[0] / threshold, *best[1:])
