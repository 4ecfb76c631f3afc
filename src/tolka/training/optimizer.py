"""Section 5.3: Adam. And Muon (Jordan et al. 2024), which learns more from each step."""

import math
from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from tolka.errors import TrainingError
from tolka.models.devices import choose_dtype
from tolka.models.kernels import multiply

ADAM_BETAS, ADAM_EPSILON = (0.9, 0.98), 1e-9
MUON_MOMENTUM = 0.95
NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5

Parameters = dict[str, nn.Parameter]


class Optimizer:
    """Updates the parameters that require gradients.

    The hidden matrices go to Muon or to Adam, and they alone decay. Embeddings, norms and biases
    always go to Adam.

    With `relative_learning_rate`, Adam's steps suit each tensor's size at the start, as in
    Adafactor (Shazeer and Stern 2018). T5's queries are a twentieth the size of its values.
    `sized_like` has the tensor to go by, for a parameter that is only a change to it.
    """

    def __init__(
        self,
        model: nn.Module,
        *,
        kind: Literal["muon", "adam"] = "muon",
        learning_rate: float,
        muon_learning_rate: float = 0.01,
        relative_learning_rate: float = 0.0,
        sized_like: Mapping[str, Tensor] = {},
        weight_decay: float = 0.0,
    ) -> None:
        trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        hidden = {name: p for name, p in trained.items() if _is_hidden_matrix(name, p)}
        others = {name: p for name, p in trained.items() if name not in hidden}
        self.parameters = list(trained.values())
        rates = learning_rate, relative_learning_rate, sized_like
        self._groups: list[Adam | Muon] = [*_adam_groups(others, *rates, 0.0)]
        if kind == "adam":
            self._groups += _adam_groups(hidden, *rates, weight_decay)
        else:
            by_shape: dict[torch.Size, Parameters] = {}
            for name, matrix in hidden.items():
                by_shape.setdefault(matrix.shape, {})[name] = matrix
            self._groups += [Muon(m, muon_learning_rate, weight_decay) for m in by_shape.values()]

    @torch.no_grad()
    def update(self, rate: float) -> None:
        """Apply the gradients, with the learning rates multiplied by `rate`."""
        for group in self._groups:
            group.update(rate)

    def state(self) -> dict[str, Tensor]:
        """A copy of all that the next update depends on, beside the weights."""
        return {name: tensor.to("cpu", copy=True) for name, tensor in self._tensors().items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        own = self._tensors()
        if {n: t.shape for n, t in own.items()} != {n: t.shape for n, t in state.items()}:
            raise TrainingError(
                "the checkpoint's optimiser state is for another model or optimiser; "
                "resume with the same settings, or train into a new folder"
            )
        for name, tensor in own.items():
            tensor.copy_(state[name])

    def _tensors(self) -> dict[str, Tensor]:
        return {name: tensor for group in self._groups for name, tensor in group.state.items()}


class Adam:
    """Divides each weight's mean gradient by its root mean square. One fused call does them all."""

    def __init__(self, parameters: Parameters, learning_rate: float, decay: float) -> None:
        self.parameters = parameters
        self.learning_rate, self.decay = learning_rate, decay
        self.state: dict[str, Tensor] = {}
        for name, parameter in parameters.items():
            self.state[f"{name}.mean"] = torch.zeros_like(parameter)
            self.state[f"{name}.square"] = torch.zeros_like(parameter)
            self.state[f"{name}.steps"] = parameter.new_zeros(())

    def update(self, rate: float) -> None:
        means, squares, steps = (
            [self.state[f"{name}.{part}"] for name in self.parameters]
            for part in ("mean", "square", "steps")
        )
        adam(
            list(self.parameters.values()),
            _gradients(self.parameters),
            means,
            squares,
            [],
            steps,
            fused=True,
            lr=self.learning_rate * rate,
            beta1=ADAM_BETAS[0],
            beta2=ADAM_BETAS[1],
            eps=ADAM_EPSILON,
            weight_decay=self.decay,
            decoupled_weight_decay=True,
            amsgrad=False,
            maximize=False,
        )


class Muon:
    """Steps along the nearest orthogonal matrix to the momentum, for matrices of one shape."""

    def __init__(self, matrices: Parameters, learning_rate: float, decay: float) -> None:
        self.matrices = matrices
        self.learning_rate, self.decay = learning_rate, decay
        self.momenta = torch.stack([torch.zeros_like(matrix) for matrix in matrices.values()])
        self.state = {
            f"{name}.momentum": momentum
            for name, momentum in zip(matrices, self.momenta, strict=True)
        }
        self.dtype = choose_dtype("auto", self.momenta.device)

    def update(self, rate: float) -> None:
        gradients = torch.stack(_gradients(self.matrices))
        self.momenta.lerp_(gradients, 1 - MUON_MOMENTUM)
        ahead = gradients.lerp_(self.momenta, MUON_MOMENTUM).flatten(2)  # Nesterov's look-ahead
        directions = orthogonalise(ahead.to(self.dtype)).float().reshape(gradients.shape)

        _, outputs, inputs = ahead.shape
        step = self.learning_rate * rate
        weights: list[Tensor] = list(self.matrices.values())
        torch._foreach_mul_(weights, 1 - step * self.decay)
        torch._foreach_add_(
            weights, directions.unbind(), alpha=-step * max(1, outputs / inputs) ** 0.5
        )


def orthogonalise(x: Tensor) -> Tensor:
    """Bring the singular values of each of a stack of matrices near 1, and keep their vectors."""
    is_tall = x.shape[1] > x.shape[2]
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-7)
    for a, b, c in NEWTON_SCHULZ:  # each singular value s becomes as + bs³ + cs⁵
        gram = multiply(x.mT, x) if is_tall else multiply(x, x.mT)  # the smaller of the two
        factor = multiply(gram, gram, gram, alpha=c, beta=b)
        x = multiply(x, factor, x, beta=a) if is_tall else multiply(factor, x, x, beta=a)
    return x


def size_of(tensor: Tensor) -> float:
    """The root mean square."""
    return float(tensor.detach().norm()) / math.sqrt(tensor.numel())


def _adam_groups(
    parameters: Parameters,
    rate: float,
    relative: float,
    sized_like: Mapping[str, Tensor],
    decay: float,
) -> list[Adam]:
    if not relative:
        return [Adam(parameters, rate, decay)]
    # A tensor of zeros, such as a new bias, has no size to go by.
    return [
        Adam({name: p}, relative * size_of(sized_like.get(name, p)) or rate, decay)
        for name, p in parameters.items()
    ]


def _is_hidden_matrix(name: str, parameter: Tensor) -> bool:
    is_table = name == "output.weight" or "embedding" in name or "positions" in name
    return parameter.dim() >= 2 and not is_table


def _gradients(parameters: Parameters) -> list[Tensor]:
    return [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters.values()]
