"""Changes that are learned beside a trained model's weights, and merged into them on saving."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize

from tolka.models import kernels
from tolka.store import weights
from tolka.store.front_ends import Shapes
from tolka.training.optimizer import size_of

_NEW_ROW_STEP = 0.005  # how far an update moves a new token's row, relative to the rows' size


class LoraLinear(nn.Module):
    """LoRA (Hu et al. 2021): a linear map keeps its weights, and learns a change of low rank."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        outputs, inputs = linear.weight.shape
        # With this spread, a step of Adam moves the merged weight about as far as it would move a
        # weight that is tuned in full. So one learning rate serves both.
        self.scale = (inputs / rank) ** 0.5
        self.down = nn.Parameter((torch.randn(rank, inputs) / inputs**0.5).to(linear.weight))
        self.up = nn.Parameter(linear.weight.new_zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        kept = kernels.linear(x, self.weight, self.bias)
        return kept.addmm(F.linear(x, self.down), self.up.T, alpha=self.scale)

    def merged(self) -> Tensor:
        return self.weight.addmm(self.up, self.down, alpha=self.scale)


def add_lora(model: nn.Module, rank: int) -> None:
    """Freeze the model, and add LoRA's matrices to every linear layer."""
    model.requires_grad_(False)
    for name, module in list(model.named_modules()):
        if isinstance(module, nn.Linear):
            model.set_submodule(name, LoraLinear(module, rank))


def adapted_weights(model: nn.Module) -> dict[str, Tensor]:
    """The weight that each of LoRA's `up` matrices moves, by the latter's name."""
    return {f"{n}.up": m.weight for n, m in model.named_modules() if isinstance(m, LoraLinear)}


class NewRows(nn.Module):
    """A change to the last rows of a table of tokens, which has its own step size.

    New rows must change a lot, and a learning rate that suits the layers would hardly move them:
    T5's embeddings are a hundred times the size of its other weights.
    """

    def __init__(self, table: Tensor, count: int, learning_rate: float) -> None:
        super().__init__()
        self.scale = _NEW_ROW_STEP * size_of(table) / learning_rate
        self.embedding_change = nn.Parameter(table.new_zeros(count, table.shape[1]))

    def forward(self, table: Tensor) -> Tensor:
        rows = torch.arange(-len(self.embedding_change), 0, device=table.device) + len(table)
        return table.index_add(0, rows, self.embedding_change, alpha=self.scale)


def add_new_rows(model: nn.Module, counts: Mapping[str, int], learning_rate: float) -> None:
    """`counts` has the number of new tokens in each table, by the name of its tensor."""
    for name, count in counts.items():
        owner, _, part = name.rpartition(".")
        rows = NewRows(model.get_parameter(name), count, learning_rate)
        parametrize.register_parametrization(model.get_submodule(owner), part, rows)


class MergedWeights(weights.LazyTensors):
    """A model's current weights as its folder stores them, with those changes merged in."""

    def __init__(self, model: nn.Module, shapes: Shapes) -> None:
        self._model, self.shapes = model, shapes

    @torch.no_grad()
    def __getitem__(self, name: str) -> weights.Tensor:
        owner, _, part = name.rpartition(".")
        module = self._model.get_submodule(owner)
        is_adapted = isinstance(module, LoraLinear) and part == "weight"
        tensor = module.merged() if is_adapted else getattr(module, part)  # type: ignore[operator]
        array: weights.Tensor = tensor.detach().cpu().numpy()
        return array
