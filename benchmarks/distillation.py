"""Run a recipe in which models teach one another, and print its figures.

    python benchmarks/distillation.py student DATA -o runs/student

The same command resumes. Each run keeps the checkpoint that is best on the dev set. The test set
is translated once, and the translation is kept beside the runs.
"""

import argparse
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from scales import multi30k_bleu, multi30k_interval

import tolka
from tolka.corpus.pair import Pair
from tolka.corpus.reading import read_pairs
from tolka.corpus.writing import write_pairs
from tolka.engine.hardware import cpu_has, cpu_name, default_threads
from tolka.store.files import staged
from tolka.text import metrics
from tolka.text.lines import read_lines

RECIPES = Path(__file__).parents[1] / "recipes"
T5_SMALL = "google-t5/t5-small"
MULTI30K = "multi30k/val", "multi30k/test2016"  # the dev set and the test set
NEWS = "wmt14/newstest2013", "wmt14/newstest2014"
ENGLISH = (  # no sentence of it is a line of newstest2014
    *("tatoeba/train.en", "chat/train.en", "wmt14/newstest2013.en", "medical/dev.en"),
    *("medical/misaligned.en", "scitldr/train.src", "scitldr/dev.src"),
)
NEWS_DEV_PAIRS = 1000  # the last of newstest2013; the English of its others is the only news
REAL_PAIRS = 5000  # of the recipe for back-translation
TIMED_LINES, TIMED_ROUNDS = 1000, 3
TRIAL_LINES = 24
TRIAL_STEPS, TRIAL_TUNING_STEPS = 40, 2  # a new model must learn enough to pass the guards


@dataclass(frozen=True)
class Experiment:
    data: Path
    output: Path
    threads: int
    dev: str
    scored: str
    is_trial: bool

    def path(self, name: str) -> Path:
        """A file or corpus of DATA. A trial takes a copy of its first lines."""
        if not self.is_trial:
            return self.data / name
        whole, copy = self.data / name, self.output / "data" / name
        for file in [whole] if whole.is_file() else whole.parent.glob(f"{whole.name}.??"):
            write_lines(copy.with_name(file.name), list(read_lines(file))[:TRIAL_LINES])
        return copy

    def with_dev(self, corpus: Path) -> "Experiment":
        dev = str(corpus.resolve())
        return replace(self, dev=dev, scored=dev if self.scored == self.dev else self.scored)

    def pairs(self, name: str) -> list[Pair]:
        return list(read_pairs(self.path(name), "en", "de"))

    def train(self, name: str, recipe: str, data: Path | None, **options: object) -> Path:
        steps = TRIAL_TUNING_STEPS if "init" in options else TRIAL_STEPS
        return tolka.train(
            data,
            output=self.output / name,
            recipe=RECIPES / f"{recipe}.toml",
            dev=self.path(self.dev),
            steps=steps if self.is_trial else None,
            threads=self.threads,
            **{"source": "en", "target": "de"} | options,
        )

    def translation(self, name: str, model: Path | str, beam: int | None) -> list[str]:
        """Of the scored set. It is made again only if the model has been trained further."""
        path = self.output / f"{Path(self.scored).name}.{name.replace(' ', '-')}.de"
        weights = Path(model) / "model.safetensors"
        if not path.exists() or (
            weights.exists() and weights.stat().st_mtime > path.stat().st_mtime
        ):
            with load(model, self.threads) as translator:
                sources = (pair.source for pair in self.pairs(self.scored))
                write_lines(path, [r.text for r in translator.translate_many(sources, beam=beam)])
        return list(read_lines(path))

    def score(self, name: str, model: Path | str, beam: int | None = None) -> float:
        texts = self.translation(name, model, beam)
        references = [pair.target for pair in self.pairs(self.scored)]
        bleu, chrf = metrics.bleu(texts, references, "de"), metrics.chrf(texts, references)
        print(f"{name} on {self.scored}: BLEU {bleu.value:.2f}, chrF {chrf.value:.2f}")
        return bleu.value

    def compare(self, teacher: Path | str, student: Path, beams: list[int]) -> None:
        """The teacher has beam 4. Speed is in CPU time on one thread, with the guards on."""
        runs = {"teacher": (teacher, 4)} | {f"student beam {n}": (student, n) for n in beams}
        scores = {name: self.score(name, *run) for name, run in runs.items()}
        lines = [pair.source for pair in self.pairs(self.dev)[:TIMED_LINES]]
        rounds = [
            {name: cpu_seconds(*run, lines) for name, run in runs.items()}
            for _ in range(1 if self.is_trial else TIMED_ROUNDS)
        ]
        seconds = {name: min(times[name] for times in rounds) for name in runs}
        for name in runs:
            print(
                f"{name}: {len(lines) / seconds[name]:,.0f} lines a second, "
                f"{seconds['teacher'] / seconds[name]:.2f} times the teacher's speed, "
                f"{scores[name] - scores['teacher']:+.2f} BLEU"
            )


def student(experiment: Experiment) -> None:
    pairs = experiment.path("multi30k/train")
    teacher = experiment.train("teacher", "multi30k-teacher", pairs, init=T5_SMALL)
    model = experiment.train("student", "multi30k-student", pairs, teacher=teacher)
    experiment.compare(teacher, model, beams=[1, 4])


def shrinking(experiment: Experiment) -> None:
    english, dev = list(map(experiment.path, ENGLISH)), experiment.output / "dev"
    write_pairs(experiment.pairs(experiment.dev)[-NEWS_DEV_PAIRS:], dev, "en", "de")
    experiment = experiment.with_dev(dev)
    model = experiment.train(
        "shrunk",
        "t5-small-shrunk",
        None,
        init=T5_SMALL,
        teacher=T5_SMALL,
        monolingual=english,
        # Fine-tuning takes int8 only when it is asked to, and t5-small bears it.
        precision="int8" if cpu_has("avx2") and not cpu_has("avx512") else None,
    )
    experiment.compare(T5_SMALL, model, beams=[2, 4])


def back_translation(experiment: Experiment) -> None:
    every, real = experiment.pairs("multi30k/train"), experiment.output / "pairs"
    count = len(every) // 2 if experiment.is_trial else REAL_PAIRS
    write_pairs(every[:count], real, "en", "de")
    german = write_lines(experiment.output / "plain.de", [pair.target for pair in every[count:]])
    backward = experiment.train("backward", "multi30k-5000", real, source="de", target="en")
    baseline = experiment.train("baseline", "multi30k-5000", real)
    model = experiment.train(
        "final",
        "multi30k-back-translation",
        real,
        back_translator=backward,
        monolingual_target=german,
    )
    alone, helped = experiment.score("baseline", baseline), experiment.score("final", model)
    print(f"back-translation: {helped - alone:+.2f} BLEU over the {count:,} pairs alone")


def diversification(experiment: Experiment) -> None:
    pairs, recipe = experiment.path("multi30k/train"), "multi30k-diversifier"
    forward = [experiment.train(f"forward-{seed}", recipe, pairs, seed=seed) for seed in (2, 3)]
    backward = [
        experiment.train(f"backward-{seed}", recipe, pairs, seed=seed, source="de", target="en")
        for seed in (2, 3)
    ]
    targets = [pair.target for pair in experiment.pairs("multi30k/train")]
    model = experiment.train(
        "final",
        "multi30k-diversified",
        pairs,
        teacher=forward,
        back_translator=backward,
        monolingual_target=write_lines(experiment.output / "targets.de", targets),
    )
    experiment.score("final", model)
    texts = experiment.translation("final", model, None)
    references = [pair.target for pair in experiment.pairs(experiment.scored)]
    score, margin = (f(texts, references, "de") for f in (multi30k_bleu, multi30k_interval))
    print(f"BLEU {score:.2f} ± {margin:.2f} (95% interval), lowercased, on Moses tokens")


EXPERIMENTS: dict[str, tuple[Callable[[Experiment], None], tuple[str, str]]] = {
    "student": (student, MULTI30K),
    "shrinking": (shrinking, NEWS),
    "back-translation": (back_translation, MULTI30K),
    "diversification": (diversification, MULTI30K),
}


def load(model: Path | str, threads: int) -> tolka.Translator:
    return tolka.load(model, source="en", target="de", precision="int8", threads=threads)


def cpu_seconds(model: Path | str, beam: int, lines: list[str]) -> float:
    with load(model, threads=1) as translator:
        translator.translate("A man is walking.")  # the first sentence loads the word lists
        started = time.process_time()
        list(translator.translate_many(lines, beam=beam))
        return time.process_time() - started


def write_lines(path: Path, lines: list[str]) -> Path:
    with staged(path) as temporary:
        temporary.write_text("\n".join([*lines, ""]), encoding="utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recipe", choices=EXPERIMENTS)
    parser.add_argument("data", type=Path, help="the folder that holds the corpora")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--on-dev", action="store_true", help="score the dev set, to choose by")
    parser.add_argument(
        "--trial", action="store_true", help="a few steps on a few lines, scored on the dev set"
    )
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tolka").setLevel(logging.INFO)

    run, (dev, test) = EXPERIMENTS[arguments.recipe]
    scored = dev if arguments.on_dev or arguments.trial else test
    output = arguments.output / "trial" if arguments.trial else arguments.output
    next(iter(read_pairs(arguments.data / scored, "en", "de")))  # fail now, and not in hours
    run(Experiment(arguments.data, output, arguments.threads, dev, scored, arguments.trial))
    minutes = {
        path.parent.name: json.loads(path.read_bytes().splitlines()[-1])["seconds"] / 60
        for path in sorted(output.glob("*/metrics.jsonl"))
    }
    each = ", ".join(f"{name} {value:.0f}" for name, value in minutes.items())
    print(f"{sum(minutes.values()):.0f} minutes of training ({each})")
    print(f"{cpu_name()}, threads: {arguments.threads}")


if __name__ == "__main__":
    main()
