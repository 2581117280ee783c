"""Any of timm's networks, by name."""

import difflib
from typing import Any

import torch

from ...shards.base.errors import UsageError
from .base import Encoder
from .small import LAYOUTS

PREFIX = "timm:"
"""Marks the name of published weights."""


def timm_architecture(name: str) -> str:
    """`name` without the tag of its weights. Only listed names pass, since timm would fetch `hf-hub:...`."""
    import timm

    architecture = name.partition(".")[0]
    if name.startswith(PREFIX):
        raise UsageError(f"{name} names published weights: give it as --init")
    if ":" in name or not timm.is_model(architecture):
        near = difflib.get_close_matches(name, [*LAYOUTS, "small-subject", "pixels", *timm.list_models()], 3)
        hint = f"did you mean {' or '.join(near)}?" if near else "choose `small` or a timm name such as resnet18"
        raise UsageError(f"there is no encoder {name!r}: {hint}")
    return architecture


def timm_encoder(name: str, image_size: int) -> Encoder:
    import timm

    architecture = timm_architecture(name)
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
