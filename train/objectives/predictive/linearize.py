"""Goroshin, Mathieu and LeCun 2015, "Learning to linearize under uncertainty".

    min over delta of |decode(extrapolate(z1, z2, delta)) - x3|^2  -  weight * cos(z2 - z1, z3 - z2)

Phase pooling gives each pool of features a soft maximum, which is averaged over time, and a soft
position, which is extrapolated. The small latent delta stands for what the past cannot tell, such as
a change of speed; it is found by a few gradient steps from zero. Pools here run along features, so
that any encoder will do; the paper's also run across space.
"""

from typing import NamedTuple

import torch
from torch import nn

from ...augment import SAME_FOR_ALL_VIEWS
from ..base import Objective, Samples
from ..parts.decoder import PICTURE_PX, picture_decoder
from ..parts.statistics import straightness

POOLS, POOL_SIZE = 32, 8
CURVATURE_WEIGHT = 0.02
DELTA_SIZE = 2
DELTA_STEPS = 3
DELTA_STEP = 0.4
"""The first step's length; each later one is half the last."""


class Phases(NamedTuple):
    """Each is [samples, frames, pools]."""

    magnitudes: torch.Tensor
    positions: torch.Tensor


class Linearize(Objective):
    stream = "clips"
    views = 3
    augment = SAME_FOR_ALL_VIEWS

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = nn.Sequential(nn.Linear(features, POOLS * POOL_SIZE), nn.Unflatten(-1, (POOLS, POOL_SIZE)))
        self.correction = nn.Parameter(torch.eye(DELTA_SIZE)[:, :1] + 0.3 * torch.randn(DELTA_SIZE, POOLS))
        self.decoder = picture_decoder(POOLS * POOL_SIZE)

    def pool(self, codes: torch.Tensor) -> Phases:
        activations = self.head(codes)
        weights = activations.softmax(dim=3)
        return Phases((weights * activations).sum(dim=3), weights @ _places(codes))

    def predict(self, phases: Phases, delta: torch.Tensor) -> torch.Tensor:
        """The third frame, from the first two."""
        first, second = phases.positions[:, 0], phases.positions[:, 1]
        position = second + (1 + delta @ self.correction) * (second - first)
        bumps = (-((position[..., None] - _places(position)) * POOL_SIZE / 4).square()).exp()
        return self.decoder((phases.magnitudes[:, :2].mean(dim=1)[..., None] * bumps).flatten(1))

    def infer_delta(self, phases: Phases, third: torch.Tensor) -> torch.Tensor:
        fixed = Phases(*(part.detach() for part in phases))
        delta = third.new_zeros(len(third), DELTA_SIZE)
        with torch.enable_grad():
            for step in range(DELTA_STEPS):
                error = (self.predict(fixed, delta.requires_grad_()) - third).square().sum()
                (slope,) = torch.autograd.grad(error, delta)
                delta = delta.detach() - DELTA_STEP / 2**step * slope / (slope.norm(dim=1, keepdim=True) + 1e-3)
        return delta

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        phases, third = self.pool(codes), samples.pictures(PICTURE_PX)[:, 2]
        error = (self.predict(phases, self.infer_delta(phases, third)) - third).square().mean()
        return error + CURVATURE_WEIGHT * (1 - straightness(phases.positions))


def _places(like: torch.Tensor) -> torch.Tensor:
    return torch.linspace(-1, 1, POOL_SIZE, dtype=like.dtype, device=like.device)
