"""Does each objective do what its paper says? Each trains on rendered clips and is judged on unseen ones."""

from collections.abc import Callable, Iterator, Sequence

from ....shards.base.errors import PatchtrailError, UsageError
from . import contrastive, predictive, slowness
from .trial import Finding

CLAIMS: dict[str, Callable[..., Iterator[Finding]]] = {
    "audio-visual": contrastive.audio_visual,
    "temporal-context": contrastive.temporal_context,
    "slow-features": slowness.slow_features,
    "straighten": slowness.straighten,
    "slow-autoencoder": slowness.slow_autoencoder,
    "linearize": predictive.linearize,
    "lstm-autoencoder": predictive.lstm_autoencoder,
}
"""Each takes its number of steps, and has a default."""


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
