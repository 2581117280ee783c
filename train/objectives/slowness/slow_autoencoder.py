"""Goroshin et al. 2015, a sparse autoencoder whose pooled code changes slowly.

    |decode(h) - x|^2  +  alpha * |h|  +  beta * sum over pools of | |h(t)|_pool - |h(t+1)|_pool |

Each term is a mean here, so that the weights suit any size of picture and code.
"""

import torch
from torch import nn

from ...augment import SAME_FOR_ALL_VIEWS
from ..base import Objective, Samples
from ..parts.decoder import PICTURE_PX, picture_decoder

POOLS, POOL_SIZE = 64, 4
SPARSITY_WEIGHT = 0.02


class SlowAutoencoder(Objective):
    stream = "clips"
    views = 2
    augment = SAME_FOR_ALL_VIEWS
    slowness_weight = 0.05

    def __init__(self, features: int) -> None:
        super().__init__(features)
        self.head = nn.Sequential(nn.Linear(features, POOLS * POOL_SIZE), nn.ReLU())
        self.decoder = picture_decoder(POOLS * POOL_SIZE)

    @staticmethod
    def pooled(hidden: torch.Tensor) -> torch.Tensor:
        return (hidden.unflatten(-1, (POOLS, POOL_SIZE)).square().sum(dim=-1) + 1e-6).sqrt()

    def forward(self, codes: torch.Tensor, samples: Samples) -> torch.Tensor:
        hidden = self.head(codes)
        error = (self.decoder(hidden) - samples.pictures(PICTURE_PX)).square().mean()
        change = self.pooled(hidden).diff(dim=1).abs().mean()
        return error + SPARSITY_WEIGHT * hidden.mean() + self.slowness_weight * change
