"""Give each triplet its `far` view: the same subject at another time, from another of its tracks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...shards.format.records import Sample

REACH_SECONDS = 10.0
"""While mining, a far view starts this near to its triplet, so that only this much is ever held on each side."""
ENDS = {"anchor.jpg": 0, "positive.jpg": -1}


class FarViews:
    """Holds triplets, which come in order of time, until all those that could give their far views have come."""

    def __init__(self) -> None:
        self._given: deque[Sample] = deque()
        self._waiting: deque[Sample] = deque()

    def add(self, triplets: Iterable[Sample]) -> Iterator[Sample]:
        for triplet in triplets:
            yield from self.release(until=_start(triplet) - REACH_SECONDS)
            self._waiting.append(triplet)

    def release(self, until: float = np.inf) -> Iterator[Sample]:
        while self._waiting and _start(self._waiting[0]) < until:
            triplet = self._waiting[0]
            while self._given and _start(self._given[0]) < _start(triplet) - REACH_SECONDS:
                self._given.popleft()
            same = [
                each for each in (*self._given, *self._waiting) if each.fields["subject"] == triplet.fields["subject"]
            ]
            place, member = choose_far(triplet.fields, [each.fields for each in same])
            self._given.append(self._waiting.popleft())
            yield with_far(triplet, same[place], member)


def choose_far(own: dict[str, Any], tracks: Sequence[dict[str, Any]]) -> tuple[int, str]:
    """Which member of which of a subject's `tracks`, `own` among them. The further away in time, the likelier."""
    times = np.array([[track["times"][end] for end in ENDS.values()] for track in tracks])
    away = np.maximum(np.maximum(own["times"][0] - times, times - own["times"][-1]), 0).ravel()
    if not away.any():
        return tracks.index(own), "positive.jpg"
    place, end = divmod(int(np.random.default_rng(own["track"]).choice(len(away), p=away / away.sum())), len(ENDS))
    return place, list(ENDS)[end]


def with_far(triplet: Sample, other: Sample, member: str) -> Sample:
    fields = {"far_time": other.fields["times"][ENDS[member]], "far_box": other.fields["boxes"][ENDS[member]]}
    return Sample(triplet.key, triplet.fields | fields, triplet.members | {"far.jpg": other.members[member]})


def _start(triplet: Sample) -> float:
    return triplet.fields["times"][0]
