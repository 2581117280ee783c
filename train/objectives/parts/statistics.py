"""Statistics of a batch of codes, from which losses are made."""

import torch


def straightness(paths: torch.Tensor) -> torch.Tensor:
    """The mean cosine between successive steps of [samples, time, features]. A still path counts as 0."""
    steps = paths.diff(dim=1)
    directions = steps / (steps.square().sum(dim=2, keepdim=True) + 1e-6).sqrt()
    return (directions[:, :-1] * directions[:, 1:]).sum(dim=2).mean()


def covariance(rows: torch.Tensor) -> torch.Tensor:
    """Of the last dimension, over all the others."""
    centred = rows.flatten(end_dim=-2) - rows.flatten(end_dim=-2).mean(dim=0)
    return centred.T @ centred / (len(centred) - 1)


def off_diagonal_mean(square: torch.Tensor) -> torch.Tensor:
    return (square.sum() - square.diagonal().sum()) / (square.numel() - len(square))
