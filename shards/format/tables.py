"""Records as Parquet tables, and back."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..base.errors import DamagedError
from ..columns import as_text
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
        "skipped_seconds": pa.float64(),
        "near_copy_of": pa.string(),
        "start_seconds": pa.float64(),
        "end_seconds": pa.float64(),
        "stream": pa.int64(),
        "streams": pa.int64(),
        "assumed_rate": pa.float64(),
        "ignore_mask": pa.string(),
        "mask_hash": pa.string(),
        "signals": pa.string(),
        "continues": pa.string(),
        "from_seconds": pa.float64(),
        "file_hash": pa.string(),
        "middle_hash": pa.string(),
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
SIGNATURE_SCHEMA = pa.schema({"video": pa.string(), "signatures": pa.large_binary()})


def video_table(videos: Sequence[Video]) -> pa.Table:
    def column(name: str) -> list[object]:
        if name.startswith("dropped_"):
            return [video.dropped.get(name.removeprefix("dropped_"), 0) for video in videos]
        return [getattr(video, name) for video in videos]

    table = pa.table({name: column(name) for name in VIDEO_SCHEMA.names}, VIDEO_SCHEMA)
    for name in {name: None for video in videos for name in video.columns}:
        cells = [video.columns.get(name) for video in videos]
        kind = _common_type({cell.type for cell in cells if cell is not None})
        table = table.append_column(name, pa.array([_as_type(cell, kind) for cell in cells], kind))
    return table


def join_video_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """One below another. A list's column may be missing from some, or be of another type."""
    kinds: dict[str, set[pa.DataType]] = {}
    for table in tables:
        for name in list_columns(table):
            if table[name].null_count < len(table):
                kinds.setdefault(name, set()).add(table[name].type)
    schema = pa.schema([*VIDEO_SCHEMA, *((name, _common_type(each)) for name, each in kinds.items())])

    def column(table: pa.Table, name: str, kind: pa.DataType) -> Any:
        if name not in table.schema.names or table[name].null_count == len(table):
            return pa.nulls(len(table), kind)
        return (
            table[name] if table[name].type == kind else pa.array([_as_type(cell, kind) for cell in table[name]], kind)
        )

    alike = (pa.table([column(table, each.name, each.type) for each in schema], schema=schema) for table in tables)
    return pa.concat_tables([schema.empty_table(), *alike])


def list_columns(table: pa.Table) -> list[str]:
    """The columns of a table of videos that came from users' lists."""
    return [name for name in table.schema.names if name not in VIDEO_SCHEMA.names]


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    """Text, if there is no other."""
    if len(kinds) == 1:
        return next(iter(kinds))
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds):
        return pa.int64() if all(map(pa.types.is_integer, kinds)) else pa.float64()
    return pa.string()


def _as_type(cell: Any, kind: pa.DataType) -> Any:
    if cell is None or not cell.is_valid:
        return None
    if cell.type == kind:
        return cell
    return pa.scalar(as_text(cell.as_py())) if kind == pa.string() else cell.cast(kind, safe=False)


def video_records(table: pa.Table) -> list[Video]:
    videos = []
    for batch in table.to_batches(4096):
        theirs = {name: batch[name] for name in list_columns(table)}
        for place, row in enumerate(batch.select(VIDEO_SCHEMA.names).to_pylist()):
            dropped = {reason: count for reason in DROPS if (count := row.pop(f"dropped_{reason}"))}
            columns = {name: cell for name, column in theirs.items() if (cell := column[place]).is_valid}
            videos.append(Video(**row, dropped=dropped, columns=columns))
    return videos


def shard_table(shards: Sequence[Shard]) -> pa.Table:
    columns = {name: [getattr(shard, name) for shard in shards] for name in SHARD_SCHEMA.names}
    return pa.table(columns, SHARD_SCHEMA)


def shard_records(table: pa.Table) -> list[Shard]:
    return list(map(Shard, *(table[name].to_pylist() for name in SHARD_SCHEMA.names)))


def videos_with(videos: pa.Table, column: str, values: Iterable[str | int | None]) -> list[Video]:
    """The rows that have one of these values. Null is none."""
    wanted = pa.array(list(values), videos.schema.field(column).type).drop_null()
    return video_records(videos.filter(pc.field(column).isin(wanted)))


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def read_table(store: Store, name: str, expected_checksum: str, columns: list[str] | None = None) -> pa.Table:
    content = store.read(name)
    if checksum(content) != expected_checksum:
        raise DamagedError(f"{store.url}/{name} is damaged: restore it from a copy")
    return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)
