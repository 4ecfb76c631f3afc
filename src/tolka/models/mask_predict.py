"""Mask-Predict (Ghazvininejad et al. 2019): a Transformer that writes all its tokens at once.

It predicts the output's length and fills in every token. Then, for a few rounds, it masks the
tokens with the lowest probability and predicts them again. Its decoder has no causal mask.
"""

from collections.abc import Sequence
from itertools import count

import numpy as np
import torch
from torch import Tensor

from tolka.errors import ConfigError
from tolka.models.devices import send
from tolka.models.encoder_decoder import LossTerm, embedding
from tolka.models.layout import Layout, pack
from tolka.models.scope import Scope
from tolka.models.transformer import Transformer
from tolka.search.decoder import Answer, Query
from tolka.search.source import Features, Source
from tolka.store.config import MaskPredictConfig

MASK = -1  # in place of a token that is to be predicted
BATCH_TOKENS = 2048  # source tokens in one call of `search`, times the number of lengths tried


class MaskPredict(Transformer):
    config: MaskPredictConfig
    causal = False

    def __init__(self, config: MaskPredictConfig, dropout: float = 0.0) -> None:
        super().__init__(config, dropout)
        self.mask_embedding = embedding(1, config.width)
        # The length classifier. Class i means that the target is i - max_length tokens longer.
        self.length_embedding = embedding(2 * config.max_length, config.source_width)

    def embed_target(self, tokens: Tensor) -> Tensor:
        known = super().embed_target(tokens.clamp(min=0))
        return torch.where(tokens[:, None] == MASK, self.mask_embedding.weight, known)

    def length_states(self, memory: Tensor, layout: Layout) -> Tensor:
        """The mean of each sentence's memory, from which its target's length is predicted."""
        return (layout.pad(memory) * ~layout.is_padding[..., None]).sum(1) / layout.lengths[:, None]

    def loss_terms(
        self, source: Tensor, source_layout: Layout, target: Tensor, layout: Layout, start: int
    ) -> list[LossTerm]:
        """Two objectives: predict randomly masked target tokens, and the target's length."""
        masked_rows = self._choose_masked(layout)
        memory = self.encode(source, Scope(source_layout, source_layout))
        masked = target.index_fill(0, masked_rows, MASK)
        states = self.decode(masked, Scope(layout, layout), memory, Scope(layout, source_layout))
        scale = len(target) / len(masked_rows)  # so that the loss is still a mean over tokens
        length_states = self.length_states(memory, source_layout)
        length_classes = layout.lengths - source_layout.lengths + self.config.max_length
        return [
            LossTerm(states[masked_rows], *self.output_layer(), target[masked_rows], scale),
            LossTerm(length_states, self.length_embedding.weight, None, length_classes),
        ]

    def _choose_masked(self, layout: Layout) -> Tensor:
        """The rows to mask: for each sentence, a uniform number from one to all of its tokens."""
        # Validation uses a fixed seed, so that its losses can be compared. NumPy makes the choice,
        # so that its size is known without waiting for a GPU.
        random = np.random.default_rng(int(torch.randint(1 << 62, ())) if self.training else 0)
        lengths = layout.host_lengths
        # Each token gets a random number. The rank of a sentence's first number among all of its
        # numbers is uniform from 1 to its length, and is how many tokens are masked.
        numbers = random.random(lengths.sum())
        is_chosen = numbers <= numbers[lengths.cumsum() - lengths].repeat(lengths)
        # The first token is always chosen, so shuffle the rows within each sentence.
        sentences = np.arange(len(lengths)).repeat(lengths)
        shuffled = np.lexsort((random.random(len(numbers)), sentences))
        return send(shuffled[is_chosen], self.device)

    @torch.inference_mode()
    def search(
        self, sources: Sequence[Source], candidates: int, end: int, banned: Sequence[int]
    ) -> list[list[tuple[int, float]]]:
        """Decode at several likely lengths. Gives each best output as (token, log-probability)."""
        tokens, layout = pack(sources, self.device)
        memory = self.encode(tokens, Scope(layout, layout))
        lengths, length_log_probs = self._likeliest_lengths(memory, layout, candidates)
        # Each candidate length is a sentence of its own, which attends to its source's memory.
        own = np.split(np.arange(len(tokens)), layout.host_lengths.cumsum()[:-1])
        repeated = [indices for indices in own for _ in range(lengths.shape[1])]
        memory_layout = Layout.of(
            list(map(len, repeated)), self.device, indices=np.concatenate(repeated)
        )
        target_layout = Layout.of(lengths.flatten().tolist(), self.device)

        outputs, log_probs = self._refine(target_layout, memory, memory_layout, end, banned)
        outputs, log_probs = (
            target_layout.pad(outputs),
            target_layout.pad(log_probs) * ~target_layout.is_padding,
        )
        # The length's probability is counted too, or short outputs of likely tokens would win.
        best = ((log_probs.sum(1).view(lengths.shape) + length_log_probs) / lengths).argmax(1)
        best += lengths.shape[1] * torch.arange(len(sources), device=self.device)
        rows = (x[best].tolist() for x in (outputs, log_probs, target_layout.lengths))
        return [list(zip(*row, strict=True))[:length] for *row, length in zip(*rows, strict=True)]

    def _likeliest_lengths(
        self, memory: Tensor, layout: Layout, candidates: int
    ) -> tuple[Tensor, Tensor]:
        """The lengths and their log-probabilities, each as (sentences, candidates)."""
        longest = self.config.max_length
        logits = self.length_states(memory, layout) @ self.length_embedding.weight.T
        # A length counts the end token, and an output has at least one token before it.
        lengths = torch.arange(min(2, longest), longest + 1, device=self.device)
        logits = logits.gather(1, lengths - layout.lengths[:, None] + longest)
        # A model that is sure of one length ranks the others by chance, and long ones cost much.
        limits = 2 * lengths[logits.argmax(1, keepdim=True)] + 10
        log_probs = logits.log_softmax(1).masked_fill(lengths > limits, float("-inf"))
        log_probs, indices = log_probs.topk(min(candidates, len(lengths)))
        return lengths[indices].minimum(limits), log_probs

    def _refine(
        self, layout: Layout, memory: Tensor, memory_layout: Layout, end: int, banned: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Predict all tokens, then mask and predict again a share that shrinks each round."""
        scope, memory_scope = Scope(layout, layout), Scope(layout, memory_layout)
        end_positions = layout.lengths[layout.sentences] - 1
        is_end = layout.positions == end_positions
        tokens = torch.where(is_end, end, MASK)
        log_probs = torch.zeros(len(tokens), device=self.device)
        for rounds_left in reversed(range(self.config.rounds)):
            is_masked = tokens == MASK
            states = self.decode(tokens, scope, memory, memory_scope)[is_masked]
            choices = self.logits(states).log_softmax(1, dtype=torch.float32)
            choices[:, [end, *banned]] = float("-inf")
            log_probs[is_masked], tokens[is_masked] = choices.max(1)

            # The end token and padding get a score above any log-probability, so they rank last.
            scores = layout.pad(log_probs.masked_fill(is_end, 1))
            ranks = layout.unpad(scores.masked_fill(layout.is_padding, 1).argsort(1).argsort(1))
            is_remasked = ranks < end_positions * rounds_left // self.config.rounds
            if not is_remasked.any():
                break
            tokens[is_remasked] = MASK
        return tokens, log_probs


class MaskPredictDecoder:
    """The `Decoder` protocol for a model that does not write token by token.

    A sentence's first step computes its whole output, and each step then returns one token of it.
    The beam size is used as the number of lengths to try.
    """

    batch_rows = 256

    def __init__(self, model: MaskPredict, end_token: int) -> None:
        self.model, self._end = model, end_token
        self._sources: dict[int, Source] = {}
        self._remaining: dict[int, list[tuple[int, float]]] = {}
        self._handles = count()

    def admit(self, sources: Sequence[Source]) -> list[int]:
        self.model.check_sources(sources)
        admitted = {next(self._handles): source for source in sources}
        self._sources |= admitted
        return list(admitted)

    def advance(self, queries: Sequence[Query]) -> list[Answer]:
        batches: dict[tuple[int, tuple[int, ...], bool], list[int]] = {}
        for query in queries:
            if query.draw or any(query.asked) or query.heads or query.scored:
                raise ConfigError("a non-autoregressive model cannot sample, score or align")
            if query.sentence not in self._remaining:
                banned = tuple(query.banned[0]) if query.banned else ()
                is_features = isinstance(self._sources[query.sentence], Features)
                batches.setdefault((query.top, banned, is_features), []).append(query.sentence)
        for (candidates, banned, _), sentences in batches.items():
            self._search(sentences, candidates, banned)
        for query in queries:
            del self._remaining[query.sentence][: len(query.given)]
        steps = [self._remaining[query.sentence].pop(0) for query in queries]
        return [Answer([[token]], [[log_prob]], [[]], []) for token, log_prob in steps]

    def release(self, sentence: int) -> None:
        del self._sources[sentence]
        self._remaining.pop(sentence, None)

    def _search(self, sentences: list[int], candidates: int, banned: Sequence[int]) -> None:
        sentences.sort(key=lambda sentence: len(self._sources[sentence]), reverse=True)
        while sentences:
            size = max(1, BATCH_TOKENS // (candidates * len(self._sources[sentences[0]])))
            group, sentences = sentences[:size], sentences[size:]
            sources = [self._sources[sentence] for sentence in group]
            outputs = self.model.search(sources, candidates, self._end, banned)
            self._remaining.update(zip(group, outputs, strict=True))
