"""How builds scale: with workers, with the number of videos, and with the size of the catalog."""

import multiprocessing
import struct
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import av
import psutil

from ...pipeline.build import build
from ...pipeline.settings import BuildSettings, Execution
from ...pipeline.workers import cluster
from ...shards import commit
from ...shards.corpus import Corpus
from ...shards.format.records import Shard, Video, checksum
from ...shards.reading.order import Order
from ...shards.storage import open_store
from ...shards.summary import Summary
from ..synthetic.scenes import Scene
from ..terminal import meter
from ..text import table
from .cost import looped, peak_bytes

Result = TypeVar("Result")
WARM_UP_VIDEOS = 20


def measure_workers(inputs: Sequence[str], scratch: Path) -> str:
    one, two = (alone(_timed_build, inputs, workers, scratch / str(workers)) for workers in (1, 2))
    return table(
        ["two workers over one", ""], [[name, f"{two[name] / one[name]:.2f}"] for name in ("CPU", "wall time")]
    )


def measure_long(video: Path, minutes: int, scratch: Path) -> str:
    with av.open(str(video)) as container:
        loops = round(minutes * 60 * av.time_base / (container.duration or 1))
    return measure_workers([str(looped(video, loops, scratch / "long.mp4"))], scratch)


def measure_videos(counts: tuple[int, int], scratch: Path) -> str:
    results = [
        alone(_timed_build, [str(_short_videos(scratch / f"videos{count}", count))], None, scratch / str(count))
        for count in counts
    ]
    few, many = results
    slowing = many["wall time"] / counts[1] / (few["wall time"] / counts[0])
    return table(
        [f"{counts[1]:,} videos against {counts[0]:,}", ""],
        [
            ["time for each video", f"{slowing:.2f} times ({1000 * many['wall time'] / counts[1]:.0f} ms)"],
            ["the driver's peak memory", f"{many['peak'] / 1e6:.0f} MB against {few['peak'] / 1e6:.0f} MB"],
            [
                "that memory for each added video",
                f"{(many['peak'] - few['peak']) / (counts[1] - counts[0]):,.0f} bytes",
            ],
        ],
    )


def measure_catalog(videos: int, shards: int, scratch: Path) -> str:
    alone(_write_catalog, videos, shards, scratch)
    rows = [
        [name, *alone(_weighed, task, scratch)]
        for name, task in {"inspect": _inspect, "first batch's order": _order}.items()
    ]
    return table([f"{videos:,} videos, {shards:,} shards", "seconds", "peak MB"], rows)


def alone(task: Callable[..., Result], *arguments: Any) -> Result:
    """In a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(task, *arguments).result()


def _timed_build(inputs: Sequence[str], workers: int | None, out: Path) -> dict[str, float]:
    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:4]) for each in [psutil.Process(), *psutil.Process().children(recursive=True)])

    execution = Execution(workers=workers)
    with cluster.connect(workers, None):
        build([str(_short_videos(out / "videos", WARM_UP_VIDEOS))], out / "warm", BuildSettings(), execution)
        cpu, started = cpu_seconds(), time.perf_counter()
        build(inputs, out / "corpus", BuildSettings(), execution, meter)
        return {"CPU": cpu_seconds() - cpu, "wall time": time.perf_counter() - started, "peak": peak_bytes()}


def _short_videos(folder: Path, count: int) -> Path:
    """One small scene, with a padding box of a new length in each file so that none is a duplicate."""
    content = Scene(0, seconds=0.9, size=(64, 48), things=1).write(folder / "0.mp4", fps=10).read_bytes()
    for number in range(1, count):
        (folder / f"{number}.mp4").write_bytes(content + struct.pack(">I4s", 8 + number, b"free") + bytes(number))
    return folder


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
