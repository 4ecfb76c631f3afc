"""Models trained on Multi30k, English to German, by `tolka compare`."""

import json

from notebook import table

from tolka.comparison.contest import Contest

STEPS = 800
BASELINE = "tiny-sinusoidal"  # the claims are about the paper's Transformer; here it is "tiny"
CHANGES_TO_TINY = {
    "tiny": {},
    "tiny-relative": {"preset": "tiny-relative"},
    "tiny-unprojected": {"preset": "tiny-unprojected"},
    "seed-2": {"seed": 2},
    "seed-3": {"seed": 3},
    "bucketed": {"positions": "bucketed"},
    "no-positions": {"positions": "none"},
    "one-head": {"heads": 1},
    "half-size-heads": {"head_size": 16},
}
PRESETS = (
    *("rnn", "lstm", "gru", "lstm-attention", "conv"),
    *("tiny", "tiny-relative", "tiny-unprojected", "non-autoregressive"),
)
TINY_SEEDS = ("tiny", "seed-2", "seed-3")


def folder(notebook):
    return notebook.output / "multi30k"


def compare(notebook, names):
    """The report on these presets or changes to `tiny`, which are trained if need be."""
    corpus = notebook.data / "multi30k"
    return Contest(
        data=[str(corpus / "train")],
        dev=str(corpus / "val"),
        test=str(corpus / "test2016"),
        source="en",
        target="de",
        output=folder(notebook),
        minutes=None,
        steps=STEPS,
        seed=None,
        settings={"validate_every_steps": 100},
        beam=None,
        encoding="utf-8",
        precision=None,
        device="cpu",
        threads=1,
    ).run([_recipe(notebook, name) if name in CHANGES_TO_TINY else name for name in names])


def _recipe(notebook, name):
    path = notebook.output / "recipes" / f"{name}.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = {"preset": BASELINE, **CHANGES_TO_TINY[name]}
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return str(path)


def overview(notebook):
    def cells(entry):
        bleu, chrf = entry.quality.bleu, entry.quality.chrf
        interval = f"{bleu.value:.1f} ({bleu.low:.1f} to {bleu.high:.1f})"
        return f"{entry.training.parameters / 1e6:.2f}M", interval, f"{chrf.value:.1f}"

    entries = compare(notebook, PRESETS).presets
    table("Preset", ["Parameters", "BLEU", "chrF"], ((e.name, cells(e)) for e in entries))
    print(f"\nThe whole report is {folder(notebook) / 'report.html'}")


def beside_tiny(notebook, names):
    """A table of these models and of `tiny` with three seeds, which show how much is noise."""

    def cells(entry):
        training, quality = entry.training, entry.quality
        loss = min(point.value for point in training.dev_loss)
        return f"{training.parameters / 1e6:.2f}M", f"{loss:.3f}", f"{quality.bleu.value:.1f}"

    entries = compare(notebook, [*TINY_SEEDS, *names]).presets
    table("Model", ["Parameters", "Dev loss", "BLEU"], ((e.name, cells(e)) for e in entries))
