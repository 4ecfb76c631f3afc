"""Line plots as SVG. Colours and sizes come from the page's style sheet."""

import math
from collections.abc import Sequence
from html import escape
from statistics import fmean
from typing import NamedTuple

WIDTH, HEIGHT = 480, 300
LEFT, RIGHT, TOP, BOTTOM = 42, 458, 10, 254
COLOURS = 9  # the style sheet's classes, from c0
MOST_POINTS = 120  # of a line; more are averaged
MOST_DOTS = 25


class Mark(NamedTuple):
    x: float
    y: float
    interval: tuple[float, float] | None = None


class Line(NamedTuple):
    name: str
    marks: Sequence[Mark]


class Axis(NamedTuple):
    low: float
    high: float
    start: float  # where `low` is drawn
    end: float
    ticks: dict[float, str]

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "Axis":
        """From one round number to another, with about five ticks."""
        low, high = min(values), max(values)
        rough = (high - low) / 6 or 1
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        ticks = {step * n: _short(step * n) for n in range(first, last + 1)}
        return cls(step * first, step * last, start, end, ticks)

    def place(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


def colour(index: int) -> str:
    return f"c{index % COLOURS}"


def plot(title: str, x_name: str, lines: Sequence[Line], groups: Sequence[str] = ()) -> str:
    """With `groups`, each x is the index of one of them. Without marks there is no plot."""
    lines = [Line(name, _thinned(marks)) for name, marks in lines]
    if not (marks := [mark for line in lines for mark in line.marks]):
        return ""
    ys = [y for mark in marks for y in (mark.y, *(mark.interval or ()))]
    up = Axis.around(ys, BOTTOM, TOP)
    if groups:
        across = Axis(-0.5, len(groups) - 0.5, LEFT, RIGHT, dict(enumerate(groups)))
    else:
        across = Axis.around([0, *(mark.x for mark in marks)], LEFT, RIGHT)

    parts = [f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 6}">{escape(x_name)}</text>']
    for value, label in across.ticks.items():
        parts.append(f'<text x="{across.place(value)}" y="{BOTTOM + 19}">{escape(label)}</text>')
    for value, label in up.ticks.items():
        y = up.place(value)
        parts.append(f'<path class="rule" d="M{LEFT} {y}H{RIGHT}"/>')
        parts.append(f'<text class="end" x="{LEFT - 7}" y="{y + 4}">{label}</text>')
    for index, line in enumerate(lines):
        # Within a group, lines stand a little apart, so that their intervals can be told apart.
        shift = 0.4 * ((index + 0.5) / len(lines) - 0.5) if groups else 0
        shifted = [mark._replace(x=mark.x + shift) for mark in line.marks]
        drawn = _draw(shifted, across, up)
        parts.append(f'<g class="{colour(index)}"><title>{escape(line.name)}</title>{drawn}</g>')
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}">'
        f"{''.join(parts)}</svg></figure>"
    )


def _draw(marks: Sequence[Mark], across: Axis, up: Axis) -> str:
    points = [(across.place(mark.x), up.place(mark.y)) for mark in marks]
    parts = [f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}"/>']
    for mark, (x, y) in zip(marks, points, strict=True):
        if mark.interval:
            low, high = map(up.place, mark.interval)
            parts.append(f'<path d="M{x} {low}V{high}"/>')
        if len(marks) <= MOST_DOTS:
            parts.append(f'<circle cx="{x}" cy="{y}" r="3"/>')
    return "".join(parts)


def _thinned(marks: Sequence[Mark]) -> Sequence[Mark]:
    if len(marks) <= MOST_POINTS:
        return marks
    size = math.ceil(len(marks) / MOST_POINTS)
    runs = (marks[start : start + size] for start in range(0, len(marks), size))
    return [Mark(fmean(mark.x for mark in run), fmean(mark.y for mark in run)) for run in runs]


def _short(number: float) -> str:
    for unit, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= unit:
            return f"{number / unit:g}{letter}"
    return f"{number:g}"
