"""Decode and augment with torchvision, where there is no DALI."""

from collections.abc import Iterator, Sequence

import torch
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from ..augment import Transforms, clipped

CACHED_PIXELS = 100_000
"""A CPU colours this many at a time: a whole batch of floats would be fresh pages, which cost more than the sums."""


def decode(
    work: Iterator[tuple[list[bytes], Transforms]], pictures: int, image_size: int, device: torch.device, threads: int
) -> Iterator[torch.Tensor]:
    for jpegs, transforms in work:
        encoded = [torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in jpegs]
        if device.type == "cuda":  # on an H100, nvJPEG's own stream can overwrite memory that queued kernels still read
            torch.cuda.current_stream(device).synchronize()
        yield augmented(list(decode_jpeg(encoded, ImageReadMode.RGB, device)), transforms, image_size)


def augmented(pictures: Sequence[torch.Tensor], transforms: Transforms, image_size: int) -> torch.Tensor:
    """`pictures` are 8-bit, channels first, of any sizes."""
    resized = []
    for picture, (x, y, width, height), flip in zip(pictures, transforms.crops.tolist(), transforms.flips.tolist()):
        crop = picture[None, :, y : y + height, x : x + width]
        crop = crop.float() if crop.is_cuda else crop  # the CPU's 8-bit kernel is much the faster
        crop = functional.interpolate(crop, (image_size, image_size), mode="bilinear", antialias=True)
        resized.append(crop.flip(3) if flip else crop)
    device = resized[0].device
    maps = torch.from_numpy(transforms.colours).to(device, non_blocking=True).mT
    result = torch.empty(len(resized), image_size, image_size, 3, device=device)
    together = len(resized) if result.is_cuda else max(CACHED_PIXELS // image_size**2, 1)
    for start in range(0, len(resized), together):
        some = slice(start, start + together)
        pixels = torch.cat(resized[some]).float().flatten(2).mT
        torch.baddbmm(maps[some, 3:], pixels, maps[some, :3], out=result[some].flatten(1, 2))
    return clipped(result)
