"""The labelled pictures that a run trains a classifier on, beside its objective."""

from pathlib import Path

import numpy as np
import torch
import xxhash

from ...shards.base.errors import UsageError
from ...shards.reading.order import LABELS, uniform
from ..augment import DRAWS_PER_VIEW, Augment, draw_transforms
from ..world import World
from .class_folders import ClassFolders
from .pictures import Preprocessing
from .torch_decoder import augmented

MOST_BYTES = 8 << 30


class Labels:
    """They are few by nature, so each rank holds them all in memory."""

    def __init__(self, folder: Path, preprocessing: Preprocessing) -> None:
        labelled = ClassFolders.scan(folder)
        if len(labelled.classes) < 2:
            raise UsageError(f"{folder} has one class, {labelled.classes[0]}: a classifier needs two or more")
        if len(labelled.files) > (most := MOST_BYTES // (3 * preprocessing.image_size**2)):
            raise UsageError(
                f"{folder} has {len(labelled.files)} pictures, above the limit of {most} at this size: use fewer"
            )
        pictures, names = zip(*labelled.chunks(preprocessing))
        numbers = {name: number for number, name in enumerate(labelled.classes)}
        self.classes = labelled.classes
        self._pictures = torch.cat(pictures)
        self._targets = torch.tensor([numbers[name] for chunk in names for name in chunk])

    @property
    def checksum(self) -> str:
        return xxhash.xxh3_128_hexdigest(self._pictures.numpy().tobytes() + self._targets.numpy().tobytes())

    def draw(
        self, step: int, seed: int, count: int, augment: Augment, world: World
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """This rank's share of `count` augmented pictures, and the classes of all of them."""
        draws = uniform((count, 1 + DRAWS_PER_VIEW), seed, LABELS, step)
        rows = torch.from_numpy((draws[:, 0] * len(self._targets)).astype(np.int64))
        size = self._pictures.shape[-1]
        mine = np.split(draws[:, None, 1:], world.size)[world.rank]
        transforms = draw_transforms(augment, mine, np.full((len(mine), 2), size))
        pictures = self._pictures[rows.chunk(world.size)[world.rank]].to(world.device, non_blocking=True)
        return augmented(pictures.unbind(), transforms, size), self._targets[rows].to(world.device, non_blocking=True)
