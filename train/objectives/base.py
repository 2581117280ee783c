"""What an objective is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from ...shards.format.records import Stream
from ...shards.reading.feed import Views
from ..augment import Augment


@dataclass(frozen=True)
class Samples:
    """What is known of the samples beside their codes. Like the codes, it covers the whole global batch."""

    videos: torch.Tensor
    """[samples, views]: numbers that are equal where views come from one video."""
    progress: float
    """The share of the run's steps that are done."""
    pictures: Callable[[int], torch.Tensor]
    """Given a side in pixels, the augmented pictures at that size: [samples, views, 3, side, side]."""
    sounds: Callable[[], torch.Tensor]
    """[samples, time], 16 kHz. Only for an objective that sets `sound`."""


class Objective(nn.Module):
    """A loss on an encoder's codes. The attributes say what to load, as `Loader`'s arguments do.

    The loop gathers all ranks' samples and takes out damaged ones before it calls `forward`, and seeds
    torch from the step. So an objective is written as if for one process, and resumes with no effort.
    """

    stream: Stream = "triplets"
    views: Views = ("anchor", "positive")
    augment: Augment = Augment()
    sound: bool = False

    def __init__(self, features: int) -> None:
        """`features` is the length of a code. Heads made here are trained and checkpointed."""
        super().__init__()

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        """The loss of `codes`, which are [samples, views, features]."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(codes, samples)")
