"""What a build stores before it commits, so that a rerun repeats none of it.

    parts/CHECKSUM.arrow       some samples of one video
    mined/INPUT-VIDEO.json     a receipt: the video's row and its parts, written after them
    hashed/INPUT-VIDEO         says only which video an input holds
    mixed/SHARD.json           a finished shard's record, written after its files
    crashes/INPUT              why a worker gave up on an input, written as it ends itself

INPUT is a hash of an input's location and stamp. Any of these may be written twice, or late, with no harm.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import NamedTuple

import pyarrow as pa

from ...shards.base.errors import PatchtrailError
from ...shards.format.records import STREAMS, Sample, Shard, Stream, Video, checksum
from ...shards.storage import read_if_present
from ...shards.storage.disk import is_staging
from ...shards.storage.store import Store
from ..inputs.finding import Input

READ_THREADS = 32
PART_SCHEMA = pa.schema({"key": pa.string(), "fields": pa.string(), "members": pa.map_(pa.string(), pa.binary())})


class Part(NamedTuple):
    stream: Stream
    video: str
    checksum: str
    samples: int
    bytes: int


class Receipt(NamedTuple):
    row: Video
    parts: tuple[Part, ...] = ()


class Progress(NamedTuple):
    """What earlier attempts at this generation achieved."""

    videos: dict[str, str]
    """The hash of each input's bytes, by `fingerprint`."""
    receipts: dict[str, Receipt]
    """By video."""
    shards: dict[str, Shard]
    """By name."""


def fingerprint(item: Input) -> str:
    return checksum(os.fsencode(f"{item.stamp} {item.location}"))


@dataclass(frozen=True)
class Workspace:
    store: Store
    folder: str

    def write_part(self, stream: Stream, samples: list[Sample]) -> Part:
        rows = [
            {"key": key, "fields": json.dumps(fields), "members": list(members.items())}
            for key, fields, members in samples
        ]
        content = pa.RecordBatch.from_pylist(rows, PART_SCHEMA).serialize().to_pybytes()
        part = Part(stream, samples[0].fields["video"], checksum(content), len(samples), len(content))
        self.store.write(self._part_name(part), content)
        return part

    def read_part(self, part: Part) -> list[Sample]:
        name = self._part_name(part)
        content = self.store.read(name)
        if checksum(content) != part.checksum:
            self.store.delete([name])  # its video is mined again once the part is seen to be missing
            raise PatchtrailError(f"{self.store.url}/{name} was damaged in storage: run this command again")
        rows = pa.ipc.read_record_batch(pa.py_buffer(content), PART_SCHEMA).to_pylist()
        return [Sample(row["key"], json.loads(row["fields"]), dict(row["members"])) for row in rows]

    def write_receipt(self, item: Input, receipt: Receipt) -> None:
        content = json.dumps({"row": asdict(receipt.row), "parts": receipt.parts})
        self.store.write(f"{self.folder}/mined/{fingerprint(item)}-{receipt.row.video}.json", content.encode())

    def write_hash(self, item: Input, video: str) -> None:
        self.store.write(f"{self.folder}/hashed/{fingerprint(item)}-{video}", b"")

    def write_shard_record(self, name: str, shard: Shard) -> None:
        self.store.write(f"{self.folder}/mixed/{name}.json", json.dumps(asdict(shard)).encode())

    def write_crash_note(self, item: Input, cause: str) -> None:
        self.store.write(f"{self.folder}/crashes/{fingerprint(item)}", cause.encode())

    def read_crash_note(self, item: Input) -> str:
        return (read_if_present(self.store, f"{self.folder}/crashes/{fingerprint(item)}") or b"").decode()

    def progress(self) -> Progress:
        sizes = {name: size for name, size, _ in self.store.entries(self.folder) if not is_staging(name)}

        def stems(kind: str) -> list[str]:
            prefix = f"{self.folder}/{kind}/"
            return [name.removeprefix(prefix).removesuffix(".json") for name in sizes if name.startswith(prefix)]

        def receipt(stem: str) -> Receipt:
            content = json.loads(self.store.read(f"{self.folder}/mined/{stem}.json"))
            return Receipt(Video(**content["row"]), tuple(Part(*part) for part in content["parts"]))

        def shard(stem: str) -> Shard:
            return Shard(**json.loads(self.store.read(f"{self.folder}/mixed/{stem}.json")))

        mined, mixed = stems("mined"), stems("mixed")
        with ThreadPoolExecutor(READ_THREADS) as pool:
            receipts = {
                str(found.row.video): found
                for start in range(0, len(mined), 1000)
                for found in pool.map(receipt, mined[start : start + 1000])
                if all(sizes.get(self._part_name(part)) == part.bytes for part in found.parts)
            }
            stored = {entry.name for stream in STREAMS if mixed for entry in self.store.entries(stream)}
            shards = {
                name: found
                for name, found in zip(mixed, pool.map(shard, mixed))
                if {found.path, found.index_path, found.table_path} <= stored
            }
        return Progress(dict(stem.split("-") for stem in mined + stems("hashed")), receipts, shards)

    def _part_name(self, part: Part) -> str:
        return f"{self.folder}/parts/{part.checksum}.arrow"
