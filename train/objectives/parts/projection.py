"""The projection head, which keeps a contrastive loss from discarding what the encoder has learnt."""

import torch
from torch import nn
from torch.nn import functional


class Projection(nn.Module):
    """Two layers to unit-length vectors, over any leading dimensions."""

    def __init__(self, features: int, hidden: int = 512, outputs: int = 128) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(features, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, outputs)
        )

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        projected = self.layers(codes.flatten(end_dim=-2))
        return functional.normalize(projected, dim=1).unflatten(0, codes.shape[:-1])
