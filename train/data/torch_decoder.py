"""Decode and augment with torchvision, where there is no DALI."""

from collections.abc import Iterator, Sequence

import torch
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from ..augment import Transforms
from .colour import coloured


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
    return coloured(torch.cat(resized).permute(0, 2, 3, 1), transforms.colours)
