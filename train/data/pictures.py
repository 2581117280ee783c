"""Read pictures as people have them into the squares that an encoder takes."""

import contextlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ...shards.base.errors import StorageError
from ...shards.storage.disk import open_regular

log = logging.getLogger(__name__)

PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".avif"}
)
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF", "AVIF")
TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. Pillow's `exif_transpose` also rewrites the other tags, and fails on a camera's odd ones."""

Image.MAX_IMAGE_PIXELS = 250_000_000  # phones take 200 million. Pillow warns above this, and refuses twice it


class Preprocessing(NamedTuple):
    image_size: int
    monochrome: bool
    whole_frame: bool = False
    """Squeeze all of the picture into the square, and do not cut out its middle."""

    def square(self, picture: Image.Image) -> torch.Tensor:
        """8-bit RGB, channels first."""
        size, bilinear = (self.image_size, self.image_size), Image.Resampling.BILINEAR
        picture = picture.resize(size, bilinear) if self.whole_frame else ImageOps.fit(picture, size, bilinear)
        picture = picture.convert("L").convert("RGB") if self.monochrome else picture
        return torch.from_numpy(np.array(picture)).permute(2, 0, 1)

    def read(self, file: Path | BinaryIO, name: object) -> torch.Tensor | None:
        """None, and a warning that names it, if the picture cannot be read."""
        picture = read_picture(file, name)
        return picture and self.square(picture)


def read_picture(file: Path | BinaryIO, name: object) -> Image.Image | None:
    """As a viewer shows it. None, and a warning that names it, if it cannot be read."""
    try:
        with (
            open_regular(file) if isinstance(file, Path) else file as source,
            Image.open(source, formats=FORMATS) as opened,
        ):
            return _as_shown(opened)
    except StorageError:
        raise
    except Exception as error:  # each format's reader objects in its own way
        cause = "it is in no known format" if isinstance(error, UnidentifiedImageError) else error
        log.warning("left out %s, which cannot be read: %s", name, cause)
        return None


def square_inside(box: Sequence[float], size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The square about a box of x, y, width and height, pushed inside a picture of that size."""
    x, y, width, height = box
    side = min(max(width, height), *size)
    left, top = (
        min(max(middle - side / 2, 0), limit - side) for middle, limit in zip((x + width / 2, y + height / 2), size)
    )
    return left, top, side, side


def cut_out(picture: Image.Image, box: Sequence[float]) -> Image.Image:
    x, y, width, height = box
    return picture.crop((round(x), round(y), round(x + width), round(y + height)))


def _as_shown(picture: Image.Image) -> Image.Image:
    """Upright RGB, with anything transparent over white."""
    picture.load()  # this turns a TIFF by itself
    with contextlib.suppress(Exception):  # broken EXIF leaves good pixels as they are
        if (turn := TO_UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            picture = picture.transpose(turn)
    if picture.mode == "F":
        raise ValueError("its pixels are floats, with no known white: save it with 8 or 16 bits")
    if picture.mode.startswith("I;16") or (picture.mode == "I" and np.asarray(picture).max() > 255):
        picture = Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))  # Pillow would clip them
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")
