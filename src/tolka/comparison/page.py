"""The report as one page, which has no script and needs no other file."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from string import Template

from tolka.comparison.plots import Line, Mark, colour, plot
from tolka.comparison.report import Entry, Estimate, Point, Report, Training

SAMPLES = 20


def render(report: Report) -> str:
    texts = {
        "title": ", ".join(entry.name for entry in report.presets),
        "pair": f"{report.source} to {report.target}",
        "data": ", ".join(report.data),
        "budget": report.budget,
        "scored_on": f"{len(report.sources):,} pairs of {report.scored_on}",
        "dev_note": " These pairs also chose the weights; --test names others." * report.is_dev,
        "hardware": report.hardware,
        "precision": report.precision,
        "signature": report.signature,
        "chrf_signature": report.chrf_signature,
    }
    names = [_name(index, entry) for index, entry in enumerate(report.presets)]
    warnings = [f"{name} is left out: {why}" for name, why in report.failures.items()]
    warnings += report.caveats
    template = Template(Path(__file__).with_name("page.html").read_text("utf-8"))
    return template.substitute(
        {key: escape(text) for key, text in texts.items()},
        rows="\n".join(map(_row, names, report.presets)),
        warnings="".join(f'<p class="warning">{escape(text)}</p>' for text in warnings),
        legend=" ".join(names),
        plots="\n".join(_plots(report)),
        samples="\n".join(_sample(report, names, number) for number in _sampled(report)),
    )


def _name(index: int, entry: Entry) -> str:
    return f'<span class="name {colour(index)}">{escape(entry.name)}</span>'


def _row(name: str, entry: Entry) -> str:
    quality, training, decoding = entry.quality, entry.training, entry.decoding
    behind = quality.bleu_behind_best
    cells = [
        _estimate(quality.bleu),
        _estimate(behind, "within the noise" * (behind.low <= 0)) if behind.value else "best",
        _estimate(quality.chrf),
        f"{training.parameters:,}",
        f"{training.steps:,}",
        f"{training.target_tokens_per_second:,.0f}",
        f"{decoding.sentences_per_second:,.1f}",
        f"{1000 * decoding.seconds_per_sentence:,.0f}",
    ]
    return f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'


def _estimate(estimate: Estimate, remark: str = "") -> str:
    interval = f"{estimate.low:z.1f} to {estimate.high:z.1f}"
    return f"<b>{estimate.value:.1f}</b><small>{interval}</small><small>{remark}</small>"


def _plots(report: Report) -> list[str]:
    def curves(
        points: Callable[[Training], list[Point]], x: Callable[[Point], float]
    ) -> list[Line]:
        return [
            Line(entry.name, [Mark(x(point), point.value) for point in points(entry.training)])
            for entry in report.presets
        ]

    def minutes(point: Point) -> float:
        return point.seconds / 60

    by_length = [
        Line(
            entry.name,
            [
                Mark(band, bleu.value, (bleu.low, bleu.high))
                for band, bleu in enumerate(entry.quality.bleu_by_length)
            ],
        )
        for entry in report.presets
    ]
    by_tokens = curves(lambda run: run.loss, lambda point: point.target_tokens)
    return [
        plot("BLEU by source length", "words", by_length, [band.label for band in report.bands]),
        plot(
            "Greedy BLEU on dev, while training",
            "minutes",
            curves(lambda run: run.dev_bleu, minutes),
        ),
        plot("Training loss, by time", "minutes", curves(lambda run: run.loss, minutes)),
        plot("Training loss, by text seen", "target tokens", by_tokens),
    ]


def _sampled(report: Report) -> list[int]:
    """Evenly from the shortest source to the longest, whatever the models made of them."""
    order = sorted(range(len(report.sources)), key=lambda number: len(report.sources[number]))
    count = min(SAMPLES, len(order))
    return [order[(2 * place + 1) * len(order) // (2 * count)] for place in range(count)]


def _sample(report: Report, names: list[str], number: int) -> str:
    rows = [
        ("Source", report.sources[number], report.source),
        ("Reference", report.references[number], report.target),
    ]
    for name, entry in zip(names, report.presets, strict=True):
        rows.append((name, entry.decoding.translations[number], report.target))
    items = (
        f'<dt>{label}</dt><dd lang="{escape(language)}" dir="auto">{escape(text)}</dd>'
        for label, text, language in rows
    )
    return f'<dl class="card">{"".join(items)}</dl>'
