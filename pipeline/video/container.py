"""Open a video file so that it can reach nothing but its own bytes, or say why it cannot be opened."""

import contextlib
import re
from collections.abc import Iterator
from typing import BinaryIO, cast

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from ...shards.base.errors import StorageError

MAX_PIXELS = 8192 * 4352
"""8K, with the padding that codecs add."""

# Self-contained containers only: no playlist, script or picture sequence, which name other files.
# Sound-only formats are here so that they can be refused for the right reason.
FORMATS = (
    "mov,matroska,avi,asf,flv,live_flv,mpeg,mpegts,mpegvideo,mxf,dv,ogg,gif,apng,h261,h263,h264,hevc,vvc,"
    "av1,obu,ivf,m4v,mjpeg,mpjpeg,vc1,dnxhd,dirac,nut,rm,wtv,dhav,gxf,nsv,swf,yuv4mpegpipe,flac,mp3,wav,aac,ac3"
)
SIGNATURES = {
    rb"(?i)\A\W*(<!doctype|<html|<head|<body)": "it is a web page, not a video",
    rb"(?i)\A\W*(#?EXTM3U|ffconcat|\[playlist\]|.{0,200}<MPD)": "it is a playlist; give the videos that it names",
    rb"\Aversion https://git-lfs": "it is a Git LFS pointer; fetch the video with `git lfs pull`",
    rb"\A(\xff\xd8\xff|\x89PNG)": "it is a still picture, not a video",
}


class UnreadableVideo(Exception):
    """A verdict on the file itself. The message becomes the `reason` of its row."""


@contextlib.contextmanager
def open_video(file: BinaryIO, suffix: str) -> Iterator[tuple[InputContainer, VideoStream]]:
    """`suffix` is a hint for the few formats that have no signature."""
    head = file.read(512)
    file.seek(0)
    if not head:
        raise UnreadableVideo("the file is empty")
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    try:
        container = av.open(
            cast(BinaryIO, _Reader(file, suffix)),
            "r",
            container_options=options,
            options={"max_pixels": str(MAX_PIXELS)},
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise UnreadableVideo(_diagnose(head)) from error
    with container:
        yield container, _main_stream(container)


def too_large(width: int, height: int) -> UnreadableVideo:
    return UnreadableVideo(f"its frames are {width}x{height}, above the limit of 8K (8192x4320)")


def _diagnose(head: bytes) -> str:
    for signature, cause in SIGNATURES.items():
        if re.search(signature, head, re.DOTALL):
            return cause
    if head[4:8] == b"ftyp":
        return "its index (the moov atom) is missing or damaged: the recording or the copy was cut short"
    return "it is in no known video format, or its header is damaged"


def _main_stream(container: InputContainer) -> VideoStream:
    films = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not films:
        sound = "sound and a cover picture" if container.streams.video else "sound"
        raise UnreadableVideo(f"it holds {sound} but no video" if container.streams.audio else "it holds no video")
    best = container.streams.best("video")
    stream = next((film for film in films if best and film.index == best.index), films[0])
    decoder = stream.codec_context
    if decoder is None:
        raise UnreadableVideo("there is no decoder for its video codec")
    if decoder.width * decoder.height > MAX_PIXELS:
        raise too_large(decoder.width, decoder.height)
    decoder.thread_count = 1  # more can hide a truncation, and Ray already fills the cores
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


class _Reader:
    """Keeps a fault of the disk apart from a fault of the video, which FFmpeg would report alike."""

    def __init__(self, file: BinaryIO, suffix: str) -> None:
        self._file = file
        self.name = "video" + (suffix if suffix[1:].isalnum() and suffix.isascii() else "")
        self.tell = file.tell

    def read(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except OSError as error:
            raise StorageError(f"cannot read {self._file.name}: {error.strerror}") from error

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # a damaged index points outside the file
            return -1
