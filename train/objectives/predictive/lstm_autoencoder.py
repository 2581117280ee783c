"""Srivastava, Mansimov and Salakhutdinov 2015, "Unsupervised learning of video representations using LSTMs".

One LSTM reads the codes of the first half of a clip. From its state alone, a second redraws those
frames, latest first, and a third draws the frames to come. The loss is their squared error.
"""

import torch
from torch import nn

from ...augment import SAME_FOR_ALL_VIEWS
from ..base import Objective, Samples
from ..parts.decoder import PICTURE_PX, picture_decoder

PAST, FUTURE = 3, 3
STATE = 128


class LSTMAutoencoder(Objective):
    stream = "clips"
    views = PAST + FUTURE
    augment = SAME_FOR_ALL_VIEWS

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = nn.Sequential(nn.Linear(features, STATE), nn.LayerNorm(STATE))
        self.reader = nn.LSTM(STATE, STATE, batch_first=True)
        self.recaller, self.foreteller = (nn.LSTM(1, STATE, batch_first=True) for _ in range(2))
        self.decoder = nn.Sequential(nn.LayerNorm(STATE), picture_decoder(STATE))

    def draw(self, codes: torch.Tensor) -> torch.Tensor:
        """Every frame in order of time, from the codes of the past ones."""
        _, state = self.reader(self.head(codes[:, :PAST]))
        recalled, _ = self.recaller(codes.new_zeros(len(codes), PAST, 1), state)
        foretold, _ = self.foreteller(codes.new_zeros(len(codes), FUTURE, 1), state)
        return self.decoder(torch.cat([recalled.flip(1), foretold], dim=1))

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        return (self.draw(codes) - samples.pictures(PICTURE_PX)).square().mean()
