"""A decoder with no model: each prefix has a distribution, drawn from the prefix as a seed."""

import math
import random
from itertools import accumulate, count

from tolka.search.decoder import Answer
from tolka.search.protocol import SearchInput
from tolka.store.generation import Generation

START, END, TOKENS = 0, 1, range(4)


def log_probs_after(source, written):
    chance = random.Random(f"{list(source)} {list(written)}")
    weights = [chance.lognormvariate(0, 1) for _ in TOKENS]
    return [math.log(weight / sum(weights)) for weight in weights]


def log_prob_of(source, tokens):
    return sum(log_probs_after(source, tokens[:at])[token] for at, token in enumerate(tokens))


def input_for(source, max_length=5, **generation):
    return SearchInput(
        source, Generation(start_token=START, end_token=END, **generation), max_length
    )


class DrawnDecoder:
    def __init__(self, batch_rows=8):
        self.batch_rows = batch_rows
        self.live = {}
        self.batches = []  # for each step, the sources in it
        self._handles = count()

    def admit(self, sources):
        if not all(sources):
            raise ValueError("an empty source")
        handles = [next(self._handles) for _ in sources]
        self.live |= {h: (source, [()]) for h, source in zip(handles, sources, strict=True)}
        return handles

    def advance(self, queries):
        self.batches.append([self.live[query.sentence][0] for query in queries])
        return list(map(self._answer, queries))

    def release(self, sentence):
        del self.live[sentence]

    def _answer(self, query):
        source, rows = self.live[query.sentence]
        rows[:] = [(*rows[p], token) for p, token in zip(query.parents, query.tokens, strict=True)]
        scores = []
        for token in query.given:
            scores.append(log_probs_after(source, rows[0][1:])[token])
            rows[0] += (token,)
        answer = Answer([], [], [], [], scores[len(scores) - query.scored :])
        for index, row in enumerate(rows):
            log_probs = log_probs_after(source, row[1:])
            allowed = {*TOKENS} - {*(query.banned[index] if query.banned else ())}
            best = sorted(allowed, key=log_probs.__getitem__, reverse=True)
            if query.draw:
                sums = accumulate(math.exp(log_probs[token]) for token in best)
                best = best[sum(total <= query.draw.uniform for total in sums) :]
            answer.tokens.append(best[: query.top])
            answer.log_probs.append([log_probs[token] for token in best[: query.top]])
            answer.asked.append([log_probs[t] for t in (query.asked[index] if query.asked else ())])
        return answer
