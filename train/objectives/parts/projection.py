"""The projection head, which keeps a contrastive loss from discarding what the encoder has learnt."""

import torch
from torch import nn
from torch.nn import functional

HIDDEN = 512


class Projection(nn.Module):
    """Two layers over any leading dimensions, to vectors that have length 1 unless `unit` is false."""

    def __init__(self, features: int, outputs: int = 128, unit: bool = True) -> None:
        super().__init__()
        self.unit = unit
        self.layers = nn.Sequential(
            nn.Linear(features, HIDDEN, bias=False), nn.BatchNorm1d(HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs)
        )

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        projected = self.layers(codes.flatten(end_dim=-2)).unflatten(0, codes.shape[:-1])
        return functional.normalize(projected, dim=-1) if self.unit else projected
