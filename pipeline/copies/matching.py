"""Find which new videos show the footage of an earlier one, without comparing all pairs.

Signatures that agree exactly on one of a few subsets of their bits are compared in full. A video is a copy if its
hits on one other video are all at one shift in time, and cover most of it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...shards.reading.order import uniform
from .signatures import CELL_SECONDS, SIGNATURE

BANDS, BAND_BITS = 24, 20
MOST_IN_BUCKET = 16
MOST_BITS_APART = 20
SHIFT_SECONDS = 0.16
FEWEST_HITS = 2
LEAST_COVERAGE = 0.5
CHUNK_SIGNATURES = 1 << 21


class Signed(NamedTuple):
    video: str
    signatures: bytes

    def only_kept(self) -> "Signed":
        signatures = np.frombuffer(self.signatures, SIGNATURE)
        return Signed(self.video, signatures[signatures["kept"]].tobytes())


def find_copies(earlier: Sequence[Signed], new: Sequence[Signed]) -> dict[str, str]:
    """The original of each of the `new` that is a copy. It is among the `earlier`, or before it among the new."""
    videos, originals = [*earlier, *new], {}
    for queries, askers in _chunks(videos, len(earlier), "weight"):
        hits = [np.empty((0, 3))]
        for stored, owners in _chunks(videos[: askers[-1]], 0, "kept"):
            asking, answering = _near_pairs(queries["bits"], stored["bits"])
            found = np.column_stack([asking, owners[answering], stored["time"][answering]])
            hits.append(found[owners[answering] < askers[asking]])
        by_pair = defaultdict(list)
        for query, owner, time in np.concatenate(hits).tolist():
            by_pair[int(askers[int(query)]), int(owner)].append((queries["time"][int(query)], time))
        for (asker, owner), times in sorted(by_pair.items()):
            own = queries[np.searchsorted(askers, asker) : np.searchsorted(askers, asker, side="right")]
            if videos[asker].video not in originals and _covers(np.array(times), own):
                originals[videos[asker].video] = originals.get(videos[owner].video, videos[owner].video)
    return originals


def _chunks(videos: Sequence[Signed], first: int, field: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The signatures that have `field` set, a few videos' at a time, and the place of each one's video."""
    held, count = {}, 0
    for place in range(first, len(videos)):
        signatures = np.frombuffer(videos[place].signatures, SIGNATURE)
        held[place] = signatures[signatures[field] > 0]
        count += len(held[place])
        if count and (count >= CHUNK_SIGNATURES or place == len(videos) - 1):
            yield np.concatenate(list(held.values())), np.repeat(list(held), list(map(len, held.values())))
            held, count = {}, 0


def _near_pairs(queries: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pairs = []
    for band in range(BANDS):
        chosen = np.packbits(uniform(128, 0, 0, band).argsort() < BAND_BITS).view("<u8")
        asked, keys = (
            (each[:, 0] & chosen[0]) * np.uint64(0x9E3779B97F4A7C15) + (each[:, 1] & chosen[1])
            for each in (queries, stored)
        )
        order = np.argsort(keys, kind="stable")  # so that a full bucket keeps the earliest videos
        low, high = (np.searchsorted(keys[order], asked, side) for side in ("left", "right"))
        for depth in range(min((high - low).max(), MOST_IN_BUCKET)):
            asking = np.flatnonzero(high - low > depth)
            answering = order[low[asking] + depth]
            near = np.bitwise_count(queries[asking] ^ stored[answering]).sum(axis=1) <= MOST_BITS_APART
            pairs.append(asking[near] * len(stored) + answering[near])
    return np.divmod(np.unique(np.concatenate([np.empty(0, np.int64), *pairs])), len(stored))


def _covers(times: np.ndarray, queries: np.ndarray) -> bool:
    """`times` are of hits, in the new video and in the other. `queries` are all that the new one looked up."""
    times = times[np.argsort(times[:, 1] - times[:, 0])]
    shifts = times[:, 1] - times[:, 0]
    ends = np.searchsorted(shifts, shifts + SHIFT_SECONDS, side="right")
    best = int((ends - np.arange(len(ends))).argmax())
    ours, theirs = times[best : ends[best]].T
    cells, first = np.unique(queries["time"] // CELL_SECONDS, return_index=True)
    covered = np.average(np.isin(cells, ours // CELL_SECONDS), weights=queries["weight"][first])
    return len(set(theirs.tolist())) >= FEWEST_HITS and bool(covered > LEAST_COVERAGE)
