"""Everything that is trained, as one module from a rank's batch to the global batch's loss."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..shards.base.errors import UsageError
from .encoders.base import Encoder
from .loader import Batch
from .objectives.base import Network, Objective, Samples
from .world import World


class Facts(NamedTuple):
    """What the host knows of some samples, as arrays, which are quick to send to other ranks."""

    valid: np.ndarray
    videos: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    subjects: np.ndarray

    @classmethod
    def of(cls, batch: Batch) -> Self:
        videos = np.array([[int(video[:15], 16) for video in views] for views in batch.view_videos])
        subjects = videos + batch.view_subjects.numpy()  # videos' numbers are hashes, and so lie far apart
        return cls(batch.valid.numpy(), videos, batch.times.numpy(), batch.boxes.numpy(), subjects)


class StepInput(NamedTuple):
    batch: Batch
    facts: Facts
    """Of every rank's samples."""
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
        objective.before_training(self.encoder)

    def forward(self, inputs: StepInput) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and the codes that it came from. Both are the same on every rank."""
        if inputs.labelled and not self._weight:  # not even batch normalisation may see the video
            codes = self._world.gather(self._run(self.encoder, inputs.labelled[0], inputs.seed))
            return self._classify(codes, inputs.labelled[1]), codes.detach()[:, None]
        pictures = inputs.batch.images.flatten(end_dim=1)
        both = torch.cat([pictures, inputs.labelled[0]]) if inputs.labelled else pictures
        encoded = self._run(self.encoder, both, inputs.seed)
        codes, samples = self._gathered(inputs, encoded[: len(pictures)])
        torch.manual_seed(inputs.seed)
        loss = self.objective(codes, samples)
        if not (isinstance(loss, torch.Tensor) and loss.numel() == 1):
            raise UsageError(f"{type(self.objective).__name__} gave no single loss: return a tensor's .mean()")
        loss = self._weight * loss.reshape(())
        if inputs.labelled:
            loss = loss + self._classify(self._world.gather(encoded[len(pictures) :]), inputs.labelled[1])
        return loss, codes.detach()

    @torch.no_grad()
    def after_step(self, progress: float) -> None:
        if self._weight:
            self.objective.after_step(self.encoder, progress)

    def _gathered(self, inputs: StepInput, codes: torch.Tensor) -> tuple[torch.Tensor, Samples]:
        """What the objective is given: every rank's undamaged samples."""
        world, images = self._world, inputs.batch.images
        pictures = images.flatten(end_dim=1)
        # The host knows which rows are whole, so picking them needs no word from the device.
        valid, *columns = inputs.facts
        whole, videos, times, boxes, subjects = (
            torch.from_numpy(each).to(world.device, non_blocking=True)
            for each in (np.flatnonzero(valid), *(column[valid] for column in columns))
        )

        def by_sample(rows: torch.Tensor) -> torch.Tensor:
            return world.gather(rows.unflatten(0, images.shape[:2])).index_select(0, whole)

        def resized(side: int) -> torch.Tensor:
            return by_sample(functional.adaptive_avg_pool2d(pictures, side))

        def sounds() -> torch.Tensor:
            if inputs.batch.sounds is None:
                raise AttributeError("an objective gets sounds only if it sets `sound = True`")
            return world.gather(inputs.batch.sounds).index_select(0, whole)

        def encode(network: Network) -> torch.Tensor:
            own_seed, shared_seed = torch.randint(2**48, (2,)).tolist()
            outputs = self._run(network, pictures, own_seed)
            torch.manual_seed(shared_seed)  # the ranks must draw alike again
            return by_sample(outputs)

        samples = Samples(videos, inputs.progress, resized, sounds, times, boxes, subjects, self.encoder, encode)
        return by_sample(codes), samples

    def _classify(self, codes: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
        assert self.classifier is not None
        return functional.cross_entropy(self.classifier(codes), classes)

    def _run(self, network: Network, pictures: torch.Tensor, seed: int) -> torch.Tensor:
        """Only networks on pictures run in bfloat16: the objectives' sums and inverses need full precision."""
        torch.manual_seed(seed + 1 + self._world.rank)  # for dropout, which should differ between ranks
        mixed = pictures.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(pictures.device.type, torch.bfloat16, enabled=mixed):
            return network(pictures.contiguous(memory_format=torch.channels_last)).to(pictures.dtype)
