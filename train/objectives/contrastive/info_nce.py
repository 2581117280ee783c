"""InfoNCE, in the form of Chen et al. 2020 (SimCLR), with the two ends of a track as the pair.

-log( exp(cos(u, u+) / T) / sum over every other view v of exp(cos(u, v) / T) )
"""

import torch
from torch.nn import functional

from ..base import Objective, Samples
from ..constants import Positive
from ..parts.projection import Projection


class InfoNCE(Objective):
    """A track's two ends pick each other out of the batch.

    Args:
        temperature: Divides the cosines. Lower makes the nearest negatives count for more.
    """

    def __init__(self, features: int, temperature: Positive = 0.2) -> None:
        super().__init__(features)
        self.temperature = temperature
        self.head = Projection(features)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        points = self.head(codes).flatten(end_dim=1)
        rows = torch.arange(len(points), device=points.device)
        logits = (points @ points.T / self.temperature).masked_fill(rows[:, None] == rows, -torch.inf)
        return functional.cross_entropy(logits, rows ^ 1)  # a sample's two views are neighbours
