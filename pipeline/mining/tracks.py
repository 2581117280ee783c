"""Turn the corners of a shot into tracks: a subject's box in a few views, a second from first to last.

A track is worked out once its last picture has arrived. Until then pictures are only held, so a
track that fails has cost no colour conversion and no JPEG.
"""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from ..settings import BuildSettings
from ..video.picture import Box
from .borders import Borders
from .follow import Follower
from .geometry import FlowFrame, Interval, Square
from .subjects import find_subjects

START_EVERY_SECONDS = 0.5
INTERVAL_SECONDS = 1 / 3
LENGTH_TOLERANCE = 0.15
"""A track's length may miss the setting by this share, since it must end on a frame."""
SHORTFALL_SECONDS = 0.05
REPEAT_OVERLAP = 0.25
TWIN_REACH = 1.5
TWIN_STRETCH = 1.3
EDGE_SHIFT_SHARE = 0.1
"""Boxes are pushed inside the picture. Pushes that differ by more than this share of a side are a slide."""
PINNED_PX = 2.5
LOOK_PX = 24
CORE_SHARE = 0.8
LEAST_LIKENESS = 0.45
IDENTICAL_LEVELS = 2.5
IDENTICAL_SIZE_SHARE = 0.1
CAP_BURST_SECONDS = 5


class Track(NamedTuple):
    frames: list[FlowFrame]
    boxes: list[Box]


class Tracker:
    def __init__(self, settings: BuildSettings, dropped: Counter[str]) -> None:
        self._settings, self._dropped = settings, dropped
        self._frames: list[FlowFrame] = []
        self._starts: deque[float] = deque()
        self._last_start = -np.inf
        self._minute, self._taken_this_minute = 0, 0

    def starts_at(self, time: float) -> bool:
        """Whether tracks will start at this time, so that the picture should be given fresh corners."""
        return time - self._last_start >= START_EVERY_SECONDS - 1e-6

    def add(self, frame: FlowFrame, start: bool) -> Iterator[Track]:
        """Take the shot's next frame, and give the tracks that it completes."""
        now = frame.time
        if start:
            self._starts.append(now)
            self._last_start = now
        self._frames.append(frame)
        while self._starts and now >= self._starts[0] + self._settings.track_seconds - 1e-6:
            yield from self._finish_oldest()
        oldest = self._starts[0] if self._starts else now
        self._frames = [frame for frame in self._frames if frame.time >= oldest]

    def end_shot(self) -> Iterator[Track]:
        while self._starts:
            yield from self._finish_oldest()
        self._frames = []

    def _finish_oldest(self) -> Iterator[Track]:
        start, length = self._starts.popleft(), self._settings.track_seconds
        frames = [frame for frame in self._frames if frame.time >= start]
        times = np.array([frame.time for frame in frames]) - start

        def evenly(count: int, until: float) -> list[int]:
            return np.abs(times - np.linspace(0, until, count)[:, None]).argmin(axis=1).tolist()

        reached = times[evenly(2, length)[1]]
        views = evenly(self._settings.views, reached)
        stops = sorted({*views, *evenly(round(reached / INTERVAL_SECONDS) + 1, reached)})
        intervals = [Interval(frames[here : there + 1]) for here, there in pairwise(stops)]
        subjects = find_subjects(intervals[0], self._settings.subjects == "any") if intervals else []
        cut_short = times[-1] < length - SHORTFALL_SECONDS
        if cut_short or abs(reached - length) > LENGTH_TOLERANCE * length or len(set(views)) < len(views):
            self._dropped["cut" if cut_short else "few_frames"] += len(subjects)
            return

        viewed = [frames[view] for view in views]
        follower = Follower(intervals)
        kept: list[list[Square]] = []
        for subject in subjects:
            squares = []
            if any(subject.square.overlap(others[0]) > REPEAT_OVERLAP for others in kept):
                fault = "repeat"
            elif self._over_cap(start):
                fault = "cap"
            else:
                trail = dict(zip(stops, follower.follow(subject)))
                squares = [trail[view] for view in views if view in trail]
                fault = _fault(squares, viewed, kept) if len(trail) == len(stops) else "lost"
            if fault:
                self._dropped[fault] += 1
                continue
            kept.append(squares)
            self._taken_this_minute += 1
            yield Track(viewed, [_box(*each) for each in zip(squares, viewed)])

    def _over_cap(self, time: float) -> bool:
        """The minute's allowance is released bit by bit, so that a busy start cannot use it all."""
        minute, seconds = divmod(time, 60)
        if minute != self._minute:
            self._minute, self._taken_this_minute = minute, 0
        allowed = self._settings.triplets_per_minute * min((seconds + CAP_BURST_SECONDS) / 60, 1)
        return self._taken_this_minute >= allowed


def _fault(squares: list[Square], frames: list[FlowFrame], kept: list[list[Square]]) -> str | None:
    """Why these views are not worth storing, as a key of `TRACK_DROPS`."""
    inside = [_pushed_inside(square, frame.borders) for square, frame in zip(squares, frames)]
    pushes = [(moved.centre - square.centre) / square.side for moved, square in zip(inside, squares)]
    if max(abs(push - pushes[0]) for push in pushes) > EDGE_SHIFT_SHARE:
        return "left_frame"
    if max(abs(each.centre - squares[0].centre) + abs(each.span - squares[0].span) / 2 for each in squares) < PINNED_PX:
        return "pinned"
    if any(_is_twin(squares, others) for others in kept):
        return "repeat"
    ends = (0, -1)
    cores = [_look(frames[end].grey, Square(squares[end].centre, squares[end].span * CORE_SHARE)) for end in ends]
    if cv2.matchTemplate(cores[0], cores[1], cv2.TM_CCOEFF_NORMED)[0, 0] < LEAST_LIKENESS:
        return "changed"
    first, last = (_look(frames[end].grey, inside[end]) for end in ends)
    same_size = abs(squares[-1].side / squares[0].side - 1) < IDENTICAL_SIZE_SHARE  # nearer shows more detail
    return "identical" if same_size and cv2.absdiff(first, last).mean() < IDENTICAL_LEVELS else None


def _look(grey: np.ndarray, square: Square) -> np.ndarray:
    """A small picture of the square, turned as the square is."""
    across = square.span / LOOK_PX
    origin = square.centre - across * (LOOK_PX - 1) / 2 * (1 + 1j)
    to_grey = np.array([[across.real, -across.imag, origin.real], [across.imag, across.real, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    look = cv2.warpAffine(grey, to_grey, (LOOK_PX, LOOK_PX), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.blur(look, (3, 3))


def _pushed_inside(square: Square, borders: Borders) -> Square:
    side = min(square.side, borders.width - 2 * borders.bar_x, borders.height - 2 * borders.bar_y)
    axes = (square.centre.real, borders.bar_x, borders.width), (square.centre.imag, borders.bar_y, borders.height)
    x, y = (min(max(at + 0.5, bar + side / 2), limit - bar - side / 2) - 0.5 for at, bar, limit in axes)
    return Square(complex(x, y), side)


def _is_twin(squares: list[Square], others: list[Square]) -> bool:
    """Whether two tracks touch and keep their distance, as two parts of one thing would."""
    gaps = [abs(square.centre - other.centre) for square, other in zip(squares, others)]
    return gaps[0] < TWIN_REACH * (squares[0].side + others[0].side) / 2 and max(gaps) < TWIN_STRETCH * min(gaps)


def _box(square: Square, frame: FlowFrame) -> Box:
    """The square in whole pixels of the shown picture."""
    square = _pushed_inside(square, frame.borders)
    (width, height), (rows, columns) = frame.picture.display.size, frame.grey.shape
    side = max(min(round(square.side * width / columns), width, height), 1)
    x = round((square.centre.real + 0.5) * width / columns - side / 2)
    y = round((square.centre.imag + 0.5) * height / rows - side / 2)
    return min(max(x, 0), width - side), min(max(y, 0), height - side), side, side
