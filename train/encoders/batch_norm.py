"""Batch normalisation whose statistics cover every rank."""

from typing import Any, cast

import torch
from torch import distributed, nn


class GlobalBatchNorm(nn.BatchNorm2d):
    """Batch normalisation over every rank's pictures. torch's own works only on GPUs."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not (self.training and distributed.is_initialized()):
            return super().forward(input)
        assert self.running_mean is not None and self.running_var is not None and self.momentum is not None
        values = input.to(self.running_mean.dtype)
        mean = _mean_of_ranks(values.mean(dim=(0, 2, 3)))
        centred = values - mean[:, None, None]
        variance = _mean_of_ranks(centred.square().mean(dim=(0, 2, 3)))
        count = values[:, 0].numel() * distributed.get_world_size()
        cast(torch.Tensor, self.num_batches_tracked).add_(1)
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * count / (count - 1), self.momentum)
        return centred * (self.weight * (variance + self.eps).rsqrt())[:, None, None] + self.bias[:, None, None]


def _mean_of_ranks(values: torch.Tensor) -> torch.Tensor:
    return cast(torch.Tensor, _MeanOfRanks.apply(values))


class _MeanOfRanks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: torch.Tensor) -> torch.Tensor:
        share = values / distributed.get_world_size()
        distributed.all_reduce(share)
        return share

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return _mean_of_ranks(gradients[0])
