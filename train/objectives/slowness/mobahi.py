"""Mobahi, Collobert and Weston 2009, "Deep learning from temporal coherence in video".

    d(u, v) for consecutive frames  +  max(0, margin - d(u, v)) for others

d is the mean absolute difference of the codes themselves, the layer before a classifier. The paper
trains that classifier at the same time, as `--labelled` does.
"""

import torch

from ...augment import Augment
from ..base import Objective, Samples
from ..parts.statistics import off_diagonal_mean

MARGIN = 0.3
"""About the distance between untrained codes. A margin of 1 is met by scaling them up, which teaches nothing."""


class Mobahi(Objective):
    stream = "clips"
    views = 2
    augment = Augment(min_crop=0.6, colour_jitter=0.2, grey_chance=0)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        distances = torch.cdist(codes[:, 0], codes[:, 1], p=1) / codes.shape[2]
        return distances.diagonal().mean() + off_diagonal_mean((MARGIN - distances).relu())
