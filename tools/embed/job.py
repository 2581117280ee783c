"""Run a network over many inputs, a batch at a time, into one Parquet file. A stopped job goes on where it was."""

import contextlib
import logging
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, cast

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ...pipeline.inputs.input import Input
from ...shards.base.errors import MissingFileError, PatchtrailError, StorageError, UnreadableError, UsageError
from ...shards.base.progress import Advance, Meter
from ...shards.storage import open_parent
from ...shards.storage.ranged_file import open_stored, pieces
from ...shards.storage.store import Location, Store
from ...train.data.pictures import PICTURE_SUFFIXES
from .parts import Parts
from .rows import Row

log = logging.getLogger(__name__)

BATCH = 64
GROUP_ROWS = 2048
MOST_DEATHS = 3
"""A video is taken to crash the decoder once the process has died this often while reading it."""
PART_SECONDS = 10.0
"""A part ends with the first input to finish after this long, so a kill costs little more than one input."""


class Task(NamedTuple):
    label: str
    schema: pa.Schema
    identity: str
    """All that decides the rows of an input."""
    rows_of: Callable[[Input], Iterator[Row]]
    compute: Callable[[torch.Tensor], Mapping[str, Any]]
    """From 8-bit pictures to the rest of their columns."""


def run_job(task: Task, inputs: list[Input], out: Location, meter: Meter) -> int:
    """Returns the number of rows. The file appears only once it is whole."""
    store, name = open_parent(out)
    if not _may_replace(store, name, task.schema):
        raise UsageError(f"{out} exists and holds something else: choose another --out")
    store = store.patient()
    job = _Job(task, inputs, Parts(store, name, task.identity))
    with meter(task.label, len(inputs)) as advance:
        names = list(job.parts_in_order(advance))
    with _parquet(task.schema, (batch for part in names for batch in _batches_of(job.parts, part))) as file:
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


def table_writer(file: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
    """Embeddings do not compress, and are read faster if nobody has tried."""
    packed = [name for name in schema.names if name != "embedding"]
    options: dict[str, Any] = {"use_dictionary": packed, "compression": dict.fromkeys(packed, "snappy")}
    return pq.ParquetWriter(file, schema, **options)


class _Job:
    def __init__(self, task: Task, inputs: list[Input], parts: Parts) -> None:
        self._task, self._inputs, self.parts = task, inputs, parts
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
                yield from self._next_part(advance)
            except UnreadableError as error:  # it is in no part, so another run tries it again
                log.warning("left out %s: %s", self._inputs[self._done].source, error)
                self._done, self.absent = self._done + 1, self.absent + 1
                advance("")

    def _next_part(self, advance: Advance) -> Iterator[str]:
        """Work on the next inputs a while, and give their part. A fault or a stop still stores the finished ones."""
        start, deadline, faults = self._done, time.monotonic() + PART_SECONDS, []
        given = finished_rows = 0

        def rows() -> Iterator[Row]:
            nonlocal given, finished_rows
            try:
                for item in islice(self._inputs, start, None):
                    if self._done > start and (time.monotonic() >= deadline or self.parts.may_begin_at(item)):
                        return
                    for row in self._rows_of(item):
                        given += 1
                        yield row
                    self._done, finished_rows = self._done + 1, given
                    advance("")
            except (StorageError, KeyboardInterrupt) as error:
                faults.append(error)

        with _parquet(self._task.schema, self._computed(rows())) as file:
            if not faults:
                yield self.parts.add(self._inputs[start : self._done], file)
                return
            if finished := self._inputs[start : self._done]:
                stopping = not isinstance(faults[0], UnreadableError)
                with (
                    _parquet(self._task.schema, _first_rows(file, finished_rows)) as whole,
                    contextlib.suppress(*[StorageError] * stopping),
                ):
                    yield self.parts.add(finished, whole, waits=not stopping)
        raise faults[0]

    def _computed(self, rows: Iterator[Row]) -> Iterator[pa.RecordBatch]:
        while batch := list(islice(rows, BATCH)):
            known = {name: [row.columns[name] for row in batch] for name in batch[0].columns}
            computed = self._task.compute(torch.stack([row.picture for row in batch]))
            yield pa.RecordBatch.from_pydict({**known, **computed}, self._task.schema)

    def _rows_of(self, item: Input) -> Iterator[Row]:
        if item.problem:
            raise UnreadableError(item.problem)
        is_video = item.suffix.lower() not in {*PICTURE_SUFFIXES, ".tar"}
        with self.parts.attempt(item) if is_video else contextlib.nullcontext(0) as deaths:
            if deaths < MOST_DEATHS:
                yield from self._task.rows_of(item)
            else:
                log.warning("left out %s: the command has died on it %d times", item.source, deaths)


def _first_rows(file: BinaryIO, count: int) -> Iterator[pa.RecordBatch]:
    for batch in pq.ParquetFile(file).iter_batches(GROUP_ROWS):
        yield batch.slice(0, count)
        count = max(count - len(batch), 0)


def _batches_of(parts: Parts, name: str) -> Iterator[pa.RecordBatch]:
    with parts.open(name) as file:
        yield from pq.ParquetFile(file).iter_batches(GROUP_ROWS, use_threads=False)


@contextlib.contextmanager
def _parquet(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[BinaryIO]:
    """A temporary file of them."""
    with tempfile.TemporaryFile() as file:
        with table_writer(cast(BinaryIO, file), schema) as writer:
            held = schema.empty_table()
            for batch in batches:
                held = pa.concat_tables([held, pa.Table.from_batches([batch.cast(schema)])])
                if len(held) >= GROUP_ROWS:
                    writer.write_table(held)
                    held = schema.empty_table()
            if len(held):
                writer.write_table(held)
        yield cast(BinaryIO, file)


def _may_replace(store: Store, name: str, schema: pa.Schema) -> bool:
    """Nothing; such a table; or an empty file, such as `mktemp` makes."""
    try:
        with open_stored(store, name) as file:
            return not file.read(1) or pq.read_schema(file).names[:3] == schema.names[:3]
    except MissingFileError:
        return True
    except (pa.ArrowException, OSError):
        return False
