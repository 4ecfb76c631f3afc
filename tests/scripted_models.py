"""A model with no weights: it writes what a function makes of the text that it is shown."""

from itertools import count

from tiny_models import SENTENCES, sentencepiece_model, tiny_config, tiny_tokenizer

from tolka.search.decoder import Answer
from tolka.store.bundle import LanguageTag, Manifest
from tolka.store.generation import Generation
from tolka.text.tokenizer import Tokenizer
from tolka.translation.pipeline import Pipeline
from tolka.translation.runtime import Runtime
from tolka.translation.translator import Translator

START, END = 1, 2
UNLIKELY = -30.0

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_ROT13 = str.maketrans(
    _LETTERS + _LETTERS.upper(),
    _LETTERS[13:] + _LETTERS[:13] + (_LETTERS[13:] + _LETTERS[:13]).upper(),
)


def narrow_tokenizer():
    """Like T5's, it has no bytes to fall back on, no braces, and neither Ä, Ö nor œ."""
    alphabet = f"{_LETTERS} {_LETTERS.upper()} 0123456789 .,!?;:'\"()-%$/@_&+=*# äöüß éàçîășț"
    return Tokenizer.from_sentencepiece(sentencepiece_model(200, (*SENTENCES, alphabet)))


def cipher(text):
    """A translation that anyone can check: words in small letters change, and nothing else."""
    words = text.split(" ")
    return " ".join(
        w.translate(_ROT13) if w.strip(".,!?;:").isalpha() and w.islower() else w for w in words
    )


def _next_tokens(paths, row):
    """The tokens with which the script goes on after `row`, and their log-probabilities."""
    ways = {}
    for path in paths:
        if path[: len(row)] == row and len(path) > len(row):
            ways.setdefault(path[len(row)], -0.01 - len(ways))
    return ways or {END: UNLIKELY}


class ScriptedDecoder:
    """The script gives one output, or a list of them with the likeliest first."""

    batch_rows = 16

    def __init__(self, tokenizer, script):
        self.shown = []
        self._tokenizer, self._script = tokenizer, script
        self._handles = count()
        self._sentences = {}

    def admit(self, sources):
        return [self._admit(self._tokenizer.source.decode(source)) for source in sources]

    def _admit(self, text):
        self.shown.append(text)
        outputs = self._script(text)
        outputs = [outputs] if isinstance(outputs, str) else outputs
        paths = [(START, *self._tokenizer.target.encode(output), END) for output in outputs]
        handle = next(self._handles)
        self._sentences[handle] = (paths, [()])
        return handle

    def advance(self, queries):
        return [self._answer(query) for query in queries]

    def _answer(self, query):
        paths, rows = self._sentences[query.sentence]
        rows[:] = [
            (*rows[row], token) for row, token in zip(query.parents, query.tokens, strict=True)
        ]
        scores = []
        for token in query.given:
            scores.append(_next_tokens(paths, rows[0]).get(token, UNLIKELY))
            rows[0] += (token,)
        answer = Answer([], [], [], [], scores[len(scores) - query.scored :])
        for index, row in enumerate(rows):
            ways = _next_tokens(paths, row)
            answer.tokens.append([*ways][: query.top])
            answer.log_probs.append([*ways.values()][: query.top])
            asked = query.asked[index] if query.asked else ()
            answer.asked.append([ways.get(token, UNLIKELY) for token in asked])
        return answer

    def release(self, sentence):
        del self._sentences[sentence]


def scripted_pipeline(
    script=cipher, source="en", target="de", *, tokenizer=None, max_length=256, **settings
):
    """Its `shown` lists every text that the model has been given."""
    tokenizer = tokenizer or tiny_tokenizer()
    manifest = Manifest(
        config=tiny_config(vocabulary_size=len(tokenizer.source), max_length=max_length),
        tokenizer=tokenizer,
        generation=Generation(start_token=START, end_token=END),
        sources={source: LanguageTag()},
        targets={target: LanguageTag()},
    )
    decoder = ScriptedDecoder(tokenizer, script)
    pipeline = Pipeline(Runtime(manifest, decoder), source, target, **settings)
    pipeline._calibration = None  # it has no attention to probe
    pipeline.shown = decoder.shown
    return pipeline


def scripted(script=cipher, source="en", target="de", *, tokenizer=None, **settings):
    """A translator that is like T5 in what it can read and write."""
    pipeline = scripted_pipeline(
        script, source, target, tokenizer=tokenizer or narrow_tokenizer(), **settings
    )
    translator = Translator(pipeline)
    translator.shown = pipeline.shown
    return translator
