"""Leave some of an encoder as it starts."""

from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from ..settings import TrainSettings


def freeze(network: nn.Module, settings: TrainSettings) -> None:
    if settings.freeze:
        network.eval().requires_grad_(False)
        return
    layers = [layer for layer in network.modules() if list(layer.parameters(recurse=False))]
    early = layers[: round(settings.freeze_first * len(layers))]
    for parameter in (each for layer in early for each in layer.parameters(recurse=False)):
        parameter.requires_grad_(False)
    for layer in network.modules() if settings.freeze_batch_norm else early:
        if isinstance(layer, _BatchNorm):
            layer.eval()
