"""The networks that are trained: pictures in, one vector each out."""

import torch

from .base import Encoder
from .from_timm import timm_encoder
from .small import LAYOUTS, small_encoder
from .subject import subject_encoder


def make_encoder(name: str, image_size: int, seed: int) -> Encoder:
    """The same arguments give the same random weights, so the untrained encoder can always be had again."""
    torch.default_generator.manual_seed(seed)
    if name == "small-subject":
        return subject_encoder()
    return small_encoder(LAYOUTS[name], image_size) if name in LAYOUTS else timm_encoder(name, image_size)
