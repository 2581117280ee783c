"""`eval --tracks`: how well an encoder knows a thing again, beside baselines that need no training."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from PIL import Image

from ...shards.base.errors import UsageError
from ...shards.base.progress import Meter
from ...train.data.pictures import Preprocessing
from ...train.downstream.probes import pixels
from ...train.downstream.retrieval import APART_SECONDS, average_precisions, colour_histograms
from ...train.downstream.trained import Trained, encode
from .annotations import Box
from .sequences import Sequence, find_sequences

log = logging.getLogger(__name__)

SMALLEST_SIDE_PX = 32
FOR_HISTOGRAMS = Preprocessing(image_size=80, monochrome=False)
BATCH = 128


class Crop(NamedTuple):
    identity: int
    time: float
    picture: Image.Image


def score_identity(trained: Trained, folder: Path, meter: Meter) -> dict[str, Any]:
    """Each `map` is from 0 to 1. One sequence's codes are held at a time."""
    coders = {
        "trained": (trained.preprocessing, partial(encode, trained.encoder)),
        "untrained": (trained.preprocessing, partial(encode, trained.untrained())),
        "pixels": (trained.preprocessing, pixels),
        "histograms": (FOR_HISTOGRAMS, colour_histograms),
    }
    sequences, precisions = find_sequences(folder), {name: [] for name in coders}
    with meter("Scoring", len(sequences)) as advance:
        for sequence in sequences:
            codes, marks, found = {name: [] for name in coders}, [], crops(sequence)
            while batch := list(islice(found, BATCH)):
                marks += [(crop.identity, crop.time) for crop in batch]
                for name, (preprocessing, coder) in coders.items():
                    codes[name].append(coder(torch.stack([preprocessing.square(crop.picture) for crop in batch])))
            for name in coders if marks else ():
                precisions[name] += average_precisions(
                    torch.cat(codes[name]), *torch.tensor(marks, dtype=torch.float64).T
                )
            advance("")
    if not (queries := len(precisions["trained"])):
        boxes = f"two boxes of {SMALLEST_SIDE_PX} px or more that are {APART_SECONDS:g} s apart"
        raise UsageError(f"no identity in {folder} has {boxes}: mark longer tracks")
    scores = {name: {"map": sum(each) / queries} for name, each in precisions.items()}
    return scores.pop("trained") | scores | {"queries": queries}


def crops(sequence: Sequence) -> Iterator[Crop]:
    """A square about each box, in about two frames a second."""
    last = 0
    for frame in sequence.frames():
        last, boxes = frame.number, sequence.truth.get(frame.number, {})
        if (
            boxes
            and (frame.number - 1) % max(int(frame.frame_rate + 1e-6) // 2, 1) == 0
            and (picture := frame.picture())
        ):
            for identity, box in boxes.items():
                if square := square_about(box, picture.size):
                    x, y, side, _ = square
                    yield Crop(
                        identity, frame.time, picture.crop((round(x), round(y), round(x + side), round(y + side)))
                    )
    if max(sequence.truth) > last:
        log.warning("%s ends at frame %d, and its tracks go on to %d", sequence.footage, last, max(sequence.truth))


def square_about(box: Box, size: tuple[int, int]) -> Box | None:
    """Pushed inside the picture. None for a box that is too small, or that crosses the left or right edge."""
    x, y, width, height = box
    if max(width, height) < SMALLEST_SIDE_PX or x < 0 or x + width > size[0]:
        return None
    side = min(max(width, height), *size)
    left, top = (
        min(max(middle - side / 2, 0), limit - side) for middle, limit in zip((x + width / 2, y + height / 2), size)
    )
    return left, top, side, side
