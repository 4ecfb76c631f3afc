"""How time and memory grow at ten times the file's size, and ten times the sentences' length.

    python benchmarks/scaling.py DATA

It runs t5-small greedily, each case in a new process. Linux only.
"""

import argparse
from itertools import cycle, islice
from pathlib import Path

from speed import Case, run
from speed_models import prepare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds wmt14/")
    data = parser.parse_args().data
    model = prepare("google-t5/t5-small", data)
    lines = (data / "wmt14/newstest2013.en").read_text(encoding="utf-8").splitlines()

    def lines_of(words: int) -> list[str]:
        """Whole sentences of about that length. Nothing is cached, so they may repeat."""
        fitting = [line for line in lines if abs(len(line.split()) - words) <= words / 10]
        return list(islice(cycle(fitting), 200))

    cases = {
        "300 lines of news": lines[::10],
        "3,000 lines of news": lines,
        "200 lines of 5 words": lines_of(5),
        "200 lines of 50 words": lines_of(50),
    }
    print("| Input | Target tokens/s | Peak MB |\n|---|--:|--:|")
    for name, text in cases.items():
        turn = run(model, Case(one_by_one=False, beam=1), text)
        print(f"| {name} | {turn.rate:,.0f} | {turn.megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
