"""The layer that an objective adds to the trained encoder. It is stored as data, so a run opens with no import."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import nn

from ...shards.base.errors import UsageError
from .base import Encoder
from .layers import Lengths, Quadratic, Repeat, SparseCode

ARGUMENTS: dict[type[nn.Module], tuple[str, ...]] = {
    nn.Linear: ("in_features", "out_features", "bias"),
    nn.BatchNorm1d: ("num_features", "eps", "affine"),
    nn.LayerNorm: ("normalized_shape", "eps", "elementwise_affine", "bias"),
    nn.Softmax: ("dim",),
    nn.GELU: ("approximate",),
    nn.ReLU: (),
    nn.Tanh: (),
    nn.Sigmoid: (),
    nn.Hardtanh: ("min_val", "max_val"),
    Quadratic: (),
    Repeat: ("frames",),
    Lengths: ("group",),
    SparseCode: ("in_features", "out_features", "group", "sparsity", "iterations"),
}
"""The layers that may be stored, each with the attributes that make another like it."""


@dataclass(frozen=True)
class OutputLayer:
    layers: list[dict[str, Any]]
    """Each has its `type`, the `path` of its weights in a checkpoint, and its arguments."""

    @classmethod
    def of(cls, objective: nn.Module, name: str, features: int) -> Self:
        label = f"{type(objective).__name__}'s output layer"
        layer = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), objective)
        if not isinstance(layer, nn.Module):
            raise UsageError(f"{label} is missing: make self.{name} a torch module in __init__")
        described = cls(list(_described(layer, f"objective.{name}", label)))
        try:
            described.outputs(features)
        except (RuntimeError, ValueError) as error:
            raise UsageError(f"{label} cannot take the encoder's codes ({error}): give it {features} inputs") from error
        return described

    def outputs(self, features: int) -> int:
        return self._empty()(torch.empty(2, features, device="meta")).shape[1]

    def stored_apart(self, tensors: dict[str, torch.Tensor]) -> tuple[Self, dict[str, torch.Tensor]]:
        """Its weights among a checkpoint's, under names that owe nothing to the objective."""
        layers, weights = [], {}
        for place, (layer, described) in enumerate(zip(self._empty(), self.layers)):
            layers.append(described | {"path": (path := f"output_layer.{place}")})
            weights |= {f"{path}.{name}": tensors[f"{described['path']}.{name}"] for name in layer.state_dict()}
        return type(self)(layers), weights

    def appended_to(self, encoder: Encoder, tensors: dict[str, torch.Tensor]) -> Encoder:
        layers = self._empty()
        for layer, described in zip(layers, self.layers):
            state = {name: tensors[f"{described['path']}.{name}"] for name in layer.state_dict()}
            layer.load_state_dict({name: each.float() for name, each in state.items()}, assign=True)
        network = nn.Sequential(encoder.network, layers).eval().requires_grad_(False)
        return Encoder(network, self.outputs(encoder.features), None, encoder.normalisation)

    def _empty(self) -> nn.Sequential:
        kinds = {kind.__name__: kind for kind in ARGUMENTS}
        layers = nn.Sequential()
        with torch.device("meta"):
            for each in self.layers:
                kind = kinds[each["type"]]
                layers.append(kind(**{name: each[name] for name in ARGUMENTS[kind] if name in each}))
        return layers.eval()


def _described(layer: nn.Module, path: str, label: str) -> Iterator[dict[str, Any]]:
    if type(layer) is nn.Sequential:
        for name, child in layer._modules.items():  # `named_children` passes over a layer that is used twice
            yield from _described(child or nn.Sequential(), f"{path}.{name}", label)
        return
    if type(layer) not in ARGUMENTS:
        choices = ", ".join(kind.__name__ for kind in ARGUMENTS)
        raise UsageError(
            f"{label} holds a {type(layer).__name__}, which a run cannot store: use a Sequential of {choices}"
        )
    values = {name: getattr(layer, name) for name in ARGUMENTS[type(layer)]}
    values |= {"bias": layer.bias is not None} if "bias" in values else {}
    yield {"type": type(layer).__name__, "path": path} | {name: v for name, v in values.items() if v is not None}
