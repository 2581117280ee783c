"""Everything that is trained, as one module from a rank's batch to the global batch's loss."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from ..shards.base.errors import UsageError
from .encoders import Encoder
from .loader import Batch
from .objectives.base import Objective, Samples
from .world import World


class StepInput(NamedTuple):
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
    def __init__(self, encoder: Encoder, objective: Objective, classes: int, weight: float, world: World) -> None:
        super().__init__()
        self.encoder, self.objective = encoder.network, objective
        self.classifier = nn.Linear(encoder.features, classes) if classes else None
        self._weight, self._world = weight, world
        if classes and not weight:
            self.objective.requires_grad_(False)  # or DDP would wait for its gradients

    def forward(self, inputs: StepInput) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and the codes that it came from. Both are the same on every rank."""
        world, images = self._world, inputs.batch.images
        if inputs.labelled and not self._weight:  # not even batch normalisation may see the video
            codes = world.gather(self._encode(inputs.labelled[0], inputs.seed))
            return self._classify(codes, inputs.labelled[1]), codes.detach()[:, None]
        pictures = images.flatten(end_dim=1)
        encoded = self._encode(torch.cat([pictures, inputs.labelled[0]]) if inputs.labelled else pictures, inputs.seed)

        # The host knows which rows are whole, so picking them needs no word from the device.
        whole = inputs.valid.nonzero()[:, 0].to(world.device, non_blocking=True)

        def everyones(rows: torch.Tensor) -> torch.Tensor:
            return world.gather(rows).index_select(0, whole)

        def resized(side: int) -> torch.Tensor:
            return everyones(functional.adaptive_avg_pool2d(pictures, side).unflatten(0, images.shape[:2]))

        def sounds() -> torch.Tensor:
            if inputs.batch.sounds is None:
                raise AttributeError("an objective gets sounds only if it sets `sound = True`")
            return everyones(inputs.batch.sounds)

        codes = everyones(encoded[: len(pictures)].unflatten(0, images.shape[:2]))
        videos = inputs.videos[inputs.valid].to(world.device, non_blocking=True)
        torch.manual_seed(inputs.seed)
        loss = self.objective(codes, Samples(videos, inputs.progress, resized, sounds))
        if not (isinstance(loss, torch.Tensor) and loss.numel() == 1):
            raise UsageError(f"{type(self.objective).__name__} gave no single loss: return a tensor's .mean()")
        loss = self._weight * loss.reshape(())
        if inputs.labelled:
            loss = loss + self._classify(world.gather(encoded[len(pictures) :]), inputs.labelled[1])
        return loss, codes.detach()

    def _classify(self, codes: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
        assert self.classifier is not None
        return functional.cross_entropy(self.classifier(codes), classes)

    def _encode(self, pictures: torch.Tensor, seed: int) -> torch.Tensor:
        """Only the encoder runs in bfloat16: the objectives' sums and inverses need full precision."""
        torch.manual_seed(seed + 1 + self._world.rank)  # for dropout, which should differ between ranks
        mixed = pictures.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(pictures.device.type, torch.bfloat16, enabled=mixed):
            return self.encoder(pictures.contiguous(memory_format=torch.channels_last)).float()
