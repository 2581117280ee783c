"""Give each triplet a negative from across the corpus, while reading little beyond its own group.

A group is a fair draw from its generation, so its own triplets are most of the candidates. Short runs of earlier
shards join them, in proportion to the earlier generations' size. A negative is from another video, unless one video
has so many triplets that the others' pictures would be used over and over. The rest of its negatives are then its
own other tracks.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...shards.format.records import Sample, Shard
from ..workspace.receipts import Part

REUSE = 4
"""How many times, on average, one picture may be a negative for one video."""
EARLIER_SAMPLES = 1024
EARLIER_RUNS = 32
"""A group reads this many earlier triplets (or a quarter of its own number, if that is more), in this many runs."""
MOST_DONOR_PARTS = 8


class Excerpt(NamedTuple):
    shard: Shard
    start: int
    samples: int

    @property
    def checksum(self) -> str:
        return f"{self.shard.checksum} {self.start} {self.samples}"


class Negatives(NamedTuple):
    """Where a group's negatives come from, beside the group itself."""

    donors: tuple[Part | Excerpt, ...] = ()
    own_video: str = ""
    own_share: float = 0.0
    """The share of that video's triplets that take a negative from the video itself."""

    @property
    def identity(self) -> list[Any] | None:
        """What it adds to a shard's name. A lone video's own tracks are all that there is, and add nothing."""
        return [[each.checksum for each in self.donors], self.own_share] if self.donors or self.own_share % 1 else None


class NegativePlanner:
    def __init__(self, earlier: Sequence[Shard], parts: Sequence[Part]) -> None:
        """`earlier` are the corpus's shards of triplets, and `parts` the next generation's."""
        self._earlier, self._earlier_starts = earlier, np.cumsum([0, *(shard.samples for shard in earlier)])
        self._parts = sorted(parts)
        self._videos = [part.video for part in self._parts]
        self._counts = _counts(parts)
        self._new, self._old = self._counts.total(), int(self._earlier_starts[-1])

    def plan(self, members: Sequence[Part], rng: np.random.Generator) -> Negatives:
        counts = _counts(members)
        ((video, most),) = counts.most_common(1)
        own_share = max(1 - REUSE * (self._new + self._old - self._counts[video]) / self._counts[video], 0.0)
        donors: list[Part | Excerpt] = [*self._excerpts(counts.total(), rng)]

        lacking = (1 - own_share) * most / REUSE - (counts.total() - most) - sum(each.samples for each in donors)
        low, high = bisect_left(self._videos, video), bisect_right(self._videos, video)
        others = len(self._parts) - (high - low)
        for place in rng.choice(others, min(others, MOST_DONOR_PARTS), replace=False):
            if lacking > 0 and (part := self._parts[(high + place) % len(self._parts)]) not in members:
                donors.append(part)
                lacking -= part.samples
        if own_share and len(members) == 1:  # one part holds one stretch of time, or even one track
            donors += [part for place in (low, high - 1) if (part := self._parts[place]) not in members][:1]
        return Negatives(tuple(donors), video, own_share)

    def _excerpts(self, group: int, rng: np.random.Generator) -> list[Excerpt]:
        in_proportion = math.ceil(group * self._old / self._new)
        wanted = min(in_proportion, self._old, REUSE * group, max(EARLIER_SAMPLES, group // REUSE))
        runs = min(wanted, EARLIER_RUNS)
        excerpts = []
        for place in ((np.arange(runs) + rng.random()) * self._old // max(runs, 1)).astype(int).tolist():
            number = int(np.searchsorted(self._earlier_starts, place, side="right")) - 1
            shard = self._earlier[number]
            length = min(-(-wanted // runs), shard.samples)
            excerpts.append(
                Excerpt(shard, min(place - int(self._earlier_starts[number]), shard.samples - length), length)
            )
        return excerpts


def pick_negatives(fields: list[dict[str, Any]], negatives: Negatives, rng: np.random.Generator) -> list[int]:
    """For each of the triplets that these `fields` describe, the place of its negative among them."""
    videos = np.array([each["video"] for each in fields])
    ranked = np.lexsort(([each["track"] for each in fields], videos))
    low, high = (np.searchsorted(videos[ranked], videos, side) for side in ("left", "right"))
    count, draws = len(fields), rng.random(len(fields))
    picks = ranked[(high + draws * (count - (high - low))).astype(int) % count]

    own = ranked[videos[ranked] == negatives.own_video]
    if len(own) > 1 and (share := 1.0 if len(own) == count else negatives.own_share):
        starts = np.array([fields[index]["times"][0] for index in own])
        taken = rng.random(len(own)) < share
        picks[own[taken]] = own[_far_in_time(starts, draws[own])][taken]
    return picks.tolist()


def with_negative(triplet: Sample, other: Sample) -> Sample:
    fields = triplet.fields | {
        "negative_video": other.fields["video"],
        "negative_track": other.fields["track"],
        "negative_subject": other.fields["subject"],
        "negative_time": other.fields["times"][0],
        "negative_box": other.fields["boxes"][0],
    }
    return Sample(triplet.key, fields, triplet.members | {"negative.jpg": other.members["anchor.jpg"]})


def _far_in_time(starts: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each of a video's tracks, in order of time, one that starts a third to two thirds of the way round."""
    starts = starts if np.ptp(starts) else np.arange(len(starts))  # several may start together, and even all
    distinct, ranks = np.unique(starts, return_inverse=True)
    later = (ranks + np.maximum(len(distinct) * (1 + draws) / 3, 1)).astype(int)
    return np.searchsorted(starts, distinct[later % len(distinct)])


def _counts(parts: Sequence[Part]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for part in parts:
        counts[part.video] += part.samples
    return counts
