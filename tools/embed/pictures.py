"""The pictures that one input gives to be embedded."""

import logging
import math
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

import torch
from PIL import Image

from ...pipeline.inputs.fetching import fetch
from ...pipeline.inputs.finding import Input
from ...pipeline.video.decode import EVERY_FRAME_SECONDS, open_decoder
from ...shards.base.errors import PatchtrailError
from ...train.data.pictures import PICTURE_SUFFIXES, Preprocessing

log = logging.getLogger(__name__)

CLOCK_SLACK_SECONDS = 0.002


class Row(NamedTuple):
    source: str
    time: float | None
    """None for a picture."""
    picture: torch.Tensor


def rows_of(item: Input, preprocessing: Preprocessing, rate: float) -> Iterator[Row]:
    """A bad input is named, and gives what it can. Raises only if storage fails, or will not give this input."""
    suffix, given = PurePosixPath(item.location).suffix.lower(), 0
    try:
        with fetch(item) as (file, _):
            if suffix not in PICTURE_SUFFIXES:
                for time, picture in _frames(file, item.source, suffix, rate):
                    yield Row(item.source, time, preprocessing.square(picture))
                    given += 1
            elif (square := preprocessing.read(file, item.source)) is not None:
                yield Row(item.source, None, square)
    except PatchtrailError:
        raise
    except Exception as error:  # whatever one file provokes, the other thousands go on
        log.warning("left out %s%s: %s", "the rest of " * bool(given), item.source, str(error) or type(error).__name__)


def _frames(file: BinaryIO, source: str, suffix: str, rate: float) -> Iterator[tuple[float, Image.Image]]:
    """The first frame at or after each tick of the rate."""
    due = 0
    with open_decoder(file, suffix, EVERY_FRAME_SECONDS) as decoder:
        for frame in decoder.frames():
            tick = math.floor((frame.time + CLOCK_SLACK_SECONDS) * rate)
            if tick >= due:
                due = tick + 1
                yield round(frame.time, 6), Image.fromarray(frame.picture.rgb())
        if decoder.damage.verdict:
            log.warning("%s is %s", source, decoder.damage.verdict)
