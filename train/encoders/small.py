"""Our own nets of four convolutions, for pictures of 32 to 72 px on a CPU."""

from itertools import pairwise, takewhile
from typing import NamedTuple

import torch
from torch import nn

from .base import Encoder
from .batch_norm import GlobalBatchNorm

ROOT_FLOOR = 1e-3
"""Bounds the square root's slope at 0."""


class Layout(NamedTuple):
    channels: tuple[int, ...]
    kernels: tuple[int, ...]
    halvings: int
    """The number of convolutions that are followed by a max-pool."""
    grid: int
    """The last features are averaged over this many cells a side."""
    rooted: bool
    """Give the averages' square roots, so that a few strong features do not decide a cosine."""


LAYOUTS = {
    "small": Layout((24, 48, 96, 192), (3, 3, 3, 3), halvings=3, grid=2, rooted=False),
    # Features that each see little of the picture carry over better from a few minutes of footage.
    "small-grid": Layout((32, 64, 128, 256), (5, 3, 1, 1), halvings=2, grid=3, rooted=True),
}


class _Root(nn.Module):
    def forward(self, averages: torch.Tensor) -> torch.Tensor:
        return (averages + ROOT_FLOOR).sqrt() - ROOT_FLOOR**0.5


class SmallNet(nn.Sequential):
    def forward_features(self, pictures: torch.Tensor) -> torch.Tensor:
        """The last feature maps, before they are averaged. timm's networks have the same method."""
        for layer in takewhile(lambda layer: not isinstance(layer, nn.AdaptiveAvgPool2d), self):
            pictures = layer(pictures)
        return pictures


def small_encoder(layout: Layout, image_size: int) -> Encoder:
    layers: list[nn.Module] = []
    for depth, ((inputs, outputs), kernel) in enumerate(zip(pairwise((3, *layout.channels)), layout.kernels)):
        stride = 2 if depth == 0 and image_size > 48 else 1
        layers.append(nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False))
        layers += [nn.MaxPool2d(2)] * (depth < layout.halvings)  # first, so that the rest works on a quarter as much
        layers += [GlobalBatchNorm(outputs), nn.ReLU()]
    layers.append(nn.AdaptiveAvgPool2d(layout.grid))
    layers += [_Root()] * layout.rooted
    return Encoder(SmallNet(*layers, nn.Flatten()), layout.grid**2 * layout.channels[-1], None)
