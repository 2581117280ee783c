"""Wang and Gupta 2015, "Unsupervised learning of visual representations using videos".

    max(0, margin + D(anchor, positive) - D(anchor, negative)),  D = 1 - cosine

Each pair meets four negatives from other videos: random ones at first, then the batch's two hardest
and two random. A loss stuck at the margin means that the encoder has collapsed.
"""

import torch

from ..base import Objective, Samples
from ..parts.projection import Projection

MARGIN = 0.5
NEGATIVES = 4
HARD_NEGATIVES = 2
HARD_FROM_PROGRESS = 0.25


class WangGupta(Objective):
    views = ("anchor", "positive", "negative")

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = Projection(features)

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        anchors, positives, negatives = self.head(codes).unbind(dim=1)
        to_positive = 1 - (anchors * positives).sum(dim=1, keepdim=True)
        to_candidates = 1 - anchors @ torch.cat([negatives, positives]).T
        hinges = (MARGIN + to_positive - to_candidates).relu()

        videos = samples.videos
        allowed = videos[:, :1] != torch.cat([videos[:, 2], videos[:, 1]])
        allowed.diagonal().fill_(True)  # the stored negative, even in a corpus of one video
        priority = torch.rand_like(hinges)
        if samples.progress >= HARD_FROM_PROGRESS:
            hardest = to_candidates.masked_fill(~allowed, torch.inf).topk(HARD_NEGATIVES, largest=False).indices
            priority = priority.scatter(1, hardest, 2.0)
        chosen = priority.masked_fill(~allowed, -1).topk(NEGATIVES).indices
        counted = allowed.gather(1, chosen)
        return (hinges.gather(1, chosen) * counted).sum() / counted.sum()
