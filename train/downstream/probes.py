"""Simple classifiers on an encoder's codes. Each says which of the test items it got right."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ..augment import normalised

NEIGHBOURS = 20
ROWS_AT_ONCE = 1024
PIXEL_BASELINE_PX = 32
"""Larger pictures are shrunk to this for the pixel baseline, so that one takes no more memory than a code."""
LINEAR_ITERATIONS = 100
LINEAR_PRIOR = 30.0
"""The linear probe's L2 penalty, in units of one training picture's loss."""


class LabelledCodes(NamedTuple):
    codes: torch.Tensor
    classes: list[str]


def knn(train: LabelledCodes, test: LabelledCodes) -> np.ndarray:
    """A vote of the nearest by cosine; a tie goes to the nearer. Small classes get fewer neighbours."""
    names, targets = _numbered(train)
    sizes = sorted(Counter(train.classes).values())
    neighbours = min(max(sizes[len(sizes) // 2] // 2, 1), NEIGHBOURS)
    weights = 1 + 0.5 ** torch.arange(1, neighbours + 1, dtype=torch.float64) / 2
    guesses = []
    for asked in _in_floats(test.codes):
        similarity, nearest = torch.empty(len(asked), 0), torch.empty(len(asked), 0, dtype=torch.long)
        for known, classes in zip(_in_floats(train.codes), targets.split(ROWS_AT_ONCE)):
            candidates = torch.cat([similarity, asked @ functional.normalize(known, dim=1).T], dim=1)
            similarity, places = candidates.topk(min(neighbours, candidates.shape[1]))
            nearest = torch.cat([nearest, classes.expand(len(asked), -1)], dim=1).gather(1, places)
        votes = torch.zeros(len(asked), len(names), dtype=torch.float64).scatter_add(
            1, nearest, weights.expand_as(nearest)
        )
        guesses += votes.argmax(dim=1).tolist()
    return hits([names[number] for number in guesses], test)


def linear(train: LabelledCodes, test: LabelledCodes) -> np.ndarray:
    """Logistic regression on centred codes of unit mean variance."""
    names, targets = _numbered(train)
    count, features = train.codes.shape
    mean = torch.stack([rows.sum(dim=0) for rows in _in_floats(train.codes)]).sum(dim=0) / count
    scale = (
        sum(float((rows - mean).square().sum()) for rows in _in_floats(train.codes)) / (count * features)
    ) ** 0.5 + 1e-12
    weights, biases = torch.zeros(len(names), features, requires_grad=True), torch.zeros(len(names), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights, biases], max_iter=LINEAR_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def logits(codes: torch.Tensor) -> Iterator[torch.Tensor]:
        return (functional.linear(rows - mean, weights / scale, biases) for rows in _in_floats(codes))

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        errors = (
            functional.cross_entropy(*pair, reduction="sum")
            for pair in zip(logits(train.codes), targets.split(ROWS_AT_ONCE))
        )
        total = torch.zeros(())
        for term in itertools.chain([LINEAR_PRIOR / 2 * weights.square().sum()], errors):
            (term / count).backward()
            total += term.detach() / count
        return total

    optimiser.step(loss)
    return hits([names[number] for rows in logits(test.codes) for number in rows.argmax(dim=1).tolist()], test)


def _in_floats(codes: torch.Tensor) -> Iterator[torch.Tensor]:
    """A few rows at a time, so that no probe copies all the codes."""
    return (rows.float() for rows in codes.split(ROWS_AT_ONCE))


def pixels(pictures: torch.Tensor) -> torch.Tensor:
    side = min(pictures.shape[-1], PIXEL_BASELINE_PX)
    return functional.adaptive_avg_pool2d(normalised(pictures), side).flatten(1).half()


def _numbered(coded: LabelledCodes) -> tuple[list[str], torch.Tensor]:
    numbers = {name: number for number, name in enumerate(sorted(set(coded.classes)))}
    return list(numbers), torch.tensor([numbers[name] for name in coded.classes])


def hits(guesses: list[str], test: LabelledCodes) -> np.ndarray:
    return np.array([guess == truth for guess, truth in zip(guesses, test.classes)])
