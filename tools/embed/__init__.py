"""Embed pictures and videos with a run's encoder, a batch at a time, into one Parquet file."""

import contextlib
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from ...pipeline.inputs.finding import VIDEO_SUFFIXES, Input, find_inputs
from ...shards.base.errors import MissingFileError, PatchtrailError, StorageError, UsageError
from ...shards.base.progress import Advance, Meter
from ...shards.storage import open_parent
from ...shards.storage.ranged_file import open_stored, pieces
from ...shards.storage.store import Location, Store
from ...train.data.pictures import PICTURE_SUFFIXES
from ...train.downstream.trained import Trained, encode
from .parts import Parts
from .pictures import Row, rows_of

SCHEMA = pa.schema({"source": pa.string(), "time": pa.float64(), "embedding": pa.list_(pa.float32())})
BATCH = 64
GROUP_ROWS = 2048
PART_SECONDS = 10.0
"""A part ends with the first input to finish after this long, so a kill costs little more than one input."""


def embed(run: Location, arguments: Sequence[str], out: Location, rate: float, meter: Meter) -> int:
    """Returns the number of rows. The file appears only once it is whole."""
    if not 0 < rate <= 1000:
        raise UsageError(f"--rate is {rate}: choose frames a second above 0, up to 1000")
    store, name = open_parent(out)
    trained = Trained(run)
    inputs = find_inputs(arguments, VIDEO_SUFFIXES | PICTURE_SUFFIXES).inputs
    if not _may_replace(store, name):
        raise UsageError(f"{out} exists and does not hold embeddings: choose another --out")
    store = store.patient()
    parts, names, done = Parts(store, name, f"{trained.checksum} {trained.preprocessing} {rate}"), [], 0
    with meter("Embedding", len(inputs)) as advance:
        while done < len(inputs):
            if found := parts.find(inputs, done):
                for _ in range(found[1]):
                    advance("kept from before")
            part, count = found or _embed_part(trained, inputs, done, rate, parts, advance)
            names.append(part)
            done += count
    with _parquet(batch for part in names for batch in _batches_of(parts, part)) as file:
        if not (rows := pq.read_metadata(file).num_rows):
            parts.delete(names)
            raise PatchtrailError("none of the inputs could be read: see the warnings above")
        store.write(name, pieces(file))
    with contextlib.suppress(StorageError):  # the file is whole, whatever is left beside it
        parts.clear()
    return rows


def _embed_part(
    trained: Trained, inputs: list[Input], start: int, rate: float, parts: Parts, advance: Advance
) -> tuple[str, int]:
    """Embed inputs from `start` on for a while. A fault or a stop still stores those that were finished."""
    finished, deadline, fault = start, time.monotonic() + PART_SECONDS, None

    def rows() -> Iterator[Row]:
        nonlocal finished, fault
        try:
            while finished < len(inputs) and (finished == start or time.monotonic() < deadline):
                yield from rows_of(inputs[finished], trained.preprocessing, rate)
                finished += 1
                advance("")
        except (StorageError, KeyboardInterrupt) as error:
            fault = error

    with _parquet(_encoded(trained, rows())) as file:
        if fault is None:
            return parts.add(inputs[start:finished], file), finished - start
        if finished > start:
            cut_short = inputs[finished].source if finished < len(inputs) else ""
            whole = (batch.filter(pc.field("source") != cut_short) for batch in pq.ParquetFile(file).iter_batches())
            with _parquet(whole) as trimmed:
                parts.add(inputs[start:finished], trimmed)
    raise fault


def _encoded(trained: Trained, rows: Iterator[Row]) -> Iterator[pa.RecordBatch]:
    while batch := list(islice(rows, BATCH)):
        sources, times, pictures = zip(*batch)
        yield pa.record_batch([sources, times, list(encode(trained.encoder, torch.stack(pictures)).numpy())], SCHEMA)


def _batches_of(parts: Parts, name: str) -> Iterator[pa.RecordBatch]:
    with parts.open(name) as file:
        yield from pq.ParquetFile(file).iter_batches(GROUP_ROWS, use_threads=False)


@contextlib.contextmanager
def _parquet(batches: Iterable[pa.RecordBatch]) -> Iterator[BinaryIO]:
    """A temporary file of them."""
    with tempfile.TemporaryFile() as file:
        with pq.ParquetWriter(file, SCHEMA) as writer:
            held = SCHEMA.empty_table()
            for batch in batches:
                held = pa.concat_tables([held, pa.Table.from_batches([batch.cast(SCHEMA)])])
                if len(held) >= GROUP_ROWS:
                    writer.write_table(held)
                    held = SCHEMA.empty_table()
            if len(held):
                writer.write_table(held)
        yield cast(BinaryIO, file)


def _may_replace(store: Store, name: str) -> bool:
    """Nothing; embeddings; or an empty file, such as `mktemp` makes."""
    try:
        with open_stored(store, name) as file:
            return not file.read(1) or pq.read_schema(file).names == SCHEMA.names
    except MissingFileError:
        return True
    except (pa.ArrowException, OSError):
        return False
