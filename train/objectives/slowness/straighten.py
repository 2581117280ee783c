"""The curvature term of "Learning to linearize" with no decoder.

    7.5 * (1 - cos(z2 - z1, z3 - z2))  +  15 * variance term  +  5 * covariance term

In the decoder's place, the last two terms hold the covariance near identity, as slow feature analysis
does. The first two weights are those of Niu et al. 2024, whose 1 for the third left outputs correlated.
"""

import torch
from torch import nn

from ...augment import SAME_FOR_ALL_VIEWS
from ..base import Objective, Samples
from ..parts.statistics import covariance, off_diagonal_mean, straightness

OUTPUTS = 16
CURVATURE_WEIGHT, VARIANCE_WEIGHT, COVARIANCE_WEIGHT = 7.5, 15.0, 5.0


class Straighten(Objective):
    stream = "clips"
    views = 3
    augment = SAME_FOR_ALL_VIEWS

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = nn.Linear(features, OUTPUTS, bias=False)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        paths = self.head(codes)
        spread = covariance(paths)
        variance = (1 - (spread.diagonal() + 1e-4).sqrt()).abs().mean()
        correlation = off_diagonal_mean(spread.square()) * (OUTPUTS - 1)
        curvature = 1 - straightness(paths)
        return CURVATURE_WEIGHT * curvature + VARIANCE_WEIGHT * variance + COVARIANCE_WEIGHT * correlation
