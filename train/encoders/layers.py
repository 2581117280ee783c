"""Layers that torch lacks, for an objective's output layer. Each acts on the last dimension."""

from collections.abc import Callable

import torch
from torch import nn

LENGTH_FLOOR = 1e-6
"""Added to a squared length, to bound the square root's slope at 0."""
MOST_ITERATIONS = 500


class Quadratic(nn.Module):
    """The inputs, and then the product of each pair of them, squares included."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        products = [inputs[..., place, None] * inputs[..., place:] for place in range(inputs.shape[-1])]
        return torch.cat([inputs, *products], dim=-1)


class Repeat(nn.Module):
    """Stands a picture in for a clip that holds still."""

    def __init__(self, frames: int) -> None:
        super().__init__()
        self.frames = frames

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs.tile(self.frames)


class Lengths(nn.Module):
    """The length of each group of neighbouring inputs."""

    def __init__(self, group: int) -> None:
        super().__init__()
        self.group = group

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (inputs.unflatten(-1, (-1, self.group)).square().sum(dim=-1) + LENGTH_FLOOR).sqrt()


class SparseCode(nn.Module):
    """The h that minimises  |x - h weight|^2 / 2 + sparsity * sum of the lengths of h's groups.

    It is found by ISTA with momentum (FISTA: Beck and Teboulle 2009). The rows of `weight` are the dictionary's atoms.
    """

    def __init__(self, in_features: int, out_features: int, group: int, sparsity: float, iterations: int) -> None:
        super().__init__()
        if not 1 <= iterations <= MOST_ITERATIONS:
            raise ValueError(f"iterations must be from 1 to {MOST_ITERATIONS}")
        self.in_features, self.out_features, self.group = in_features, out_features, group
        self.sparsity, self.iterations, self.lengths = sparsity, iterations, Lengths(group)
        self.weight = nn.Buffer(torch.zeros(out_features, in_features))
        self.curvature = nn.Buffer(torch.ones(()))

    def set_atoms(self, atoms: torch.Tensor) -> None:
        self.weight.copy_(atoms)
        self.curvature.copy_(torch.linalg.matrix_norm(atoms.nan_to_num(0, 0, 0), 2).square())

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.infer(inputs, lambda code: self.sparsity, 0.0)

    def infer(
        self, inputs: torch.Tensor, slope: Callable[[torch.Tensor], torch.Tensor | float], curvature: float
    ) -> torch.Tensor:
        """Under any penalty on the groups' lengths, given its `slope` at a code and a bound on its `curvature`."""
        stride, drive = 1 / (self.curvature + curvature), inputs @ self.weight.T
        overlaps = self.weight @ self.weight.T
        code = ahead = torch.zeros_like(drive)
        for iteration in range(self.iterations):
            moved = ahead + stride * (drive - ahead @ overlaps)
            kept = (1 - stride * slope(ahead) / self.lengths(moved)).relu()
            previous, code = code, (moved.unflatten(-1, (-1, self.group)) * kept[..., None]).flatten(-2)
            ahead = code + iteration / (iteration + 3) * (code - previous)
        return code
