"""The time and memory of a search, as its file grows."""

import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ....shards.storage.ranged_file import pieces
from ...embed.job import GROUP_ROWS, table_writer
from ...interface.text import table
from ...search.scan import nearest
from ..memory import alone, peak_bytes

FEATURES = 512
SUBJECT_ROWS = 8


def measure_search(rows: int, scratch: Path) -> str:
    results = []
    for count in (rows // 10, rows):
        _write(path := scratch / f"{count}.parquet", count)
        seconds, reading, peak = alone(_timed, path)
        results.append([f"{count:,}", f"{seconds:.1f}", f"{seconds / reading:.1f}", f"{peak / 1e6:.0f}"])
    return table([f"rows of {FEATURES}", "CPU seconds", "over only reading the file", "peak MB"], results)


def _write(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)

    def group(start: int) -> pa.Table:
        size = min(GROUP_ROWS, count - start)
        codes = pa.FixedSizeListArray.from_arrays(rng.random(size * FEATURES, np.float32) - 0.5, FEATURES)
        columns = {
            "source": ["a.mp4"] * size,
            "time": rng.random(size),
            "embedding": codes.cast(pa.list_(pa.float32())),
        }
        return pa.table(columns | {"video": ["0"] * size, "subject": rng.integers(count // SUBJECT_ROWS, size=size)})

    with path.open("wb") as file, table_writer(file, group(0).schema) as writer:
        for start in range(0, count, GROUP_ROWS):
            writer.write_table(group(start))


def _timed(path: Path) -> tuple[float, float, int]:
    started = time.process_time()
    nearest(pq.ParquetFile(path), np.ones(FEATURES), top=10)
    searched = time.process_time()
    with path.open("rb") as file:
        sum(map(len, pieces(file)))
    return searched - started, time.process_time() - searched, peak_bytes()
