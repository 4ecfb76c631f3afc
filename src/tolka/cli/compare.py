import logging
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from tolka.cli import options
from tolka.cli.corpora import SeveralData
from tolka.errors import MissingExtraError, TrainingError

if TYPE_CHECKING:
    from tolka.comparison.report import Estimate, Report

Presets = Annotated[
    list[str], Option(metavar="A,B", help="Presets or recipe files, with commas between them.")
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="DIR", help="The folder for the report and the models.")
]
Dev = Annotated[str, Option(metavar="DATA", help="Pairs to validate on.")]
Test = Annotated[str | None, Option(metavar="DATA", help="Pairs to score on.  [default: --dev]")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A recipe key, for every preset. Repeatable."),
]


def compare(
    data: SeveralData,
    dev: Dev,
    source: options.RequiredSource,
    target: options.RequiredTarget,
    presets: Presets,
    output: Output,
    minutes: options.Minutes = None,
    steps: options.Steps = None,
    test: Test = None,
    settings: Settings = None,
    seed: options.TrainingSeed = None,
    beam: options.Beam = None,
    encoding: options.Encoding = "utf-8",
    precision: options.TrainingPrecision = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Train several presets side by side, and report on them.

    Each gets the same data and budget. The same command again resumes.
    """
    names = [name.strip() for listed in presets for name in listed.split(",") if name.strip()]
    if not names:
        raise BadParameter("name the presets, as in --presets tiny,lstm-attention")
    if (minutes is None) == (steps is None):
        raise BadParameter("give each preset's budget, in either --minutes or --steps")
    if not (find_spec("torch") and find_spec("tensorboard")):
        raise MissingExtraError("tolka compare", "train")
    from tolka.comparison.contest import PAGE_FILE, Contest
    from tolka.training.recipe import parse_setting

    report = Contest(
        data=list(map(str, data)),
        dev=dev,
        test=test,
        source=source,
        target=target,
        output=output,
        minutes=minutes,
        steps=steps,
        seed=seed,
        settings=dict(map(parse_setting, settings or [])),
        beam=beam,
        encoding=encoding,
        precision=precision,
        device=device,
        threads=threads,
    ).run(names)
    _print_scores(report)
    logging.getLogger("tolka").info("wrote %s; open it in a browser", output / PAGE_FILE)
    if report.failures:
        raise TrainingError(f"the report lacks {', '.join(report.failures)}; it says why")


def _print_scores(report: "Report") -> None:
    def cell(score: "Estimate") -> str:
        return f"{score.value:5.1f} ({score.low:.1f} to {score.high:.1f})"

    width = max(len(entry.name) for entry in report.presets)
    for entry in report.presets:
        bleu, chrf = cell(entry.quality.bleu), cell(entry.quality.chrf)
        print(f"{entry.name:{width}}  BLEU {bleu:22}  chrF {chrf}")
