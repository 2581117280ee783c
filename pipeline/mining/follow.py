"""Follow a subject's square from interval to interval: by its corners while they last, and then by a grid of points.

Corners give the shift, turn and growth of a whole interval almost for free. Soft, fast or turning things
keep no corner for long, but the flow of a grid laid over them still says where they went, a step at
a time. That costs more and drifts more, so it is the second resort.
"""

import statistics
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from .flow import moved_by, round_trip
from .geometry import FlowFrame, Interval, Square, median
from .subjects import FEWEST_CORNERS, Subject

LEAST_SURVIVAL = 0.3
FIT_PX = 1.0
FIT_SHARE = 0.05
"""A corner belongs to a subject while it is within `FIT_PX` plus this share of the side of its place."""
GROWTH_LIMIT = 1.5

GRID_SUBJECTS = 2
GRID_SIDE_PX = 24
"""Under the grid a subject is scaled to this size, so that the flow's window covers a third of it."""
FIELD_PX = 64
FIELD_MIDDLE = (FIELD_PX - 1) / 2 * (1 + 1j)
GRID_LEVELS = 2
GRID_ROUND_TRIP_PX = 1.0
GRID_STRAY_PX = 0.7
GRID_SPREAD_PX = 2.0
GRID_QUORUM = 8
_AXIS = np.linspace(-0.4, 0.4, 6) * GRID_SIDE_PX
GRID = np.array([x + 1j * y for x in _AXIS for y in _AXIS if abs(x + 1j * y) < GRID_SIDE_PX / 2], np.complex64)


class Follower:
    """Follows the subjects that start together, surest first, and lets only the first few use the grid."""

    def __init__(self, intervals: list[Interval]) -> None:
        self._intervals = intervals
        self._grids_left = GRID_SUBJECTS

    def follow(self, subject: Subject) -> Iterator[Square]:
        """The subject's square before the first interval and after each, until it is lost."""
        yield subject.square
        velocity = 0j
        for interval in self._intervals:
            followed = _by_corners(subject, interval)
            on_grid = not len(subject.ids)
            if followed is None and (on_grid or self._grids_left):
                self._grids_left -= not on_grid
                followed = _by_grid(subject, interval, velocity)
            if followed is None:
                return
            velocity = (followed.square.centre - subject.square.centre) / (len(interval.frames) - 1)
            subject = followed
            yield subject.square


def _by_corners(subject: Subject, interval: Interval) -> Subject | None:
    witnesses = np.isin(interval.ids, subject.ids, assume_unique=True) & interval.alive
    needed = max(FEWEST_CORNERS, LEAST_SURVIVAL * len(subject.ids))
    if witnesses.sum() < needed:
        return None
    square = subject.square
    tolerance = FIT_PX + FIT_SHARE * square.side

    def fit(rows: np.ndarray) -> tuple[complex, complex, np.ndarray]:
        before, after = interval.before[rows] - square.centre, interval.after[rows]
        spokes = before - before.mean()
        # A few corners close together say little of turn and growth, so lean toward none.
        caution = (square.side / 5) ** 2
        turn = (np.vdot(spokes, after) + caution) / (np.vdot(spokes, spokes).real + caution)
        centre = after.mean() - turn * before.mean()
        return (
            complex(centre),
            complex(turn),
            np.abs(centre + turn * (interval.before - square.centre) - interval.after),
        )

    centre, turn, miss = fit(witnesses)
    for _ in range(2):
        if miss[witnesses].max() > tolerance:
            centre, turn, miss = fit(witnesses & (miss <= max(tolerance, statistics.median(miss[witnesses].tolist()))))
    agreeing = witnesses & (miss < tolerance)
    if agreeing.sum() < needed or not 1 / GROWTH_LIMIT < abs(turn) < GROWTH_LIMIT:
        return None
    joining = square.holds(interval.before) & (miss < tolerance)
    if subject.moving:
        joining &= miss < np.abs(interval.stray) / 2
    return Subject(Square(centre, turn * square.span), interval.ids[agreeing | joining], subject.moving)


def _by_grid(subject: Subject, interval: Interval, velocity: complex) -> Subject | None:
    square = subject.square
    for here, there in pairwise(interval.frames):
        if len(subject.ids):
            hints = there.corners.places_of(subject.ids) - here.corners.places_of(subject.ids)
            hints = hints[~np.isnan(hints)]
            velocity = median(hints) if len(hints) > 1 else velocity
        shift = _grid_shift(square, velocity, here, there)
        if shift is None:
            return None
        square, velocity = Square(square.centre + shift, square.span), shift
    return Subject(square, subject.ids[:0], subject.moving)


def _grid_shift(square: Square, guess: complex, here: FlowFrame, there: FlowFrame) -> complex | None:
    scale = square.side / GRID_SIDE_PX
    fields = _field(here.grey, square.centre, scale), _field(there.grey, square.centre + guess, scale)
    found, kept = round_trip(*fields, GRID + FIELD_MIDDLE, np.zeros_like(GRID), GRID_LEVELS, GRID_ROUND_TRIP_PX)
    places = (square.centre + GRID * scale)[kept]
    motion = (found - FIELD_MIDDLE - GRID)[kept] * scale + guess
    # What moves with the camera is background or a thing in front, unless the subject has paused.
    straying = np.abs(places + motion - moved_by(there.camera, places)) > GRID_STRAY_PX
    if straying.sum() >= GRID_QUORUM:
        motion = motion[straying]
    if len(motion) < GRID_QUORUM:
        return None
    shift = median(motion)
    return shift if (np.abs(motion - shift) < GRID_SPREAD_PX * scale).sum() >= GRID_QUORUM else None


def _field(grey: np.ndarray, centre: complex, scale: float) -> np.ndarray:
    """The neighbourhood of `centre`, with `scale` pixels of `grey` to each of its own."""
    if scale > 1.5:
        return _field(cv2.pyrDown(grey), centre / 2, scale / 2)
    origin = centre - FIELD_MIDDLE * scale
    to_grey = np.array([[scale, 0, origin.real], [0, scale, origin.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, to_grey, (FIELD_PX, FIELD_PX), flags=flags, borderMode=cv2.BORDER_REPLICATE)
