"""What must not grow faster than its input: each is measured at one size, and at ten times that."""

import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from ...pipeline.mix import plan_groups
from ...pipeline.settings import BuildSettings
from ...pipeline.workspace.receipts import Part
from ...shards.corpus import Corpus
from ...shards.format.records import checksum
from ...shards.storage import open_store
from .. import api
from ..interface.text import table
from ..synthetic.scenes import Scene
from ..synthetic.video_file import looped
from .memory import alone, peak_bytes

CLASSES = 10
PARTS = 30_000
VIDEO_LOOPS = 300
"""Enough that the video is sampled, and not mined whole."""


def measure_growth(pictures: int, scratch: Path) -> str:
    video = Scene(0, seconds=4).write(scratch / "scene.mp4")
    api.build(video, out=scratch / "corpus", workers=0)
    api.train(scratch / "corpus", out=scratch / "run", objective="info-nce", encoder="small", batch_size=2, steps=1)
    measures = {
        f"`eval`, peak MB, with {pictures:,} pictures": lambda times: alone(_eval_megabytes, times * pictures, scratch),
        f"planning the shards, seconds, with {PARTS:,} parts of one video": lambda times: _planning_seconds(
            times * PARTS, scratch
        ),
        "`--dry-run`, MB read, of a 20-minute video": lambda times: _dry_run_megabytes(
            video, times * VIDEO_LOOPS, scratch
        ),
    }
    rows = []
    for name, measure in measures.items():
        once, tenfold = measure(1), measure(10)
        rows.append([name, f"{once:,.2f}", f"{tenfold:,.2f}", f"{tenfold / once:.2f}"])
    return table(["measure", "at that size", "at ten times", "ratio"], rows)


def _eval_megabytes(count: int, scratch: Path) -> float:
    rng, folder = np.random.default_rng(0), scratch / f"pictures{count}"
    for number in range(count):
        path = folder / ("train" if number // CLASSES % 5 else "test") / str(number % CLASSES) / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(path)
    api.evaluate(scratch / "run", train=folder / "train", test=folder / "test")
    return peak_bytes() / 1e6


def _planning_seconds(count: int, scratch: Path) -> float:
    """One video is the worst case, since every group then looks beyond itself for negatives."""
    parts = [Part("triplets", "video", checksum(b"%d" % number), 130, 8_000_000) for number in range(count)]
    settings, started = BuildSettings(), time.process_time()
    plan_groups(Corpus(open_store(scratch), asdict(settings), ()), parts, settings)
    return time.process_time() - started


def _dry_run_megabytes(video: Path, loops: int, scratch: Path) -> float:
    long, process = looped(video, loops, scratch / f"{loops}.mp4"), psutil.Process()
    before = process.io_counters().read_chars
    api.build(long, out=scratch / "unmade", dry_run=True)
    return (process.io_counters().read_chars - before) / 1e6
