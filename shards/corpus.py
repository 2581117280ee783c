"""Read a committed corpus."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from .base.errors import PatchtrailError, UsageError
from .base.values import from_stored
from .format.records import (
    FORMAT,
    MINED,
    STREAMS,
    Generation,
    Sample,
    Shard,
    Stream,
    checksum,
    clip_members,
    track_members,
)
from .format.tables import SHARD_SCHEMA, SIGNATURE_SCHEMA, VIDEO_SCHEMA, join_video_tables, read_table, shard_records
from .format.upgrade import upgrade_manifest, upgrade_triplet, upgrade_triplet_table, upgrade_videos
from .storage import open_store, read_if_present
from .storage.store import Location, Store

MANIFEST = "manifest.json"
WORK = "work"
CLAIM = f"{WORK}/0/claim.json"
"""An empty manifest: it marks the folder as ours, and fixes the settings, until the first commit."""


@dataclass(frozen=True)
class Corpus:
    """A corpus as it stood when opened. Only a removal deletes files, so until one this view stays valid."""

    store: Store
    settings: dict[str, Any]
    generations: tuple[Generation, ...]
    format: int = field(default=FORMAT, compare=False)
    """As stored. The records are today's whatever it is."""

    @classmethod
    def open(cls, location: Location) -> Self:
        store = open_store(location)
        if corpus := cls.find(store):
            return corpus
        if is_begun(store):
            raise UsageError(f"the build of {store.url} has not finished: run its `patchtrail build` again")
        raise UsageError(f"{store.url} is not a corpus (it has no {MANIFEST}): give the --out of a `patchtrail build`")

    @classmethod
    def find(cls, store: Store, name: str = MANIFEST) -> Self | None:
        content = read_if_present(store, name)
        if content is None:
            return None
        try:
            manifest = upgrade_manifest(json.loads(content), store.url)
            generations = tuple(from_stored(Generation, generation) for generation in manifest["generations"])
            if [each.number for each in generations] != list(range(len(generations))) or (
                name == MANIFEST and not generations
            ):
                raise ValueError
            return cls(store, manifest["settings"], generations, manifest["format"])
        except UsageError:
            raise
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            if name == MANIFEST and not any(store.entries("generations")):
                raise UsageError(
                    f"{store.url} is not a corpus (its {name} is not ours): name another folder"
                ) from error
            cures = {
                MANIFEST: "copy the newest generations/N/commit.json over it",
                CLAIM: f"delete {WORK}/ and build again",
            }
            raise PatchtrailError(
                f"{store.url}/{name} is damaged: {cures.get(name, 'restore it from a copy')}"
            ) from error

    def first(self, generations: int) -> Self:
        """The corpus as it stood when it had that many generations."""
        return replace(self, generations=self.generations[:generations])

    @property
    def checksum(self) -> str:
        """Of every shard of every generation, since a generation's table is named for its content."""
        return checksum(" ".join(generation.shards_table for generation in self.generations).encode())

    @property
    def live_generations(self) -> tuple[Generation, ...]:
        """Those whose shards and signatures are still stored: the last removal, and all that follow it."""
        return self.generations[max((each.number for each in self.generations if each.removal), default=0) :]

    @cached_property
    def shards(self) -> list[Shard]:
        tables = [self.table(generation.shards_table) for generation in self.live_generations]
        return shard_records(pa.concat_tables([SHARD_SCHEMA.empty_table(), *tables]))

    def shards_of(self, stream: Stream) -> list[Shard]:
        if stream not in STREAMS:
            raise UsageError(f"there is no stream {stream!r}: choose {' or '.join(STREAMS)}")
        return [shard for shard in self.shards if shard.stream == stream]

    def pictures_of(self, stream: Stream) -> tuple[str, ...]:
        """The names of a sample's pictures, in the order that they are stored."""
        if stream == "clips":
            return clip_members(self.settings["clip_frames"])
        return (*track_members(self.settings["views"]), "far", "negative")

    def videos(self) -> pa.Table:
        """A row for each input. Later word on the same bytes, or on a failed source, replaces earlier."""
        tables = [upgrade_videos(self.table(generation.videos_table), VIDEO_SCHEMA) for generation in self.generations]
        if len(tables) <= 1:
            return join_video_tables(tables)
        asked = "source", "start_seconds", "end_seconds", "stream"
        rows = pa.concat_tables(table.select([*asked, "video", "status"]) for table in tables)
        numbered = rows.append_column("row", pa.array(np.arange(len(rows))))

        def last_of_each(*columns: str) -> np.ndarray:
            last = numbered.group_by(columns, use_threads=False).aggregate([("row", "max")])
            return np.isin(np.arange(len(rows)), last["row_max"].to_numpy())

        latest = np.where(rows["status"].to_numpy() == "failed", last_of_each(*asked), last_of_each(*asked, "video"))
        kept = np.split(latest, np.cumsum([len(table) for table in tables]))
        return join_video_tables([table.filter(each) for table, each in zip(tables, kept)])

    def sources(self) -> dict[str, str]:
        """Where each video that has samples was read from."""
        rows = self.videos().filter(pc.field("status").isin(MINED))
        return dict(zip(rows["video"].to_pylist(), rows["source"].to_pylist()))

    def signal_names(self) -> list[str]:
        """Of those that any of its clips may have."""
        listed = self.videos()["signals"].drop_null().unique().to_pylist()
        return sorted({name for names in listed for name in names.split(",")})

    def signatures(self) -> pa.Table:
        tables = [self.table(each.signatures_table) for each in self.live_generations if each.signatures_table]
        return pa.concat_tables([SIGNATURE_SCHEMA.empty_table(), *tables])

    def triplet_table(self, shard: Shard) -> pa.Table:
        """A row for each of its samples."""
        return upgrade_triplet_table(read_table(self.store, shard.table_path, shard.table_checksum))[0]

    def table(self, name: str) -> pa.Table:
        return read_table(self.store, name, checksum_in(name))


def is_begun(store: Store) -> bool:
    """Whether a build has written here, finished or not."""
    return any(any(store.entries(folder)) for folder in ("generations/0", f"{WORK}/0"))


def checksum_in(name: str) -> str:
    """A generation's tables are named `KIND-CHECKSUM.parquet`."""
    return PurePosixPath(name).stem.rpartition("-")[2]


def read_samples(store: Store, shard: Shard, limit: int | None = None, start: int = 0) -> list[Sample]:
    """The whole samples among `limit` of a shard's, from `start` on. Any such run is a fair draw from it."""
    rows = read_table(store, shard.table_path, shard.table_checksum).slice(start, limit).to_pylist()
    base, last = rows[0]["members"][0]["offset"], rows[-1]["members"][-1]
    content = store.read_range(shard.path, base, last["offset"] + last["size"])
    samples = []
    for row in rows:
        places = row.pop("members")[:-1]
        if (signals := row.pop("signals", None)) is not None:
            row["signals"] = dict(signals)
        members = {at["name"]: bytes(content[at["offset"] - base : at["offset"] - base + at["size"]]) for at in places}
        if all(xxhash.xxh3_64_intdigest(members[at["name"]]) == at["checksum"] for at in places):
            samples.append(upgrade_triplet(Sample(row.pop("key"), row, members)))
    return samples
