"""One training step: from batches to gradients, and on to new weights.

Nothing here reads a value back from the device, so a GPU never waits for the host.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from tolka.engine.hardware import cpu_has
from tolka.errors import ConfigError
from tolka.models import kernels
from tolka.models.devices import choose_dtype, send
from tolka.models.encoder_decoder import EncoderDecoder
from tolka.models.layout import Ids, pack
from tolka.search.source import Features
from tolka.training.ctc import Ctc
from tolka.training.loss import smoothed_cross_entropy
from tolka.training.optimizer import Optimizer


class Batch(NamedTuple):
    """Examples, without padding. A text has its end token, and no start token."""

    sources: Sequence[Ids | Features]
    targets: Sequence[Ids]


def training_dtype(precision: str, device: torch.device, *, is_fine_tuning: bool) -> torch.dtype:
    """The named precision, or for "auto" the fastest that is safe. `Stepper` explains int8."""
    has_int8 = device.type == "cpu" and torch.float32 in kernels.NATIVE
    if precision == "int8" and not has_int8:
        raise ConfigError(
            "training in int8 needs a CPU with AVX2, under Linux; use float32 or bfloat16"
        )
    # With AVX-512, float32 is about as fast. A public model may have outliers that 8 bits blur.
    prefers_int8 = has_int8 and not is_fine_tuning and not cpu_has("avx512")
    if precision == "int8" or (precision == "auto" and prefers_int8):
        return torch.int8
    return choose_dtype(precision, device)


class Stepper:
    """Runs training steps, with DistributedDataParallel if `torch.distributed` is initialised.

    The parameters and their gradients are always float32. `dtype` is that of the arithmetic;
    with int8, only the large matrix products are in 8 bits and the rest is float32.
    """

    def __init__(
        self,
        model: EncoderDecoder,
        optimizer: Optimizer,
        *,
        start_token: int,
        label_smoothing: float = 0.1,
        consistency: float = 0.0,
        ctc: Ctc | None = None,
        clip: float = 1.0,
        dtype: torch.dtype = torch.float32,
        seed: int = 0,
    ) -> None:
        self.model, self.optimizer = model, optimizer
        self.clip, self.seed = clip, seed
        self._regularisers = label_smoothing, consistency
        self._is_int8 = dtype == torch.int8
        self._loss = _InPrecision(
            _Loss(model, start_token, ctc), torch.float32 if self._is_int8 else dtype
        )
        self._ddp = DistributedDataParallel(self._loss) if distributed.is_initialized() else None

    def step(self, batches: Sequence[Batch], *, number: int, rate: float) -> Tensor:
        """`backward`, then `update`."""
        loss = self.backward(batches, number=number)
        self.update(rate)
        return loss

    def backward(self, batches: Sequence[Batch], *, number: int) -> Tensor:
        """Replace the gradients by those of the mean loss per target token, and return that loss.

        The mean is over all batches of all processes. It is NaN if a gradient is not finite.
        Dropout depends on the seed, the step's `number` and the process's rank alone.
        """
        rank, ranks = (0, 1)
        if self._ddp:
            rank, ranks = distributed.get_rank(), distributed.get_world_size()
        torch.manual_seed(hash((self.seed, number, rank)))
        if not self.model.training:
            self.model.train()
        for parameter in self.optimizer.parameters:
            parameter.grad = None

        own_tokens = sum(len(target) for batch in batches for target in batch.targets)
        tokens = self._total(send(np.array([own_tokens], np.float32), self.model.device))[0]
        loss = torch.zeros_like(tokens)
        for index, batch in enumerate(batches, 1):
            is_last = index == len(batches)
            no_sync = self._ddp.no_sync() if self._ddp and not is_last else nullcontext()
            with no_sync, kernels.int8_products(self._is_int8):
                share = (self._ddp or self._loss)(batch, *self._regularisers) / tokens
                (share * ranks).backward()  # DistributedDataParallel takes the mean over ranks
            loss += share.detach()

        parameters = self.optimizer.parameters
        norm = nn.utils.clip_grad_norm_(parameters, self.clip or float("inf"))
        return self._total(loss).masked_fill(~norm.isfinite(), float("nan"))

    def update(self, rate: float) -> None:
        """Apply the gradients, with the learning rates multiplied by `rate`."""
        with kernels.int8_products(self._is_int8):
            self.optimizer.update(rate)

    @torch.no_grad()
    def measure(self, batch: Batch) -> Tensor:
        """The summed cross-entropy, without smoothing or dropout."""
        self.model.eval()
        loss: Tensor = self._loss(batch)
        return loss

    def _total(self, value: Tensor) -> Tensor:
        if self._ddp:
            distributed.all_reduce(value)
        return value


class _Loss(nn.Module):
    """A model with its loss, summed over a batch."""

    def __init__(self, model: EncoderDecoder, start_token: int, ctc: Ctc | None) -> None:
        super().__init__()
        self.model, self.start_token, self.ctc = model, start_token, ctc

    def forward(self, batch: Batch, smoothing: float = 0.0, consistency: float = 0.0) -> Tensor:
        copies = 2 if consistency else 1
        source, source_layout = pack([*batch.sources] * copies, self.model.device)
        target, layout = pack([*batch.targets] * copies, self.model.device)
        losses: list[Tensor] = []
        if self.ctc and self.model.training:
            memory = self.model.read(source, source_layout)
            losses.append(self.ctc(*memory, [*batch.targets] * copies))
            terms = self.model.decoder_loss_terms(*memory, target, layout, self.start_token)
        else:
            terms = self.model.loss_terms(source, source_layout, target, layout, self.start_token)
        losses += [
            scale * smoothed_cross_entropy(x, weight, bias, labels, smoothing, consistency)
            for x, weight, bias, labels, scale in terms
        ]
        return sum(losses[1:], losses[0]) / copies


class _InPrecision(nn.Module):
    """Calls a module with copies of its weights in `dtype`. Autocast would cast at every layer."""

    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.module, self.dtype = module, dtype

    def forward(self, *arguments: object) -> Tensor:
        if self.dtype == torch.float32:
            result: Tensor = self.module(*arguments)
        else:
            copies = {p: p.to(self.dtype) for p in self.module.parameters()}
            # PyTorch's own tying would swap a shared module's weight twice, and leave it the copy.
            weights = {
                name: copies[p]
                for prefix, owner in self.module.named_modules()
                for name, p in owner.named_parameters(prefix, recurse=False)
            }
            result = torch.func.functional_call(self.module, weights, arguments, tie_weights=False)
        return result
