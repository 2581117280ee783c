"""The geometry that finding and following subjects share, in pixels of the small grey picture."""

import statistics
from typing import NamedTuple

import numpy as np

from ..video.picture import Picture
from .borders import Borders
from .flow import Corners, fit_camera, moved_by

CAMERA_FIT_PX = 1.0


class FlowFrame(NamedTuple):
    """A frame, and what the optical flow knew at it."""

    picture: Picture
    time: float
    grey: np.ndarray
    corners: Corners
    camera: np.ndarray
    borders: Borders


class Interval:
    """A few consecutive frames: the corners alive at the first, and where each is at the last."""

    def __init__(self, frames: list[FlowFrame]) -> None:
        self.frames = frames
        start, end = frames[0].corners, frames[-1].corners
        self.ids, self.before, self.after = start.ids, start.places, end.places_of(start.ids)
        self.alive = ~np.isnan(self.after)
        self.voters = self.alive & start.on_grid
        camera = fit_camera(self.before[self.voters], self.after[self.voters], CAMERA_FIT_PX)
        self.stray = self.after - moved_by(camera, self.before)
        """Each corner's own motion, with the camera's taken out."""


class Square(NamedTuple):
    centre: complex
    span: complex
    """Its length is the side, and its angle is how far the subject has turned."""

    @property
    def side(self) -> float:
        return abs(self.span)

    def holds(self, places: np.ndarray) -> np.ndarray:
        offsets = places - self.centre
        return np.maximum(np.abs(offsets.real), np.abs(offsets.imag)) <= self.side / 2

    def overlap(self, other: "Square") -> float:
        """The share of the smaller square that the two have in common."""
        gap, reach = other.centre - self.centre, (self.side + other.side) / 2
        smaller = min(self.side, other.side)
        across, down = (min(max(reach - abs(part), 0), smaller) for part in (gap.real, gap.imag))
        return across * down / smaller**2


def median(places: np.ndarray) -> complex:
    return complex(statistics.median(np.real(places).tolist()), statistics.median(np.imag(places).tolist()))
