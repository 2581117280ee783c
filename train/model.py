"""Everything that is trained, as one module from a rank's batch to the global batch's loss."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from .encoders import Encoder
from .loader import Batch
from .objectives.base import Objective, Samples
from .world import World


class Lesson(NamedTuple):
    """One step's input."""

    batch: Batch
    videos: torch.Tensor
    """[global samples, views], on the host."""
    valid: torch.Tensor
    """[global samples], on the host."""
    progress: float
    seed: int
    labelled: tuple[torch.Tensor, torch.Tensor] | None
    """This rank's labelled pictures, and the classes of every rank's."""


class Model(nn.Module):
    def __init__(
        self, encoder: Encoder, objective: Objective, classes: int, weight: float, world: World
    ) -> None:
        super().__init__()
        self.encoder, self.objective = encoder.network, objective
        self.classifier = nn.Linear(encoder.features, classes) if classes else None
        self._weight, self._world = weight, world

    def forward(self, lesson: Lesson) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and the codes that it came from. Both are the same on every rank."""
        world, images = self._world, lesson.batch.images
        pictures = images.flatten(end_dim=1)
        torch.manual_seed(lesson.seed + 1 + world.rank)  # for dropout, which should differ between ranks
        encoded = self._encode(torch.cat([pictures, lesson.labelled[0]]) if lesson.labelled else pictures)

        # The host knows which rows are whole, so picking them needs no word from the device.
        whole = lesson.valid.nonzero()[:, 0].to(world.device, non_blocking=True)

        def everyones(rows: torch.Tensor) -> torch.Tensor:
            return world.gather(rows).index_select(0, whole)

        def resized(side: int) -> torch.Tensor:
            return everyones(functional.adaptive_avg_pool2d(pictures, side).unflatten(0, images.shape[:2]))

        def sounds() -> torch.Tensor:
            if lesson.batch.sounds is None:
                raise AttributeError("an objective gets sounds only if it sets `sound = True`")
            return everyones(lesson.batch.sounds)

        codes = everyones(encoded[: len(pictures)].unflatten(0, images.shape[:2]))
        videos = lesson.videos[lesson.valid].to(world.device, non_blocking=True)
        torch.manual_seed(lesson.seed)
        loss = self._weight * self.objective(codes, Samples(videos, lesson.progress, resized, sounds))
        if self.classifier and lesson.labelled:
            logits = self.classifier(world.gather(encoded[len(pictures) :]))
            loss = loss + functional.cross_entropy(logits, lesson.labelled[1])
        return loss, codes.detach()

    def _encode(self, pictures: torch.Tensor) -> torch.Tensor:
        """Only the encoder runs in bfloat16: the objectives' sums and inverses need full precision."""
        mixed = pictures.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(pictures.device.type, torch.bfloat16, enabled=mixed):
            return self.encoder(pictures.contiguous(memory_format=torch.channels_last)).float()
