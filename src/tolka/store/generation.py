"""The settings of a model's search, as its folder stores them."""

from collections.abc import Iterable

from msgspec import Struct


class Generation(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a model's output starts and ends, and the search that suits it."""

    start_token: int
    end_token: int
    forced_tokens: tuple[int, ...] = ()  # written first, whatever the model would choose
    banned_tokens: tuple[int, ...] = ()
    beam: int = 4
    # A finished output's log-probability is divided by ((offset + length) / (offset + 1)) to the
    # power of the penalty. The paper's values are 0.6 and 5.
    length_penalty: float = 1.0
    length_offset: int = 0
    min_length: int = 0  # chosen tokens before the end token may be one of them
    max_length: int = 0  # 0: in proportion to the source
    no_repeat_ngram: int = 0

    def target(self, text: Iterable[int]) -> list[int]:
        """All that the decoder writes for the tokens of a text."""
        return [*self.forced_tokens, *text, self.end_token]
