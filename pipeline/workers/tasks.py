"""The work done for each input. These are plain functions that know nothing of where they run."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple, Self

import av
import cv2

from ...shards.base.errors import DeniedError, PatchtrailError, StorageError, UnreadableError
from ...shards.format.records import Video
from .. import libraries
from ..inputs.fetching import fetch
from ..inputs.finding import Input
from ..mine import Miner
from ..settings import BuildSettings
from ..video.container import UnreadableVideo
from ..video.decode import open_decoder
from .executor import Crash
from .watchdog import Limits, Watchdog
from .workspace import Part, Receipt, Workspace, in_parts


class Unread(NamedTuple):
    """The outcome for an input that was not to be had as it was listed. Nothing is stored for it."""

    reason: str
    denied: bool

    @classmethod
    def of(cls, error: UnreadableError) -> Self:
        return cls(str(error), isinstance(error, DeniedError))


def identify(workspace: Workspace, item: Input) -> str | Unread:
    try:
        with fetch(item) as (_, video):
            pass
    except UnreadableError as error:
        return Unread.of(error)
    workspace.write_hash(item, video)
    return video


def mine(workspace: Workspace, item: Input, settings: BuildSettings, limits: Limits | None) -> Receipt | Unread:
    """Decode one video into parts, and store a receipt for them. Only a fault of storage raises."""
    cv2.setNumThreads(1)
    suffix = PurePosixPath(item.location).suffix

    def decode(file: BinaryIO, video: str) -> tuple[Video, list[Part]]:
        try:
            with (
                Watchdog(limits, lambda cause: workspace.write_crash_note(item, cause)) as watchdog,
                open_decoder(file, suffix, settings.clip_step_seconds, watchdog.heartbeat) as decoder,
            ):
                miner, parts = Miner(decoder, video, settings), []
                for stream, samples in in_parts(miner.samples(), settings.shard_bytes):
                    with watchdog.paused():
                        parts.append(workspace.write_part(stream, samples))
                return miner.row(item.source), parts
        except UnreadableError as error:  # the corpus's storage refused, which is not this input's fault
            raise StorageError(str(error)) from None
        except PatchtrailError:
            raise
        except Exception as error:  # whatever one file provokes, the other thousands go on
            return Video(item.source, "failed", video, _cause(error)), []

    return _with_receipt(workspace, item, decode)


def record_crash(workspace: Workspace, item: Input, crash: Crash) -> Receipt | Unread:
    """Record a video that keeps taking its worker down with it."""
    guess = "the decoder ran out of memory" if crash.out_of_memory else "the decoder crashed"
    cause = f"{workspace.read_crash_note(item) or guess} ({crash.attempts} attempts)"
    return _with_receipt(workspace, item, lambda _, video: (Video(item.source, "failed", video, cause), []))


def _with_receipt(
    workspace: Workspace, item: Input, read: Callable[[BinaryIO, str], tuple[Video, list[Part]]]
) -> Receipt | Unread:
    try:
        with fetch(item) as (file, video):
            row, parts = read(file, video)
    except UnreadableError as error:
        return Unread.of(error)
    receipt = Receipt(replace(row, bytes=item.size), tuple(parts), libraries.installed())
    workspace.write_receipt(item, receipt)
    return receipt


def _cause(error: Exception) -> str:
    if isinstance(error, UnreadableVideo):
        return str(error)
    if isinstance(error, MemoryError):
        return "the decoder ran out of memory"
    if isinstance(error, av.FFmpegError):
        return f"FFmpeg could not convert its frames: {error.strerror}"
    return f"mining it raised {type(error).__name__}: {error}".partition("\n")[0]
