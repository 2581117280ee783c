"""The networks that are trained: pictures in, one vector each out."""

import difflib
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import nn

from ...shards.base.errors import UsageError
from .batch_norm import GlobalBatchNorm

ROOT_FLOOR = 1e-3
"""Bounds the square root's slope at 0."""


class Layout(NamedTuple):
    """One of our own four-convolution nets, for pictures of 32 to 72 px on a CPU."""

    channels: tuple[int, ...]
    kernels: tuple[int, ...]
    halvings: int
    """The number of convolutions that are followed by a max-pool."""
    grid: int
    """The last features are averaged over this many cells a side."""
    rooted: bool
    """Give the averages' square roots, so that a few strong features do not decide a cosine."""


OWN = {
    "small": Layout((24, 48, 96, 192), (3, 3, 3, 3), halvings=3, grid=2, rooted=False),
    # Features that each see little of the picture carry over better from a few minutes of footage.
    "small-grid": Layout((32, 64, 128, 256), (5, 3, 1, 1), halvings=2, grid=3, rooted=True),
}


class Encoder(NamedTuple):
    network: nn.Module
    features: int
    timm_arguments: dict[str, Any] | None
    """What `timm.create_model` needs beside the name; None if the network is not timm's."""


class _Root(nn.Module):
    def forward(self, averages: torch.Tensor) -> torch.Tensor:
        return (averages + ROOT_FLOOR).sqrt() - ROOT_FLOOR**0.5


def make_encoder(name: str, image_size: int, seed: int) -> Encoder:
    """The same arguments give the same random weights, so the untrained encoder can always be had again."""
    torch.manual_seed(seed)
    return _from_layout(OWN[name], image_size) if name in OWN else _from_timm(name, image_size)


def _from_layout(layout: Layout, image_size: int) -> Encoder:
    layers: list[nn.Module] = []
    for depth, ((inputs, outputs), kernel) in enumerate(zip(pairwise((3, *layout.channels)), layout.kernels)):
        stride = 2 if depth == 0 and image_size > 48 else 1
        layers.append(nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False))
        layers += [nn.MaxPool2d(2)] * (depth < layout.halvings)  # first, so that the rest works on a quarter as much
        layers += [GlobalBatchNorm(outputs), nn.ReLU()]
    layers.append(nn.AdaptiveAvgPool2d(layout.grid))
    layers += [_Root()] * layout.rooted
    return Encoder(nn.Sequential(*layers, nn.Flatten()), layout.grid**2 * layout.channels[-1], None)


def _from_timm(name: str, image_size: int) -> Encoder:
    import timm

    # Only listed names: timm would fetch `hf-hub:...`, and a run's config may come from a stranger.
    architecture = name.partition(".")[0]
    if ":" in name or not timm.is_model(architecture):
        near = difflib.get_close_matches(name, [*OWN, *timm.list_models()], 3)
        hint = f"did you mean {' or '.join(near)}?" if near else "choose `small` or a timm name such as resnet18"
        raise UsageError(f"there is no encoder {name!r}: {hint}")
    usual = timm.get_pretrained_cfg(architecture)
    arguments: dict[str, Any] = {"img_size": image_size} if usual and usual.fixed_input_size else {}
    try:
        network = timm.create_model(architecture, pretrained=False, num_classes=0, **arguments)
        with torch.no_grad():
            features = network.eval()(torch.zeros(2, 3, image_size, image_size)).shape[1]
    except Exception as error:  # each family of models objects in its own way
        size = usual.input_size[-1] if usual else 224
        if size == image_size:
            raise UsageError(f"timm cannot make an encoder of {name} ({error}): choose another") from error
        raise UsageError(f"{name} cannot take pictures of {image_size} px: use --image-size {size}") from error
    return Encoder(network.train(), features, arguments)
