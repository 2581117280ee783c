"""Render scenes whose truth is known exactly: textured things that move, turn and grow over a picture.

Places are complex numbers, x + iy, in pixels. The demo, the tests and the benchmarks all use these.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from .painting import Pose, paint, paste, sprite
from .video_file import write_video

Event = Literal["cut", "fade", "dissolve", "flash"]
TRANSITION_SECONDS = {"cut": 0.0, "fade": 0.8, "dissolve": 0.8, "flash": 0.1}
BAR_SHARE = 0.12
BOARDS = 14
NEWS = "Storm closes coast road, says council +++ Prices rise by 3.5% in May +++ United win 2-1 away +++ " * 4


class Thing(NamedTuple):
    sprite: np.ndarray
    """RGBA."""
    home: complex
    reach: complex
    """How far it swings from home, along x and along y."""
    side: float
    rates: np.ndarray
    """Radians a second: of its swings along x and y, its turn, and its swing in size."""
    phases: np.ndarray
    drift: float = 0.0
    """Pixels a second to the right, beside its swings."""

    def pose(self, time: float) -> Pose:
        x, y, turn, growth = self.rates * time + self.phases
        centre = self.home + self.drift * time + complex(self.reach.real * np.cos(x), self.reach.imag * np.sin(y))
        return Pose(centre, self.side * (1 + 0.2 * np.sin(growth)) * np.exp(1j * turn))


@dataclass(frozen=True)
class Scene:
    seed: int
    seconds: float = 6.0
    size: tuple[int, int] = (640, 360)
    things: int = 2
    pan: bool = False
    pan_speed: float = 1.0
    """1 is up to a seventh of the picture's width a second."""
    walk: bool = False
    """The camera moves forward among boards that stand at several depths, so there is parallax."""
    speed: float = 0.0
    """The things' mean speed in picture widths a second, if they are not to amble."""
    convoy: bool = False
    """The things go nose to tail, in a line and at one speed."""
    posts: bool = False
    bars: bool = False
    clock: bool = False
    ticker: bool = False
    contrast: float = 1.0
    """Less than 1 is dim light, with a sensor's noise."""
    event: Event | None = None
    """What happens halfway. All but a flash lead to a second shot, with other things in another place."""
    photos: Sequence[np.ndarray] = field(default=(), repr=False)
    """RGB pictures to take backgrounds from. Without any, one is painted."""

    def write(self, path: Path, fps: int = 30, sound: np.ndarray | None = None) -> Path:
        return write_video(path, self.frames(fps), fps, sound)

    def frames(self, fps: int = 30) -> Iterator[np.ndarray]:
        return (self.frame(index / fps) for index in range(round(self.seconds * fps)))

    def shot(self, time: float) -> int:
        return int(self.event not in (None, "flash") and time >= self.seconds / 2)

    def poses(self, time: float) -> list[Pose]:
        return [thing.pose(time) for thing in self._shots[self.shot(time)][1]]

    def frame(self, time: float) -> np.ndarray:
        picture = self._draw(self.shot(time), time)
        if self.event and (away := abs(time - self.seconds / 2)) < TRANSITION_SECONDS[self.event] / 2:
            depth = 1 - 2 * away / TRANSITION_SECONDS[self.event]
            if self.event == "dissolve":
                picture = cv2.addWeighted(picture, 1 - depth / 2, self._draw(1 - self.shot(time), time), depth / 2, 0)
            else:
                fading = self.event == "fade"
                picture = cv2.convertScaleAbs(picture, alpha=1 - depth if fading else 1, beta=0 if fading else 110)
        height = self.size[1]
        if self.contrast < 1:
            noise = np.random.default_rng([self.seed, round(time * 1000)]).normal(0, 1.5, (*picture.shape[:2], 1))
            picture = (picture * self.contrast + noise).clip(0, 255).astype(np.uint8)
        if self.ticker:
            picture[round(0.89 * height) :] = (20, 30, 90)
            place = round(-time * self.size[0] / 6), round(0.965 * height)
            cv2.putText(picture, NEWS, place, cv2.FONT_HERSHEY_SIMPLEX, height / 500, (255, 255, 255), 2)
        if self.bars:
            picture[: round(height * BAR_SHARE)] = picture[-round(height * BAR_SHARE) :] = 0
        if self.clock:
            place, scale = (height // 20, height // 4), height / 400
            cv2.putText(picture, f"12:07:{time:06.3f}", place, cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 2)
        return picture

    def judge(self, times: Sequence[float], boxes: Sequence[Sequence[float]]) -> tuple[int | None, float]:
        """Which thing a track is true to, if any, and the IoU of its first box with that thing's square.

        It is true if its first box is centred on the thing, and its last box has slid, relative to the
        thing, by under a fifth of the thing's size.
        """
        first, last = (complex(x + w / 2, y + h / 2) for x, y, w, h in (boxes[0], boxes[-1]))
        if self.shot(times[0]) == self.shot(times[-1]):
            for index, (before, after) in enumerate(zip(self.poses(times[0]), self.poses(times[-1]))):
                was, now = (first - before.centre) / before.span, (last - after.centre) / after.span
                if abs(was) <= 0.5 and abs(now - was) < 0.2:
                    side = abs(before.span)
                    square = (before.centre.real - side / 2, before.centre.imag - side / 2, side, side)
                    return index, iou(boxes[0], square)
        return None, 0.0

    @cached_property
    def _shots(self) -> list[tuple[np.ndarray, list[Thing]]]:
        return [self._stage(shot) for shot in range(self.shot(self.seconds) + 1)]

    def _stage(self, shot: int) -> tuple[np.ndarray, list[Thing]]:
        rng = np.random.default_rng([self.seed, shot])
        width, height = self.size
        world = (round(width * 1.6), round(height * 1.6))
        if self.photos:
            photo = self.photos[(2 * self.seed + shot) % len(self.photos)]
            background = cv2.resize(photo, world, interpolation=cv2.INTER_CUBIC)
        else:
            background = cv2.resize(paint(rng, (512, 288), shapes=260), world, interpolation=cv2.INTER_CUBIC)
        things = []
        for index in range(self.things):  # each keeps to a column of its own
            column = width / self.things
            side = rng.uniform(0.17, 0.3) * min(height, 1.5 * column)
            reach = complex(column / 2 - 0.7 * side, height * (0.5 - BAR_SHARE) - 0.6 * side)
            swing = rng.uniform(0.12, 0.3) * height / max(reach.real, reach.imag) * rng.choice([-1, 1])
            if self.speed:
                swing = np.sign(swing) * self.speed * width / np.sqrt((reach.real**2 + reach.imag**2) / 2)
            rates = np.array([swing, swing, rng.uniform(-0.5, 0.5), rng.uniform(0.5, 1.2)])
            phases = rng.uniform(0, 2 * np.pi, 3)[[0, 0, 1, 2]]
            things.append(Thing(sprite(rng), complex(column * (index + 0.5), height / 2), reach, side, rates, phases))
        return background, self._in_convoy(things) if self.convoy else things

    def _in_convoy(self, things: list[Thing]) -> list[Thing]:
        width, height = self.size
        side, drift = 0.14 * height, 0.6 * width / self.seconds
        return [
            Thing(
                thing.sprite, complex(side * (1 + 1.3 * index), height / 2), 0j, side, np.zeros(4), np.zeros(4), drift
            )
            for index, thing in enumerate(things)
        ]

    @cached_property
    def _boards(self) -> list[tuple[float, complex, np.ndarray]]:
        """Each one's depth, its place across the line of the walk, and its picture; the furthest first."""
        rng = np.random.default_rng([self.seed, BOARDS])
        depths = np.sort(rng.uniform(4, 14, BOARDS))[::-1]
        return [
            (depth, complex(rng.choice([-1, 1]) * rng.uniform(1.6, 4), rng.uniform(-1.5, 1.5)), sprite(rng))
            for depth in depths
        ]

    def _draw(self, shot: int, time: float) -> np.ndarray:
        background, things = self._shots[shot]
        width, height = self.size
        x = 0.3 * width * (1 + self.pan * np.sin(0.45 * self.pan_speed * time + self.seed))
        y = 0.3 * height * (1 + self.pan * 0.6 * np.cos(0.3 * self.pan_speed * time + self.seed))
        picture = cv2.warpAffine(background, np.array([[1, 0, -x], [0, 1, -y]]), self.size)
        for depth, place, board in self._boards if self.walk else ():
            scale = height / max(depth - 0.6 * time, 1)
            if abs(place.real * scale) < width / 2 + scale:
                paste(picture, board, Pose(complex(width, height) / 2 + place * scale, 1.8 * scale))
        for thing in things:
            paste(picture, thing.sprite, thing.pose(time))
        for post in np.arange(0.1, 1.6, 0.3) * width - x if self.posts else ():
            picture[:, max(round(post), 0) : max(round(post + 0.035 * width), 0)] = (70, 60, 55)
        return picture


def iou(one: Sequence[float], other: Sequence[float]) -> float:
    """Intersection over union of two boxes, each x, y, width and height."""
    across, down = (
        max(min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) - max(one[axis], other[axis]), 0)
        for axis in (0, 1)
    )
    return across * down / (one[2] * one[3] + other[2] * other[3] - across * down)
