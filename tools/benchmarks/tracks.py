"""How true and how many the tracks are: on rendered scenes, on boxes drawn by people, and on real footage."""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from ...pipeline.inputs.finding import find_inputs
from ...pipeline.mine import Miner
from ...pipeline.settings import BuildSettings
from ...pipeline.video.decode import open_decoder
from ..synthetic.scenes import Scene, iou
from ..terminal import meter
from ..text import table

KINDS: dict[str, dict[str, Any]] = {
    "fixed camera": {},
    "pan": {"pan": True},
    "four things": {"things": 4},
    "posts": {"posts": True},
    "posts and pan": {"posts": True, "pan": True},
    "bars, clock and pan": {"bars": True, "clock": True, "pan": True},
    "cut": {"event": "cut", "seconds": 8},
    "fade": {"event": "fade", "seconds": 8},
    "dissolve": {"event": "dissolve", "seconds": 8},
    "flash": {"event": "flash", "seconds": 8, "pan": True},
    "bare pan": {"things": 0, "pan": True},
    "bare clock": {"things": 0, "clock": True},
    "bare bars, clock and pan": {"things": 0, "bars": True, "clock": True, "pan": True},
}
SCENES_OF_A_KIND = 4
STRETCH_SECONDS = 2
ON_TARGET_IOU = 0.2


def triplets_in(path: Path | str, settings: BuildSettings | None = None) -> list[dict[str, Any]]:
    cv2.setNumThreads(1)
    settings = settings or BuildSettings()
    with open(path, "rb") as file, open_decoder(file, Path(path).suffix, settings.clip_step_seconds) as decoder:
        return [sample.fields for stream, sample in Miner(decoder, "0", settings).samples() if stream == "triplets"]


def measure_tracks(footage: Path | None, tracking: Path | None, seed: int, scratch: Path) -> str:
    videos = [item.location for item in find_inputs([str(footage)]).inputs] if footage else []
    rows = list(_rendered([_first_frame(video) for video in videos], seed, scratch))
    if tracking:
        kept = [held for video in sorted(tracking.glob("*.mp4")) for held in _held_target(video)]
        rows.append(("triplets on a target that keep half their overlap", f"{sum(kept)} of {len(kept)}"))
    for subjects in ("moving", "any") if videos else ():
        count = sum(len(triplets_in(video, BuildSettings(subjects=subjects))) for video in videos)
        rows.append((f"triplets from the footage, --subjects {subjects}", str(count)))
    return table(["measure", "result"], rows)


def _rendered(photos: list[np.ndarray], first_seed: int, scratch: Path) -> Iterator[tuple[str, str]]:
    tally: Counter[str] = Counter()
    overlaps = []
    plans = list(itertools.product(KINDS.values(), range(SCENES_OF_A_KIND)))
    with meter("Rendering and mining", len(plans)) as advance:
        for seed, (kind, _) in enumerate(plans, first_seed):
            scene = Scene(seed, photos=photos, **kind)
            covered = set()
            for triplet in triplets_in(scene.write(scratch / "scene.mp4")):
                times = triplet["times"]
                thing, overlap = scene.judge(times, triplet["boxes"])
                tally.update(all=1, across=scene.shot(times[0]) != scene.shot(times[-1]), bare=not scene.things)
                if thing is not None:
                    overlaps.append(overlap)
                    covered.add((thing, times[0] // STRETCH_SECONDS))
            tally.update(covered=len(covered), stretches=scene.things * int(scene.seconds // STRETCH_SECONDS))
            advance("")
    yield "true triplets on rendered scenes", f"{len(overlaps) / tally['all']:.1%} of {tally['all']}"
    yield ("2-second stretches of a moving thing that give a triplet", f"{tally['covered'] / tally['stretches']:.1%}")
    yield "median IoU of the first box with the thing's square", f"{statistics.median(overlaps):.2f}"
    yield "triplets across a cut, fade or dissolve", str(tally["across"])
    yield "triplets from a bare pan, a clock or black bars", str(tally["bare"])


def _held_target(video: Path) -> Iterator[bool]:
    targets = np.loadtxt(video.with_suffix(".csv"), delimiter=",", skiprows=1)[:, 1:].tolist()
    with av.open(str(video)) as container:
        fps = float(container.streams.video[0].average_rate or 0)
    for triplet in triplets_in(video):
        first, last = (iou(triplet["boxes"][end], targets[round(triplet["times"][end] * fps)]) for end in (0, -1))
        if first >= ON_TARGET_IOU:
            yield last >= first / 2


def _first_frame(video: str) -> np.ndarray:
    with av.open(video) as container:
        return next(container.decode(video=0)).to_ndarray(format="rgb24")
