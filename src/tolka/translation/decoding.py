"""From a text to the model's outputs: tokenises it, and submits searches to the scheduler."""

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from msgspec import structs

from tolka.alignment.calibration import Calibration
from tolka.alignment.tokenised import Tokenised
from tolka.errors import DataError
from tolka.guards.meaning import Meaning, MeaningGuard
from tolka.pretrained.families import FAMILIES
from tolka.search.beam import BeamSearch
from tolka.search.greedy import GreedySearch
from tolka.search.protocol import Hypothesis, Search, SearchInput, longest_translation
from tolka.search.rewards import RewardedSearch, Rewards
from tolka.search.sampling import Sampler
from tolka.search.scoring import Scorer
from tolka.store.bundle import Direction
from tolka.store.generation import Generation
from tolka.text.edits import Link, Span
from tolka.text.sentences import on_one_line
from tolka.text.task import Task
from tolka.translation.coroutines import Coroutine
from tolka.translation.options import Options
from tolka.translation.repeats import Repeats
from tolka.translation.runtime import Runtime

if TYPE_CHECKING:
    from tolka.terms.glossary import Term

logger = logging.getLogger("tolka")

# The constrained searches that put glossary terms into an output, each tried if the last failed:
# the minimum beam, and how many tokens before a term may change too, such as its article.
TERM_SEARCHES = ((4, 5), (12, 12))
MIN_WIDE_BEAM = 4
# A beam whose log-probability falls this far behind the best one's seldom wins, and is dropped.
# A family may have a narrower margin, which holds until the model is tuned.
PRUNING_MARGIN = 2.0
# A wide search drops runners-up whose log-probability is this far below the best. They often
# avoid a fault by saying something else.
MAX_SCORE_GAP = 6.0
# Beyond this, even a model that takes 512 tokens begins to leave out the end of a sentence.
MAX_SENTENCE_TOKENS = 100
MAX_TOKEN_CHARACTERS = 64  # bounds how much of a huge text is tokenised to truncate it


@dataclass(frozen=True, slots=True)
class RawOutput:
    """An output as the model wrote it, before any check."""

    text: str
    score: float
    finished: bool  # False: it reached the length cap
    tokens: int
    links: Sequence[Link] = ()
    missing_terms: "Sequence[Term]" = ()
    meaning: Meaning = Meaning()  # noqa: RUF009, it is immutable


@dataclass(frozen=True, slots=True)
class TextDecoder:
    """Decodes texts in one direction of a model, with the options of one call."""

    runtime: Runtime
    direction: Direction
    options: Options
    urgent: bool
    calibration: Calibration | None = None  # None if the model has no attention, or needs none
    meaning_guard: MeaningGuard | None = None
    rewards: Rewards | None = None  # for the wording of one sentence's near matches
    repeats: Repeats | None = None
    _encoded: dict[str, list[int]] = field(default_factory=dict)  # from `fits`, for `decode`

    @property
    def max_length(self) -> int:
        return self.runtime.model.config.max_length

    def fits(self, text: str) -> bool:
        """Whether a text is short enough to be translated as one sentence."""
        # A third of the model's length is left free, since an output may be longer than its source.
        limit = min(MAX_SENTENCE_TOKENS, self.max_length * 2 // 3)
        if len(text) >= 10 * limit:
            return False
        source = self.direction.encode_source(text)
        if is_short := len(source) <= limit:
            self._encoded[text] = source
        return is_short

    def truncate(self, text: str) -> str:
        """As much of a text as the model can read."""
        text = text[: self.max_length * MAX_TOKEN_CHARACTERS]
        while text and len(self.direction.encode_source(text)) > self.max_length:
            first_left_out, _ = self.direction.locate_source(text)[1][self.max_length - 1]
            text = text[: min(first_left_out, len(text) - 1)].rstrip()
        return text

    def decode(
        self, text: str, terms: "Sequence[Term]" = (), *, ahead: bool = False, wide: bool = False
    ) -> Coroutine[list[RawOutput]]:
        """The outputs for a text that fits in the model, best first.

        With `ahead`, it goes before the texts that wait. With `wide`, it returns its whole beam.
        """
        inputs = self._search_input(text, wide, self.options.align or bool(terms))
        hypotheses = yield from self._run(self._searches(inputs, wide), ahead)
        if terms:
            outputs = yield from self._with_terms(text, terms, inputs, hypotheses)
        else:
            outputs = [self._raw_output(text, inputs, hypothesis) for hypothesis in hypotheses]
        if wide:
            return [one for one in outputs if one.score >= outputs[0].score - MAX_SCORE_GAP]
        return outputs

    def read_pair(self, source: str, target: str, *, ahead: bool) -> Coroutine[RawOutput | None]:
        """A given translation, as if the model had written it. None if a side is too long."""
        direction, limit = self.direction, self.max_length
        if max(len(source), len(target)) > limit * MAX_TOKEN_CHARACTERS:
            return None
        read, written = direction.encode_source(source), direction.encode_target(target)
        if max(len(read), len(direction.generation.target(written))) > limit:
            return None
        inputs = SearchInput(read, direction.generation, limit, self._heads(aligns=False))
        [scored] = yield from self._run([Scorer(inputs, written)], ahead)

        def locate() -> tuple[str, Sequence[Span]]:
            return target, direction.tokenizer.target.locate(target)[1]

        guard = self.meaning_guard
        meaning = guard.check(source, read, scored, locate) if guard else Meaning()
        return RawOutput(target, scored.log_prob, True, len(written), meaning=meaning)

    def score_pair(self, source: str, target: str, line: int) -> Coroutine[float]:
        """The log-probability of a whole target. A pair that is too long is refused."""
        direction, limit = self.direction, self.max_length
        read, written = direction.encode_source(source), direction.encode_target(target)
        if direction.task is Task.GENERATION and len(read) > limit:
            logger.warning(
                f"pair {line}: the model reads only the first {limit} of the source's "
                f"{len(read):,} tokens"
            )
            del read[limit - 1 : -1]
        length = max(len(read), len(direction.generation.target(written)))
        if length > limit:
            raise DataError(
                f"pair {line} has a side of {length} tokens, and the model takes {limit}; "
                "split the pair or leave it out"
            )
        scorer = Scorer(SearchInput(read, direction.generation, limit), written)
        [scored] = yield from self._run([scorer], ahead=False)
        return float(scored.log_prob)

    def score_candidates(self, source: str, targets: list[str]) -> Coroutine[list[float]]:
        """The log-probability of each target, to compare them. What is too long is truncated."""
        direction, limit = self.direction, self.max_length
        read = SearchInput(direction.encode_source(source)[:limit], direction.generation, limit)
        room = limit - len(direction.generation.forced_tokens) - 1
        scorers = [Scorer(read, direction.encode_target(target)[:room]) for target in targets]
        return [scored.log_prob for scored in (yield from self._run(scorers, ahead=True))]

    def score_tokens(
        self, sources: Sequence[str], target: list[int]
    ) -> Coroutine[list[Sequence[float]]]:
        """For each source, the log-probability of each token. Nothing if a text is too long."""
        scored = yield from self._read_tokens(sources, target, ())
        return [one.token_log_probs for one in scored]

    def align_pair(self, source: str, target: str) -> Coroutine[list[Link]]:
        """The word links of a given translation; none if it is too long for the model."""
        from tolka.alignment.links import link_words

        if not self.calibration:
            return []
        heads = self.calibration.heads
        tokens, spans = self.direction.tokenizer.target.locate(target)
        if not (scored := (yield from self._read_tokens([source], tokens, heads.all))):
            return []
        read = Tokenised(source, self.direction.locate_source(source)[1])
        return link_words(read, Tokenised(target, spans), scored[0].attention, heads)

    def _read_tokens(
        self, sources: Sequence[str], target: list[int], heads: Sequence[tuple[int, int]]
    ) -> Coroutine[list[Hypothesis]]:
        generation, limit = self.direction.generation, self.max_length
        read = list(map(self.direction.encode_source, sources))
        length = max(*map(len, read), len(generation.target(target)))
        if length > limit or not self.runtime.model.config.is_autoregressive:
            return []
        scorers = [Scorer(SearchInput(one, generation, limit, heads), target) for one in read]
        return (yield from self._run(scorers, ahead=False))

    def _with_terms(
        self, text: str, terms: "Sequence[Term]", inputs: SearchInput, outputs: list[Hypothesis]
    ) -> Coroutine[list[RawOutput]]:
        """Run a constrained search for each output that lacks a glossary term. Most lack none."""
        from tolka.search.constraints import ConstrainedSearch
        from tolka.terms.checker import TermChecker

        assert self.calibration
        heads = self.calibration.heads
        checker = TermChecker(self.direction, text, terms, heads)
        firsts = list(map(checker.check, outputs))
        checked = firsts.copy()
        revised: list[list[Hypothesis]] = [[] for _ in outputs]
        agreeing: list[Hypothesis | None] = [None] * len(outputs)
        if not self.options.sample and (switched := checker.with_translations(firsts[0])):
            agreeing[0] = yield from self._translate_as(switched, inputs)
        for beam, leeway in TERM_SEARCHES:
            incomplete = [at for at, one in enumerate(checked) if one.missing]
            if not incomplete:
                break
            generation = _with_beam(inputs.generation, max(inputs.generation.beam, beam))
            searches = []
            for revision in (checker.revision(firsts[at], leeway) for at in incomplete):
                cap = min(inputs.max_length + revision.growth, self.max_length)
                longer = SearchInput(inputs.source, generation, cap)
                searches.append(ConstrainedSearch(longer, revision, heads))
            for at, output in zip(incomplete, (yield from self._run(searches, True)), strict=True):
                revised[at].append(output)
                checked[at] = checker.best(firsts[at], revised[at], agreeing[at])
        fewest = min(len(one.missing) for one in checked)
        best = (one for one in checked if len(one.missing) == fewest)
        raw = [self._raw_output(text, inputs, *one[:3]) for one in best]
        return raw if self.options.sample else list({one.text: one for one in raw}.values())

    def _translate_as(self, text: str, inputs: SearchInput) -> Coroutine[Hypothesis | None]:
        """The output for another text, with the score and attention that it has for `inputs`."""
        source = self.direction.encode_source(text)
        if len(source) > self.max_length:
            return None
        cap = min(longest_translation(source), self.max_length)
        other = SearchInput(source, inputs.generation, cap, (), self._margin(wide=False))
        [output] = yield from self._run([BeamSearch(other)], ahead=True)
        if not output.finished:
            return None
        return (yield from self._run([Scorer(inputs, output.tokens)], ahead=True))[0]

    def _run(self, searches: Sequence[Search], ahead: bool) -> Coroutine[list[Hypothesis]]:
        found = yield self.runtime.scheduler.submit(searches, urgent=self.urgent, ahead=ahead)
        return [output for outputs in found for output in outputs]

    def _search_input(self, text: str, wide: bool, aligns: bool) -> SearchInput:
        source = self._encoded.pop(text, None) or self.direction.encode_source(text)
        generation = self.direction.generation
        beam = self.options.beam or max(generation.beam, self.options.n_best)
        beam = max(beam, MIN_WIDE_BEAM) if wide else beam
        is_translation = self.direction.task is Task.TRANSLATION
        cap = longest_translation(source) if is_translation else generation.max_length
        shortlists = self.runtime.shortlists.get(self.direction.target)
        return SearchInput(
            source,
            _with_beam(generation, beam),
            min(cap or self.max_length, self.max_length),
            self._heads(aligns),
            self._margin(wide),
            shortlists.for_source(source)
            if shortlists is not None and not self.options.exact
            else None,
        )

    def _margin(self, wide: bool) -> float:
        """Runners-up are wanted of some searches, and a summary's poor start often ends best."""
        options, model = self.options, self.runtime.model
        if wide or options.n_best > 1 or options.exact or self.direction.task is Task.GENERATION:
            return math.inf
        family = None if model.tuned_pair else FAMILIES.get(model.family)
        return (family and family.pruning_margin) or PRUNING_MARGIN

    def _heads(self, aligns: bool) -> Sequence[tuple[int, int]]:
        """Whose attention a search keeps. The meaning guard needs only one kind of them."""
        if self.calibration and aligns:
            return self.calibration.heads.all
        return self.calibration.better if self.calibration and self.meaning_guard else ()

    def _searches(self, inputs: SearchInput, wide: bool) -> list[Search]:
        options = self.options
        if self.rewards:
            return [RewardedSearch(inputs, self.rewards, n_best=options.n_best)]
        if not options.sample:
            if inputs.generation.beam == 1:
                return [GreedySearch(inputs)]
            return [BeamSearch(inputs, n_best=inputs.generation.beam if wide else options.n_best)]
        seeds = random.Random(None if options.seed is None else f"{options.seed} {wide}")
        return [
            Sampler(
                inputs,
                temperature=options.temperature,
                top_k=options.top_k,
                top_p=options.top_p,
                seed=seeds.getrandbits(64),
            )
            for _ in range(options.n_best)
        ]

    def _raw_output(
        self,
        source: str,
        inputs: SearchInput,
        output: Hypothesis,
        written: Tokenised | None = None,  # its text, if that is known already
        missing: "Sequence[Term]" = (),
    ) -> RawOutput:
        vocabulary = self.direction.tokenizer.target

        def locate() -> Tokenised:  # this is slow, and few outputs need it
            text, spans = written or vocabulary.decode_with_spans(output.tokens)
            indent = len(text) - len(text.lstrip())
            spans = [(max(start - indent, 0), max(end - indent, 0)) for start, end in spans]
            return Tokenised(text[indent:], spans)

        links, meaning = [], Meaning()
        if self.options.align and self.calibration:
            from tolka.alignment.links import link_words

            read = Tokenised(source, self.direction.locate_source(source)[1])
            links = link_words(read, locate(), output.attention, self.calibration.heads)
        if self.meaning_guard:
            tokens = cast(Sequence[int], inputs.source)
            meaning = self.meaning_guard.check(source, tokens, output, locate, is_searched=True)
        text = on_one_line(written.text if written else vocabulary.decode(output.tokens)).strip()
        length = len(output.tokens)
        return RawOutput(text, output.log_prob, output.finished, length, links, missing, meaning)


@lru_cache(maxsize=16)
def _with_beam(generation: Generation, beam: int) -> Generation:
    return structs.replace(generation, beam=beam)
