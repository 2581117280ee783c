"""Find a thing again by its code, and the colour histograms that an encoder must beat at that."""

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

APART_SECONDS = 3.0
"""Nearer in time than this, the background alone would find a thing."""
QUERIES_AT_ONCE = 256
HSV_BINS = (8, 4, 6)
BANDS = 4


def average_precisions(codes: torch.Tensor, identities: torch.Tensor, times: torch.Tensor) -> list[float]:
    """Each picture ranks, by cosine, those far enough away in time. One with no match among them gets NaN."""
    points, precisions = functional.normalize(codes.float(), dim=1), []
    for rows in torch.arange(len(points)).split(QUERIES_AT_ONCE):
        apart = (times[rows, None] - times).abs() >= APART_SECONDS - 1e-6
        order = (points[rows] @ points.T).masked_fill(~apart, -2).argsort(dim=1, descending=True, stable=True)
        hits = ((identities[rows, None] == identities) & apart).gather(1, order)
        hits = hits.double()
        precisions += (
            (hits * hits.cumsum(dim=1) / torch.arange(1, len(points) + 1)).sum(dim=1) / hits.sum(dim=1)
        ).tolist()
    return precisions


def colour_histograms(pictures: torch.Tensor) -> torch.Tensor:
    """Square roots of the HSV histograms of each 8-bit picture's middle fifth, in bands from top to bottom.

    They are told where a standing person is, so they are hard to beat on people, and easy on anything else.
    """
    count, _, _, width = pictures.shape
    middles = pictures[..., 2 * width // 5 : 3 * width // 5].permute(0, 2, 3, 1).flatten(end_dim=1)
    hsv = np.asarray(Image.fromarray(middles.numpy()).convert("HSV")).reshape(count * BANDS, -1, 3)
    bins = torch.from_numpy(np.ravel_multi_index(tuple(np.moveaxis(hsv * np.array(HSV_BINS) // 256, -1, 0)), HSV_BINS))
    counts = torch.zeros(len(bins), int(np.prod(HSV_BINS))).scatter_add(1, bins, torch.ones(bins.shape))
    return counts.sqrt().view(count, -1)
