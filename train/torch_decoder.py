"""Decode and augment with torchvision, where there is no DALI."""

from collections.abc import Iterator, Sequence

import torch
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from .augment import Recipe, clipped


def decode(
    work: Iterator[tuple[list[bytes], Recipe]], pictures: int, image_size: int, device: torch.device, threads: int
) -> Iterator[torch.Tensor]:
    for jpegs, recipe in work:
        encoded = [torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in jpegs]
        yield augmented(list(decode_jpeg(encoded, ImageReadMode.RGB, device)), recipe, image_size)


def augmented(pictures: Sequence[torch.Tensor], recipe: Recipe, image_size: int) -> torch.Tensor:
    """`pictures` are 8-bit, channels first, of any sizes."""
    resized = []
    for picture, (x, y, width, height), flip in zip(pictures, recipe.crops.tolist(), recipe.flips.tolist()):
        crop = picture[None, :, y : y + height, x : x + width]
        crop = crop.float() if crop.is_cuda else crop  # the CPU's 8-bit kernel is much the faster
        crop = functional.interpolate(crop, (image_size, image_size), mode="bilinear", antialias=True)
        resized.append(crop.flip(3) if flip else crop)
    pixels = torch.cat(resized).float().flatten(2).mT
    maps = torch.from_numpy(recipe.colours).to(pixels.device, non_blocking=True).mT
    return clipped(torch.baddbmm(maps[:, 3:], pixels, maps[:, :3]).unflatten(1, (image_size, image_size)))
