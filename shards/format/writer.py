"""Write one shard: a WebDataset tar, DALI's index of it, and a table of its samples.

The tar comes from the standard library's headers because importing `webdataset` imports torch,
which would triple a worker's memory.
"""

import json
import tarfile
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import xxhash

from ..storage.store import Store
from .records import Sample, Shard, Stream, checksum
from .tables import to_parquet

MEMBERS_TYPE = pa.list_(
    pa.struct({"name": pa.string(), "offset": pa.int64(), "size": pa.int64(), "checksum": pa.uint64()})
)


def write_shard(store: Store, stream: Stream, name: str, samples: Iterable[Sample]) -> Shard:
    """Stream `samples` into `stream/name.tar`, holding one of them at a time."""
    rows: list[dict[str, Any]] = []
    digest, size = xxhash.xxh3_128(), 0

    def tar() -> Iterator[bytes]:
        nonlocal size
        for sample in samples:
            blocks, members = _pack(sample, size)
            rows.append({"key": sample.key, **sample.fields, "members": members})
            size += len(blocks)
            digest.update(blocks)
            yield blocks
        end = bytes(2 * tarfile.BLOCKSIZE + -(size + 2 * tarfile.BLOCKSIZE) % tarfile.RECORDSIZE)
        size += len(end)
        digest.update(end)
        yield end

    path = f"{stream}/{name}"
    store.write(f"{path}.tar", tar())
    index, table = dali_index(rows), to_parquet(_table(rows))
    store.write(f"{path}.idx", index)
    store.write(f"{path}.parquet", table)
    audible = sum(row.get("sound") == "audible" for row in rows)
    return Shard(stream, f"{path}.tar", len(rows), audible, size, digest.hexdigest(), checksum(index), checksum(table))


def dali_index(rows: list[dict[str, Any]]) -> bytes:
    """Version 1.2 of the text that DALI's `wds2idx` writes."""
    lines = [f"v1.2 {len(rows)}"]
    for row in rows:
        groups = (
            f"{member['name']} {member['offset']} {member['size']} {row['key']}.{member['name']}"
            for member in row["members"]
        )
        lines.append(" ".join(groups))
    return "".join(f"{line}\n" for line in lines).encode()


def _pack(sample: Sample, offset: int) -> tuple[bytes, list[dict[str, Any]]]:
    """A sample's tar blocks, and where each member will lie if they are written at `offset`."""
    blocks, members = bytearray(), []
    for name, content in {**sample.members, "json": json.dumps(sample.fields).encode()}.items():
        header = tarfile.TarInfo(f"{sample.key}.{name}")  # time and owners default to zero
        header.size = len(content)
        blocks += header.tobuf(tarfile.USTAR_FORMAT)
        place = {"name": name, "offset": offset + len(blocks), "size": len(content)}
        members.append(place | {"checksum": xxhash.xxh3_64_intdigest(content)})
        blocks += content + bytes(-len(content) % tarfile.BLOCKSIZE)
    return bytes(blocks), members


def _table(rows: list[dict[str, Any]]) -> pa.Table:
    types = {"members": MEMBERS_TYPE, "signals": pa.map_(pa.string(), pa.list_(pa.float64()))}
    names = {name: None for row in rows for name in row}
    return pa.table({name: pa.array([row.get(name) for row in rows], types.get(name)) for name in names})
