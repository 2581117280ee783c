"""Batch normalisation whose statistics cover every rank. torch's own works only on GPUs."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import distributed, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..world import World


class GlobalBatchNorm(nn.BatchNorm2d):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not distributed.is_initialized():
            return super().forward(input)
        with _OverAllRanks():
            return super().forward(input)


def synchronised(network: nn.Module, world: World) -> nn.Module:
    """`network` with the same weights under the same names, and every rank's pictures in its statistics."""
    if world.size == 1:
        return network
    if world.device.type == "cuda":
        from timm.layers import convert_sync_batchnorm

        return convert_sync_batchnorm(network)
    mode = _OverAllRanks()

    def enter(*_: object) -> None:
        mode.__enter__()

    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d) and not isinstance(layer, GlobalBatchNorm):
            layer.register_forward_pre_hook(enter)
            layer.register_forward_hook(lambda *_: mode.__exit__(None, None, None), always_call=True)
    return network


class _OverAllRanks(TorchFunctionMode):
    """Stands in for `functional.batch_norm`, and so serves any layer that calls it, such as timm's."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_batch_norm if func is functional.batch_norm else func)(*args, **(kwargs or {}))


def _batch_norm(
    input: torch.Tensor,
    running_mean: torch.Tensor,
    running_var: torch.Tensor,
    weight: torch.Tensor | None,
    bias: torch.Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> torch.Tensor:
    if not training:
        return functional.batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps)
    values = input.to(running_mean.dtype).movedim(1, -1)
    others = tuple(range(values.ndim - 1))
    mean = _mean_of_ranks(values.mean(dim=others))
    centred = values - mean
    variance = _mean_of_ranks(centred.square().mean(dim=others))
    count = values[..., 0].numel() * distributed.get_world_size()
    running_mean.lerp_(mean.detach(), momentum)
    running_var.lerp_(variance.detach() * count / (count - 1), momentum)
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    return (centred * scale + (0 if bias is None else bias)).movedim(-1, 1)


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
