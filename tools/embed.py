"""Embed pictures and videos with a run's encoder, a batch at a time, into one Parquet file."""

import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

import av
import cv2
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from PIL import Image

from ..pipeline.inputs.fetching import fetch
from ..pipeline.inputs.finding import VIDEO_SUFFIXES, Input, find_inputs
from ..pipeline.video.container import UnreadableVideo
from ..pipeline.video.decode import open_decoder
from ..shards.base.errors import PatchtrailError, UsageError
from ..shards.storage.disk import DiskStore
from ..shards.storage.store import Location
from ..train.data.pictures import PICTURE_SUFFIXES, Preprocessing
from ..train.downstream.trained import Trained, encode
from .terminal import meter

log = logging.getLogger(__name__)

BATCH = 64
ROW_GROUP_BATCHES = 32
EVERY_FRAME_SECONDS = 1e-6
CLOCK_SLACK_SECONDS = 0.002


class Row(NamedTuple):
    source: str
    time: float | None
    """None for a picture."""
    picture: torch.Tensor


def embed(run: Location, arguments: Sequence[str], out: Path, rate: float) -> int:
    """Returns the number of rows. The file appears only once it is whole."""
    if not 0 < rate <= 1000:
        raise UsageError(f"--rate is {rate}: choose frames a second above 0, up to 1000")
    trained = Trained(run)
    inputs = find_inputs(arguments, VIDEO_SUFFIXES | PICTURE_SUFFIXES).inputs
    schema = pa.schema({"source": pa.string(), "time": pa.float64(), "embedding": pa.list_(pa.float32())})
    if out.exists() and not _has_columns(out, schema.names):
        raise UsageError(f"{out} exists and does not hold embeddings: choose another --out")

    def batches() -> Iterator[pa.RecordBatch]:
        rows = _rows(inputs, trained.preprocessing, rate)
        while batch := list(islice(rows, BATCH)):
            sources, times, pictures = zip(*batch)
            codes = encode(trained.encoder, torch.stack(pictures)).numpy()
            yield pa.record_batch([sources, times, list(codes)], schema)

    count, coded = 0, batches()
    with tempfile.TemporaryFile() as file:
        with pq.ParquetWriter(file, schema) as writer:
            while group := list(islice(coded, ROW_GROUP_BATCHES)):
                writer.write_table(pa.Table.from_batches(group))
                count += sum(map(len, group))
        if not count:
            raise PatchtrailError("none of the inputs could be read: see the warnings above")
        file.seek(0)
        DiskStore(out.parent).write(out.name, iter(partial(file.read, 1 << 20), b""))
    return count


def _has_columns(path: Path, names: list[str]) -> bool:
    try:
        return path.is_file() and (not path.stat().st_size or pq.read_schema(path).names == names)
    except pa.ArrowException:
        return False


def _rows(inputs: list[Input], preprocessing: Preprocessing, rate: float) -> Iterator[Row]:
    with meter("Embedding", len(inputs)) as advance:
        for item in inputs:
            try:
                yield from _rows_of(item, preprocessing, rate)
            except (UnreadableVideo, av.FFmpegError) as error:
                log.warning("left out %s: %s", item.source, error)
            advance("")


def _rows_of(item: Input, preprocessing: Preprocessing, rate: float) -> Iterator[Row]:
    if item.problem:
        raise UnreadableVideo(item.problem)
    suffix = PurePosixPath(item.location).suffix.lower()
    with fetch(item.location) as (file, _):
        if suffix not in PICTURE_SUFFIXES:
            yield from (
                Row(item.source, time, preprocessing.square(picture))
                for time, picture in _frames(file, item.source, suffix, rate)
            )
        elif (picture := preprocessing.read(file, item.source)) is not None:
            yield Row(item.source, None, picture)


def _frames(file: BinaryIO, source: str, suffix: str, rate: float) -> Iterator[tuple[float, Image.Image]]:
    """The first frame at or after each tick of the rate."""
    due = 0
    with open_decoder(file, suffix, EVERY_FRAME_SECONDS) as decoder:
        for frame in decoder.frames():
            tick = math.floor((frame.time + CLOCK_SLACK_SECONDS) * rate)
            if tick >= due:
                due, size = tick + 1, frame.picture.display.size
                rgb = cv2.cvtColor(frame.picture.bgr((0, 0, *size), size), cv2.COLOR_BGR2RGB)
                yield round(frame.time, 6), Image.fromarray(rgb)
        if decoder.damage.verdict:
            log.warning("%s is %s", source, decoder.damage.verdict)
