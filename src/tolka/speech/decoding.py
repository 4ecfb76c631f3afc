"""One pass of the model over one window: is it speech, in which language, and what is said?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import exp

import numpy as np
from msgspec import structs

from tolka.errors import ConfigError, ModelError
from tolka.search.beam import BeamSearch
from tolka.search.greedy import GreedySearch
from tolka.search.protocol import Hypothesis, Search, SearchInput
from tolka.search.scoring import Probe
from tolka.search.series import Series, Steps
from tolka.search.source import Features
from tolka.speech.options import Options
from tolka.speech.silero import FRAME, RATE
from tolka.speech.spectrogram import log_mel
from tolka.speech.voice_activity import FRAME_SECONDS, MARGIN, Sound
from tolka.speech.word_times import Alignment, align, frame_attention
from tolka.store.bundle import Manifest
from tolka.store.front_ends import Spectrogram
from tolka.store.generation import Generation
from tolka.text import languages

PRUNING_MARGIN = 2.0  # a beam whose log-probability falls this far behind the best is dropped
MAX_TOKENS_PER_SECOND = 50  # Whisper spells some scripts byte by byte
MAX_CANDIDATE_HEADS = 32  # whose attention is kept, for a model that names no alignment heads
# A language other than those expected is believed only if it is this many times as likely.
EXPECTED_ODDS = 50
CLEAR_LANGUAGE = 0.95  # if another is this likely, the language that was given is doubted
QUIET_PEAK = 0.1  # Whisper hears worse below this level, so a quieter window is raised to it
BRIEF_SECONDS = 2.0  # of speech in a window


@dataclass(frozen=True)
class Attempt:
    """What the model made of a window."""

    window: Sound
    language: str | None
    language_probabilities: dict[str, float]  # empty if the language was not detected
    no_speech: float  # the model's own probability that nobody speaks
    log_probs: Sequence[float]  # of each token, and of the end token if it came
    is_finished: bool
    alignment: Alignment
    heard_instead: str | None = None  # a language that is clearly not the given one

    @property
    def log_prob(self) -> float:
        return float(np.mean(self.log_probs))


class WindowDecoder:
    """Makes the searches for one model and one set of options, which it checks."""

    def __init__(self, model: Manifest, options: Options) -> None:
        assert isinstance(model.config.front_end, Spectrogram)
        self.model, self.options, self._front_end = model, options, model.config.front_end
        self.window_frames = max(1, int(self._front_end.seconds / FRAME_SECONDS))
        self.beam = options.beam or model.generation.beam
        self.language = _given_language(model, options.language)
        self._language_tokens = {
            language: tag.target_tokens[0]
            for language, tag in model.sources.items()
            if tag.target_tokens
        }
        # This refuses a model that cannot translate.
        model.transcription(
            self.language or next(iter(model.sources), None), translate=options.translate
        )
        self.prompt = _prompt(model, options)
        # Only Whisper is known to attend to each word in its turn, and not when it translates.
        self.follows_sound = bool(model.speech) and not options.translate
        self._heads, self._are_named = _alignment_heads(model)

    def search(
        self, window: Sound, expected: Collection[str], *, cautious: bool = False
    ) -> Series[Attempt]:
        """All steps for a window. A `cautious` search has a wider beam, and no prompt."""
        features = self._features(window)
        beam = max(self.beam + 1, 4) if cautious else self.beam
        prompt = () if cautious else self.prompt
        return Series(features, self._steps(window, features, expected, beam, prompt), beam)

    def _features(self, window: Sound) -> Features:
        samples = window.frames.ravel()
        if self.model.speech:
            samples = samples * max(1, QUIET_PEAK / (np.abs(samples).max() + 1e-9))
            samples = np.pad(samples, (self._lead_in(window) * FRAME, 0))
        if self._front_end.rate != RATE:
            import soxr

            samples = soxr.resample(samples, RATE, self._front_end.rate)
        return log_mel(samples[: self._front_end.samples], self._front_end)

    def _lead_in(self, window: Sound) -> int:
        """The frames of silence to put first. Whisper makes "Thank you" of a word with none."""
        if not self.model.speech or window.speech_seconds > BRIEF_SECONDS:
            return 0
        lacking = MARGIN - int(window.is_speech.argmax())
        return max(0, min(lacking, self.window_frames - len(window)))

    def _steps(
        self,
        window: Sound,
        features: Features,
        expected: Collection[str],
        beam: int,
        prompt: tuple[int, ...],
    ) -> Steps[Attempt]:
        no_speech, probabilities = yield from self._listen(features)
        language = self.language or (likeliest(probabilities, expected) if probabilities else None)
        best, *_ = yield self._writing(window, features, language, beam, prompt)
        return Attempt(
            window,
            language if language and languages.is_language(language) else None,
            {} if self.language else probabilities,
            no_speech,
            best.token_log_probs,
            best.finished,
            self._align(best, window, features),
            self._heard_instead(window, probabilities),
        )

    def _heard_instead(self, window: Sound, probabilities: dict[str, float]) -> str | None:
        """Told the wrong language, Whisper translates into it without a sign."""
        if not self.language or window.speech_seconds <= BRIEF_SECONDS:
            return None
        clear = (name for name, share in probabilities.items() if share > CLEAR_LANGUAGE)
        return next((name for name in clear if name != self.language), None)

    def _listen(self, features: Features) -> Steps[tuple[float, dict[str, float]]]:
        """Whisper's first token is the language, or else says that nobody speaks."""
        if not self.model.speech:
            return 0.0, {}
        start = structs.replace(self.model.generation, forced_tokens=())
        tokens = [self.model.speech.no_speech_token, *self._language_tokens.values()]
        [found] = yield Probe(SearchInput(features, start, 1), tokens)
        no_speech, *each = map(exp, found.token_log_probs)
        shares = [probability / (sum(each) or 1) for probability in each]
        return no_speech, dict(zip(self._language_tokens, shares, strict=True))

    def _writing(
        self,
        window: Sound,
        features: Features,
        language: str | None,
        beam: int,
        prompt: tuple[int, ...],
    ) -> Search:
        generation = self._generation(language, beam, prompt)
        most = 8 + round(MAX_TOKENS_PER_SECOND * len(window) * FRAME_SECONDS)
        search_input = SearchInput(
            features,
            generation,
            max_length=min(len(generation.forced_tokens) + most, self.model.config.max_length),
            heads=self._heads,
            margin=PRUNING_MARGIN,
            banned_first=self.model.speech.banned_first if self.model.speech else (),
        )
        return GreedySearch(search_input) if beam == 1 else BeamSearch(search_input)

    def _generation(self, language: str | None, beam: int, prompt: tuple[int, ...]) -> Generation:
        """Timestamp tokens are not asked for: with them, Whisper leaves out more words."""
        direction = self.model.transcription(language, translate=self.options.translate)
        generation = structs.replace(direction.generation, beam=beam)
        if speech := self.model.speech:
            banned = (*generation.banned_tokens, *speech.timestamps)
            generation = structs.replace(generation, banned_tokens=banned)
            if prompt:
                forced = (*prompt, generation.start_token, *generation.forced_tokens)
                start = speech.previous_token
                generation = structs.replace(generation, start_token=start, forced_tokens=forced)
        return generation

    def _align(self, output: Hypothesis, window: Sound, features: Features) -> Alignment:
        positions = self.model.config.memory_length(len(features))
        heads = np.asarray(output.attention, np.float32).reshape(-1, len(self._heads), positions)
        tokens = output.tokens
        if not output.finished:  # it gets an end token, which attends to nothing
            tokens = _without_loop(tokens)
            heads = np.pad(heads[: len(tokens)], ((0, 1), (0, 0), (0, 0)))
        seconds = self._front_end.position_seconds
        heads = heads[:, :, round(self._lead_in(window) * FRAME_SECONDS / seconds) :]
        attention = frame_attention(heads, seconds, window, choose=not self._are_named)
        return align(*self.model.tokenizer.target.decode_with_spans(tokens), attention, window)


def _without_loop(tokens: list[int]) -> list[int]:
    """An output that never ended, up to where it only repeats itself."""
    ids, ends = np.array(tokens), [len(tokens)]
    for period in range(1, len(tokens) // 2 + 1):
        differing = np.flatnonzero(ids[period:] != ids[:-period])
        end = period + int(differing.max(initial=-1)) + 1
        if len(tokens) - end >= period:
            ends.append(end)
    return tokens[: min(ends)]


def likeliest(probabilities: dict[str, float], expected: Collection[str]) -> str:
    odds = dict.fromkeys(expected, EXPECTED_ODDS)
    return max(probabilities, key=lambda language: probabilities[language] * odds.get(language, 1))


def _alignment_heads(model: Manifest) -> tuple[Sequence[tuple[int, int]], bool]:
    """The heads whose attention is kept, and whether they are known to follow the sound."""
    middle = model.config.decoder_layers // 2
    upper = tuple(head for head in model.config.attention_heads if head[0] >= middle)
    named = model.speech.alignment_heads if model.speech else ()
    if named and named != upper:  # a checkpoint that names none is imported with all of those
        return named, True
    return upper[:: -(-len(upper) // MAX_CANDIDATE_HEADS)], False


def _given_language(model: Manifest, asked: str | None) -> str | None:
    """The key of the model's sources that is asked for, was tuned on, or is its only one."""
    known = [language for language in model.source_languages if language != "und"]
    if asked and known:
        if found := languages.match(asked, known):
            return found
        listed = f"only {', '.join(known)}" if len(known) < 12 else "see tolka info MODEL"
        raise ModelError(f"the model does not know the language {asked}; {listed}")
    if asked:
        return languages.normalise(asked)
    return next(iter(model.tuned_pair), known[0] if len(known) == 1 else None)


def _prompt(model: Manifest, options: Options) -> tuple[int, ...]:
    """The terms, and as much of the prompt's end as then fits half of the decoder's length."""
    terms = ", ".join(filter(None, (" ".join(term.split()) for term in options.terms)))
    prompt = " ".join((options.prompt or "").split())
    if not terms and not prompt:
        return ()
    if not model.speech:
        raise ModelError("the model takes no prompt or terms; leave them out, or use Whisper")
    encode, room = model.tokenizer.target.encode, model.config.max_length // 2 - 1
    first = encode(f" {terms}.") if terms else []
    if len(first) > room:
        raise ConfigError(
            f"the terms take {len(first)} tokens, and the model has room for {room}; "
            "keep those that it spells wrongly"
        )
    second = encode(f" {prompt}") if prompt else []
    return (*first, *second[max(0, len(first) + len(second) - room) :])
