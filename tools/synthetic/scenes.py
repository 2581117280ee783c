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

from .video_file import write_video

Event = Literal["cut", "fade", "dissolve", "flash"]
TRANSITION_SECONDS = {"cut": 0.0, "fade": 0.8, "dissolve": 0.8, "flash": 0.1}
SPRITE_PX = 128
BAR_SHARE = 0.12


class Pose(NamedTuple):
    centre: complex
    span: complex
    """Its length is the side of the thing's square, and its angle is the thing's turn."""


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

    def pose(self, time: float) -> Pose:
        x, y, turn, growth = self.rates * time + self.phases
        centre = self.home + complex(self.reach.real * np.cos(x), self.reach.imag * np.sin(y))
        return Pose(centre, self.side * (1 + 0.2 * np.sin(growth)) * np.exp(1j * turn))


@dataclass(frozen=True)
class Scene:
    seed: int
    seconds: float = 6.0
    size: tuple[int, int] = (640, 360)
    things: int = 2
    pan: bool = False
    posts: bool = False
    bars: bool = False
    clock: bool = False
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
            rates = np.array([swing, swing, rng.uniform(-0.5, 0.5), rng.uniform(0.5, 1.2)])
            phases = rng.uniform(0, 2 * np.pi, 3)[[0, 0, 1, 2]]
            things.append(Thing(sprite(rng), complex(column * (index + 0.5), height / 2), reach, side, rates, phases))
        return background, things

    def _draw(self, shot: int, time: float) -> np.ndarray:
        background, things = self._shots[shot]
        width, height = self.size
        x = 0.3 * width * (1 + self.pan * np.sin(0.45 * time + self.seed))
        y = 0.3 * height * (1 + self.pan * 0.6 * np.cos(0.3 * time + self.seed))
        picture = cv2.warpAffine(background, np.array([[1, 0, -x], [0, 1, -y]]), self.size)
        for thing in things:
            paste(picture, thing.sprite, thing.pose(time))
        for post in np.arange(0.1, 1.6, 0.3) * width - x if self.posts else ():
            picture[:, max(round(post), 0) : max(round(post + 0.035 * width), 0)] = (70, 60, 55)
        return picture


def paint(rng: np.random.Generator, size: tuple[int, int], shapes: int) -> np.ndarray:
    """A cloudy wash under overlapping shapes of many sizes."""
    wash = rng.uniform(40, 215, 3) + rng.normal(0, 28, (4, 6, 3))
    picture = cv2.resize(wash.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(shapes):
        middle = rng.uniform(0, size)
        outline = middle + rng.normal(0, 3 + rng.exponential(6), (rng.integers(3, 6), 2))
        colour = picture[int(middle[1]), int(middle[0])] + rng.normal(0, 45) + rng.normal(0, 20, 3)
        cv2.fillConvexPoly(picture, cv2.convexHull(outline.astype(np.int32)), colour.tolist(), cv2.LINE_AA)
    return picture


def sprite(rng: np.random.Generator) -> np.ndarray:
    """A painted disc or rounded square."""
    y, x = np.abs(np.mgrid[-1 : 1 : SPRITE_PX * 1j, -1 : 1 : SPRITE_PX * 1j])
    power = rng.choice([2, 4])
    alpha = ((1 - (x**power + y**power) ** (1 / power)) * SPRITE_PX / 2).clip(0, 1)
    return np.dstack([paint(rng, (SPRITE_PX, SPRITE_PX), shapes=70), (alpha * 255).astype(np.uint8)])


def paste(picture: np.ndarray, rgba: np.ndarray, pose: Pose) -> None:
    reach = 0.75 * abs(pose.span)
    left, top = max(int(pose.centre.real - reach), 0), max(int(pose.centre.imag - reach), 0)
    area = picture[top : int(pose.centre.imag + reach) + 1, left : int(pose.centre.real + reach) + 1]
    across = pose.span / len(rgba)
    origin = pose.centre - complex(left + 0.5, top + 0.5) - across * (len(rgba) - 1) / 2 * (1 + 1j)
    to_area = np.array([[across.real, -across.imag, origin.real], [across.imag, across.real, origin.imag]])
    drawn = cv2.warpAffine(rgba, to_area, area.shape[1::-1])
    alpha = drawn[..., 3].astype(np.float32) / 255
    area[:] = cv2.blendLinear(np.ascontiguousarray(drawn[..., :3]), np.ascontiguousarray(area), alpha, 1 - alpha)


def iou(one: Sequence[float], other: Sequence[float]) -> float:
    """Intersection over union of two boxes, each x, y, width and height."""
    across, down = (
        max(min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) - max(one[axis], other[axis]), 0)
        for axis in (0, 1)
    )
    return across * down / (one[2] * one[3] + other[2] * other[3] - across * down)
