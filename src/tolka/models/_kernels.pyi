from typing import Protocol

# A matrix: its address, rows and columns, and the steps to the next row, column and matrix.
_Place = tuple[int, int, int, int, int, int]

class _Attention:
    def __init__(
        self,
        queries: _Place,
        keys: _Place,
        values: _Place,
        bias: _Place,
        query_starts: int,
        key_starts: int,
        sentences: int,
        heads: int,
        scale: float,
        causal: bool,
        /,
    ) -> None: ...
    def forward(self, mixed: _Place, /) -> None: ...
    def backward(
        self,
        d_mixed: _Place,
        d_queries: _Place,
        d_keys: _Place,
        d_values: _Place,
        d_bias: _Place,
        /,
    ) -> None: ...

# The submodules `bfloat16` and `float32`, each where the CPU can run it.
class _Kernels(Protocol):
    Attention: type[_Attention]

    def multiply(
        self,
        left: _Place,
        right: _Place,
        addend: _Place,
        output: _Place,
        count: int,
        alpha: float,
        beta: float,
        /,
    ) -> None: ...
    def softmax(self, logits: _Place, /) -> None: ...
