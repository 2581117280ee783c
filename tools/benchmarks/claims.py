"""Does each objective do what its paper says? Each trains on rendered clips and is judged on unseen ones.

The clips are one painted thing gliding over a plain ground, so their truth is known. They go to the
real objective and the `small` encoder straight from memory, which keeps each check to about a minute.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ...shards.base.errors import PatchtrailError, UsageError
from ...shards.format.records import SOUND_RATE_HZ
from ...train.augment import normalised
from ...train.downstream import probes
from ...train.encoders import make_encoder
from ...train.loop import learning_rate
from ...train.objectives.base import Objective, Samples
from ...train.objectives.contrastive.audio_visual import AudioVisual
from ...train.objectives.contrastive.temporal_context import CONTEXT, FAR, TARGET, TemporalContext
from ...train.objectives.parts.decoder import PICTURE_PX
from ...train.objectives.parts.statistics import covariance, straightness
from ...train.objectives.predictive.linearize import Linearize
from ...train.objectives.predictive.lstm_autoencoder import PAST, LSTMAutoencoder
from ...train.objectives.slowness.slow_autoencoder import SlowAutoencoder
from ...train.objectives.slowness.slow_features import SlowFeatures
from ...train.objectives.slowness.straighten import Straighten
from ..synthetic.scenes import Pose, paste, sprite
from .studies import slowness

SIDE_PX = 16
KINDS = 8
TRAINING_CLIPS, UNSEEN_CLIPS, BATCH = 4096, 512, 32
SOUND_SECONDS = 0.25


class Finding(NamedTuple):
    text: str
    holds: bool


class Clips(NamedTuple):
    images: torch.Tensor
    kinds: torch.Tensor
    skips: torch.Tensor
    """How many frames were left out before the last."""
    sounds: torch.Tensor

    def samples(self, rows: torch.Tensor) -> Samples:
        videos = rows[:, None].expand(-1, self.images.shape[1])
        return Samples(videos, 1.0, lambda side: self.images[rows], lambda: self.sounds[rows])


def render(count: int, frames: int, seed: int, most_skip: int = 0, kinds: int = KINDS) -> Clips:
    """Each kind of thing has a tone of its own."""
    assert SIDE_PX == PICTURE_PX, "decoders are judged on these pictures as they are"
    rng = np.random.default_rng(seed)
    sprites = [sprite(np.random.default_rng(kind))[::8, ::8].copy() for kind in range(kinds)]
    kind, skips = rng.integers(kinds, size=count), rng.integers(most_skip + 1, size=count)
    pictures = np.zeros((count, frames, SIDE_PX, SIDE_PX, 3), np.uint8)
    for clip, thing, skip in zip(pictures, kind, skips):
        velocity = rng.uniform(6, 9) / (frames - 1 + most_skip) * np.exp(2j * np.pi * rng.random())
        middle = SIDE_PX / 2 * (1 + 1j) + complex(*rng.uniform(-2, 2, 2))
        for frame, picture in enumerate(clip):
            time = frame + skip * (frame == frames - 1) - (frames - 1 + most_skip) / 2
            paste(picture, sprites[thing], Pose(middle + velocity * time, SIDE_PX * 0.4))
    ticks = np.arange(round(SOUND_SECONDS * SOUND_RATE_HZ)) / SOUND_RATE_HZ
    tones = np.sin(2 * np.pi * 200 * 1.4 ** kind[:, None] * ticks + rng.uniform(0, 7, (count, 1)))
    sounds = rng.uniform(0.05, 0.5, (count, 1)) * tones + rng.normal(0, 0.02, tones.shape)
    images = normalised(torch.from_numpy(pictures).movedim(-1, 2))
    return Clips(images, torch.from_numpy(kind), torch.from_numpy(skips), torch.from_numpy(sounds).float())


def small_encoder() -> tuple[nn.Module, int]:
    return make_encoder("small", SIDE_PX, seed=0)[:2]


def fit(
    encoder: nn.Module, objective: Objective, clips: Clips, steps: int, rate: float = 3e-3, batch: int = BATCH
) -> None:
    both = nn.ModuleList([encoder, objective]).train()
    optimiser = torch.optim.AdamW(both.parameters(), weight_decay=0.0, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = learning_rate(step, steps, rate)
        rows = torch.randperm(len(clips.images))[:batch]
        optimiser.zero_grad()
        objective(codes_of(encoder, clips.images[rows]), clips.samples(rows)).backward()
        optimiser.step()
    both.eval().requires_grad_(False)


def codes_of(encoder: nn.Module, images: torch.Tensor) -> torch.Tensor:
    return encoder(images.flatten(end_dim=1)).unflatten(0, images.shape[:2])


def audio_visual(steps: int = 150) -> Iterator[Finding]:
    clips, unseen = render(TRAINING_CLIPS // 4, 2, seed=0), render(UNSEEN_CLIPS, 2, seed=1)
    for shuffled in (False, True):
        encoder, features = small_encoder()
        objective = AudioVisual(features)
        # Unseen sound is shuffled too. Otherwise whichever kinds chance had paired would score at random.
        mixed = [
            each._replace(sounds=each.sounds[torch.randperm(len(each.sounds))]) if shuffled else each
            for each in (clips, unseen)
        ]
        fit(encoder, objective, mixed[0], steps)
        agreement = objective.agreement(codes_of(encoder, unseen.images), mixed[1].sounds)
        # Each clip chooses among its own sound and those of the next seven clips.
        rows = torch.arange(UNSEEN_CLIPS)[:, None]
        found = (
            float((agreement[rows, (rows + torch.arange(KINDS)) % UNSEEN_CLIPS].argmax(dim=1) == 0).float().mean())
            * KINDS
        )
        text = f"pictures find their own sound at {found:.1f} times chance" + ", when the sound is shuffled" * shuffled
        yield Finding(text, found < 1.4 if shuffled else found >= 3)


def linearize(steps: int = 1500) -> Iterator[Finding]:
    for most_skip in (0, 2):
        clips, unseen = (
            render(count, 3, seed, most_skip, kinds=2) for seed, count in enumerate((TRAINING_CLIPS, 2 * UNSEEN_CLIPS))
        )
        encoder, features = small_encoder()
        objective = Linearize(features)
        fit(encoder, objective, clips, steps)
        phases, third = objective.pool(codes_of(encoder, unseen.images)), unseen.images[:, 2]
        delta = objective.infer_delta(phases, third)
        blind, guided = (_error(objective.predict(phases, each), third) for each in (0 * delta, delta))
        if not most_skip:
            share = blind / _error(unseen.images[:, 1], third)
            yield Finding(f"with no latent, the next frame's error is {share:.2f} of copying the last one's", share < 1)
            continue
        yield Finding(
            f"with 0, 1 or 2 frames skipped, the latent cuts the error to {guided / blind:.2f} of what it was",
            guided < blind,
        )
        halves = [
            probes.LabelledCodes(part, list(map(str, skips.tolist())))
            for part, skips in zip(delta.chunk(2), unseen.skips.chunk(2))
        ]
        read = probes.linear(*halves)
        yield Finding(
            f"a linear probe reads the skip from the latent {read:.0%} of the time (chance is 33%)", read > 2 / 3
        )


def straighten(steps: int = 400) -> Iterator[Finding]:
    clips, unseen = render(TRAINING_CLIPS, 3, seed=0), render(UNSEEN_CLIPS, 3, seed=1)
    encoder, features = small_encoder()
    objective = Straighten(features)
    with torch.no_grad():
        untrained, pixels = (
            float(straightness(codes_of(encoder.eval(), unseen.images))),
            float(straightness(unseen.images.flatten(2))),
        )
    fit(encoder, objective, clips, steps, batch=2 * BATCH)
    codes = codes_of(encoder, unseen.images)
    own, paths = float(straightness(codes)), objective.head(codes)
    text = f"straightness is {straightness(paths):.2f} after the head and {own:.2f} before it"
    text += f"; untrained {untrained:.2f}, pixels {pixels:.2f}"
    yield Finding(text, min(own, float(straightness(paths))) > max(untrained, pixels))
    off = float((covariance(paths) - torch.eye(paths.shape[2])).square().mean().sqrt())
    yield Finding(f"the covariance is {off:.2f} from identity (root mean square of its entries)", off < 0.15)


def slow_features(steps: int = 600) -> Iterator[Finding]:
    """Two slow waves and ten fast ones, mixed at random into the pixels of a 2 by 2 picture."""
    torch.manual_seed(0)
    rates = torch.cat([torch.tensor([0.05, 0.12]), 1 + torch.rand(10)])
    causes = (7 * torch.rand(TRAINING_CLIPS, 1, 12) + rates * torch.arange(3)[:, None]).sin()
    signals = causes @ torch.linalg.qr(torch.randn(12, 12)).Q.mul(0.5 + torch.rand(12))
    nothing = torch.empty(TRAINING_CLIPS)
    encoder, objective = nn.Sequential(nn.Flatten(), nn.Linear(12, 12)), SlowFeatures(12, outputs=2)
    fit(encoder, objective, Clips(signals.unflatten(2, (3, 2, 2)), nothing, nothing, nothing), steps, 0.02, 8 * BATCH)
    learnt = objective.head(encoder[1](signals))

    whitened = signals @ torch.linalg.inv(torch.linalg.cholesky(covariance(signals))).T
    closed_form = whitened @ torch.linalg.eigh(covariance(whitened.diff(dim=1))).eigenvectors[:, :2]
    for name, target in {
        "the closed form's subspace": closed_form,
        "the slowest hidden cause": causes[..., :1],
    }.items():
        bases = [torch.linalg.qr((each - each.mean(dim=(0, 1))).flatten(end_dim=1)).Q for each in (learnt, target)]
        cosine = float(torch.linalg.svdvals(bases[0].T @ bases[1]).min())
        yield Finding(f"a linear encoder meets {name} at a cosine of {cosine:.4f}", cosine > 0.99)


def slow_autoencoder(steps: int = 600) -> Iterator[Finding]:
    clips, unseen = (
        Clips(each.images[:, 2:4], *each[1:]) for each in (render(TRAINING_CLIPS, 6, 0), render(UNSEEN_CLIPS, 6, 1))
    )
    results = []
    for weight in (SlowAutoencoder.slowness_weight, 0.0):
        encoder, features = small_encoder()
        objective = SlowAutoencoder(features)
        objective.slowness_weight = weight
        fit(encoder, objective, clips, steps)
        hidden = objective.head(codes_of(encoder, unseen.images))
        results.append((slowness(objective.pooled(hidden)), _error(objective.decoder(hidden), unseen.images)))
    change, error = np.divide(*results)
    text = (
        f"pooled codes change {change:.2f} times as much as without the slowness term, at {error:.2f} times the error"
    )
    yield Finding(text, change < 0.9 and error < 1.25)


def temporal_context(steps: int = 150) -> Iterator[Finding]:
    clips, unseen = render(TRAINING_CLIPS // 4, 8, seed=0), render(UNSEEN_CLIPS, 8, seed=1)
    encoder, features = small_encoder()

    def picked() -> float:
        """The share of clips whose missing frame beats its own far frames and other clips' frames."""
        with torch.no_grad():
            codes = functional.normalize(codes_of(encoder.eval(), unseen.images), dim=2)
        scores = codes[:, list(CONTEXT)].mean(dim=1) @ codes[:, TARGET].T
        far = torch.einsum("nd,nkd->nk", codes[:, list(CONTEXT)].mean(dim=1), codes[:, FAR])
        return float((torch.cat([scores, far], dim=1).argmax(dim=1) == torch.arange(len(codes))).float().mean())

    before = picked()
    fit(encoder, TemporalContext(features), clips, steps)
    after = picked()
    yield Finding(
        f"it picks the missing frame among {UNSEEN_CLIPS + 3} {after:.0%} of the time; untrained, {before:.0%}",
        after > before,
    )


def lstm_autoencoder(steps: int = 600) -> Iterator[Finding]:
    clips, unseen = render(TRAINING_CLIPS, 6, seed=0, kinds=2), render(UNSEEN_CLIPS, 6, seed=1, kinds=2)
    encoder, features = small_encoder()
    objective = LSTMAutoencoder(features)
    fit(encoder, objective, clips, steps)
    drawn = objective.draw(codes_of(encoder, unseen.images))
    for name, frames in {"past": slice(PAST), "future": slice(PAST, None)}.items():
        truth = unseen.images[:, frames]
        share = _error(drawn[:, frames], truth) / _error(unseen.images[:, PAST - 1, None], truth)
        yield Finding(f"the {name}'s error is {share:.2f} of repeating the last frame's", share < 1)


CLAIMS: dict[str, Callable[[], Iterator[Finding]]] = {
    check.__name__.replace("_", "-"): check
    for check in (
        audio_visual,
        linearize,
        straighten,
        slow_features,
        slow_autoencoder,
        temporal_context,
        lstm_autoencoder,
    )
}


def check_claims(names: Sequence[str]) -> None:
    if unknown := set(names) - CLAIMS.keys():
        raise UsageError(f"there is no check for {', '.join(sorted(unknown))}: choose from {', '.join(CLAIMS)}")
    failed = 0
    for name in names or CLAIMS:
        for text, holds in CLAIMS[name]():
            print(f"{'holds' if holds else 'FAILS'}  {name}: {text}", flush=True)
            failed += not holds
    if failed:
        raise PatchtrailError(f"{failed} claim(s) did not hold")


def _error(guess: torch.Tensor, truth: torch.Tensor) -> float:
    return float((guess - truth).square().mean())
