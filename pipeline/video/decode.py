"""Decode a video once, front to back, into the few pictures a second that mining looks at."""

import bisect
import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from .container import UnreadableVideo, open_video
from .damage import Damage
from .interlace import Deinterlacer
from .picture import Display, Picture
from .sound import Soundtrack
from .timeline import FrameSampler, Timeline

EVERY_FRAME_SECONDS = 1e-6
"""A step between clips' frames that makes the decoder give them all."""
LOOKAHEAD_PACKETS = 17
"""H.264 reorders at most 16 frames, so this far ahead every earlier timestamp is known."""
SEEK_MARGIN_SECONDS = 0.5
"""Frames that are shown just before a keyframe may be stored after it."""
STAMPED_IN_DECODE_ORDER = ("avi", "asf")
EXACTLY_STAMPED = ("mov", "matroska", "flv")
SPLICEABLE = ("mpeg", "mpegts", "ogg")


class TimedFrame(NamedTuple):
    """A decoded frame that is whole and wanted, with its place in time."""

    picture: Picture
    time: float
    """Seconds from the first shown frame."""
    stamp: float
    """The same instant by the file's own clock, which its sound shares."""
    number: int
    """Its place among all the video's frames, from 1."""
    for_clips: bool
    follows_break: bool
    """Damage, a jump in time or a change of size lies between this frame and the one before."""


@contextlib.contextmanager
def open_decoder(
    file: BinaryIO, suffix: str, clip_step_seconds: float, heartbeat: Callable[[], None] = lambda: None
) -> Iterator["Decoder"]:
    """`heartbeat` is called for each packet, as a sign of life."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    with av.logging.Capture() as log, open_video(file, suffix) as (container, stream):
        yield Decoder(container, stream, Damage(log, container.format.name), FrameSampler(clip_step_seconds), heartbeat)


class Decoder:
    def __init__(
        self,
        container: InputContainer,
        stream: VideoStream,
        damage: Damage,
        sampler: FrameSampler,
        heartbeat: Callable[[], None],
    ) -> None:
        self._container, self._stream, self._heartbeat = container, stream, heartbeat
        self._format = container.format.name.partition(",")[0]
        self._tick_seconds = float(stream.time_base or 0)
        self._frame_seconds = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        self._sampler = sampler
        self._may_skip = self._format in EXACTLY_STAMPED and stream.codec_context.name == "h264"
        self._stamped_as_shown = stream.codec_context.reorder_depth == 0
        """Frames that are reordered must be seen to have reordered stamps, which a copy from an AVI lacks."""
        self._coming: list[int] = []
        """Sorted timestamps of the packets that have been read and whose frames are not yet shown."""
        self._skipped: set[int] = set()
        self._decode_order: deque[int | None] = deque()
        self._display: Display | None = None
        self._broken = self._interlaced = False
        self._read_whole = True

        self.frame_rate = 1 / self._frame_seconds
        self.damage = damage
        self.timeline = Timeline(self._format in SPLICEABLE)
        self.sound = Soundtrack(container, self.timeline)
        self.size = (0, 0)
        """The first picture's, as shown."""
        self.start_at = 0.0
        """Give no frame before this time. A file whose timestamps can be trusted is not even read until near it."""
        self.stop_at = math.inf
        """Read no further once the video's time has passed this."""
        self.position = 0
        """How far into the file reading has come, in bytes."""

    def frames(self) -> Iterator[TimedFrame]:
        deinterlacer: Deinterlacer[TimedFrame | None] = Deinterlacer()
        if self.start_at > SEEK_MARGIN_SECONDS and self._format in EXACTLY_STAMPED:
            self._seek(self.start_at - SEEK_MARGIN_SECONDS)
        for frame in self._decoded():
            yield from self._finished(deinterlacer.push(frame, self._consider(frame)))
        yield from self._finished(deinterlacer.flush())
        self._pass_skipped(None)
        if self.timeline.frames == 0:
            raise UnreadableVideo(f"none of its {self._stream.codec_context.name} frames could be decoded")

    def _seek(self, time: float) -> None:
        """To the keyframe before `time`. Times count from the first frame that decodes, so that is found first."""
        with contextlib.suppress(av.FFmpegError):
            first = next(self._container.decode(self._stream), None)
            if first is not None and first.pts is not None:
                self._container.seek(first.pts + round(time / self._tick_seconds), stream=self._stream)
                self.timeline.begin_at(first.pts * self._tick_seconds, time)
                self._read_whole = False
                return
        self._container.seek(0)

    @staticmethod
    def _finished(results: list[tuple[av.VideoFrame, TimedFrame | None]]) -> Iterator[TimedFrame]:
        for frame, timed in results:
            if timed:
                yield timed._replace(picture=Picture(frame, timed.picture.display))

    def _packets(self) -> Iterator[tuple[av.Packet, bool]]:
        """The video's packets, some way behind the demuxer, and whether data was lost before each. Sound is decoded."""
        waiting: deque[tuple[av.Packet, bool]] = deque()
        streams = [self._stream, *([self.sound.stream] if self.sound.stream else [])]
        count, cut_short, lost = 0, False, False
        try:
            for packet in self._container.demux(streams):
                self._heartbeat()
                if self.timeline.now > self.stop_at:
                    self._read_whole = False
                    break
                if packet.size == 0:
                    continue
                self.position = max(self.position, packet.pos or 0)
                cut_short = packet.is_corrupt
                lost |= self.damage.demuxer_lost_its_place()
                if packet.stream_index != self._stream.index:
                    self.sound.add_packet(packet, self.timeline.now + len(waiting) * self._frame_seconds)
                    continue
                count += 1
                waiting.append((packet, lost))
                lost = False
                if self._may_skip and packet.pts is not None and not packet.is_discard:
                    self._stamped_as_shown |= bool(self._coming) and packet.pts < self._coming[-1]
                    bisect.insort(self._coming, packet.pts)
                if len(waiting) > LOOKAHEAD_PACKETS:
                    yield waiting.popleft()
        except av.FFmpegError:
            cut_short = True
        self.damage.demuxer_lost_its_place()
        yield from waiting
        indexed = len(self._stream.index_entries) if self._format == "mov" and self._read_whole else 0
        self.damage.cut_short = cut_short or count < indexed

    def _decoded(self) -> Iterator[av.VideoFrame]:
        codec = self._stream.codec_context
        for packet, follows_loss in self._packets():
            if self._may_skip and self._stamped_as_shown:
                codec.skip_frame = "NONREF" if self._skips(packet) else "DEFAULT"
            elif self._format in STAMPED_IN_DECODE_ORDER:
                self._decode_order.append(packet.dts)
                while len(self._decode_order) > codec.reorder_depth + 1:
                    self._decode_order.popleft()  # its packet gave no frame
            try:
                frames, failed = codec.decode(packet), False
            except av.FFmpegError:
                frames, failed = [], True
            self.damage.see_packet(packet, failed or (follows_loss and not packet.is_keyframe))
            yield from frames
        with contextlib.suppress(av.FFmpegError):
            yield from codec.decode(None)
        self.damage.decoder_complained()

    def _skips(self, packet: av.Packet) -> bool:
        """Whether the sampler will pass this frame over, so that it matters only as a reference."""
        if packet.pts is None or packet.is_discard or not self._display or self._interlaced:
            return False
        if self._coming.count(packet.pts) > 1:
            return False  # which of the twins was left out could not be told
        sampler = self._sampler
        for ticks in self._coming[: bisect.bisect_right(self._coming, packet.pts)]:
            sampler = sampler.after(ticks * self._tick_seconds + self.timeline.offset)
        if not sampler.takes:
            self._skipped.add(packet.pts)
        return not sampler.takes

    def _pass_skipped(self, shown: int | None) -> None:
        """Account for the frames that were left undecoded before the one stamped `shown`."""
        while self._coming and (shown is None or self._coming[0] <= shown):
            ticks = self._coming.pop(0)
            if ticks in self._skipped and ticks != shown:
                self._tick(ticks)
            self._skipped.discard(ticks)
            if ticks == shown:
                return

    def _stamp(self, frame: av.VideoFrame) -> int | None:
        if self._format in STAMPED_IN_DECODE_ORDER:
            return self._decode_order.popleft() if self._decode_order else None
        if frame.pts is not None:
            self._pass_skipped(frame.pts)
            if self._may_skip and self._stamped_as_shown:
                return frame.pts  # FFmpeg's best effort is wrong once frames are left out
        return frame.best_effort_timestamp

    def _tick(self, ticks: int | None) -> None:
        expected, duration = self.timeline.end, self._frame_seconds
        self._broken |= self.timeline.advance(None if ticks is None else ticks * self._tick_seconds, duration)
        if self.timeline.now - expected > duration:
            self._broken |= self.damage.see_gap()
        self._sampler = self._sampler.after(self.timeline.now)

    def _consider(self, frame: av.VideoFrame) -> TimedFrame | None:
        """Place a frame in time, and return it if it is both wanted and whole."""
        self._tick(self._stamp(frame))
        self._interlaced |= frame.interlaced_frame  # the deinterlacer needs each frame's neighbours

        if self._display is None or not self._display.fits(frame, self._stream):
            self._display = Display.of(frame, self._stream, first=self._display is None)
            self.size = self.size if any(self.size) else self._display.size
            self._broken = True
        if not self.damage.trusts(frame):
            self._broken = True
            return None
        if not self._sampler.takes or self.timeline.now < self.start_at:
            return None
        now, broken, self._broken = self.timeline.now, self._broken, False
        return TimedFrame(
            Picture(frame, self._display),
            now,
            now - self.timeline.offset,
            self.timeline.frames,
            self._sampler.for_clips,
            broken,
        )
