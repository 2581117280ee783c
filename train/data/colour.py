"""The last step of both decoders: from 8-bit squares to jittered, normalised floats."""

import math

import numpy as np
import torch

from ..augment import clipped

CACHED_PIXELS = 100_000
"""A CPU colours this many at a time: a whole batch of floats would be fresh pages, which cost more than the sums."""
PIXELS_ABREAST = 8
"""They are mapped together by a block-diagonal matrix, since a product three wide leaves vector units idle."""


def coloured(squares: torch.Tensor, colours: np.ndarray) -> torch.Tensor:
    """`squares` come channels last, each with its affine map in `colours`, and go channels first."""
    count, side = squares.shape[:2]
    abreast = math.gcd(side, PIXELS_ABREAST)
    maps = torch.from_numpy(colours).to(squares.device, non_blocking=True).mT
    gains = torch.einsum("ab,nij->naibj", torch.eye(abreast, device=maps.device), maps[:, :3]).flatten(3).flatten(1, 2)
    offsets, rows = maps[:, 3:].repeat(1, 1, abreast), squares.reshape(count, -1, 3 * abreast)
    result = torch.empty(rows.shape, device=rows.device)
    together = count if result.is_cuda else max(CACHED_PIXELS // side**2, 1)
    for some in (slice(start, start + together) for start in range(0, count, together)):
        torch.baddbmm(offsets[some], rows[some].float(), gains[some], out=result[some])
    return clipped(result.view(squares.shape))
