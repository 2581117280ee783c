"""Wrote the data in this folder, with patchtrail as of commit a7cecab. It is kept to show how, and is not run again.

Paths go through /proc/self/cwd, so the stored ones mean "this folder" wherever it is copied to.
"""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import own  # noqa: F401
import program
import pyarrow.parquet as pq
import safetensors.torch
from PIL import Image

from patchtrail.pipeline.build import build
from patchtrail.pipeline.settings import BuildSettings, Execution
from patchtrail.shards.errors import Stopped
from patchtrail.shards.progress import silent
from patchtrail.tools import cli
from patchtrail.tools.encode import write_video
from patchtrail.tools.scenes import Scene
from patchtrail.train.launch import train
from patchtrail.train.metrics import read_metrics
from patchtrail.train.objectives import BUILT_IN
from patchtrail.train.settings import TrainSettings

HERE = "/proc/self/cwd"
SETTINGS = BuildSettings(patch_size=16, clip_size=16, clip_every_seconds=0.5, views=3)
IN_PROCESS = Execution(workers=0)
TINY = {"image_size": 16, "batch_size": 4, "log_every": 1, "decoder": "torchvision"}
RUNS = {
    "run": TrainSettings(objective="mobahi", encoder="frozen_tiny", steps=6, labelled=f"{HERE}/labelled", **TINY),
    "own-run": TrainSettings(objective="own:Own", encoder="frozen_tiny", steps=6, learning_rate=0.01, **TINY),
}
BENCHMARKS = "cost resolutions memory tracks workers videos catalog loader gpu recipe controls objectives claims"
COMMANDS = [
    *["demo", "build", "inspect", "verify", "train", "eval", "embed", "export", "report", "prepare"],
    *(f"benchmark {name}" for name in BENCHMARKS.split()),
]


def stopping(stage, after):
    @contextlib.contextmanager
    def meter(label, total, done=0):
        counted = iter(range(1, total + 1))
        yield lambda note: next(counted) == after and label == stage and signal.raise_signal(signal.SIGINT)

    return meter


def flags(command):
    shown = subprocess.check_output(
        [sys.executable, "-m", "patchtrail.tools", *command.split(), "--help"], text=True, env=os.environ | WIDE
    )
    names = (re.split(r"\s{2,}", line.strip("│ *"))[0] for line in shown.splitlines() if line.startswith("│"))
    return sorted({flag for name in names if re.match("--|[A-Z-]+ --", name) for flag in re.findall(r"--[\w-]+", name)})


WIDE = {"COLUMNS": "400"}
socket.gethostname = lambda: "host"  # TensorBoard names its file after it
for seed, name in enumerate("abcd"):
    tone = 0.3 * np.sin(np.arange(2 * 48_000) * 2 * np.pi / (48 + 24 * seed))
    path = write_video(Path(f"videos/{name}.mp4"), Scene(seed, 1.7, (240, 136)).frames(10), 10, tone, crf=26)
    os.utime(path, (1e9, 1e9))
for name, colour in {"blue": (40, 40, 200), "red": (200, 40, 40)}.items():
    Path("labelled", name).mkdir(parents=True)
    Image.new("RGB", (16, 16), colour).save(f"labelled/{name}/0.png")
Path("videos/empty.mp4").touch()
os.utime("videos/empty.mp4", (1e9, 1e9))

for names in (["a", "b", "empty"], ["c"]):
    build([f"{HERE}/videos/{name}.mp4" for name in names], "corpus", SETTINGS, IN_PROCESS, silent)
with contextlib.suppress(KeyboardInterrupt):
    build([f"{HERE}/videos/{name}.mp4" for name in "ab"], "half-built", SETTINGS, IN_PROCESS, stopping("Mining", 1))

expected = {"flags": {command: flags(command) for command in COMMANDS}, "batches": {}, "runs": {}, "objectives": {}}
arrays = {}
for decoder in ("dali", "torchvision"):
    for name, attributes, batch in program.batches("corpus", decoder):
        facts = [attributes, batch.keys, batch.videos, batch.view_videos, batch.times.tolist(), batch.valid.tolist()]
        expected["batches"][f"{decoder} {name}"] = facts
        arrays[f"{decoder} {name}"] = batch.images.half().numpy()
        if batch.sounds is not None:
            arrays[f"{decoder} {name} sounds"] = batch.sounds[:, ::100].numpy()

with tempfile.TemporaryDirectory() as scratch:
    for name, settings in RUNS.items():
        with contextlib.suppress(Stopped):
            train(f"{HERE}/corpus", name, settings, stopping("Training", 2))
        train(f"{HERE}/corpus", f"{scratch}/{name}", settings)
        cli.run(["embed", name, "labelled", "videos/a.mp4", "--out", f"{scratch}/e.parquet"])
        arrays[name] = np.array(pq.read_table(f"{scratch}/e.parquet")["embedding"].to_pylist())
        expected["runs"][name] = [line["loss"] for line in read_metrics(Path(scratch, name))]
    # These checkpoints are too large to commit. Their tensors' names and shapes are what resuming depends on.
    for name, encoder in zip(BUILT_IN, ["small", "small-grid"] * 6):
        train("corpus", f"{scratch}/{name}", TrainSettings(objective=name, encoder=encoder, steps=2, **TINY))
        tensors = safetensors.torch.load_file(next(Path(scratch, name).glob("checkpoints/*")))
        expected["objectives"][name] = {
            "config": Path(scratch, name, "config.toml").read_text().replace(os.getcwd(), HERE),
            "losses": [line["loss"] for line in read_metrics(Path(scratch, name))],
            "shapes": {key: list(tensors[key].shape) for key in sorted(tensors) if not key.endswith(("_sq", ".step"))},
        }
np.savez_compressed("expected.npz", **arrays)
Path("expected.json").write_text(json.dumps(expected) + "\n")
