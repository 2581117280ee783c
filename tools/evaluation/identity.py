"""`eval --tracks`: how well an encoder knows a thing again."""

import logging
from collections.abc import Hashable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from ...shards.base.errors import UsageError
from ...shards.base.progress import Meter
from ...train.data.pictures import Preprocessing, cut_out, square_inside
from ...train.downstream.retrieval import APART_SECONDS, average_precisions, colour_histograms
from .annotations import Box
from .marks import Coder, Marks
from .sequences import Sequence, find_sequences

log = logging.getLogger(__name__)

SMALLEST_SIDE_PX = 32
HISTOGRAMS = Coder(Preprocessing(image_size=80, monochrome=False), colour_histograms)
BATCH = 128


class Crop(NamedTuple):
    identity: int
    time: float
    picture: Image.Image


class IdentityTest:
    def __init__(self, folder: Path, meter: Meter) -> None:
        self._folder, self._sequences, self._meter = folder, find_sequences(folder), meter

    def mark(self, coders: Mapping[Hashable, Coder]) -> dict[Hashable, dict[str, Marks]]:
        """One sequence's codes are held at a time."""
        units: dict[Hashable, list[tuple[float, int]]] = {key: [] for key in coders}
        with self._meter("Scoring", len(self._sequences)) as advance:
            for sequence in self._sequences:
                for key, identities, precisions in _ranked(sequence, coders):
                    own = (precisions[identities == each] for each in np.unique(identities))
                    units[key] += [(each.sum(), len(each)) for each in own]
                advance("")
        if not any(units.values()):
            boxes = f"two boxes of {SMALLEST_SIDE_PX} px or more that are {APART_SECONDS:g} s apart"
            raise UsageError(f"no identity in {self._folder} has {boxes}: mark longer tracks")
        return {key: {"map": Marks(*np.array(each).T)} for key, each in units.items()}


def _ranked(sequence: Sequence, coders: Mapping[Hashable, Coder]) -> Iterator[tuple[Hashable, np.ndarray, np.ndarray]]:
    """For each coder, the identity and the average precision of each crop that has a match."""
    codes, marks, found = {key: [] for key in coders}, [], crops(sequence)
    while batch := list(islice(found, BATCH)):
        marks += [(crop.identity, crop.time) for crop in batch]
        for key, coder in coders.items():
            codes[key].append(coder.code(torch.stack([coder.preprocessing.square(crop.picture) for crop in batch])))
    for key in coders if marks else ():
        identities, times = torch.tensor(marks, dtype=torch.float64).T
        precisions = np.array(average_precisions(torch.cat(codes[key]), identities, times))
        yield key, identities.numpy()[matched := ~np.isnan(precisions)], precisions[matched]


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
                    yield Crop(identity, frame.time, cut_out(picture, square))
    if max(sequence.truth) > last:
        log.warning("%s ends at frame %d, and its tracks go on to %d", sequence.footage, last, max(sequence.truth))


def square_about(box: Box, size: tuple[int, int]) -> Box | None:
    """None for a box that is too small, or that crosses the left or right edge."""
    x, _, width, height = box
    return None if max(width, height) < SMALLEST_SIDE_PX or x < 0 or x + width > size[0] else square_inside(box, size)
