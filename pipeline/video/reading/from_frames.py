"""Numbered pictures, laid end to end, as the packets of a video."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO

import av
from av.video.codeccontext import VideoCodecContext

from .container import prepared
from .packets import Arrival, StreamInfo

CODECS = {".jpg": "mjpeg", ".jpeg": "mjpeg", ".tif": "tiff"} | {
    f".{name}": name for name in ("png", "tiff", "bmp", "webp", "pgm", "ppm")
}


class FramesDemuxer:
    def __init__(self, file: BinaryIO, suffix: str, sizes: Sequence[int], frame_rate: float) -> None:
        self._file, self._sizes, self._starts, self._next = file, sizes, [0, *accumulate(sizes)], 0
        codec = av.CodecContext.create(CODECS[suffix.lower()], "r")
        assert isinstance(codec, VideoCodecContext)
        self.info = StreamInfo("frames", prepared(codec), 1 / frame_rate, 1 / frame_rate)
        self.streams = 1
        self.seconds: float | None = len(sizes) / frame_rate
        self.assumed_rate: float | None = frame_rate

    def arrivals(self) -> Iterator[Arrival]:
        for number in range(self._next, len(self._sizes)):
            self._file.seek(self._starts[number])
            packet = av.Packet(self._file.read(self._sizes[number]) or b"\0")  # an empty one would mean the end
            packet.pts = packet.dts = number
            packet.is_keyframe = True
            yield Arrival(packet, self.info, self._starts[number])

    def seek(self, ticks: int, position: int | None = None) -> None:
        self._next = min(ticks, len(self._sizes) - 1)
