"""Decide which of one video's subjects are the same thing, from their codes and from what time and place allow.

No threshold on the codes would suit every encoder. But two subjects that are seen at once are surely different, so
their likeness shows how alike different things look to this encoder in this video.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

OVERLAP_SECONDS = 0.6
"""Successive tracks of one thing overlap by this much. Subjects that overlap by more were seen at once."""
LONGEST_GAP_SECONDS = 2.0
REACH_SIDES = 1.0
SPEED_SIDES = 1.0
"""A thing may turn up `REACH_SIDES` from where it was last seen, and further by this or its own speed each second."""
GROWTH = 1.5
DIFFERENT_QUANTILE = 0.95
FEWEST_DIFFERENT = 5
SAME_QUANTILE = 0.05
"""Where too few subjects are seen at once, the bar is how unlike itself one track can look."""


class Sighting(NamedTuple):
    time: float
    centre: complex
    side: float

    @classmethod
    def of(cls, track: dict[str, Any], view: int) -> "Sighting":
        x, y, side, _ = track["boxes"][view]
        return cls(track["times"][view], complex(x + side / 2, y + side / 2), side)


class Subject(NamedTuple):
    number: int
    shot: int
    first: Sighting
    last: Sighting
    speed: float
    """In pixels a second, during its last track."""
    code: np.ndarray


def join(tracks: Sequence[dict[str, Any]], codes: np.ndarray) -> dict[int, int]:
    """The new number of each subject. `codes` are [tracks, 2, features], of each track's two ends."""
    points = _unit(codes)
    subjects = sorted(_subjects(tracks, points), key=lambda each: (each.first.time, each.number))
    starts = [each.first.time for each in subjects]
    different, candidates = [], []
    for place, one in enumerate(subjects):
        for other in subjects[place + 1 : bisect_left(starts, one.last.time + LONGEST_GAP_SECONDS)]:
            likeness = float(one.code @ other.code)
            if other.first.time < one.last.time - OVERLAP_SECONDS:
                different.append(likeness)
            elif _could_follow(one, other):
                candidates.append((-likeness, one.number, other.number))
    if len(different) >= FEWEST_DIFFERENT:
        bar = np.quantile(different, DIFFERENT_QUANTILE)
    else:
        bar = np.quantile((points[:, 0] * points[:, 1]).sum(axis=1), SAME_QUANTILE)

    before: dict[int, int] = {}
    followed: set[int] = set()
    for unlikeness, one, other in sorted(candidates):  # each has one successor at most, so no chain is in two places
        if -unlikeness > bar and one not in followed and other not in before:
            before[other] = one
            followed.add(one)
    numbers: dict[int, int] = {}
    for each in subjects:
        numbers[each.number] = numbers[before[each.number]] if each.number in before else each.number
    return numbers


def _subjects(tracks: Sequence[dict[str, Any]], points: np.ndarray) -> Iterator[Subject]:
    members = defaultdict(list)
    for place, track in enumerate(tracks):
        members[track["subject"]].append(place)
    for number, places in members.items():
        first, last = (tracks[pick(places, key=lambda place: tracks[place]["times"][0])] for pick in (min, max))
        earlier, end = Sighting.of(last, 0), Sighting.of(last, -1)
        speed = abs(end.centre - earlier.centre) / (end.time - earlier.time)
        yield Subject(number, first["shot"], Sighting.of(first, 0), end, speed, _unit(points[places].mean(axis=(0, 1))))


def _could_follow(one: Subject, other: Subject) -> bool:
    gone, back = one.last, other.first
    seconds = abs(back.time - gone.time)
    reach = REACH_SIDES * gone.side + seconds * max(SPEED_SIDES * gone.side, one.speed)
    same_size = max(back.side / gone.side, gone.side / back.side) <= GROWTH
    return (
        one.shot == other.shot
        and one.last.time < other.last.time
        and same_size
        and abs(back.centre - gone.centre) <= reach
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
