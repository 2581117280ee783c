"""The one training loop."""

import contextlib
import logging
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from ..shards.base.errors import PatchtrailError, Stopped, StorageError
from ..shards.base.progress import Meter
from ..shards.base.stops import handling_stops
from ..shards.reading.order import TORCH, uniform
from .augment import Augment
from .data.labels import Labels
from .loader import Batch
from .model import Facts, Model, StepInput
from .objectives import BUILT_IN
from .runs import checkpoints
from .runs.checkpoints import Checkpoint
from .runs.config import Run
from .runs.metrics import MetricsLog
from .runs.monitor import Monitor, diverged
from .runs.probe import Probe, probe_checkpoint
from .world import World

log = logging.getLogger(__name__)

WARM_UP_SHARE = 0.05
GRADIENT_NORM_LIMIT = 5.0
TALK_EVERY_SECONDS = 0.25
DAMAGED_SHARE = 0.05
DAMAGED_STEPS = 20
DAMAGED_SLACK = 10
"""A run stops once the damaged samples of `DAMAGED_STEPS` steps outnumber `DAMAGED_SHARE` by this many."""


class RankStatus(NamedTuple):
    """What the ranks tell each other before each step."""

    failure: PatchtrailError | None
    signal: int
    facts: Facts | None = None
    """None if the rank has failed, or is still waiting for its batch."""


class _NoBatch(Exception):
    """The ranks have agreed that there will be no next step. It is no `PatchtrailError`, so none reports it again."""

    def __init__(self, cause: PatchtrailError | Stopped) -> None:
        self.cause = cause


class Trainer:
    def __init__(self, run: Run, model: Model, labels: Labels | None, augment: Augment, world: World) -> None:
        self.run, self._labels, self.augment, self._world = run, labels, augment, world
        self.model = model.to(world.device)
        self.model.encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if run.settings.compile:
            self.model.encoder.compile()
        parameters = list(self.model.parameters())
        groups = [
            {"params": [each for each in parameters if each.ndim > 1], "weight_decay": run.settings.weight_decay},
            {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self.step = self._damaged = self._signal = 0
        self._lately_damaged: deque[int] = deque(maxlen=DAMAGED_STEPS)

    def restore(self, checkpoint: Checkpoint) -> None:
        checkpoint.restore(self.model, self._optimiser)
        self.step, self._damaged = checkpoint.step, checkpoint.damaged

    def train(self, loader: Iterable[Batch], meter: Meter, probe: Probe | None = None) -> None:
        """From `self.step`, which is where `loader` must start, to the end or a signal."""
        settings, world = self.run.settings, self._world
        forward = world.parallel(self.model, settings.objective not in BUILT_IN or not settings.objective_weight)
        metrics = MetricsLog(self.run.folder) if world.is_leader else None
        monitor = Monitor(metrics, settings.batch_size, world.device)
        batches = iter(loader)
        with contextlib.ExitStack() as stack:
            stack.enter_context(contextlib.closing(metrics) if metrics else contextlib.nullcontext())
            stack.enter_context(handling_stops(self._note_signal))
            with world.together():
                if probe and metrics and not self.step:
                    monitor.add(0, probe_checkpoint(probe, self.run, self._snapshot()))
            advance = stack.enter_context(meter("Training", settings.steps, self.step))
            while self.step < settings.steps:
                try:
                    inputs, waited, stop = self._next_input(batches, monitor)
                except _NoBatch as agreed:
                    if self.step and isinstance(agreed.cause, StorageError | Stopped):
                        self._checkpoint(monitor, metrics)
                    raise agreed.cause from None
                rate = learning_rate(self.step, settings.steps, settings.learning_rate)
                self.step += 1
                if inputs.facts.valid.sum() >= 2:  # or else damage has left nothing to compare, and there is no loss
                    loss, codes = self._learn(forward, inputs, rate)
                    monitor.count(loss, waited)
                    if self.step % settings.log_every == 0 or self.step == settings.steps:
                        monitor.log(self.step, loss, codes, learning_rate=rate, damaged=self._damaged)
                if self.step % settings.checkpoint_every == 0 or self.step == settings.steps or stop:
                    self._checkpoint(monitor, metrics, None if stop else probe)  # a stop has no time to spare
                advance(monitor.note)
                if stop and self.step < settings.steps:
                    raise self._stopped(stop)

    def _learn(self, forward: torch.nn.Module, inputs: StepInput, rate: float) -> tuple[torch.Tensor, torch.Tensor]:
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        loss, codes = forward(inputs)
        self._optimiser.zero_grad()
        if loss.requires_grad:
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), GRADIENT_NORM_LIMIT)
            self._optimiser.step()
        self.model.after_step(self.step / self.run.settings.steps)
        return loss, codes

    def pause(self, seconds: float) -> None:
        """Wait for storage. The ranks go on talking meanwhile, so that a signal to any of them stops them all."""
        for _ in range(math.ceil(seconds / TALK_EVERY_SECONDS)):
            time.sleep(TALK_EVERY_SECONDS)
            self._agree(RankStatus(None, self._signal))

    def _next_input(self, batches: Iterator[Batch], monitor: Monitor) -> tuple[StepInput, float, int]:
        """The next step's input, the seconds spent waiting for it, and any rank's signal to stop.

        Whatever may fail on one rank alone is done here, before the exchange that tells the others.
        """
        settings, batch, failure, started = self.run.settings, None, None, time.perf_counter()
        try:
            monitor.collect()
            batch = next(batches)
        except PatchtrailError as error:
            failure = error
        waited, own_facts = time.perf_counter() - started, batch and Facts.of(batch)
        while not (statuses := self._agree(RankStatus(failure, self._signal, own_facts))):
            pass
        assert batch is not None
        facts = Facts(*map(np.concatenate, zip(*(status.facts or () for status in statuses))))
        self._count_damage(int((~facts.valid).sum()))
        seed = int(uniform(1, settings.seed, TORCH, self.step)[0] * 2**48)
        labelled = self._labels and self._labels.draw(
            self.step, settings.seed, settings.batch_size, self.augment, self._world
        )
        stop = max(status.signal for status in statuses)
        return StepInput(batch, facts, self.step / settings.steps, seed, labelled), waited, stop

    def _agree(self, own: RankStatus) -> list[RankStatus]:
        """Every rank's status if all have their batches, and none if some are waiting. Raises on all ranks alike."""
        statuses = self._world.exchange(own)
        if all(status.facts for status in statuses):
            return statuses
        failure = next((status.failure for status in statuses if status.failure), None)
        number = max(status.signal for status in statuses)
        if failure or number:
            raise _NoBatch(failure or self._stopped(number))
        return []

    def _stopped(self, number: int) -> Stopped:
        when = f"with a checkpoint at step {self.step}" if self.step else "before the first step"
        return Stopped(f"stopped {when}: run the same command to go on", number)

    def _count_damage(self, damaged: int) -> None:
        self._damaged += damaged
        self._lately_damaged.append(damaged)
        lately, read = sum(self._lately_damaged), len(self._lately_damaged) * self.run.settings.batch_size
        if lately > DAMAGED_SHARE * read + DAMAGED_SLACK:
            raise PatchtrailError(
                f"{lately} of the last {read} samples were damaged, above the limit of {DAMAGED_SHARE:.0%}: "
                f"restore the shards that `patchtrail verify {self.run.corpus}` names"
            )

    def _checkpoint(self, monitor: Monitor, metrics: MetricsLog | None, probe: Probe | None = None) -> None:
        with self._world.together():
            statistics = [each for name, each in self.model.named_buffers() if ".running_" in name]
            finite = all(each.isfinite().all() for each in (*self.model.parameters(), *statistics))
            if not (monitor.all_finite and finite):
                monitor.collect(wait=True)
                raise diverged(self.step)
            checkpoint = self._snapshot() if metrics else None
            monitor.add(self.step, probe_checkpoint(probe, self.run, checkpoint) if probe and checkpoint else {})
            if metrics and checkpoint:
                metrics.sync()
                checkpoints.save(self.run.folder, checkpoint)

    def _snapshot(self) -> Checkpoint:
        return Checkpoint.of(self.model, self._optimiser, self.step, self._damaged)

    def _note_signal(self, number: int) -> None:
        """A signal only sets a flag, so that the step in hand finishes and the ranks stop on the same one."""
        self._signal = number


def learning_rate(step: int, steps: int, peak: float) -> float:
    """A linear warm-up, then half a cosine."""
    warm_up = math.ceil(WARM_UP_SHARE * steps)
    if step < warm_up:
        return peak * (step + 1) / warm_up
    return peak * (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2
