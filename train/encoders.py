"""The networks that are trained: pictures in, one vector each out."""

import difflib
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import nn

from ..shards.errors import UsageError
from .world import GlobalBatchNorm

SMALL = "small"
SMALL_CHANNELS = (3, 24, 48, 96, 192)


class Encoder(NamedTuple):
    network: nn.Module
    features: int
    timm_arguments: dict[str, Any] | None
    """What `timm.create_model` needs beside the name; None if the network is not timm's."""


def make_encoder(name: str, image_size: int, seed: int) -> Encoder:
    """The same arguments give the same random weights, so the untrained encoder can always be had again."""
    torch.manual_seed(seed)
    if name == SMALL:
        return Encoder(_small(image_size), 4 * SMALL_CHANNELS[-1], None)
    return _from_timm(name, image_size)


def _small(image_size: int) -> nn.Module:
    """Four convolutions, averaged over each quarter of the picture."""
    layers: list[nn.Module] = []
    for depth, (inputs, outputs) in enumerate(pairwise(SMALL_CHANNELS)):
        stride = 2 if depth == 0 and image_size > 48 else 1
        layers.append(nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False))
        layers += [nn.MaxPool2d(2)] * (depth < 3)  # first, so that the rest works on a quarter as much
        layers += [GlobalBatchNorm(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten())


def _from_timm(name: str, image_size: int) -> Encoder:
    import timm

    # Only listed names: timm would fetch `hf-hub:...`, and a run's config may come from a stranger.
    architecture = name.partition(".")[0]
    if ":" in name or not timm.is_model(architecture):
        near = difflib.get_close_matches(name, [SMALL, *timm.list_models()], 3)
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
