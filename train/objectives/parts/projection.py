"""The projection head, which keeps a contrastive loss from discarding what the encoder has learnt."""

import torch
from torch import nn
from torch.nn import functional


class Projection(nn.Module):
    """Two layers over any leading dimensions, to vectors that have length 1 unless `unit` is false."""

    def __init__(self, features: int, hidden: int = 512, outputs: int = 128, unit: bool = True) -> None:
        super().__init__()
        self.unit = unit
        self.layers = nn.Sequential(
            nn.Linear(features, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, outputs)
        )

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        projected = self.layers(codes.flatten(end_dim=-2)).unflatten(0, codes.shape[:-1])
        return functional.normalize(projected, dim=-1) if self.unit else projected
