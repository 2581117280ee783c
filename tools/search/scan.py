"""The rows of a file of embeddings that are nearest to a code. Every row is compared, a few thousand at a time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BATCH_ROWS = 2048
KNOWN = ("source", "time", "video", "subject", "box")

Match = dict[str, Any]


class WrongLength(ValueError):
    """The file's embeddings are not as long as the query's."""


def nearest(file: pq.ParquetFile, code: np.ndarray, top: int) -> list[Match]:
    """By cosine, best first. Rows that have a subject give only the best row of each."""
    best: dict[Hashable, Match] = {}
    bar, passed, direction = -np.inf, 0, (code / (np.linalg.norm(code) + 1e-30)).astype(np.float32)
    columns = [name for name in KNOWN if name in file.schema_arrow.names]
    for group in range(file.num_row_groups):  # one reader for the whole file would hold on to all that it has read
        for batch in file.iter_batches(BATCH_ROWS, [group], [*columns, "embedding"], use_threads=False):
            scores = _cosines(batch["embedding"], direction)
            (places,) = np.nonzero(scores > bar)
            for place, row in zip(places.tolist(), batch.select(columns).take(places).to_pylist()):
                key = passed + place if row.get("subject") is None else (row.get("video"), row["subject"])
                if key not in best or scores[place] > best[key]["score"]:
                    best[key] = dict.fromkeys(("source", "time", "box")) | row | {"score": float(scores[place])}
            if len(places):
                best = dict(sorted(best.items(), key=lambda item: -item[1]["score"])[:top])
                bar = min(each["score"] for each in best.values()) if len(best) == top else -np.inf
            passed += len(batch)
    return list(best.values())


def _cosines(embeddings: pa.Array, direction: np.ndarray) -> np.ndarray:
    values = embeddings.flatten().to_numpy(zero_copy_only=False).astype(np.float32, copy=False)
    if len(values) != len(embeddings) * len(direction):
        raise WrongLength
    rows = values.reshape(-1, len(direction))
    return rows @ direction / (np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-30)
