"""Whole pictures from a video: at a steady rate, or at one time."""

import logging
import math
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

from PIL import Image

from ..pipeline.video.decode import EVERY_FRAME_SECONDS, open_decoder
from ..pipeline.video.reading.container import UnreadableVideo

log = logging.getLogger(__name__)

CLOCK_SLACK_SECONDS = 0.002


def frames_at_rate(file: BinaryIO, source: str, rate: float) -> Iterator[tuple[float, Image.Image]]:
    """The first frame at or after each tick, with its time."""
    due = 0
    with open_decoder(file, PurePosixPath(source).suffix, EVERY_FRAME_SECONDS) as decoder:
        for frame in decoder.frames():
            tick = math.floor((frame.time + CLOCK_SLACK_SECONDS) * rate)
            if tick >= due:
                due = tick + 1
                yield round(frame.time, 6), Image.fromarray(frame.picture.rgb())
        if decoder.damage.verdict:
            log.warning("%s is %s", source, decoder.damage.verdict)


def frame_at(file: BinaryIO, source: str, time: float) -> Image.Image:
    """The first frame at or after `time`."""
    with open_decoder(file, PurePosixPath(source).suffix, EVERY_FRAME_SECONDS) as decoder:
        decoder.start_at = time - CLOCK_SLACK_SECONDS
        for frame in decoder.frames():
            return Image.fromarray(frame.picture.rgb())
        raise UnreadableVideo(f"its last frame is at {decoder.timeline.now:g} s")
