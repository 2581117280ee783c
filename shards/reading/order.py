"""Which sample fills which slot of which step: a pure function of the shards, seed and batch size.

An epoch cuts the shards into runs, shuffles the runs, and lays them end to end in a ring. From a
random point of the ring, consecutive stretches go to the lanes, and each lane feeds fixed slots of
the batch. A lane is read front to back and shuffled a window at a time. The steps that one window of
every lane fills are a block. No rank appears in any of this, so every world size sees one order.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, count, pairwise
from typing import NamedTuple

import numpy as np

MAX_LANES = 64
RUN_SAMPLES = 1024
WINDOW_SAMPLES = 32

# Each use of randomness draws from a sequence of its own.
RUNS, WINDOWS, VIEWS, AUGMENTATION, LABELS, TORCH, BALANCE = range(7)


def uniform(shape: int | tuple[int, ...], seed: int, purpose: int, position: int) -> np.ndarray:
    """Numbers in [0, 1) that depend on the arguments alone."""
    return np.random.Generator(np.random.PCG64([seed, purpose, position])).random(shape)


class Block(NamedTuple):
    first_step: int
    samples: np.ndarray
    """[steps, batch size]: sample numbers, counted through the shards in turn."""


class Order:
    def __init__(self, shard_samples: Sequence[int], batch_size: int, seed: int) -> None:
        self.total = sum(shard_samples)
        self.batch_size, self.seed = batch_size, seed
        self.epoch_steps = self.total // batch_size

        lanes = min(batch_size, MAX_LANES)
        self._lane_slots = list(pairwise(lane * batch_size // lanes for lane in range(lanes + 1)))
        self._block_steps = -(-WINDOW_SAMPLES * lanes // batch_size)
        # A small corpus gets shorter runs, so that its lanes still differ from epoch to epoch.
        run = min(max(self.total // (4 * lanes), WINDOW_SAMPLES), RUN_SAMPLES)
        edges = pairwise(accumulate(shard_samples, initial=0))
        self._run_starts = np.array([start for low, high in edges for start in range(low, high, run)])
        self._run_lengths = np.diff(self._run_starts, append=self.total)

    def blocks(self, start_step: int) -> Iterator[Block]:
        """Every step from `start_step` on, without end."""
        for epoch in count(start_step // self.epoch_steps):
            draws = uniform(len(self._run_starts) + 1, self.seed, RUNS, epoch)
            runs = np.argsort(draws[1:], kind="stable")
            ends = np.cumsum(self._run_lengths[runs])
            to_sample = self._run_starts[runs] + self._run_lengths[runs] - ends
            origin = int(draws[0] * self.total)

            epoch_start = epoch * self.epoch_steps
            skipped = max(start_step - epoch_start, 0)
            for first in range(skipped - skipped % self._block_steps, self.epoch_steps, self._block_steps):
                ring = (origin + self._places(epoch_start, first)) % self.total
                samples = ring + to_sample[np.searchsorted(ends, ring, side="right")]
                unwanted = max(skipped - first, 0)
                yield Block(epoch_start + first + unwanted, samples[unwanted:])

    def _places(self, epoch_start: int, first: int) -> np.ndarray:
        """How far from the ring's origin each slot of a block lies."""
        steps = min(self._block_steps, self.epoch_steps - first)
        draws = uniform((steps, self.batch_size), self.seed, WINDOWS, epoch_start + first)
        places = np.empty(draws.shape, np.int64)
        for low, high in self._lane_slots:
            window_start = low * self.epoch_steps + first * (high - low)
            shuffled = np.argsort(draws[:, low:high], axis=None, kind="stable")
            places[:, low:high] = window_start + shuffled.reshape(steps, -1)
        return places
