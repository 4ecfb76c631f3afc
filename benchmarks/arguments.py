"""The arguments of a benchmark that runs one model on the lines of one corpus."""

import argparse
from collections.abc import Iterable


def corpus_parser(docstring: str, measures: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=docstring.partition("\n")[0])
    parser.add_argument("measure", choices=measures)
    parser.add_argument("data", help="the prefix of a corpus")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--from", dest="source", required=True)
    parser.add_argument("--to", dest="target", required=True)
    parser.add_argument("--every", type=int, default=1, help="take every Nth line")
    parser.add_argument("--beam", type=int)
    parser.add_argument("--threads", type=int)
    return parser
