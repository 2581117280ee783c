"""The small networks and terms that several objectives share."""

import torch
from torch import nn
from torch.nn import functional

from ..augment import Augment

PICTURE_PX = 16
"""The side of the pictures that decoders draw. Small, since every rank decodes the whole global batch."""

STEADY = Augment(min_crop=0.5, shared=True)
"""For methods that depend on the motion between frames."""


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


def picture_decoder(features: int, hidden: int = 512) -> nn.Module:
    """From vectors to pictures of `PICTURE_PX`, over any leading dimensions."""
    shape = (3, PICTURE_PX, PICTURE_PX)
    return nn.Sequential(
        nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, 3 * PICTURE_PX**2), nn.Unflatten(-1, shape)
    )


def straightness(paths: torch.Tensor) -> torch.Tensor:
    """The mean cosine between successive steps of [samples, time, features]. A still path counts as 0."""
    steps = paths.diff(dim=1)
    directions = steps / (steps.square().sum(dim=2, keepdim=True) + 1e-6).sqrt()
    return (directions[:, :-1] * directions[:, 1:]).sum(dim=2).mean()


def covariance(rows: torch.Tensor) -> torch.Tensor:
    """Of the last dimension, over all the others."""
    centred = rows.flatten(end_dim=-2) - rows.flatten(end_dim=-2).mean(dim=0)
    return centred.T @ centred / (len(centred) - 1)


def off_diagonal_mean(square: torch.Tensor) -> torch.Tensor:
    return (square.sum() - square.diagonal().sum()) / (square.numel() - len(square))
