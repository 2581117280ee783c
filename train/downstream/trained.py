"""A run's encoder, ready to use. Opening one never imports the objective that the run names."""

import logging

import torch
from torch.nn import functional

from ...shards.base.errors import UsageError
from ...shards.storage.store import Location
from ..augment import normalised
from ..data.pictures import Preprocessing
from ..encoders import make_encoder
from ..encoders.base import Encoder
from ..runs import checkpoints
from ..runs.config import CONFIG, Run

log = logging.getLogger(__name__)


class Trained:
    def __init__(self, location: Location) -> None:
        self.run = Run.open(location)
        settings = self.run.settings
        checkpoint = checkpoints.latest(self.run.folder)
        if checkpoint is None:
            raise UsageError(f"{self.run.folder} has no whole checkpoint yet: run its `patchtrail train` again")
        self.step = checkpoint.step
        if self.step < settings.steps:
            log.warning("using step %d of an unfinished run of %d", self.step, settings.steps)
        self.preprocessing = Preprocessing(settings.image_size, settings.monochrome)
        self.checksum = checkpoint.checksum
        self.encoder = self._backbone = self.untrained()
        self._classifier = checkpoint.part("classifier")
        try:
            self._backbone.network.load_state_dict(checkpoint.part("encoder"))
            if self.run.output_layer:
                self.encoder = self.run.output_layer.appended_to(self._backbone, checkpoint.tensors)
            if len(self._classifier.get("bias", ())) != len(self.run.origin.classes):
                raise ValueError
        except (RuntimeError, KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"{self.run.folder / CONFIG} does not describe the run's checkpoint: restore it"
            ) from error

    def untrained(self) -> Encoder:
        """The encoder as it was before the first step, with no output layer."""
        settings = self.run.settings
        with torch.random.fork_rng([]):
            encoder = make_encoder(settings.encoder, settings.image_size, settings.seed)
        encoder.network.eval().requires_grad_(False)
        return encoder

    def classify(self, pictures: torch.Tensor) -> torch.Tensor:
        """Each 8-bit picture's place in the run's `classes`. Only for a run that had labels."""
        return functional.linear(encode(self._backbone, pictures), **self._classifier).argmax(dim=1)


def encode(encoder: Encoder, pictures: torch.Tensor) -> torch.Tensor:
    """Codes on the host for 8-bit pictures, computed on the GPU if there is one."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    with torch.no_grad():
        return encoder.network.to(device)(normalised(pictures.to(device))).cpu()
