"""A user's own network, made by a function that they name as package.module:function."""

import inspect

import torch
from torch import nn

from ...shards.base.errors import UsageError
from ..importing import import_named
from .base import Encoder


def is_own(name: str) -> bool:
    module, colon, function = name.partition(":")
    return bool(colon) and module != "timm" and all(part.isidentifier() for part in (*module.split("."), function))


def own_encoder(name: str, image_size: int) -> Encoder:
    function = import_named(name)
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} cannot be called ({error}): make it a function with no arguments") from None
    if not isinstance(network := function(), nn.Module):
        raise UsageError(f"{name} gave a {type(network).__name__}: return a torch.nn.Module")
    try:
        with torch.no_grad():
            codes = network.eval()(torch.zeros(2, 3, image_size, image_size))
    except Exception as error:  # it is the user's code
        raise UsageError(
            f"{name} cannot take RGB pictures of {image_size} px ({error}): change --image-size"
        ) from error
    if not (isinstance(codes, torch.Tensor) and codes.ndim == 2):
        gave = list(codes.shape) if isinstance(codes, torch.Tensor) else f"a {type(codes).__name__}"
        raise UsageError(f"{name} turns two pictures into {gave}: pool and flatten, to give [pictures, features]")
    return Encoder(network.train(), codes.shape[1], None)
