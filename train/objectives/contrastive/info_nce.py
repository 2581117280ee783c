"""InfoNCE, in the form of Chen et al. 2020 (SimCLR), with the two ends of a track as the pair.

-log( exp(cos(u, u+) / T) / sum over every other view v of exp(cos(u, v) / T) )
"""

import torch
from torch.nn import functional

from ..base import Objective, Samples
from ..parts.projection import Projection

TEMPERATURE = 0.2


class InfoNCE(Objective):
    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = Projection(features)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        points = self.head(codes).flatten(end_dim=1)
        rows = torch.arange(len(points), device=points.device)
        logits = (points @ points.T / TEMPERATURE).masked_fill(rows[:, None] == rows, -torch.inf)
        return functional.cross_entropy(logits, rows ^ 1)  # a sample's two views are neighbours
