"""Ramanathan et al. 2015, "Learning temporal embeddings for complex video analysis".

    max(0, 1 - (f(x) - f(x-)) . h),  h = the mean of f over the four frames around x

Of the ten negatives x-, three are the clip's frames outside that neighbourhood, and seven are from
other clips.
"""

import torch

from ...augment import SAME_FOR_ALL_VIEWS
from ..base import Objective, Samples
from ..parts.projection import Projection

TARGET, CONTEXT, FAR = 2, (0, 1, 3, 4), slice(5, 8)
OTHER_CLIPS = 7


class TemporalContext(Objective):
    stream = "clips"
    views = 8
    augment = SAME_FOR_ALL_VIEWS

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = Projection(features)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        frames = self.head(codes)
        context = torch.stack([frames[:, frame] for frame in CONTEXT]).mean(dim=0)
        # The batch is in random order, so its next few clips are a random draw.
        others = [frames[:, TARGET].roll(-shift, 0) for shift in range(1, min(OTHER_CLIPS + 1, len(frames)))]
        negatives = torch.cat([frames[:, FAR], torch.stack(others, dim=1)], dim=1)
        return (1 - torch.einsum("nkd,nd->nk", frames[:, TARGET, None] - negatives, context)).relu().mean()
