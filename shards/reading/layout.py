"""Where each sample's members lie in a shard, and what is known of its views."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..corpus import Corpus
from ..format.records import Shard
from ..format.tables import read_table
from ..format.upgrade import upgrade_triplet_table
from .order import MAX_LANES

NO_SUBJECT = -1


class Layout:
    """A shard's table as arrays, so that a read costs no Python for the samples that it skips."""

    def __init__(self, corpus: Corpus, shard: Shard, audible_only: bool, signals: Sequence[str]) -> None:
        """`videos`, `subjects`, `times`, `boxes` and `sizes` have a column for each of a sample's pictures."""
        pictures = corpus.pictures_of(shard.stream)
        table, stand_ins = read_table(corpus.store, shard.table_path, shard.table_checksum), {}
        if shard.stream == "triplets":
            table, stand_ins = upgrade_triplet_table(table)

        def matrix(*names: str) -> np.ndarray:
            columns = (table[name].combine_chunks() for name in names)
            flat = (each.flatten(recursive=True) if pa.types.is_list(each.type) else each for each in columns)
            return np.column_stack([each.to_numpy(zero_copy_only=False).reshape(len(table), -1) for each in flat])

        members = table["members"].combine_chunks()
        stored = [member["name"] for member in members[0].as_py()]
        self.places = np.array(
            [stored.index(stand_ins.get(f"{name}.jpg", f"{name}.jpg")) for name in pictures] + [len(pictures)]
        )
        """The place among a sample's members of each picture, and last of a clip's sound."""
        self.first_member = members.offsets.to_numpy()
        self.starts, sizes, self.checksums = (
            members.values.field(name).to_numpy() for name in ("offset", "size", "checksum")
        )
        self.stops = self.starts + sizes
        self.keys, self.sizes = table["key"].to_numpy(), matrix("size")[:, None].repeat(len(pictures), axis=1)
        if shard.stream == "triplets":
            own = [0] * (len(pictures) - 1) + [1]
            self.videos = matrix("video", "negative_video")[:, own]
            self.subjects = matrix("subject", "negative_subject")[:, own]
            self.times = matrix("times", "far_time", "negative_time")
            self.boxes = matrix("boxes", "far_box", "negative_box").reshape(len(table), -1, 4)
            self.sizes = self.sizes if corpus.settings["enlarge"] else np.minimum(self.sizes, self.boxes[..., 2:])
        else:
            self.videos, self.times = matrix("video").repeat(len(pictures), axis=1), matrix("times")
            self.subjects = np.full(self.times.shape, NO_SUBJECT)
            self.boxes = np.dstack([0 * self.sizes, self.sizes])
        self.signals = np.full((len(table), len(pictures), len(signals)), np.nan, np.float32)
        logs: list[Any] = table["signals"].to_pylist() if "signals" in table.schema.names else []
        for row, stored in enumerate(logs):
            for name, values in stored or ():
                self.signals[row, :, signals.index(name)] = np.array(values, float)
        self.rows = np.arange(len(table))
        if audible_only:
            self.rows = self.rows[table["sound"].to_numpy() == "audible"]


class Layouts:
    """The layouts of the shards that the lanes are in, each read once though many threads want it."""

    def __init__(self, corpus: Corpus, audible_only: bool, signals: Sequence[str]) -> None:
        self._corpus, self._audible_only, self._signals = corpus, audible_only, signals
        self._recent: OrderedDict[str, tuple[threading.Lock, list[Layout]]] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, shard: Shard) -> Layout:
        with self._lock:
            loading, loaded = self._recent.setdefault(shard.path, (threading.Lock(), []))
            self._recent.move_to_end(shard.path)
            if len(self._recent) > 2 * MAX_LANES:
                self._recent.popitem(last=False)
        with loading:
            if not loaded:
                loaded.append(Layout(self._corpus, shard, self._audible_only, self._signals))
        return loaded[0]
