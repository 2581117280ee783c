"""Ways to prepare codes for a layer, by their running statistics.

An encoder could lower most losses by shrinking its codes, and the statistics would follow them down. So gradients pass
as if each batch had been normalised by its own statistics, as in batch renormalisation (Ioffe 2017).
"""

import torch
from torch import nn

from ....shards.base.errors import UsageError
from ..parts.statistics import products
from .algebra import EIGENVALUE_FLOOR, TINY, fixed_linear, inverse_root, nearest_orthonormal, random_axes
from .running import RunningCovariance
from .schedule import Step

MOST_WEIGHTS = 2**25
BATCH_RIDGE = 0.1
"""The share of its diagonal that is added to a batch's covariance, which has too few rows to be inverted."""


class Inputs(nn.Module):
    layer: nn.Module
    """Does the same to a trained encoder's codes."""
    width: int

    def observe(self, codes: torch.Tensor, step: Step) -> None:
        raise NotImplementedError

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        return self.layer(codes)


class Scaling(Inputs):
    """To zero mean and a mean variance of 1. All features share one scale, so their proportions are kept."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layer, self.width = nn.BatchNorm1d(features, eps=TINY, affine=False), features

    def observe(self, codes: torch.Tensor, step: Step) -> None:
        mean, variance = self._statistics()
        mean.lerp_(codes.flatten(end_dim=-2).mean(dim=0), step.weight)
        variance.lerp_((codes - mean).square().mean(), step.weight)

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        mean, variance = self._statistics()
        x = (codes - mean) * (variance + TINY).rsqrt()
        if not x.requires_grad:
            return x
        centre = x.flatten(end_dim=-2).mean(dim=0)
        size = ((x - centre).square().mean() + EIGENVALUE_FLOOR).sqrt()
        return (x - centre) / size * size.detach() + centre.detach()

    def _statistics(self) -> tuple[torch.Tensor, torch.Tensor]:
        return self.layer.get_buffer("running_mean"), self.layer.get_buffer("running_var")


class Reduction(Inputs):
    """To orthonormal axes of the principal subspace, found by power iteration. Short codes pass as they are.

    It holds components by features, and never the codes' whole covariance.
    """

    def __init__(self, features: int, components: int) -> None:
        super().__init__()
        self.width, self.reduces = min(components, features), components < features
        if self.width * features > MOST_WEIGHTS:
            raise UsageError(
                f"{features} numbers are too many to reduce to {self.width}: "
                "lower --set outputs, or choose an encoder or an --image-size that gives shorter codes"
            )
        self.layer = fixed_linear(random_axes(components, features) if self.reduces else torch.eye(features))
        if self.reduces:
            self.mean, self.pull = nn.Buffer(torch.zeros(features)), nn.Buffer(torch.zeros(components, features))

    def observe(self, codes: torch.Tensor, step: Step) -> None:
        if not self.reduces:
            return
        axes, offset = self.layer.get_parameter("weight"), self.layer.get_parameter("bias")
        centred = codes - self.mean.lerp_(codes.flatten(end_dim=-2).mean(dim=0), step.weight)
        self.pull.lerp_(products(centred @ axes.T, centred), step.weight)
        if step.solve:  # the nearest axes do not turn within the subspace, so what was learnt on the last ones holds
            axes.copy_(nearest_orthonormal(self.pull + (EIGENVALUE_FLOOR * self.pull.norm() + TINY) * axes))
        offset.copy_(-axes @ self.mean)


class Whitening(Inputs):
    """A `Reduction`, and then to zero mean and identity covariance."""

    def __init__(self, features: int, components: int) -> None:
        super().__init__()
        self.reduction = Reduction(features, components)
        self.width = self.reduction.width
        self.seen, self.root = RunningCovariance(self.width), fixed_linear(torch.eye(self.width))
        self.layer = nn.Sequential(self.reduction.layer, self.root)

    def observe(self, codes: torch.Tensor, step: Step) -> None:
        """The statistics include the batch in hand, so even the first is whitened to a bounded size."""
        self.reduction.observe(codes, step)
        self.seen.observe(self.reduction.layer(codes), step)
        root = inverse_root(self.seen.covariance)
        self.root.weight.copy_(root)
        self.root.bias.copy_(-root @ self.seen.mean)

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        return holding_covariance(self.layer(codes))


def holding_covariance(x: torch.Tensor) -> torch.Tensor:
    """`x` itself, but with a gradient that leaves the batch's mean and covariance almost as they are."""
    if not x.requires_grad:
        return x
    rows = x.flatten(end_dim=-2)
    centred = rows - rows.mean(dim=0)
    spread = products(centred, centred)
    factor, _ = torch.linalg.cholesky_ex(spread + (BATCH_RIDGE * spread.diagonal() + EIGENVALUE_FLOOR).diag())
    held = (factor.detach() @ torch.linalg.solve_triangular(factor, centred.T, upper=False)).T.reshape(x.shape)
    return x.detach() + (held - held.detach())


def require_room(units: int, features: int, constant: str = "outputs") -> None:
    if units > features:
        raise UsageError(
            f"{units} uncorrelated units cannot be made from {features} numbers: "
            f"lower --set {constant}, or choose an encoder with longer codes"
        )
