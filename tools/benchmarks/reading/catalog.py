"""The time and memory that a very large catalog takes to open."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from ....pipeline.settings import BuildSettings
from ....shards import commit
from ....shards.corpus import Corpus
from ....shards.format.records import Shard, Video, checksum
from ....shards.reading.order import Order
from ....shards.storage import open_store
from ....shards.summary import Summary
from ...interface.text import table
from ..memory import alone, peak_bytes


def measure_catalog(videos: int, shards: int, scratch: Path) -> str:
    alone(_write_catalog, videos, shards, scratch)
    rows = [
        [name, *alone(_weighed, task, scratch)]
        for name, task in {"inspect": _inspect, "first batch's order": _order}.items()
    ]
    return table([f"{videos:,} videos, {shards:,} shards", "seconds", "peak MB"], rows)


def _write_catalog(videos: int, shards: int, out: Path) -> None:
    def digest(number: int) -> str:
        return checksum(str(number).encode())

    commit.commit(
        commit.begin(open_store(out), asdict(BuildSettings())),
        [
            Shard("triplets", f"triplets/g0000-{n:06d}.tar", 4400, 0, 256_000_000, *[digest(n)] * 3)
            for n in range(shards)
        ],
        [Video(f"s3://footage/camera{n % 997}/{n}.mp4", "ok", digest(n), seconds=n % 600) for n in range(videos)],
        release="synthetic",
        libraries={},
        passed_over=0,
        own_negatives=False,
    )


def _weighed(task: Callable[[Corpus], object], corpus: Path) -> tuple[str, str]:
    started = time.perf_counter()
    task(Corpus.open(corpus))
    return f"{time.perf_counter() - started:.1f}", f"{peak_bytes() / 1e6:.0f}"


def _inspect(corpus: Corpus) -> object:
    return Summary.of(corpus)


def _order(corpus: Corpus) -> object:
    return next(Order([shard.samples for shard in corpus.shards], 256, 0).blocks(1_000_000))
