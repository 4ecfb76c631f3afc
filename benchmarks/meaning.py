"""How well the meaning guard finds planted faults, and how well confidence ranks translations.

    python benchmarks/meaning.py faults wmt14/newstest2013 --from en --to de --start 1 --every 2
    python benchmarks/meaning.py confidence wmt14/newstest2013 --from en --to de --start 1 --every 2
    python benchmarks/meaning.py alarms wmt14/newstest2013 --from en --to de --start 1 --every 2

The guard's constants were fitted to even lines of newstest2013, counting from 0, so score the odd
ones. `faults` and `alarms` check the corpus's own translations, and the model's output without the
guards, as `tolka review` does. `alarms` prints each alarm on those, to be read.
"""

import random
from itertools import pairwise

from arguments import corpus_parser

from tolka.review.entries import Entry
from tolka.review.findings import check_entries
from tolka.text.lines import read_lines
from tolka.text.metrics import chrf
from tolka.translation.options import Options
from tolka.translation.pairs import find_pair
from tolka.translation.pipeline import Pipeline
from tolka.translation.runtime import Runtime
from tolka.translation.translator import Translator

SHORTEST, LONGEST = 5, 9  # words of a planted fault, unless it is a whole clause
MEANING = {"omission", "invention"}
EXPECTED = {"cut": "omission", "inserted": "invention", "replaced": "invention"}


def choose_stretch(words, draw):
    """Half of the time a clause, if there is one, and else any run of words. Five words remain."""
    ends = [at for at, word in enumerate(words[:-1], 1) if word[-1] in ",;:"]
    clauses = pairwise([0, *ends, len(words)])
    clauses = [(a, b) for a, b in clauses if SHORTEST <= b - a <= len(words) - SHORTEST]
    if clauses and draw.random() < 0.5:
        return draw.choice(clauses)
    length = draw.randint(SHORTEST, min(LONGEST, len(words) - SHORTEST))
    start = draw.randint(0, len(words) - length)
    return start, start + length


def plant(fault, text, unrelated, draw):
    words, others = text.split(), unrelated.split()
    start, end = choose_stretch(words, draw)
    new = [] if fault == "cut" else others[slice(*choose_stretch(others, draw))]
    planted = " ".join(words[: end if fault == "inserted" else start] + new + words[end:])
    lost_stop = text[-1] in ".!?" and planted[-1] not in '.!?"“'  # which would give it away
    return planted.rstrip(",") + text[-1] * lost_stop


def review(pipeline, pairs):
    entries = (Entry("", "", source, target) for source, target in pairs)
    return [finding.verdict for finding in check_entries(pipeline, entries, Options())]


def share(verdicts, kinds=None):
    found = ({fault.kind for fault in verdict.faults} for verdict in verdicts)
    return f"{sum(bool(one & kinds if kinds else one) for one in found) / len(verdicts):.1%}"


def translations(pipeline, sources, references, arguments):
    bare = Pipeline(pipeline.runtime, arguments.source, arguments.target, guarded=False)
    results = Translator(bare).translate_many(sources, beam=arguments.beam)
    return {"own output": [result.text for result in results], "people's": references}


def faults(pipeline, sources, references, arguments):
    for name, targets in translations(pipeline, sources, references, arguments).items():
        pairs = list(zip(sources, targets, strict=True))
        clean = review(pipeline, pairs)
        print(
            f"{name}, {len(pairs)} lines as they are: {share(clean, MEANING)} have an alarm "
            f"(omission {share(clean, {'omission'})}, invention {share(clean, {'invention'})}); "
            f"{share(clean)} have a warning of any kind",
            flush=True,
        )
        draw = random.Random(0)
        long = [pair for pair in pairs if len(pair[1].split()) >= 2 * SHORTEST]
        for fault, kind in EXPECTED.items():
            chosen = draw.sample(range(len(long)), min(arguments.planted, len(long)))
            # A line far away in the corpus is about something else.
            planted = [
                (long[at][0], plant(fault, long[at][1], long[at - len(long) // 2][1], draw))
                for at in chosen
            ]
            found = review(pipeline, planted)
            print(
                f"  {len(found)} with words {fault}: {share(found, {kind})} {kind}, "
                f"{share(found, MEANING)} either kind",
                flush=True,
            )


def alarms(pipeline, sources, references, arguments):
    for name, targets in translations(pipeline, sources, references, arguments).items():
        pairs = list(zip(sources, targets, strict=True))
        for pair, verdict in zip(pairs, review(pipeline, pairs), strict=True):
            if messages := [fault.message for fault in verdict.faults if fault.kind in MEANING]:
                print(f"{name}:", *pair, *messages, sep="\n  ", flush=True)


def confidence(pipeline, sources, references, arguments):
    results = list(Translator(pipeline).translate_many(sources, beam=arguments.beam))
    order = sorted(range(len(results)), key=lambda at: results[at].confidence)
    tenth = len(order) // 10

    def report(name, lines):
        score = chrf([results[at].text for at in lines], [references[at] for at in lines]).value
        least, most = results[lines[0]].confidence, results[lines[-1]].confidence
        print(f"{name:16} confidence {least:.2f} to {most:.2f}, chrF {score:.1f}")

    for number in range(10):
        report(f"tenth {number + 1}", order[number * tenth : (number + 1) * tenth])
    report("all but tenth 1", order[tenth:])


def main():
    measures = {measure.__name__: measure for measure in (faults, alarms, confidence)}
    parser = corpus_parser(__doc__, measures)
    parser.add_argument("--start", type=int, default=0, help="the first line, counting from 0")
    parser.add_argument("--planted", type=int, default=400, help="how many faults of each kind")
    arguments = parser.parse_args()

    model, pair = find_pair(arguments.model, arguments.source, arguments.target, None)
    pipeline = Pipeline(Runtime.open(model, threads=arguments.threads), *pair)
    if not pipeline.checks_meaning:
        print("this model is too weak to calibrate, so it raises no alarms")
    sides = (
        list(read_lines(f"{arguments.data}.{language}"))[arguments.start :: arguments.every]
        for language in (arguments.source, arguments.target)
    )
    measures[arguments.measure](pipeline, *sides, arguments)


if __name__ == "__main__":
    main()
