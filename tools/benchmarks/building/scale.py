"""How builds scale: with workers, and with the number of videos."""

import struct
import time
from collections.abc import Sequence
from pathlib import Path

import av
import psutil

from ....pipeline.build import build
from ....pipeline.settings import BuildSettings, Execution
from ....pipeline.workers import cluster
from ...interface.terminal import meter
from ...interface.text import table
from ...synthetic.scenes import Scene
from ...synthetic.video_file import looped
from ..memory import alone, peak_bytes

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
