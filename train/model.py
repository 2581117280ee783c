"""Everything that is trained, as one module from a rank's batch to the global batch's loss."""

import copy
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ..shards.base.errors import UsageError
from .augment import IMAGENET, renormalised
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
    signals: np.ndarray
    """[samples, views, the batch's signals]."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        videos = np.array([[int(video[:15], 16) for video in views] for views in batch.view_videos])
        subjects = videos + batch.view_subjects.numpy()  # videos' numbers are hashes, and so lie far apart
        signals = np.dstack(
            [np.empty((*videos.shape, 0), np.float32), *(each.numpy() for each in batch.signals.values())]
        )
        return cls(batch.valid.numpy(), videos, batch.times.numpy(), batch.boxes.numpy(), subjects, signals)


class StepInput(NamedTuple):
    batch: Batch
    facts: Facts
    """Of every rank's samples."""
    progress: float
    seed: int
    labelled: tuple[torch.Tensor, torch.Tensor] | None
    """This rank's labelled pictures, and the classes of every rank's."""


class Model(nn.Module):
    def __init__(
        self, encoder: Encoder, objective: Objective, classes: int, weight: float, world: World, stay_close: float = 0.0
    ) -> None:
        super().__init__()
        self.encoder, self.objective = encoder.network, objective
        self.classifier = nn.Linear(encoder.features, classes) if classes else None
        self._weight, self._world, self._normalisation = weight, world, encoder.normalisation
        self._stay_close = stay_close
        # In a tuple, the starting network is in no checkpoint. A run makes it again whenever it goes on.
        self._start = (
            encoder._replace(network=copy.deepcopy(self.encoder).eval().requires_grad_(False)) if stay_close else None
        )
        objective.before_training(self.encoder)

    def forward(self, inputs: StepInput) -> tuple[torch.Tensor, torch.Tensor]:
        """The loss, and the codes that it came from. Both are the same on every rank."""
        if inputs.labelled and not self._weight:  # not even batch normalisation may see the video
            pictures = renormalised(inputs.labelled[0], IMAGENET, self._normalisation)
            encoded = self._run(self.encoder, pictures, inputs.seed)
            codes = self._world.gather(encoded)
            return self._held_close(self._classify(codes, inputs.labelled[1]), pictures, encoded), codes.detach()[
                :, None
            ]
        views = inputs.batch.images.flatten(end_dim=1)
        pictures = torch.cat([views, inputs.labelled[0]]) if inputs.labelled else views
        pictures = renormalised(pictures, IMAGENET, self._normalisation)
        encoded = self._run(self.encoder, pictures, inputs.seed)
        codes, samples = self._gathered(inputs, pictures[: len(views)], encoded[: len(views)])
        torch.manual_seed(inputs.seed)
        loss = self.objective(codes, samples)
        if not (isinstance(loss, torch.Tensor) and loss.numel() == 1):
            raise UsageError(f"{type(self.objective).__name__} gave no single loss: return a tensor's .mean()")
        loss = self._weight * loss.reshape(())
        if inputs.labelled:
            loss = loss + self._classify(self._world.gather(encoded[len(views) :]), inputs.labelled[1])
        return self._held_close(loss, pictures, encoded), codes.detach()

    @torch.no_grad()
    def after_step(self, progress: float) -> None:
        if self._weight:
            self.objective.after_step(self.encoder, progress)

    def _gathered(self, inputs: StepInput, pictures: torch.Tensor, codes: torch.Tensor) -> tuple[torch.Tensor, Samples]:
        """What the objective is given: every rank's undamaged samples."""
        world, images = self._world, inputs.batch.images
        # The host knows which rows are whole, so picking them needs no word from the device.
        valid, *columns = inputs.facts
        whole, videos, times, boxes, subjects, signals = (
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

        samples = Samples(
            videos,
            inputs.progress,
            resized,
            sounds,
            times,
            boxes,
            subjects,
            self.encoder,
            encode,
            self._normalisation,
            dict(zip(inputs.batch.signals, signals.unbind(dim=2))),
        )
        return by_sample(codes), samples

    def _held_close(self, loss: torch.Tensor, pictures: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
        """Add how far the codes have turned from those of the starting weights."""
        if self._start is None:
            return loss
        turns = 1 - functional.cosine_similarity(codes, self._run(self._start.network.to(pictures), pictures, 0))
        return loss + self._stay_close * self._world.gather(turns).mean()

    def _classify(self, codes: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
        assert self.classifier is not None
        return functional.cross_entropy(self.classifier(codes), classes)

    def _run(self, network: Network, pictures: torch.Tensor, seed: int) -> torch.Tensor:
        """Only networks on pictures run in bfloat16: the objectives' sums and inverses need full precision."""
        torch.manual_seed(seed + 1 + self._world.rank)  # for dropout, which should differ between ranks
        mixed = pictures.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(pictures.device.type, torch.bfloat16, enabled=mixed):
            return network(pictures.contiguous(memory_format=torch.channels_last)).to(pictures.dtype)
