"""The training loop."""

import logging
import math
import time
from contextlib import ExitStack, nullcontext
from pathlib import Path

import torch

from tolka.errors import TrainingError
from tolka.models.devices import choose_device
from tolka.store.bundle import Bundle
from tolka.store.files import cache_folder
from tolka.training.checkpoints import Checkpointer
from tolka.training.data.batches import Batches
from tolka.training.data.text import text_data
from tolka.training.distributed import Workers, process_group
from tolka.training.folder import RunFolder
from tolka.training.interrupts import Interrupts
from tolka.training.media.data import media_data
from tolka.training.prepare import start_or_resume
from tolka.training.reporting import STARTING_WEIGHTS, Reporter
from tolka.training.schedule import Schedule
from tolka.training.spec import RunSpec
from tolka.training.state import DivergenceError, Progress, TrainingState
from tolka.training.step import training_dtype
from tolka.training.validation import Validator

log = logging.getLogger("tolka")


class Trainer:
    """Every worker makes updates. Only the main one validates, saves and reports."""

    def __init__(
        self,
        spec: RunSpec,
        folder: RunFolder,
        progress: Progress,
        workers: Workers,
        interrupts: Interrupts,
        dtype: torch.dtype,
        started: float,
    ) -> None:
        self.spec, self.progress = spec, progress
        self.workers, self.interrupts = workers, interrupts
        recipe, initial = spec.recipe, Bundle.open(folder.initial_model)
        threads = torch.get_num_threads()
        if spec.reads_media:
            data = media_data(spec, initial)
        else:
            data = text_data(spec, folder, initial, threads)
        self.batches = Batches(data.dataset, recipe, workers.rank, workers.count)
        self.schedule = Schedule(recipe, len(self.batches.plan(0)) if recipe.epochs else 0)

        probe = self.batches.probe(progress)
        self.state = TrainingState(spec, initial, progress, probe, workers.device, dtype, started)
        self.reporter = Reporter(folder, progress, self.schedule, data.unit)
        self.checkpointer = Checkpointer(
            folder, initial, self.state, self.schedule, self.reporter, interrupts
        )
        self.checkpointer.restore()
        workers.barrier()  # all must read the checkpoint before the main worker replaces it

        self.validator = None
        if workers.is_main:
            if data.dev:
                self.validator = Validator(data.dev, initial, threads)
            self.checkpointer.prune()
            self.reporter.start(initial.config, sum(data.dataset.sizes), workers, dtype)

    def run(self) -> None:
        if not self.workers.is_main:
            self._loop()
            return
        try:
            self._begin()
            self._loop()
            self._finish()
        except KeyboardInterrupt:
            self.checkpointer.save_on_interrupt()
            raise

    def _loop(self) -> None:
        """Update until the budget is spent."""
        workers, schedule, progress = self.workers, self.schedule, self.progress
        # Several workers must stop at the same step, so they take interrupts only between steps.
        with self.interrupts.deferred() if workers.count > 1 else nullcontext():
            while True:
                rate = 0.0  # the learning rate as a share of its peak; 0 ends the loop
                if workers.is_main:
                    self._validate_and_save_if_due()
                    rate = 0.0 if schedule.is_over(progress) else schedule.rate(progress)
                rate, is_interrupted = workers.all_max(rate, self.interrupts.is_pending)
                if is_interrupted:
                    raise KeyboardInterrupt
                if not rate:
                    return
                self._update(rate)

    def _update(self, rate: float) -> None:
        progress, stepper, started = self.progress, self.state.stepper, time.monotonic()
        batches, tokens = self.batches.at(progress)
        loss = stepper.backward(batches, number=progress.step).item()
        if not math.isfinite(loss):
            raise DivergenceError(progress.step + 1)
        with self.interrupts.deferred():  # the weights and the place in the data change together
            stepper.update(rate)
            self.batches.advance(progress)
        if self.workers.is_main:
            progress.update_cost = time.monotonic() - started
            self.state.update_clock()
            peak = self.spec.recipe.relative_learning_rate or self.spec.recipe.learning_rate
            self.reporter.update(loss, tokens, rate * peak)

    def _validate_and_save_if_due(self) -> None:
        """Whatever an interrupt cuts short here is still due when the run resumes."""
        self.state.update_clock()
        if not self.progress.step or self.schedule.is_over(self.progress):
            return
        validates = bool(self.validator) and self.schedule.is_validation_due(self.progress)
        if validates:
            self._validate()
        # A validation may have written a new best model, and the checkpoint must record that.
        self.checkpointer.maybe_save(force=validates)

    def _validate(self, label: str = "") -> float:
        """Score the current weights, and write them as the model if they are the best so far."""
        assert self.validator
        progress, started = self.progress, self.state.update_clock()
        label = label or f"the weights of step {progress.step:,}"
        self.reporter.flush()
        self.state.require_finite()
        limit = self.schedule.validation_limit()
        result = self.validator.validate(self.state, progress.validation_pairs, limit)
        # Early in a run every BLEU is 0, so the loss breaks ties.
        metric = self.validator.metric
        is_best = progress.best_score is None or (
            (metric.sign * result.score, -result.loss)
            > (metric.sign * progress.best_score, -progress.best_loss)
        )
        with self.interrupts.deferred():
            if is_best:
                self.checkpointer.write_model()
                progress.best_score, progress.best_loss = result.score, result.loss
                progress.best_weights = label
            progress.stale_validations = 0 if is_best else progress.stale_validations + 1
            progress.validation_step, progress.validation_pairs = progress.step, result.examples
            progress.validation_seconds = self.state.update_clock()
            progress.validation_cost = progress.seconds - started
            self.reporter.validation(metric.name, result, label, is_best)
        return result.score

    def _begin(self) -> None:
        """Before the first update, score a pretrained model and note the time used so far."""
        progress = self.progress
        if not progress.step:
            if self.spec.init:
                progress.first_score = self._validate(STARTING_WEIGHTS)
            progress.preparation_seconds = self.state.update_clock()
            progress.validation_seconds = progress.checkpoint_seconds = progress.seconds

    def _finish(self) -> None:
        """Validate the last weights, try the average of the last checkpoints, and save."""
        progress, recipe, checkpointer = self.progress, self.spec.recipe, self.checkpointer
        self.reporter.flush(is_last=True)
        if self.schedule.is_out_of_patience(progress):
            log.info(f"stopping early: no new best in {progress.stale_validations} validations")
        if self.validator and progress.validation_step < progress.step:
            self._validate()
        # Without a dev set the average is taken on trust, unless the rate has fallen to 0.
        averages = bool(progress.snapshots and (self.validator or recipe.schedule != "linear"))
        if averages:
            checkpointer.save()  # first, so that an interrupt never saves the average as the state
            with self.state.with_weights(checkpointer.average()):
                if self.validator:
                    self._validate(f"the average of {len(progress.snapshots) + 1} checkpoints")
                else:
                    checkpointer.write_model()
        with self.interrupts.deferred():
            progress.finished_budget = recipe.budget
            checkpointer.save(with_model=not averages)
        self.reporter.summary(self.validator.metric.name if self.validator else "")


def launch(
    spec: RunSpec, output: Path, *, device: str, precision: str, threads: int, started: float
) -> None:
    """Set this process up, start or resume the run in `output`, and train it to its end."""
    folder, interrupts = RunFolder(output), Interrupts()
    with (
        interrupts.handled(),
        process_group(choose_device(device)) as workers,
        ExitStack() as stack,
    ):
        # Whisper and TrOCR bear 8 bits well, and on a CPU they need the speed.
        is_tuned_text = spec.init is not None and not spec.reads_media
        dtype = training_dtype(precision, workers.device, is_fine_tuning=is_tuned_text)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        try:
            if workers.is_main:
                stack.enter_context(folder.locked())
            spec, progress = start_or_resume(spec, folder, workers, threads)
            if progress.finished_budget:
                log.info(
                    f"{output} has already finished, after {progress.step:,} steps; "
                    "a longer budget would extend it"
                )
            else:
                Trainer(spec, folder, progress, workers, interrupts, dtype, started).run()
        except OSError as error:
            raise TrainingError(
                f"cannot write {error.filename or f'to {output} or {cache_folder()}'}: "
                f"{error.strerror or error}. Free some space if the disk is full. "
                "The last checkpoint is intact, and the same command resumes from it"
            ) from None
        except torch.OutOfMemoryError:
            raise TrainingError(
                f"the {workers.device} device ran out of memory; "
                f"resume with --set pass_tokens={spec.recipe.pass_tokens // 2}"
            ) from None
