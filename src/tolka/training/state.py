"""The training state, which is all that a checkpoint holds: weights, optimiser and progress.

There is no random state. The order of the data follows from the seed and the epoch, and dropout
and augmentation from the seed and the step.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from msgspec import Struct
from torch import Tensor

from tolka.errors import TrainingError
from tolka.models.loading import load
from tolka.store.bundle import Bundle
from tolka.training.ctc import Ctc
from tolka.training.finetune.adapters import MergedWeights, adapted_weights, add_lora, add_new_rows
from tolka.training.finetune.extension import added_rows
from tolka.training.finetune.freezing import freeze_lower_layers
from tolka.training.optimizer import Optimizer
from tolka.training.spec import RunSpec
from tolka.training.step import Batch, Stepper

_OPTIMIZER = "optimizer."


class DivergenceError(TrainingError):
    def __init__(self, step: int) -> None:
        super().__init__(
            f"the loss is not finite at step {step:,}, so training stopped; the last good "
            "checkpoint, if there was one, is kept. Train in a new folder, with more warmup_steps, "
            "or a lower learning_rate, muon_learning_rate or relative_learning_rate"
        )


class Progress(Struct, kw_only=True):
    """A run's counters. A `_cost` is how many seconds that work took the last time."""

    step: int = 0  # updates made
    epoch: int = 0
    batch: int = 0  # the next one to train on, within the epoch
    seconds: float = 0  # since the run began, not counting the time that it was stopped
    preparation_seconds: float = 0  # before the first update
    update_cost: float = 0
    metrics_bytes: int = 0  # the size of metrics.jsonl

    checkpoint_step: int = 0  # of the last scheduled checkpoint
    checkpoint_seconds: float = 0
    checkpoint_cost: float = 0
    snapshots: list[int] = []  # the steps whose weights are kept for averaging

    validation_step: int = 0
    validation_seconds: float = 0
    validation_cost: float = 0
    validation_pairs: int = 0  # fixed by the first validation, so that scores are comparable
    first_score: float | None = None  # before fine-tuning
    best_score: float | None = None
    best_loss: float = 0
    best_weights: str = ""  # a label, such as "the weights of step 500"
    stale_validations: int = 0  # since the best one

    finished_budget: float = 0  # the budget that the run has finished, or 0


class TrainingState:
    """Starts from the initial model. `Checkpointer.restore` brings it up to the last checkpoint."""

    def __init__(
        self,
        spec: RunSpec,
        initial: Bundle,
        progress: Progress,
        probe: Batch,  # a small batch for `require_finite`
        device: torch.device,
        dtype: torch.dtype,
        started: float,  # time.monotonic() when this command began
    ) -> None:
        recipe = spec.recipe
        self.progress, self._probe = progress, probe
        self._clock_origin = started - progress.seconds
        self.model = load(initial, device, dropout=recipe.dropout)
        torch.manual_seed(recipe.seed)
        if recipe.lora_rank:
            add_lora(self.model, recipe.lora_rank)
        added = added_rows(spec.init, initial) if spec.init else {}
        if recipe.frozen_layers:
            freeze_lower_layers(self.model, recipe.frozen_layers, added.get("embedding.weight", 0))
        ctc = Ctc(initial, recipe.ctc_weight).to(device) if recipe.ctc_weight else None
        self.model.register_module("ctc", ctc)  # so that it is optimised and saved with the rest
        add_new_rows(self.model, added, recipe.learning_rate)
        self.merged_weights = MergedWeights(self.model, initial.config.tensor_shapes())
        self._trained = {n: p for n, p in self.model.named_parameters() if p.requires_grad}
        self.optimizer = Optimizer(
            self.model,
            kind=recipe.optimizer,
            learning_rate=recipe.learning_rate,
            muon_learning_rate=recipe.muon_learning_rate,
            relative_learning_rate=recipe.relative_learning_rate,
            sized_like=adapted_weights(self.model),
            weight_decay=recipe.weight_decay,
        )
        self.stepper = Stepper(
            self.model,
            self.optimizer,
            start_token=initial.generation.start_token,
            label_smoothing=recipe.label_smoothing,
            consistency=recipe.consistency,
            ctc=ctc,
            clip=recipe.clip_norm,
            dtype=dtype,
            seed=recipe.seed,
        )

    def update_clock(self) -> float:
        """Bring `progress.seconds` up to date, and return it."""
        self.progress.seconds = time.monotonic() - self._clock_origin
        return self.progress.seconds

    def parameters(self) -> dict[str, Tensor]:
        """The parameters that training changes."""
        return {name: parameter.detach() for name, parameter in self._trained.items()}

    def state_dict(self) -> dict[str, Tensor]:
        optimizer = {_OPTIMIZER + name: tensor for name, tensor in self.optimizer.state().items()}
        return self.parameters() | optimizer

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        self._assign(tensors)
        self.optimizer.restore(
            {n.removeprefix(_OPTIMIZER): t for n, t in tensors.items() if n not in self._trained}
        )

    def require_finite(self) -> None:
        """Check a loss as well as the weights: finite weights can be large enough to overflow."""
        tensors = [*self._trained.values(), self.stepper.measure(self._probe)]
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise DivergenceError(self.progress.step)

    @contextmanager
    def with_weights(self, parameters: Mapping[str, Tensor]) -> Iterator[None]:
        """Put these values in the model for the length of the block."""
        own = {name: tensor.to("cpu", copy=True) for name, tensor in self.parameters().items()}
        try:
            self._assign(parameters)
            yield
        finally:
            self._assign(own)

    def _assign(self, values: Mapping[str, Tensor]) -> None:
        for name, parameter in self.parameters().items():
            parameter.copy_(values[name])
