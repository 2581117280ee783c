"""What a build stores before it commits, so that a rerun repeats none of it.

    planned.json               how many videos there are to mine
    parts/CHECKSUM.arrow       some samples of one video
    mined/INPUT-FILE.json      a receipt: the video's row and its parts, written after them
    hashed/INPUT-FILE          says which file an input holds, and the hashes of its blocks
    split/JOB.json             the segments that a long video is mined in
    segments/JOB-N.json        the receipt of one of them
    mixed/SHARD.json           a finished shard's record, written after its files
    crashes/INPUT              why a worker gave up on an input, written as it ends itself

INPUT is a hash of an input's location and stamp, and FILE of its bytes; a receipt for part of a file adds its video.
Any of these may be written twice, or late, with no harm.
"""

import contextlib
import json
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
from ..inputs.input import Input
from ..inputs.source import Hashes
from .receipts import Part, Receipt, Split

READ_THREADS = 32
LARGEST_PART_BYTES = 8_000_000
PARTS_PER_SHARD = 32
"""A shard is mixed from at least this many parts, and so from as many videos if there are enough."""
PLAN = "planned.json"
KNOWN_INPUT = re.compile(r"(?P<kind>mined|hashed)/(?P<input>[0-9a-f]{32})-(?P<file>[0-9a-f]{32})(-\w+)?(\.json)?")
PART_SCHEMA = pa.schema({"key": pa.string(), "fields": pa.string(), "members": pa.map_(pa.string(), pa.binary())})

Record = TypeVar("Record")


class Progress(NamedTuple):
    """What earlier attempts at this generation achieved."""

    files: dict[str, str]
    """The hash of each input's bytes, by its fingerprint."""
    receipts: dict[str, Receipt]
    """By video."""
    splits: dict[str, Split]
    segments: dict[str, Receipt]
    """Both by their jobs' names."""
    shards: dict[str, Shard]
    """By name. Their files may since have been damaged."""
    planned: int
    """How many videos the latest attempt expected to have mined in the end."""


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
        samples = (Sample(row["key"], json.loads(row["fields"]), dict(row["members"])) for row in rows)
        return [part.renumbered(upgrade_triplet(sample)) for sample in samples]

    def write_receipt(self, item: Input, receipt: Receipt) -> None:
        hashes = dict.fromkeys(filter(None, (receipt.row.file_hash, receipt.row.video)))
        self._write_record(f"mined/{item.fingerprint}-{'-'.join(hashes)}.json", receipt.as_record())

    def write_split(self, job: str, split: Split) -> None:
        self._write_record(f"split/{job}.json", split.as_record() | {"job": job})

    def write_segment(self, job: str, receipt: Receipt) -> None:
        self._write_record(f"segments/{job}.json", receipt.as_record() | {"job": job})

    def write_plan(self, videos: int) -> None:
        self._write_record(PLAN, {"videos": videos})

    def write_hashes(self, item: Input, hashes: Hashes) -> None:
        self.store.write(self._hashes_name(item, hashes.file), hashes.blocks + checksum(hashes.blocks).encode())

    def read_hashes(self, item: Input, file_hash: str) -> Hashes | None:
        content = read_if_present(self.store, self._hashes_name(item, file_hash)) or b""
        return Hashes(file_hash, content[:-32]) if content[-32:] == checksum(content[:-32]).encode() else None

    def write_shard_record(self, name: str, shard: Shard) -> None:
        self._write_record(f"mixed/{name}.json", asdict(shard))

    def write_crash_note(self, item: Input, cause: str) -> None:
        self.store.write(f"{self.folder}/crashes/{item.fingerprint}", cause.encode())

    def read_crash_note(self, item: Input) -> str:
        return (read_if_present(self.store, f"{self.folder}/crashes/{item.fingerprint}") or b"").decode(
            errors="replace"
        )

    def progress(self) -> Progress:
        """A record that is damaged counts as never written."""
        sizes = {name.removeprefix(f"{self.folder}/"): size for name, size, _ in self.store.entries(self.folder)}

        def receipt(record: dict[str, Any]) -> Receipt | None:
            found = Receipt.from_record(record)
            return (
                found if all(sizes.get(f"parts/{part.checksum}.arrow") == part.bytes for part in found.parts) else None
            )

        def records(folder: str, parse: Callable[[dict[str, Any]], Record | None]) -> Iterator[Record]:
            return self._read_records(
                [name for name in sizes if name.startswith(folder) and name.endswith(".json")], parse
            )

        known = [match for name in sizes if (match := KNOWN_INPUT.fullmatch(name))]
        return Progress(
            {match["input"]: match["file"] for match in known},
            {str(found.row.video): found for found in records("mined/", receipt)},
            dict(records("split/", lambda record: (record["job"], Split.from_record(record)))),
            dict(records("segments/", lambda record: (found := receipt(record)) and (record["job"], found))),
            {PurePosixPath(found.path).stem: found for found in records("mixed/", partial(from_stored, Shard))},
            sum(records(PLAN, lambda record: record["videos"])),
        )

    def keep_only(self, wanted: Callable[[Video], bool]) -> None:
        """Delete every sample, and every receipt, that is not known to be of a video that is wanted."""
        progress = self.progress()
        kept = [each for each in (*progress.receipts.values(), *progress.segments.values()) if wanted(each.row)]
        names = {self._part_name(part) for each in kept for part in each.parts}
        names |= {f"{self.folder}/segments/{job}.json" for job, each in progress.segments.items() if wanted(each.row)}
        names |= {f"{self.folder}/split/{job}.json" for job, each in progress.splits.items() if wanted(each.row)}
        videos = tuple(f"-{each.row.video}.json" for each in kept)
        self.store.delete(
            name
            for name, _, _ in list(self.store.entries(self.folder))
            if re.search("/(parts|mined|segments|split)/", name) and name not in names and not name.endswith(videos)
        )

    def clear_unless_mined(self) -> None:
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

    def _hashes_name(self, item: Input, file_hash: str) -> str:
        return f"{self.folder}/hashed/{item.fingerprint}-{file_hash}"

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
    read = rows + [each.row for each in progress.segments.values() if each.row.video not in progress.receipts]
    hours, triplets, clips = (
        sum(row.seconds for row in read) / 3600,
        sum(row.triplets for row in read),
        sum(row.clips for row in read),
    )
    return Unfinished(len(rows), max(progress.planned, len(rows)), hours, triplets, clips, len(progress.shards))
