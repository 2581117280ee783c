"""The claims of the energy models and the gated ones."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from ....train.downstream import probes
from ....train.encoders.base import Encoder
from ....train.objectives import find_objective
from ....train.objectives.energy.conditional_rbm import ConditionalRBM
from ....train.objectives.energy.contrastive_backprop import ContrastiveBackprop
from ....train.objectives.energy.sequence import SequenceRBM
from ....train.objectives.gated.pyramid import GatedPyramid
from ...synthetic.motions import HEADINGS, bouncing_balls, jointed_arms, moving_textures
from ...synthetic.patterns import SIDE_PX, WAVES
from .trial import TRAINING_CLIPS, UNSEEN_CLIPS, Finding, fit_layer, prepared, squared_error

BRISK = {"batch_size": 64, "learning_rate": 0.01}


class NoPast(ConditionalRBM):
    def context(self, v: torch.Tensor) -> torch.Tensor:
        return 0 * super().context(v)


def next_frame(name: str, steps: int = 400, seed: int = 0, pretraining: bool = True) -> Iterator[Finding]:
    seen, unseen = bouncing_balls(np.random.default_rng(seed), TRAINING_CLIPS, 6, SIDE_PX, speed=0.2).split()
    pixels, kind = torch.from_numpy(unseen.pictures).flatten(2), cast(type[SequenceRBM], find_objective(name))

    def error(kind: type[SequenceRBM], steps: int, **constants: Any) -> float:
        """In pixels, over that of copying the last frame."""
        fitted = fit_layer(kind, seen.pictures, steps, seed, components=24, **BRISK | constants)
        v = prepared(fitted, unseen.pictures)
        offsets = pixels - (mean := pixels.mean(dim=(0, 1)))
        to_pixels = torch.linalg.lstsq(v.flatten(end_dim=1), offsets.flatten(end_dim=1)).solution
        drawn = mean + fitted.objective.predict(v)[:, -1] @ to_pixels
        return squared_error(drawn, pixels[:, -1]) / squared_error(pixels[:, -2], pixels[:, -1])

    found, control = error(kind, steps), error(NoPast, steps // 2)
    text = f"a ball's next frame has {found:.2f} of the error of copying the last; an RBM with no past, {control:.2f}"
    text += f"; with Häusler's start, {error(kind, steps, pretrain='autoencoder'):.2f}" if pretraining else ""
    yield Finding(text, found < 0.9 * min(control, 1))


def gated(name: str, steps: int = 600, seed: int = 0, accelerating_steps: int = 1500) -> Iterator[Finding]:
    rng, kind = np.random.default_rng(seed), cast(type[GatedPyramid], find_objective(name))
    yield _shift_and_not_texture(kind, rng, steps, seed)
    if accelerating_steps:
        yield _acceleration(kind, rng, accelerating_steps, seed)


def _shift_and_not_texture(kind: type[GatedPyramid], rng: np.random.Generator, steps: int, seed: int) -> Finding:
    def textures(count: int) -> np.ndarray:
        return rng.uniform(0, 2 * np.pi, (count, len(WAVES)))

    seen = moving_textures(textures(TRAINING_CLIPS), rng.choice(HEADINGS, (TRAINING_CLIPS, 1)) * np.arange(3))
    fitted = fit_layer(
        kind, seen, steps, seed, components=2 * len(WAVES), mappings=8, **BRISK | {"learning_rate": 0.03}
    )
    shift, texture = rng.integers(4, size=UNSEEN_CLIPS), rng.integers(4, size=UNSEEN_CLIPS)
    moves, starts = HEADINGS[shift, None] * np.arange(2), rng.uniform(-1, 1, (UNSEEN_CLIPS, 1, 2)) @ [1, 1j]
    novel, familiar = (
        prepared(fitted, moving_textures(each, starts + moves))
        for each in (textures(UNSEEN_CLIPS), textures(4)[texture])
    )
    shift_read, texture_read, shift_control, texture_control = (
        _read(units(x).flatten(1), classes)
        for units in (fitted.objective.mappings, nn.Identity())
        for x, classes in ((novel, shift), (familiar, texture))
    )
    text = (
        f"from the mapping units a linear probe reads one of four shifts {shift_read:.0%} of the time, on new textures"
    )
    text += (
        f", and one of four textures {texture_read:.0%}; from the frames, {shift_control:.0%} and {texture_control:.0%}"
    )
    return Finding(text, shift_read > 0.9 and texture_read < 0.5 and shift_control < 0.5)


def _acceleration(kind: type[GatedPyramid], rng: np.random.Generator, steps: int, seed: int) -> Finding:
    velocity, acceleration = rng.uniform(-0.7, 0.7, (2, 2 * TRAINING_CLIPS, 1, 2)) @ [1, 1j]
    times = np.arange(4) - 1.5
    pictures = moving_textures(
        rng.uniform(0, 2 * np.pi, (len(velocity), len(WAVES))), velocity * times + acceleration * times**2 / 2
    )

    def error(order: int) -> float:
        """Both orders foretell a clip's last frame."""
        seen, unseen = np.split(pictures[:, 2 - order :], [-UNSEEN_CLIPS])
        fitted = fit_layer(kind, seen, steps, seed, components=2 * len(WAVES), order=order, foresight=1.0, **BRISK)
        x = prepared(fitted, unseen)
        return squared_error(fitted.objective.predict(x[:, :-1]), x[:, -1]) / squared_error(x[:, -2], x[:, -1])

    first, second = error(1), error(2)
    text = f"under acceleration, order 2 has {second:.2f} of the error of copying the last frame; order 1, {first:.2f}"
    return Finding(text, second < 0.8 * first)


def contrastive_backprop(steps: int = 600, seed: int = 0) -> Iterator[Finding]:
    arms, coordinates = jointed_arms(np.random.default_rng(seed), TRAINING_CLIPS, 3), Encoder(nn.Flatten(), 6, None)
    trained, untrained = (
        fit_layer(ContrastiveBackprop, arms, count, seed, encoder=coordinates, batch_size=128, learning_rate=rate)
        for count, rate in ((steps, 0.02), (10, 0.0))
    )
    for broken, fault in {"lengths are": {"stretch": 0.3}, "smoothness is": {"jerk": 0.3}}.items():
        pairs = [jointed_arms(np.random.default_rng([seed, 1]), UNSEEN_CLIPS, 3, **each) for each in (fault, {})]
        found, control = (
            float(torch.gt(*(fitted.objective.energy(prepared(fitted, each)) for each in pairs)).float().mean())
            for fitted in (trained, untrained)
        )
        text = f"an arm whose {broken} broken has the higher energy in {found:.0%} of pairs; untrained, {control:.0%}"
        yield Finding(text, found > max(0.9, control + 0.05))


def _read(codes: torch.Tensor, classes: np.ndarray) -> float:
    """A linear probe learns from one half, and is scored on the other."""
    halves = zip(codes.chunk(2), np.split(classes, 2))
    return float(probes.linear(*(probes.LabelledCodes(part, list(map(str, names))) for part, names in halves)).mean())
