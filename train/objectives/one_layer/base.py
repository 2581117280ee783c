"""An objective whose result is a layer, which becomes the last of the trained encoder."""

import torch
from torch import nn

from ...augment import PLAIN
from ..base import Objective, Samples
from .inputs import Inputs
from .schedule import Schedule, Step


class OneLayer(Objective):
    """In each step `inputs` prepares the codes, and a rule or a closed form learns from them in `learn`.

    `loss` is what the run logs. It trains any weights that are left to the optimiser, the encoder's among them.
    """

    stream = "clips"
    views = 1
    augment = PLAIN
    output_layer_name = "layer"

    def __init__(self, features: int, inputs: Inputs) -> None:
        super().__init__(features)
        self.inputs, self.schedule = inputs, Schedule()

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        x, step = self.prepare(codes, samples)
        self.learn(x.detach(), step)
        return self.loss(x)

    def prepare(self, codes: torch.Tensor, samples: Samples) -> tuple[torch.Tensor, Step]:
        step = self.schedule.advance(codes, samples.progress)
        self.inputs.observe(codes.detach(), step)
        return self.inputs(codes), step

    def after_step(self, encoder: nn.Module, progress: float) -> None:
        if progress == 1:
            self.finish()

    def learn(self, x: torch.Tensor, step: Step) -> None:
        """Change the layer's weights. `x` is [samples, views, inputs]."""

    def loss(self, x: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last step: solve a closed form in full."""
