"""After Stavens and Thrun 2010, "Unsupervised learning of invariant features using video".

    mean d(u, v)^2 over views of one track  +  mean max(0, margin - d(u, v))^2 over views of two

The paper tunes the parameters of SIFT and HOG and trains no network. This is its idea, as the
literature describes it, put on a network: d is the distance between unit-length projections.
"""

import torch

from ..base import Objective, Samples
from ..parts.projection import Projection
from ..parts.statistics import off_diagonal_mean

MARGIN = 1.4


class StavensThrun(Objective):
    views = "all"

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = Projection(features)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        points = self.head(codes)
        squared = (2 - 2 * torch.einsum("iad,jbd->ijab", points, points)).clamp(min=1e-8)
        pull = off_diagonal_mean(squared.diagonal().mean(dim=2))
        push = off_diagonal_mean((MARGIN - squared.sqrt()).relu().square().mean(dim=(2, 3)))
        return pull + push
