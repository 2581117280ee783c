"""Statistics of all the batches so far, in memory that does not grow."""

import torch
from torch import nn

from ..parts.statistics import products
from .schedule import Step

RECENT_WEIGHT = 0.05


class RunningCovariance(nn.Module):
    """In float64, since whitening magnifies the smallest directions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(width, dtype=torch.float64))
        self.covariance = nn.Buffer(torch.zeros(width, width, dtype=torch.float64))

    def observe(self, rows: torch.Tensor, step: Step) -> None:
        offsets = rows.flatten(end_dim=-2).double() - self.mean
        shift = step.weight * offsets.mean(dim=0)
        self.covariance.lerp_(products(offsets, offsets), step.weight).sub_(shift.outer(shift))
        self.mean.add_(shift)


class Peakedness(nn.Module):
    """Which units have lately been more peaked than a Gaussian, by the test of Lee, Girolami and Sejnowski 1999."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.excess = nn.Buffer(torch.zeros(units))

    def observe(self, y: torch.Tensor) -> None:
        """`y` must have unit variance."""
        self.excess.lerp_((1 - y.tanh().square() - y * y.tanh()).flatten(end_dim=-2).mean(dim=0), RECENT_WEIGHT)

    @property
    def peaked(self) -> torch.Tensor:
        return self.excess >= 0
