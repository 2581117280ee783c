"""Embed pictures and videos with a run's encoder, a batch at a time, into one Parquet file."""

import contextlib
import logging
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from ...pipeline.inputs.finding import VIDEO_SUFFIXES, Input, find_inputs
from ...shards.base.errors import MissingFileError, PatchtrailError, StorageError, UnreadableError, UsageError
from ...shards.base.progress import Advance, Meter
from ...shards.storage import open_parent
from ...shards.storage.ranged_file import open_stored, pieces
from ...shards.storage.store import Location, Store
from ...train.data.pictures import PICTURE_SUFFIXES
from ...train.downstream.trained import Trained, encode
from .parts import Parts
from .pictures import Row, rows_of

log = logging.getLogger(__name__)

SCHEMA = pa.schema({"source": pa.string(), "time": pa.float64(), "embedding": pa.list_(pa.float32())})
BATCH = 64
GROUP_ROWS = 2048
MOST_DEATHS = 3
"""A video is taken to crash the decoder once the process has died this often while reading it."""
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
    job = _Job(trained, inputs, rate, Parts(store, name, f"{trained.checksum} {trained.preprocessing} {rate}"))
    with meter("Embedding", len(inputs)) as advance:
        names = list(job.parts_in_order(advance))
    with _parquet(batch for part in names for batch in _batches_of(job.parts, part)) as file:
        if not (rows := pq.read_metadata(file).num_rows):
            job.parts.delete(names)
            raise PatchtrailError("none of the inputs could be read: see the warnings above")
        store.write(name, pieces(file))
    if job.absent:
        log.warning(
            "%d input(s) were not to be had: the same command adds them once they are, and redoes no others", job.absent
        )
    else:
        with contextlib.suppress(StorageError):  # the file is whole, whatever is left beside it
            job.parts.clear()
    return rows


class _Job:
    def __init__(self, trained: Trained, inputs: list[Input], rate: float, parts: Parts) -> None:
        self._trained, self._inputs, self._rate, self.parts = trained, inputs, rate, parts
        self._done = self.absent = 0

    def parts_in_order(self, advance: Advance) -> Iterator[str]:
        while self._done < len(self._inputs):
            if found := self.parts.find(self._inputs, self._done):
                yield found[0]
                self._done += found[1]
                for _ in range(found[1]):
                    advance("kept from before")
                continue
            try:
                yield from self._embed_some(advance)
            except UnreadableError as error:  # it is in no part, so another run tries it again
                log.warning("left out %s: %s", self._inputs[self._done].source, error)
                self._done, self.absent = self._done + 1, self.absent + 1
                advance("")

    def _embed_some(self, advance: Advance) -> Iterator[str]:
        """Embed the next inputs for a while, and give their part. A fault or a stop still stores the finished ones."""
        start, deadline, faults = self._done, time.monotonic() + PART_SECONDS, []

        def rows() -> Iterator[Row]:
            try:
                for item in islice(self._inputs, start, None):
                    if self._done > start and (time.monotonic() >= deadline or self.parts.may_begin_at(item)):
                        return
                    yield from self._rows_of(item)
                    self._done += 1
                    advance("")
            except (StorageError, KeyboardInterrupt) as error:
                faults.append(error)

        with _parquet(_encoded(self._trained, rows())) as file:
            if not faults:
                yield self.parts.add(self._inputs[start : self._done], file)
                return
            if finished := self._inputs[start : self._done]:
                sources = pc.field("source").isin([item.source for item in finished])
                stopping = not isinstance(faults[0], UnreadableError)
                with (
                    _parquet(batch.filter(sources) for batch in pq.ParquetFile(file).iter_batches()) as whole,
                    contextlib.suppress(*[StorageError] * stopping),
                ):
                    yield self.parts.add(finished, whole, waits=not stopping)
        raise faults[0]

    def _rows_of(self, item: Input) -> Iterator[Row]:
        if item.problem:
            raise UnreadableError(item.problem)
        is_video = PurePosixPath(item.location).suffix.lower() not in PICTURE_SUFFIXES
        with self.parts.attempt(item) if is_video else contextlib.nullcontext(0) as deaths:
            if deaths < MOST_DEATHS:
                yield from rows_of(item, self._trained.preprocessing, self._rate)
            else:
                log.warning("left out %s: the command has died on it %d times", item.source, deaths)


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
