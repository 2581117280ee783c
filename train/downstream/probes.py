"""Judge an encoder by how well simple classifiers do on its codes, beside two baselines that cost nothing."""

import logging
from collections import Counter
from collections.abc import Callable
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
PIXEL_BASELINE_PX = 72
"""Larger pictures are shrunk to this for the pixel baseline, which gains nothing from more."""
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
        "pixels": _pixels,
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
    """Each encoder's codes for the folder, from one reading of it."""
    codes: dict[str, list[torch.Tensor]] = {name: [] for name in encoders}
    classes: list[str] = []
    for pictures, names in folder.chunks(preprocessing):
        classes += names
        for name, encoder in encoders.items():
            codes[name].append(encoder(pictures))
    return {name: LabelledCodes(torch.cat(chunks), classes) for name, chunks in codes.items()}


def knn(train: LabelledCodes, test: LabelledCodes) -> float:
    """A vote of the nearest by cosine; a tie goes to the nearer. Small classes get fewer neighbours."""
    names, targets = _numbered(train)
    sizes = sorted(Counter(train.classes).values())
    neighbours = min(max(sizes[len(sizes) // 2] // 2, 1), NEIGHBOURS)
    known = functional.normalize(train.codes, dim=1)
    weights = 1 + 0.5 ** torch.arange(1, neighbours + 1, dtype=torch.float64) / 2
    guesses = []
    for chunk in test.codes.split(512):
        nearest = targets[(chunk @ known.T).topk(neighbours).indices]
        votes = torch.zeros(len(chunk), len(names), dtype=torch.float64).scatter_add(
            1, nearest, weights.expand_as(nearest)
        )
        guesses += votes.argmax(dim=1).tolist()
    return _accuracy([names[number] for number in guesses], test)


def linear(train: LabelledCodes, test: LabelledCodes) -> float:
    """Logistic regression on centred codes of unit mean variance."""
    names, targets = _numbered(train)
    mean = train.codes.mean(dim=0)
    scale = (train.codes - mean).square().mean().sqrt() + 1e-12
    inputs = (train.codes - mean) / scale
    weights = torch.zeros(len(names), inputs.shape[1], requires_grad=True)
    biases = torch.zeros(len(names), requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights, biases], max_iter=LINEAR_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = functional.cross_entropy(functional.linear(inputs, weights, biases), targets)
        total = total + LINEAR_PRIOR / 2 * weights.square().sum() / len(inputs)
        total.backward()
        return total.detach()

    optimiser.step(loss)
    best = functional.linear((test.codes - mean) / scale, weights, biases).argmax(dim=1)
    return _accuracy([names[number] for number in best.tolist()], test)


def _pixels(pictures: torch.Tensor) -> torch.Tensor:
    side = min(pictures.shape[-1], PIXEL_BASELINE_PX)
    return functional.adaptive_avg_pool2d(normalised(pictures), side).flatten(1)


def _numbered(coded: LabelledCodes) -> tuple[list[str], torch.Tensor]:
    numbers = {name: number for number, name in enumerate(sorted(set(coded.classes)))}
    return list(numbers), torch.tensor([numbers[name] for name in coded.classes])


def _accuracy(guesses: list[str], test: LabelledCodes) -> float:
    return sum(guess == truth for guess, truth in zip(guesses, test.classes)) / len(guesses)
