"""The work done for each input. These are plain functions that know nothing of where they run."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

import av
import cv2

from ...shards.base.errors import PatchtrailError
from ...shards.format.records import STREAMS, Sample, Stream, Video
from ..inputs.fetching import fetch
from ..inputs.finding import Input
from ..mine import Miner
from ..settings import BuildSettings
from ..video.container import UnreadableVideo
from ..video.decode import open_decoder
from .executor import Crash
from .watchdog import Limits, Watchdog
from .workspace import Receipt, Workspace

LARGEST_PART_BYTES = 8_000_000
PARTS_PER_SHARD = 32
"""A shard is mixed from at least this many parts, and so from as many videos if there are enough."""


def identify(workspace: Workspace, item: Input) -> str:
    with fetch(item.location) as (_, video):
        workspace.write_hash(item, video)
        return video


def mine(workspace: Workspace, item: Input, settings: BuildSettings, limits: Limits | None) -> Receipt:
    """Decode one video into parts, and store a receipt for them. Only a fault of storage raises."""
    cv2.setNumThreads(1)
    part_bytes = min(settings.shard_bytes // PARTS_PER_SHARD, LARGEST_PART_BYTES)
    suffix = PurePosixPath(item.location).suffix
    with fetch(item.location) as (file, video):
        try:
            with (
                Watchdog(limits, lambda cause: workspace.write_crash_note(item, cause)) as watchdog,
                open_decoder(file, suffix, settings.clip_step_seconds, watchdog.heartbeat) as decoder,
            ):
                miner, parts = Miner(decoder, video, settings), []
                for stream, samples in _in_parts(miner.samples(), part_bytes):
                    with watchdog.paused():
                        parts.append(workspace.write_part(stream, samples))
                receipt = Receipt(miner.row(item.source), tuple(parts))
        except PatchtrailError:
            raise
        except Exception as error:  # whatever one file provokes, the other thousands go on
            receipt = Receipt(Video(item.source, "failed", video, _cause(error)))
    workspace.write_receipt(item, receipt)
    return receipt


def record_crash(workspace: Workspace, item: Input, crash: Crash) -> Receipt:
    """Record a video that keeps taking its worker down with it."""
    guess = "the decoder ran out of memory" if crash.out_of_memory else "the decoder crashed"
    cause = f"{workspace.read_crash_note(item) or guess} ({crash.attempts} attempts)"
    with fetch(item.location) as (_, video):
        receipt = Receipt(Video(item.source, "failed", video, cause))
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


def _in_parts(samples: Iterable[tuple[Stream, Sample]], part_bytes: int) -> Iterator[tuple[Stream, list[Sample]]]:
    held: dict[Stream, list[Sample]] = {stream: [] for stream in STREAMS}
    sizes = dict.fromkeys(STREAMS, 0)
    for stream, sample in samples:
        held[stream].append(sample)
        sizes[stream] += sum(map(len, sample.members.values()))
        if sizes[stream] >= part_bytes:
            yield stream, held[stream]
            held[stream], sizes[stream] = [], 0
    for stream, rest in held.items():
        if rest:
            yield stream, rest
