"""Which samples an epoch draws on, when only some videos are wanted or some are to be drawn as often as others.

`Order` shuffles the places of an epoch, and a `Selection` says which sample is at each place. Those are in stored
order, so reading stays sequential.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.errors import UsageError
from ..columns import Where, grouped, matching
from ..corpus import Corpus
from ..format.records import MINED, Shard
from ..format.tables import read_table
from ..storage.store import Store
from .order import BALANCE, uniform

SCAN_THREADS = 16
STRANDS = 16
"""A group is read at this many places at once, so that its share of a batch comes from more than one shard."""


class Selection:
    def __init__(
        self, corpus: Corpus, shards: list[Shard], audible_only: bool, where: Where, balance: str, batch: int, seed: int
    ) -> None:
        videos, groups = _chosen_videos(corpus.videos(), where, balance)
        with ThreadPoolExecutor(SCAN_THREADS) as pool:
            scans = list(pool.map(partial(_scan, corpus.store, videos, audible_only), shards))
        owners = np.concatenate([np.empty(0, np.int32), *(own for own, _ in scans)])
        self.samples = np.flatnonzero(owners >= 0)
        """The numbers of the chosen samples. A `member` is a place in this array."""
        self._owners = owners[self.samples]
        self._strays = np.concatenate([np.empty(0, bool), *(strays for _, strays in scans)])[self.samples]
        self._rounds = _Rounds(groups[self._owners], batch, seed) if balance and len(self.samples) else None
        self.epoch_samples = self._rounds.size if self._rounds else len(self.samples)

    def members(self, places: np.ndarray, epoch: int) -> np.ndarray:
        return self._rounds.of(epoch)[places] if self._rounds else places

    def substitutes(self, members: np.ndarray) -> np.ndarray:
        """For [steps, batch] members, the sample whose anchor is to be each one's negative; -1 if its own will do.

        It is that in the next slot with another video, which is nearly always a slot of the same rank.
        """
        owners, slots = self._owners[members], np.arange(members.shape[1])
        twice = np.tile(owners, 2)
        changes = np.where(np.diff(twice) != 0, np.arange(1, twice.shape[1]), twice.shape[1])
        following = np.minimum.accumulate(changes[:, ::-1], axis=1)[:, ::-1][:, : len(slots)]
        following = np.where(following == twice.shape[1], slots + 1, following) % len(slots)
        return np.where(self._strays[members], self.samples[np.take_along_axis(members, following, axis=1)], -1)


class _Rounds:
    """Balanced epochs. Each takes the same number from every group, going on from where the epoch before left off."""

    def __init__(self, groups: np.ndarray, batch: int, seed: int) -> None:
        self._by_group = np.argsort(groups, kind="stable")
        _, starts, sizes = np.unique(groups[self._by_group], return_index=True, return_counts=True)
        self._starts, self._sizes = starts[:, None], sizes[:, None]
        self._each = max(int(sizes.min()), -(-batch // len(sizes)))
        self._turns = uniform((len(sizes), 1), seed, BALANCE, 0)
        self._latest = -1, np.empty(0, np.int64)
        self.size = self._each * len(sizes)

    def of(self, epoch: int) -> np.ndarray:
        latest, members = self._latest
        if latest != epoch:
            passes, draws = np.divmod(epoch * self._each + np.arange(self._each), self._sizes)
            along, strand = np.divmod(draws, STRANDS)
            places = strand * (self._sizes // STRANDS) + np.minimum(strand, self._sizes % STRANDS) + along
            turned = (places + ((passes + 1) * self._turns % 1 * self._sizes).astype(np.int64)) % self._sizes
            members = np.sort(self._by_group[self._starts + turned], axis=None)
            self._latest = epoch, members
        return members


def _chosen_videos(catalog: pa.Table, where: Where, balance: str) -> tuple[dict[str, int], np.ndarray]:
    """Each one's number, and each one's group. A duplicate's row chooses its video too, but yields on its group."""
    chosen = matching(catalog, where) & catalog["video"].is_valid().to_numpy()
    if not chosen.any():
        raise UsageError("the videos that match --where have no samples, since they could not be read: ask for more")
    groups = grouped(catalog, balance)[1] if balance else np.zeros(len(catalog), np.int64)
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(np.isin(catalog["status"].to_numpy()[rows], MINED), kind="stable")]
    by_video = dict(zip(catalog["video"].take(rows).to_pylist(), groups[rows].tolist()))
    return {video: number for number, video in enumerate(by_video)}, np.array(list(by_video.values()))


def _scan(store: Store, videos: dict[str, int], audible_only: bool, shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, its video's number or -1; and whether its negative is from outside `videos`."""
    other = "negative_video" if shard.stream == "triplets" else "sound"
    table = read_table(store, shard.table_path, shard.table_checksum, ["video", other])
    table = table.filter(pc.field("sound") == "audible") if audible_only else table

    def places(name: str) -> np.ndarray:
        return np.array([videos.get(video, -1) for video in table[name].to_pylist()], np.int32)

    return places("video"), places(other) < 0 if shard.stream == "triplets" else np.zeros(len(table), bool)
