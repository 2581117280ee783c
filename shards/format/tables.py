"""Records as Parquet tables, and back."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from ..base.errors import DamagedError
from ..storage.store import Store
from .records import DROPS, Shard, Video, checksum

# Spelled out, since they are stored: a change here needs its line in upgrade.py.
VIDEO_SCHEMA = pa.schema(
    {
        "video": pa.string(),
        "source": pa.string(),
        "status": pa.string(),
        "reason": pa.string(),
        "frames": pa.int64(),
        "seconds": pa.float64(),
        "width": pa.int64(),
        "height": pa.int64(),
        "triplets": pa.int64(),
        "clips": pa.int64(),
        "dropped_cut": pa.int64(),
        "dropped_few_frames": pa.int64(),
        "dropped_lost": pa.int64(),
        "dropped_left_frame": pa.int64(),
        "dropped_pinned": pa.int64(),
        "dropped_changed": pa.int64(),
        "dropped_identical": pa.int64(),
        "dropped_repeat": pa.int64(),
        "dropped_cap": pa.int64(),
        "dropped_no_negative": pa.int64(),
        "dropped_still_clip": pa.int64(),
        "dropped_uneven_clip": pa.int64(),
        "bytes": pa.int64(),
        "stamp": pa.string(),
    }
)
SHARD_SCHEMA = pa.schema(
    {
        "stream": pa.string(),
        "path": pa.string(),
        "samples": pa.int64(),
        "audible": pa.int64(),
        "bytes": pa.int64(),
        "checksum": pa.string(),
        "index_checksum": pa.string(),
        "table_checksum": pa.string(),
    }
)


def video_table(videos: Sequence[Video]) -> pa.Table:
    def column(name: str) -> list[object]:
        if name.startswith("dropped_"):
            return [video.dropped.get(name.removeprefix("dropped_"), 0) for video in videos]
        return [getattr(video, name) for video in videos]

    return pa.table({name: column(name) for name in VIDEO_SCHEMA.names}, VIDEO_SCHEMA)


def video_records(table: pa.Table) -> list[Video]:
    videos = []
    for batch in table.to_batches(4096):
        for row in batch.to_pylist():
            dropped = {reason: count for reason in DROPS if (count := row.pop(f"dropped_{reason}"))}
            videos.append(Video(**row, dropped=dropped))
    return videos


def shard_table(shards: Sequence[Shard]) -> pa.Table:
    columns = {name: [getattr(shard, name) for shard in shards] for name in SHARD_SCHEMA.names}
    return pa.table(columns, SHARD_SCHEMA)


def shard_records(table: pa.Table) -> list[Shard]:
    return list(map(Shard, *(table[name].to_pylist() for name in SHARD_SCHEMA.names)))


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def read_table(store: Store, name: str, expected_checksum: str) -> pa.Table:
    content = store.read(name)
    if checksum(content) != expected_checksum:
        raise DamagedError(f"{store.url}/{name} is damaged: restore it from a copy")
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
