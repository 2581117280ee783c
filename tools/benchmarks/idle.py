"""What skipping idle time saves, and what it loses."""

import time
from collections.abc import Sequence
from pathlib import Path

import av

from .. import api
from ..synthetic.idle import IdleScene, Visit
from ..synthetic.video_file import write_video
from ..text import table
from .cost import decode_only, looped, opencv_peer

RATE = 25
SCENE_SECONDS, LOOPS = 60, 4
VISIT = Visit(start=27.3, seconds=6)
STREAMS = {"keyframes 2 s apart": (3.0, 2), "10 s apart": (3.0, 10), "10 s apart, and a third of the noise": (1.0, 10)}
"""The noise's deviation, and the seconds between keyframes."""


def measure_idle(background: Path, footage: Sequence[str], scratch: Path) -> str:
    with av.open(str(background)) as container:
        photo = next(container.decode(video=0)).to_ndarray(format="rgb24")
    rows = []
    for number, (name, (noise, seconds)) in enumerate(STREAMS.items()):
        scene = IdleScene(SCENE_SECONDS, [VISIT], size=(1280, 720), noise=noise, photo=photo)
        once = write_video(scratch / "once.mp4", scene.frames(RATE), RATE, crf=23, g=str(seconds * RATE))
        video = str(looped(once, LOOPS, scratch / f"{number}.mp4"))
        rows.append([name, *_compared([video], scratch / str(number))])
    rows += [["real footage", *_compared(list(footage), scratch / "real")]] if footage else []
    header = ["", "build / decode", "with --no-skip-idle", "OpenCV peer", "triplets kept", "skipped", "CPU s a minute"]
    return table([*header, "--dry-run / build: CPU, triplets"], rows)


def _compared(inputs: list[str], scratch: Path) -> list[str]:
    guess = api.build(inputs, out=scratch / "none", dry_run=True)
    paths = [each["source"] for each in guess["inputs"]]
    bare, cpu, built = decode_only(paths), [], []
    for skip in (True, False):
        started = time.process_time()
        built.append(api.build(inputs, out=scratch / str(skip), workers=0, skip_idle=skip))
        cpu.append(time.process_time() - started)
    ours, full = built
    return [
        *(f"{each / bare:.2f}" for each in (*cpu, opencv_peer(paths))),
        f"{ours['triplets']} of {full['triplets']}",
        f"{ours['skipped_hours'] / ours['hours']:.0%}",
        f"{cpu[0] / ours['hours'] / 60:.1f}",
        f"{guess['cpu_hours'] * 3600 / cpu[0]:.2f}, {guess['triplets'] / max(ours['triplets'], 1):.2f}",
    ]
