"""Watch a run's loss and spread without ever making a step wait for the GPU."""

import logging
import math
import time
from collections import deque
from typing import NamedTuple

import torch
from torch.nn import functional

from ...shards.base.errors import PatchtrailError
from ..objectives.parts.statistics import off_diagonal_mean
from .metrics import MetricsLog

log = logging.getLogger(__name__)

COLLAPSED_SPREAD = 0.02
GRACE_STEPS = 20
"""Some untrained networks give every picture nearly one code, and recover within a few steps."""


def spread(codes: torch.Tensor) -> torch.Tensor:
    """The mean distance between unit-length codes of different samples: 0 if all are alike."""
    points = functional.normalize(codes[:, 0], dim=1)
    points = points - points.mean(dim=0)  # for precision near 0, where it matters
    return off_diagonal_mean(torch.cdist(points, points))


class Reading(NamedTuple):
    step: int
    on_host: dict[str, float]
    from_device: torch.Tensor
    """The loss, the spread, and the sum of all losses so far."""
    arrived: torch.Event | None


class Monitor:
    def __init__(self, metrics: MetricsLog | None, batch_size: int, device: torch.device) -> None:
        """Every rank has a monitor, so that all stop on a bad loss. Only one has `metrics`."""
        self._metrics, self._batch_size = metrics, batch_size
        self._all_losses = torch.zeros((), device=device)
        self._in_transit: deque[Reading] = deque()
        self._since, self._steps, self._waited = time.perf_counter(), 0, 0.0
        self._warned = False
        self.note = ""

    @property
    def all_finite(self) -> bool:
        """Whether every loss so far was. This does wait for the GPU."""
        return bool(self._all_losses.isfinite())

    def count(self, loss: torch.Tensor, waited_seconds: float) -> None:
        self._all_losses += loss.detach()
        self._steps += 1
        self._waited += waited_seconds

    def log(self, step: int, loss: torch.Tensor, codes: torch.Tensor, **more: float) -> None:
        now = time.perf_counter()
        seconds = now - self._since
        on_host = {"samples_per_second": self._steps * self._batch_size / seconds, "data_wait": self._waited / seconds}
        self._since, self._steps, self._waited = now, 0, 0.0
        values = torch.stack([loss.detach(), spread(codes), self._all_losses]).to("cpu", non_blocking=True)
        arrived = torch.cuda.current_stream().record_event() if loss.is_cuda else None
        self._in_transit.append(Reading(step, on_host | more, values, arrived))

    def add(self, step: int, values: dict[str, float]) -> None:
        """To the step's line if it has one, and else as a line of their own. This waits for the GPU."""
        if logged := bool(self._in_transit) and self._in_transit[-1].step == step:
            self._in_transit[-1].on_host.update(values)
        self.collect(wait=True)
        if self._metrics and values and not logged:
            self._metrics.write(step, values)

    def collect(self, wait: bool = False) -> None:
        """Write the readings that have reached the host. Raises if any loss so far was not finite."""
        while self._in_transit:
            step, on_host, values, arrived = self._in_transit[0]
            if arrived and not (wait or arrived.query()):
                return
            if arrived:
                arrived.synchronize()
            self._in_transit.popleft()
            loss, apart, all_losses = values.tolist()
            if not math.isfinite(all_losses + apart):
                raise diverged(step)
            self.note = f"loss {loss:.4f}, spread {apart:.2f}"
            if self._metrics:
                self._metrics.write(step, {"loss": loss, "spread": apart, **on_host})
                self._warn_of_collapse(step, apart)

    def _warn_of_collapse(self, step: int, apart: float) -> None:
        if apart < COLLAPSED_SPREAD and step >= GRACE_STEPS and not self._warned:
            self._warned = True
            log.warning(
                "spread is %.4f at step %d: the encoder gives all pictures nearly one code. "
                "Try a lower --learning-rate, a larger --batch-size, or a corpus of more videos",
                apart,
                step,
            )


def diverged(step: int) -> PatchtrailError:
    return PatchtrailError(
        f"the loss or the weights are not finite by step {step}; any earlier checkpoint is kept: "
        "start again in another --out, with a lower --learning-rate"
    )
