"""What the guards cost and what they give: BLEU, warnings and speed, with them and without.

    python benchmarks/guards.py quality wmt14/newstest2014 --from en --to de
    python benchmarks/guards.py speed wmt14/newstest2014 --from en --to de --every 3 --beam 1
    python benchmarks/guards.py scale wmt14/newstest2013 --from en --to de --beam 1

Without guards, the model gets each line as it is. `scale` translates one long line of each of
several kinds, and then one that is four times as long.
"""

import time
from collections import Counter
from statistics import median

from arguments import corpus_parser

from tolka.engine.hardware import cpu_name
from tolka.pretrained.find import find_model, with_languages
from tolka.text.lines import read_lines
from tolka.text.metrics import bleu
from tolka.text.tokenizer import UNKNOWN_MARK
from tolka.translation.pipeline import Pipeline
from tolka.translation.runtime import Runtime
from tolka.translation.translator import Translator

MEGABYTE = 1 << 20


def timed(translator, lines, beam):
    started = time.perf_counter()
    results = list(translator.translate_many(lines, beam=beam))
    return results, time.perf_counter() - started


def quality(translators, lines, arguments):
    references = list(read_lines(f"{arguments.data}.{arguments.target}"))[:: arguments.every]
    for name, translator in translators.items():
        results, _ = timed(translator, lines, arguments.beam)
        texts = [result.text for result in results]
        warned = sum(bool(result.warnings) for result in results)
        kinds = Counter(warning.kind for result in results for warning in result.warnings)
        print(
            f"{name:8} BLEU {bleu(texts, references, arguments.target).value:.2f}, "
            f"{sum(UNKNOWN_MARK in text for text in texts)} lines with {UNKNOWN_MARK}, "
            f"{warned} with a warning ({warned / len(lines):.2%}): {dict(kinds)}"
        )


def speed(translators, lines, arguments):
    """In turns, each going first in every other round. The first round also loads what is lazy."""
    costs = []
    for turn in range(arguments.rounds):
        order = sorted(translators, reverse=bool(turn % 2))
        seconds = {name: timed(translators[name], lines, arguments.beam)[1] for name in order}
        costs.append(1 - seconds["without"] / seconds["with"])
        print(f"with {seconds['with']:.2f} s, without {seconds['without']:.2f} s")
    print(f"the guards cost {median(costs):.1%} of the speed ({min(costs):.1%}–{max(costs):.1%})")


def scale(translators, lines, arguments):
    units = {"marks": "!?", "one letter": "a", "emoji": "😀", "brackets": "(", "digits": "1"}
    for name, unit in (units | {"prose": " ".join(lines) + " "}).items():
        texts = [(unit * (size // len(unit) + 1))[:size] for size in (MEGABYTE // 4, MEGABYTE)]
        texts = [f"It begins here {text} and it ends there." for text in texts]
        short, long = (timed(translators["with"], [text], arguments.beam)[1] for text in texts)
        print(
            f"{name:10} 256 Ki characters {short:6.2f} s, 1 Mi {long:6.2f} s: {long / short:.1f}×"
        )


def main():
    measures = {measure.__name__: measure for measure in (quality, speed, scale)}
    parser = corpus_parser(__doc__, measures)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    languages = arguments.source, arguments.target
    model = with_languages(find_model(arguments.model), *languages)
    runtime = Runtime.open(model, threads=arguments.threads)
    guarded, bare = (Pipeline(runtime, *languages, guarded=on) for on in (True, False))
    lines = list(read_lines(f"{arguments.data}.{arguments.source}"))[:: arguments.every]
    print(f"{cpu_name()}; {len(lines)} lines")
    translators = {"with": Translator(guarded), "without": Translator(bare)}
    measures[arguments.measure](translators, lines, arguments)


if __name__ == "__main__":
    main()
