"""Judge an encoder by how well simple classifiers do on its codes, beside two baselines that cost nothing."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from ...shards.base.errors import UsageError
from ..augment import normalised
from ..data.class_folders import ClassFolders
from ..data.pictures import Preprocessing
from .trained import Trained, encode

log = logging.getLogger(__name__)

NEIGHBOURS = 20
ROWS_AT_ONCE = 1024
PIXEL_BASELINE_PX = 32
"""Larger pictures are shrunk to this for the pixel baseline, so that one takes no more memory than a code."""
LINEAR_ITERATIONS = 100
LINEAR_PRIOR = 30.0
"""The linear probe's L2 penalty, in units of one training picture's loss."""

Coder = Callable[[torch.Tensor], torch.Tensor]
"""From 8-bit pictures to their codes."""


class LabelledCodes(NamedTuple):
    codes: torch.Tensor
    classes: list[str]


def evaluate(trained: Trained, train_folder: Path, test_folder: Path) -> dict[str, Any]:
    """Accuracies from 0 to 1."""
    folders = [ClassFolders.scan(folder) for folder in (train_folder, test_folder)]
    encoders: dict[str, Coder] = {
        "trained": partial(encode, trained.encoder),
        "untrained": partial(encode, trained.untrained()),
        "pixels": pixels,
    }
    classes = trained.run.origin.classes
    train = code_folder(folders[0], trained.preprocessing, encoders)
    test = code_folder(folders[1], trained.preprocessing, encoders | ({"guess": trained.classify} if classes else {}))
    known, asked = set(train["pixels"].classes), set(test["pixels"].classes)
    if not known & asked:
        raise UsageError(f"{train_folder} and {test_folder} share no class: give their subfolders the same names")
    if asked - known:
        log.warning("no training pictures of %s: its test pictures count as wrong", ", ".join(sorted(asked - known)))
    if known - asked:
        log.warning("no test pictures of %s", ", ".join(sorted(known - asked)))

    scores = {
        name: {"knn": knn(train[name], test[name]), "linear": linear(train[name], test[name])} for name in encoders
    }
    result = scores.pop("trained")
    if classes:
        if unseen := asked - set(classes):
            log.warning("the run's classifier does not know %s", ", ".join(sorted(unseen)))
        result["classifier"] = _accuracy([classes[number] for number in test["guess"].codes.tolist()], test["guess"])
    return result | scores


def code_folder(
    folder: ClassFolders, preprocessing: Preprocessing, encoders: dict[str, Coder]
) -> dict[str, LabelledCodes]:
    """Each encoder's codes for the folder, from one reading of it. No picture outlasts its chunk."""
    codes: dict[str, torch.Tensor] = {}
    classes: list[str] = []
    for pictures, names in folder.chunks(preprocessing):
        for name, encoder in encoders.items():
            chunk = encoder(pictures)
            if name not in codes:  # small tensors kept among the large passing ones would stop those being reused
                codes[name] = chunk.new_empty(len(folder.files), *chunk.shape[1:])
            codes[name][len(classes) : len(classes) + len(chunk)] = chunk
        classes += names
    return {name: LabelledCodes(each[: len(classes)], classes) for name, each in codes.items()}


def knn(train: LabelledCodes, test: LabelledCodes) -> float:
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
    return _accuracy([names[number] for number in guesses], test)


def linear(train: LabelledCodes, test: LabelledCodes) -> float:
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
    return _accuracy([names[number] for rows in logits(test.codes) for number in rows.argmax(dim=1).tolist()], test)


def _in_floats(codes: torch.Tensor) -> Iterator[torch.Tensor]:
    """A few rows at a time, so that no probe copies all the codes."""
    return (rows.float() for rows in codes.split(ROWS_AT_ONCE))


def pixels(pictures: torch.Tensor) -> torch.Tensor:
    side = min(pictures.shape[-1], PIXEL_BASELINE_PX)
    return functional.adaptive_avg_pool2d(normalised(pictures), side).flatten(1).half()


def _numbered(coded: LabelledCodes) -> tuple[list[str], torch.Tensor]:
    numbers = {name: number for number, name in enumerate(sorted(set(coded.classes)))}
    return list(numbers), torch.tensor([numbers[name] for name in coded.classes])


def _accuracy(guesses: list[str], test: LabelledCodes) -> float:
    return sum(guess == truth for guess, truth in zip(guesses, test.classes)) / len(guesses)
