"""What a build stores before it commits, so that a rerun repeats none of it.

    planned.json               how many videos there are to mine
    parts/CHECKSUM.arrow       some samples of one video
    mined/INPUT-VIDEO.json     a receipt: the video's row and its parts, written after them
    hashed/INPUT-VIDEO         says only which video an input holds
    mixed/SHARD.json           a finished shard's record, written after its files
    crashes/INPUT              why a worker gave up on an input, written as it ends itself

INPUT is a hash of an input's location and stamp. Any of these may be written twice, or late, with no harm.
"""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from ...shards.base.errors import StorageError
from ...shards.base.values import from_stored
from ...shards.commit import work_folder
from ...shards.corpus import Corpus
from ...shards.format.records import STREAMS, Sample, Shard, Stream, Video, checksum
from ...shards.format.upgrade import upgrade_triplet
from ...shards.storage import read_if_present
from ...shards.storage.store import Store
from ..inputs.finding import Input

READ_THREADS = 32
LARGEST_PART_BYTES = 8_000_000
PARTS_PER_SHARD = 32
"""A shard is mixed from at least this many parts, and so from as many videos if there are enough."""
PLAN = "planned.json"
KNOWN_INPUT = re.compile(r"(?P<kind>mined|hashed)/(?P<input>[0-9a-f]{32})-(?P<video>[0-9a-f]{32})(\.json)?")
PART_SCHEMA = pa.schema({"key": pa.string(), "fields": pa.string(), "members": pa.map_(pa.string(), pa.binary())})

Record = TypeVar("Record")


class Part(NamedTuple):
    stream: Stream
    video: str
    checksum: str
    samples: int
    bytes: int


class Receipt(NamedTuple):
    row: Video
    parts: tuple[Part, ...]
    libraries: dict[str, str]
    """The versions that mined it."""


class Progress(NamedTuple):
    """What earlier attempts at this generation achieved."""

    videos: dict[str, str]
    """The hash of each input's bytes, by `fingerprint`."""
    receipts: dict[str, Receipt]
    """By video."""
    shards: dict[str, Shard]
    """By name. Their files may since have been damaged."""
    planned: int
    """How many videos the latest attempt expected to have mined in the end."""


def fingerprint(item: Input) -> str:
    return checksum(os.fsencode(f"{item.stamp} {item.location}"))


def in_parts(samples: Iterable[tuple[Stream, Sample]], shard_bytes: int) -> Iterator[tuple[Stream, list[Sample]]]:
    """One video's samples, in runs that each make a part."""
    part_bytes = min(shard_bytes // PARTS_PER_SHARD, LARGEST_PART_BYTES)
    held: dict[Stream, list[Sample]] = {stream: [] for stream in STREAMS}
    sizes = dict.fromkeys(STREAMS, 0)
    for stream, sample in samples:
        held[stream].append(sample)
        sizes[stream] += sum(map(len, sample.members.values()))
        if sizes[stream] >= part_bytes:
            yield stream, held[stream]
            held[stream], sizes[stream] = [], 0
    for stream, rest in held.items():
        if rest:
            yield stream, rest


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

    def read_part(self, part: Part) -> list[Sample] | None:
        """None if it is damaged or missing. It is then deleted, so that its video is seen to need mining again."""
        name = self._part_name(part)
        content = read_if_present(self.store, name)
        if content is None or checksum(content) != part.checksum:
            self.store.delete([name])
            return None
        rows = pa.ipc.read_record_batch(pa.py_buffer(content), PART_SCHEMA).to_pylist()
        return [upgrade_triplet(Sample(row["key"], json.loads(row["fields"]), dict(row["members"]))) for row in rows]

    def write_receipt(self, item: Input, receipt: Receipt) -> None:
        record = {"row": asdict(receipt.row), "parts": receipt.parts, "libraries": receipt.libraries}
        self._write_record(f"mined/{fingerprint(item)}-{receipt.row.video}.json", record)

    def write_plan(self, videos: int) -> None:
        self._write_record(PLAN, {"videos": videos})

    def write_hash(self, item: Input, video: str) -> None:
        self.store.write(f"{self.folder}/hashed/{fingerprint(item)}-{video}", b"")

    def write_shard_record(self, name: str, shard: Shard) -> None:
        self._write_record(f"mixed/{name}.json", asdict(shard))

    def write_crash_note(self, item: Input, cause: str) -> None:
        self.store.write(f"{self.folder}/crashes/{fingerprint(item)}", cause.encode())

    def read_crash_note(self, item: Input) -> str:
        return (read_if_present(self.store, f"{self.folder}/crashes/{fingerprint(item)}") or b"").decode(
            errors="replace"
        )

    def progress(self) -> Progress:
        """A record that is damaged counts as never written."""
        sizes = {name.removeprefix(f"{self.folder}/"): size for name, size, _ in self.store.entries(self.folder)}

        def receipt(record: dict[str, Any]) -> Receipt | None:
            parts = tuple(Part(*part) for part in record["parts"])
            whole = all(sizes.get(f"parts/{part.checksum}.arrow") == part.bytes for part in parts)
            return Receipt(from_stored(Video, record["row"]), parts, record.get("libraries", {})) if whole else None

        known = [match for name in sizes if (match := KNOWN_INPUT.fullmatch(name))]
        mined = [match[0] for match in known if match["kind"] == "mined"]
        mixed = [name for name in sizes if name.startswith("mixed/") and name.endswith(".json")]
        planned = self._read_records([PLAN] * (PLAN in sizes), lambda record: record["videos"])
        return Progress(
            {match["input"]: match["video"] for match in known},
            {str(found.row.video): found for found in self._read_records(mined, receipt)},
            {PurePosixPath(found.path).stem: found for found in self._read_records(mixed, partial(from_stored, Shard))},
            sum(planned),
        )

    def forget_failures(self) -> None:
        """For a build that had nothing to commit, so that it does not seem unfinished. Mined samples are kept."""
        with contextlib.suppress(StorageError):
            store = self.store.patient(False)
            names = [entry.name for entry in store.entries(self.folder)]
            has_samples = any("/parts/" in name for name in names)
            store.delete(name for name in names if not has_samples or name.endswith(PLAN))

    def _write_record(self, name: str, record: dict[str, Any]) -> None:
        sealed = record | {"seal": checksum(json.dumps(record).encode())}
        self.store.write(f"{self.folder}/{name}", json.dumps(sealed).encode())

    def _read_records(self, names: list[str], parse: Callable[[dict[str, Any]], Record | None]) -> Iterator[Record]:
        def read(name: str) -> Record | None:
            content = read_if_present(store, f"{self.folder}/{name}")
            with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
                record = json.loads(content or b"")
                seal = record.pop("seal", None)  # the first release wrote none
                return parse(record) if seal in (None, checksum(json.dumps(record).encode())) else None

        store = self.store.patient(False)  # a signal could not stop a waiting thread
        with ThreadPoolExecutor(READ_THREADS) as pool:
            for start in range(0, len(names), 1000):
                yield from filter(None, pool.map(read, names[start : start + 1000]))

    def _part_name(self, part: Part) -> str:
        return f"{self.folder}/parts/{part.checksum}.arrow"


class Unfinished(NamedTuple):
    """How far the build of a corpus's next generation has come."""

    videos: int
    """Mined so far, of `planned`, which is not known until mining begins."""
    planned: int
    hours: float
    triplets: int
    clips: int
    shards: int


def unfinished_build(corpus: Corpus) -> Unfinished | None:
    progress = Workspace(corpus.store, work_folder(corpus)).progress()
    if corpus.generations and not any(progress):
        return None
    rows = [receipt.row for receipt in progress.receipts.values()]
    hours, triplets, clips = (
        sum(row.seconds for row in rows) / 3600,
        sum(row.triplets for row in rows),
        sum(row.clips for row in rows),
    )
    return Unfinished(len(rows), max(progress.planned, len(rows)), hours, triplets, clips, len(progress.shards))
