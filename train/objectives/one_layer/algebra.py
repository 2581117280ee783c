"""The linear algebra of the one-layer learners.

Decompositions read what is not finite as 0. A run that diverges is then stopped by its loss, with advice.
"""

import torch
from torch import nn

EIGENVALUE_FLOOR = 1e-6
"""As a share of the mean eigenvalue."""
TINY = 1e-12


def fixed_linear(weight: torch.Tensor) -> nn.Linear:
    """A layer that starts with these weights and no offset, and that the optimiser leaves alone."""
    layer = nn.Linear(weight.shape[1], len(weight)).requires_grad_(False)
    layer.weight.copy_(weight)
    layer.bias.zero_()
    return layer


def random_axes(count: int, width: int) -> torch.Tensor:
    return gram_schmidt(torch.randn(count, width))


def gram_schmidt(rows: torch.Tensor) -> torch.Tensor:
    """Orthonormal rows. Each gives way to those before it, so they end up in order of merit."""
    q, r = torch.linalg.qr(rows.mT)
    return q.mT * torch.where(r.diagonal(dim1=-2, dim2=-1) < 0, -1, 1)[..., None]


def nearest_orthonormal(rows: torch.Tensor) -> torch.Tensor:
    """(W W')^-1/2 W, which favours no row."""
    left, _, right = torch.linalg.svd(rows.mT.nan_to_num(0, 0, 0), full_matrices=False)
    return (left @ right).mT


def turned(rotation: torch.Tensor, change: torch.Tensor) -> torch.Tensor:
    """A rotation, moved by the part of `change` that keeps it one."""
    return nearest_orthonormal(rotation + (change - rotation @ change.T @ rotation) / 2)


def inverse_root(covariance: torch.Tensor, shrinkage: float = EIGENVALUE_FLOOR) -> torch.Tensor:
    """The symmetric matrix that whitens. `shrinkage` times the mean eigenvalue is first added to each."""
    values, vectors = torch.linalg.eigh(covariance.nan_to_num(0, 0, 0))
    values = values.clamp(min=0)
    return vectors * (values + shrinkage * values.mean() + TINY).rsqrt() @ vectors.T


def slowest_first(
    covariance: torch.Tensor, changes: torch.Tensor, shrinkage: float = EIGENVALUE_FLOOR
) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows w that solve  changes w = delta covariance w  with unit variance, and their deltas, smallest first.

    It is `changes` that is inverted, so a direction in which nothing varies counts as fast, and not as slow.
    """
    root = inverse_root(changes, shrinkage)
    variances, vectors = torch.linalg.eigh((root @ covariance @ root).nan_to_num(0, 0, 0))
    deltas = 1 / variances.flip(0).clamp(min=EIGENVALUE_FLOOR)
    return deltas.sqrt()[:, None] * (root @ vectors).T.flip(0), deltas


def joint_diagonaliser(matrices: torch.Tensor, start: torch.Tensor, sweeps: int) -> torch.Tensor:
    """The rotation R, found from `start`, that leaves least off the diagonal of every symmetric R M R'.

    These are Cardoso and Souloumiac's Jacobi rotations. Pairs of axes that share none are turned together.
    """
    rotation = start.to(matrices, copy=True)
    matrices, axes = rotation @ matrices @ rotation.T, torch.arange(len(start), device=start.device)
    partners = (axes[:, None] - axes) % len(axes)
    rounds = [(axes[axes < others], others[axes < others]) for others in partners]
    for _ in range(sweeps):
        before = rotation.clone()
        for p, q in rounds:
            gap, off = matrices[:, p, p] - matrices[:, q, q], 2 * matrices[:, p, q]
            angle = torch.atan2(2 * (gap * off).sum(dim=0), (gap.square() - off.square()).sum(dim=0))[:, None] / 4
            cos, sin = angle.cos(), angle.sin()
            for rows in (rotation, matrices, matrices.mT):
                first, second = rows[..., p, :], rows[..., q, :]
                rows[..., p, :], rows[..., q, :] = cos * first + sin * second, cos * second - sin * first
        if (rotation - before).abs().max() < 1e-4:
            break
    return rotation
