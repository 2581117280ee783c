"""A user's own code: an objective, and a timm network so small that its checkpoints can be committed."""

import timm
import torch
from torch import nn

from patchtrail.train import Augment, Objective, Samples


@timm.models.register_model
def frozen_tiny(pretrained=False, **options):
    layers = nn.Conv2d(3, 6, 3, 2), nn.BatchNorm2d(6), nn.Tanh(), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    return nn.Sequential(*layers)


class Own(Objective):
    """Uses every member of the interface, and arguments and names of its own."""

    stream = "clips"
    views = 2
    augment = Augment(min_crop=0.7, shared=True)
    sound = True

    def __init__(self, width, hidden=5, activation=nn.Tanh, *, weights=(1.0, 0.5)):
        super().__init__(width)
        self.output = nn.Sequential(nn.Linear(width, hidden), activation(), nn.Linear(hidden, 12))
        self.register_buffer("centre", torch.zeros(width))
        self.weights = weights

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        self.centre.lerp_(codes.detach().mean(dim=(0, 1)), 0.5)
        error = (self.output(codes - self.centre) - samples.pictures(2).flatten(2)).square().mean()
        same_video = (samples.videos[:, :1] == samples.videos[:, 0]).float().mean()
        loudness = samples.sounds().square().mean()
        return self.weights[0] * error + self.weights[1] * (same_video + loudness + samples.progress + torch.rand(()))
