"""Cut runs of evenly spaced whole frames from a shot, with their sound."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..settings import BuildSettings
from ..video.decode import TimedFrame
from ..video.pictures.picture import Size
from ..video.sound import INTERLEAVE_SECONDS, Soundtrack

UNEVENNESS = 2.1
"""The longest gap between a clip's frames is at most this many times the shortest, which allows for a dropped frame."""
CHANGE_LEVELS = 10
CHANGED_SHARE = 0.002
"""Something changes if this share of the pixels moves by `CHANGE_LEVELS` from the first frame."""


class Clip(NamedTuple):
    shot: int
    times: list[float]
    stamp: float
    size: Size
    jpegs: list[bytes]
    sound: np.ndarray | None = None


class ClipCutter:
    def __init__(
        self, settings: BuildSettings, soundtrack: Soundtrack, dropped: Counter[str], starts: tuple[float, float]
    ) -> None:
        """Clips start between the two times of `starts`."""
        self._settings, self._soundtrack, self._dropped = settings, soundtrack, dropped
        self._frames: deque[TimedFrame] = deque(maxlen=settings.clip_frames)
        self._shot = -1
        self._next_start, self._last_start = starts[0] - 1e-6, starts[1] - 1e-6
        self._awaiting_sound: deque[Clip] = deque()
        soundtrack.keep_seconds = settings.clip_frames * max(settings.clip_step_seconds, 0.2)

    @property
    def earliest(self) -> float:
        """When the next clip would start, if it has begun."""
        return self._frames[0].time if self._frames else np.inf

    def add(self, frame: TimedFrame, shot: int) -> Iterator[Clip]:
        """Take the next frame, and give the clips whose sound must have been read by now."""
        if shot != self._shot or frame.follows_idle:
            self._shot = shot
            self._frames.clear()
        if frame.for_clips and frame.time >= self._next_start and self._settings.clip_frames:
            self._frames.append(frame)
            if len(self._frames) == self._frames.maxlen and self.earliest < self._last_start:
                self._cut()
        yield from self.release(until=frame.time - INTERLEAVE_SECONDS)

    def release(self, until: float = np.inf) -> Iterator[Clip]:
        while self._awaiting_sound and self._awaiting_sound[0].times[-1] < until:
            clip = self._awaiting_sound.popleft()
            count, span = len(clip.times), clip.times[-1] - clip.times[0]
            # The sound runs on for one step past the last frame, for as long as that frame stands.
            seconds = span * count / (count - 1) if count > 1 else self._settings.clip_step_seconds
            yield clip._replace(sound=self._soundtrack.cut(clip.stamp, seconds, clip.times[0]))

    def _cut(self) -> None:
        frames, greys = list(self._frames), [each.picture.grey for each in self._frames]
        times = [frame.time for frame in frames]
        gaps = np.diff(times)
        step = float(gaps.mean()) if len(gaps) else 0.0
        if len(gaps) and gaps.max() > UNEVENNESS * gaps.min():
            if times[-1] < self._next_start + self._settings.clip_every_seconds + step * len(gaps):
                return  # a later start may be even
            self._dropped["uneven_clip"] += 1
        elif len(greys) > 1 and not any(_differ(greys[0], grey) for grey in greys[:0:-1]):
            self._dropped["still_clip"] += 1
        else:
            width, height = frames[0].picture.display.size
            scale = min(self._settings.clip_size / min(width, height), 1)
            size = round(width * scale), round(height * scale)
            jpegs = [frame.picture.jpeg((0, 0, width, height), size) for frame in frames]
            self._awaiting_sound.append(Clip(self._shot, times, frames[0].stamp, size, jpegs))
        self._next_start = times[0] + self._settings.clip_every_seconds - step / 2
        self._frames.popleft()
        while self._frames and self._frames[0].time < self._next_start:
            self._frames.popleft()


def _differ(first: np.ndarray, other: np.ndarray) -> bool:
    changed = cv2.blur(cv2.absdiff(first, other), (3, 3)) > CHANGE_LEVELS
    return int(np.count_nonzero(changed)) > CHANGED_SHARE * first.size
