"""The random numbers that augment a step. They are drawn here, so every decoder and rank gets the same."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from ..shards.base.settings import require_within

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
"""ImageNet's, as most encoders expect."""

RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
COLOUR_PARTS = (
    np.linalg.inv(RGB_TO_YIQ)
    @ [np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]]
    @ RGB_TO_YIQ
)
"""From RGB to its luma, its chroma, and that turned by 90 degrees. Any change of hue and saturation is their sum."""

DRAWS_PER_VIEW = 11
WIDEST_CROP = 4 / 3
JITTER_CHANCE = 0.8
HUE_DEGREES = 90
"""The largest turn of hue at a `colour_jitter` of 1."""


@dataclass(frozen=True, kw_only=True)
class Augment:
    min_crop: float = 0.3
    """The least share of the picture's largest square that a crop keeps. With 1, every crop is the central square."""
    flip: bool = True
    colour_jitter: float = 0.4
    """Brightness, contrast and saturation are each scaled by up to this share."""
    grey_chance: float = 0.2
    shared: bool = False
    """Treat all of a sample's views alike, so that the motion between them stays true."""

    def __post_init__(self) -> None:
        require_within(self, min_crop=(0.01, 1), colour_jitter=(0, 0.95), grey_chance=(0, 1))


PLAIN = Augment(min_crop=1, flip=False, colour_jitter=0, grey_chance=0, shared=True)
SAME_FOR_ALL_VIEWS = Augment(min_crop=0.5, shared=True)
"""For methods that depend on the motion between frames."""


class Normalisation(NamedTuple):
    """What is subtracted from RGB between 0 and 1, and what it is then divided by."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


IMAGENET = Normalisation(MEAN, STD)


class Transforms(NamedTuple):
    """What to do to each of some pictures."""

    crops: np.ndarray
    """x, y, width and height, in whole pixels."""
    flips: np.ndarray
    colours: np.ndarray
    """A 3x4 affine map from 8-bit RGB to what the encoder takes: the jitter and the normalisation in one."""


def draw_transforms(augment: Augment, draws: np.ndarray, sizes: np.ndarray) -> Transforms:
    """`draws` are uniform, [samples, views, DRAWS_PER_VIEW]; `sizes` are each sample's or view's width and height."""
    views = draws.shape[1]
    draws = draws[:, :1].repeat(views, axis=1) if augment.shared else draws
    area, shape, x, y, flip, jitter, grey, *colour = draws.reshape(-1, DRAWS_PER_VIEW).T
    sizes = np.broadcast_to(sizes.reshape(len(draws), -1, 2), (len(draws), views, 2)).reshape(-1, 2)

    cropping = augment.min_crop < 1
    side = sizes.min(axis=1) * np.sqrt(augment.min_crop + (1 - augment.min_crop) * area)
    stretch = WIDEST_CROP ** ((shape - 0.5) * cropping)
    extents = np.column_stack([side * stretch, side / stretch]).round().clip(1, sizes)
    corners = np.floor((sizes - extents + 1) * np.column_stack([x, y])) if cropping else (sizes - extents) // 2

    swings = (2 * np.column_stack(colour) - 1) * augment.colour_jitter * (jitter < JITTER_CHANCE)[:, None]
    colours = swings * [1, 1, 1, HUE_DEGREES] + [1, 1, 1, 0]
    colours[grey < augment.grey_chance, 2] = 0
    crops = np.column_stack([corners, extents])
    return Transforms(crops.astype(np.int32), ((flip < 0.5) & augment.flip).astype(np.int32), _colour_maps(*colours.T))


def normalised(pictures: torch.Tensor, by: Normalisation = IMAGENET) -> torch.Tensor:
    """From 8-bit RGB, channels first, to what an encoder takes."""
    mean, std = (255 * torch.tensor(by)[..., None, None]).to(pictures.device, non_blocking=True)
    return (pictures - mean).div_(std)


def eight_bit(pictures: torch.Tensor, by: Normalisation) -> torch.Tensor:
    """The inverse of `normalised`."""
    mean, std = 255 * torch.tensor(by)[..., None, None]
    return (pictures * std + mean).round().clamp(0, 255).byte()


def renormalised(pictures: torch.Tensor, was: Normalisation, by: Normalisation) -> torch.Tensor:
    if was == by:
        return pictures
    old_mean, old_std, mean, std = torch.tensor([*was, *by])[..., None, None].to(pictures, non_blocking=True)
    return torch.addcmul((old_mean - mean) / std, pictures, old_std / std)


def clipped(pictures: torch.Tensor) -> torch.Tensor:
    """Hold jittered pictures between black and white, in place. They come channels last and go channels first."""
    return pictures.clamp_(*_black_and_white(pictures.shape[2], pictures.device)).permute(0, 3, 1, 2)


@functools.cache
def _black_and_white(width: int, device: torch.device) -> tuple[torch.Tensor, ...]:
    """A whole row of each, since clamping to three numbers at a time is not vectorised."""
    levels = (torch.tensor([[[0.0]], [[1.0]]]) - torch.tensor(MEAN)) / torch.tensor(STD)
    return levels.repeat(1, width, 1).to(device).unbind()


def _colour_maps(brightness: np.ndarray, contrast: np.ndarray, saturation: np.ndarray, hue: np.ndarray) -> np.ndarray:
    turn = np.radians(hue)
    weights = np.stack([np.ones_like(turn), saturation * np.cos(turn), saturation * np.sin(turn)])
    linear = np.einsum("kn,kij->nij", weights * (brightness * contrast / 255), COLOUR_PARTS)
    offset = ((1 - contrast) * brightness / 2)[:, None] - MEAN  # contrast pivots on mid-grey
    return (np.dstack([linear, offset]) / np.array(STD)[:, None]).astype(np.float32)
