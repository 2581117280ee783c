"""The networks that are trained: pictures in, one vector each out."""

from dataclasses import dataclass, field

import torch

from ..augment import MEAN, STD, Normalisation
from ..settings import LARGEST_PX, SMALLEST_PX
from .base import Encoder
from .from_timm import timm_encoder
from .own import is_own, own_encoder
from .pixels import pixels_encoder
from .small import LAYOUTS, small_encoder
from .subject import subject_encoder


@dataclass(frozen=True)
class Architecture:
    """All that decides an encoder, short of its weights."""

    name: str
    image_size: int
    """The size that it is laid out for. Most networks also take others."""
    mean: list[float] = field(default_factory=lambda: list(MEAN))
    std: list[float] = field(default_factory=lambda: list(STD))

    def __post_init__(self) -> None:
        if not (
            len(self.mean) == len(self.std) == 3 and min(self.std) > 0 and SMALLEST_PX <= self.image_size <= LARGEST_PX
        ):
            raise ValueError("its size, mean or deviation is out of range")

    def make(self, seed: int) -> Encoder:
        """This imports a user's own network, so the caller must know that the user has named it."""
        normalisation = Normalisation(tuple(self.mean), tuple(self.std))
        return make_encoder(self.name, self.image_size, seed)._replace(normalisation=normalisation)


def make_encoder(name: str, image_size: int, seed: int) -> Encoder:
    """The same arguments give the same random weights, so the untrained encoder can always be had again."""
    torch.default_generator.manual_seed(seed)
    if is_own(name):
        return own_encoder(name, image_size)
    if name == "pixels":
        return pixels_encoder(image_size)
    if name == "small-subject":
        return subject_encoder()
    return small_encoder(LAYOUTS[name], image_size) if name in LAYOUTS else timm_encoder(name, image_size)
