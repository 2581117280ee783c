"""The work done for each input. These are plain functions that know nothing of where they run."""

import contextlib
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import av
import cv2

from ...shards.base.errors import DeniedError, MissingFileError, PatchtrailError, StorageError, UnreadableError
from ...shards.base.times import as_clock
from ...shards.format.records import Video, checksum
from .. import libraries, segments
from ..inputs.fetching import open_input
from ..inputs.input import Input
from ..inputs.signal_logs import signals_beside
from ..inputs.source import Source
from ..mine import Miner, Stretch
from ..mining.finding.background import MEMORY_SECONDS
from ..settings import BuildSettings
from ..video.decode import Decoder, Reading, open_decoder
from ..video.reading.container import UnreadableVideo
from .executor import Crash
from .receipts import Receipt, Split
from .watchdog import Limits, Watchdog
from .workspace import Workspace, in_parts

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """A video to mine, or one segment of a long one."""

    item: Input
    file_hash: str | None = None
    earlier: Video | None = None
    """The row of a smaller file that had this source, and which may since have grown."""
    split: Split | None = None
    segment: int = 0

    @property
    def video_name(self) -> str:
        """What the video's split is stored under."""
        item = self.item
        return checksum(f"{item.scope.video(self.file_hash or '')} {item.mask_hash} {item.frame_rate}".encode())

    @property
    def segment_name(self) -> str:
        return f"{self.video_name}-{self.segment}"


class Unread(NamedTuple):
    """The outcome for an input that was not to be had as it was listed. Nothing is stored for it."""

    reason: str
    denied: bool

    @classmethod
    def of(cls, error: UnreadableError) -> Self:
        return cls(str(error), isinstance(error, DeniedError))


Outcome = Receipt | Split | Unread


def identify(workspace: Workspace, item: Input) -> str | Unread:
    try:
        with open_input(item) as source:
            hashes = source.hashes()
    except UnreadableError as error:
        return Unread.of(error)
    workspace.write_hashes(item, hashes)
    return hashes.file


def mine(workspace: Workspace, job: Job, settings: BuildSettings, skip_idle: bool, limits: Limits | None) -> Outcome:
    """Decode a video or a segment into parts; or split a video that is long. Only a fault of storage raises."""
    cv2.setNumThreads(1)

    def decode(source: Source, watchdog: Watchdog) -> Receipt | Split:
        with decoding(source, job.item, settings, watchdog.heartbeat) as decoder:
            if job.split:
                row, stretch = job.split.row, job.split.stretches[job.segment]
            else:
                grew = _has_grown(source, job.earlier)
                stretch = _stretch(job.item, job.earlier if grew else None)
                if source.has_ranges and segments.is_long(decoder, stretch, source.size):
                    stretches, seconds = segments.cut(decoder, stretch)
                    return Split(replace(_row(source, job), seconds=seconds), tuple(stretches))
                source.hashes(keep=True)
                row = _row(source, job)
            with watchdog.paused():
                signals = signals_beside(job.item)
            if signals.note and not job.segment:
                log.warning("%s: %s", job.item.source, signals.note)
            miner, parts = Miner(decoder, str(row.video), settings, stretch, skip_idle, signals), []
            for stream, samples in in_parts(miner.samples(), settings.shard_bytes):
                with watchdog.paused(), _blaming_storage():
                    parts.append(workspace.write_part(stream, samples))
            if stretch.start and not (row.continues or job.split or decoder.counted):
                raise UnreadableVideo(f"it ends at {as_clock(decoder.timeline.end)}, before its start_seconds")
            return Receipt(miner.row(row), tuple(parts), libraries.installed(), miner.signer.finish(), miner.findings)

    def guarded(source: Source) -> Receipt | Split:
        try:
            with Watchdog(limits, lambda cause: workspace.write_crash_note(job.item, cause)) as watchdog:
                source.waiting = watchdog.paused
                return decode(source, watchdog)
        except PatchtrailError:
            raise
        except Exception as error:  # whatever one file provokes, the other thousands go on
            return _failure(source, job, _cause(error))

    return _recorded(workspace, job, guarded)


def record_crash(workspace: Workspace, job: Job, crash: Crash) -> Outcome:
    """Record a video that keeps taking its worker down with it."""
    guess = "the decoder ran out of memory" if crash.out_of_memory else "the decoder crashed"
    cause = f"{workspace.read_crash_note(job.item) or guess} ({crash.attempts} attempts)"
    return _recorded(workspace, job, lambda source: _failure(source, job, cause))


@contextlib.contextmanager
def decoding(
    source: Source, item: Input, settings: BuildSettings, heartbeat: Callable[[], None] = lambda: None
) -> Iterator[Decoder]:
    reading = Reading(item.scope.stream, item.frame_rate, source.frame_sizes, item.mask)
    with (
        source.open() as file,
        open_decoder(file, source.suffix, settings.clip_step_seconds, heartbeat, reading) as decoder,
    ):
        yield decoder


def bare_row(item: Input, file_hash: str | None = None) -> Video:
    """A failed row that says what was asked for."""
    start, end, stream = item.scope
    return Video(
        item.source,
        "failed",
        file_hash and item.scope.video(file_hash),
        start_seconds=start or None,
        end_seconds=end if end < math.inf else None,
        stream=stream,
        ignore_mask=item.mask and item.mask.source,
        mask_hash=item.mask_hash,
        file_hash=file_hash,
    )


def _recorded(workspace: Workspace, job: Job, read: Callable[[Source], Receipt | Split]) -> Outcome:
    item, earlier = job.item, job.earlier
    known = workspace.read_hashes(item, job.file_hash) if job.file_hash else None
    try:
        with open_input(item, known) as source:
            if earlier and earlier.status == "removed" and _has_grown(source, earlier):
                outcome = Receipt(replace(_row(source, job), status="removed", reason=earlier.reason), (), {})
            else:
                outcome = read(source)
            hashes = source.hashes()
            if job.split and hashes.file != job.file_hash:
                raise UnreadableError("it changed between its segments; run the command again once it is still")
    except UnreadableError as error:
        return Unread.of(error)
    if isinstance(outcome, Split):
        workspace.write_hashes(item, hashes)
        workspace.write_split(job._replace(file_hash=hashes.file).video_name, outcome)
    elif job.split:
        workspace.write_segment(job.segment_name, outcome)
    else:
        workspace.write_receipt(item, outcome)
    return outcome


def _row(source: Source, job: Job) -> Video:
    """All that is known of a video before it is mined."""
    row = replace(
        bare_row(job.item, source.hashes().file), bytes=job.item.size, middle_hash=source.middle_hash(source.size)
    )
    if job.earlier and _has_grown(source, job.earlier):
        return replace(row, continues=job.earlier.video, from_seconds=_stretch(job.item, job.earlier).start)
    return row


def _failure(source: Source, job: Job, cause: str) -> Receipt:
    row = replace(bare_row(job.item, source.hashes().file), reason=cause, bytes=job.item.size)
    return Receipt(row, (), libraries.installed())


def _has_grown(source: Source, earlier: Video | None) -> bool:
    if earlier is None or earlier.bytes >= source.size:
        return False
    if earlier.middle_hash:
        return source.middle_hash(earlier.bytes) == earlier.middle_hash
    return source.prefix_hash(earlier.bytes) == earlier.file_hash


def _stretch(item: Input, earlier: Video | None) -> Stretch:
    """What was asked for, without what the file held before it grew."""
    start, end, _ = item.scope
    reached = round(max(earlier.from_seconds, start) + earlier.seconds, 6) if earlier else start
    return Stretch(max(reached - MEMORY_SECONDS, start), max(reached - 1e-3 * bool(earlier), start), end, end)


@contextlib.contextmanager
def _blaming_storage() -> Iterator[None]:
    """If the corpus's storage refuses, that is not this input's fault."""
    try:
        yield
    except (UnreadableError, MissingFileError) as error:
        raise StorageError(str(error)) from None


def _cause(error: Exception) -> str:
    if isinstance(error, UnreadableVideo):
        return str(error)
    if isinstance(error, MemoryError):
        return "the decoder ran out of memory"
    if isinstance(error, av.FFmpegError):
        return f"FFmpeg could not convert its frames: {error.strerror}"
    return f"mining it raised {type(error).__name__}: {error}".partition("\n")[0]
