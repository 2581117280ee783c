"""Objectives by name. Each built-in one is a short file here, named as the objective is."""

import os
import sys
from importlib import import_module

from ...shards.base.errors import UsageError
from ..augment import Augment
from .base import Objective

BUILT_IN = {
    "wang-gupta": "contrastive.wang_gupta:WangGupta",
    "stavens-thrun": "contrastive.stavens_thrun:StavensThrun",
    "mobahi": "slowness.mobahi:Mobahi",
    "info-nce": "contrastive.info_nce:InfoNCE",
    "audio-visual": "contrastive.audio_visual:AudioVisual",
    "linearize": "predictive.linearize:Linearize",
    "straighten": "slowness.straighten:Straighten",
    "slow-features": "slowness.slow_features:SlowFeatures",
    "slow-autoencoder": "slowness.slow_autoencoder:SlowAutoencoder",
    "temporal-context": "contrastive.temporal_context:TemporalContext",
    "lstm-autoencoder": "predictive.lstm_autoencoder:LSTMAutoencoder",
}


def find_objective(name: str) -> type[Objective]:
    if name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        return getattr(import_module(f".{module}", __name__), attribute)
    module, _, attribute = name.partition(":")
    if not attribute:
        problem = f"there is no objective {name!r}" if name else "--objective is missing"
        raise UsageError(f"{problem}: choose {', '.join(BUILT_IN)}, or package.module:Class")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that a user's files shadow no library
    try:
        loaded = import_module(module)
    except (ImportError, ValueError, TypeError) as error:
        raise UsageError(f"cannot load {name} ({error}): install it, or run from the folder that holds it") from error
    found = getattr(loaded, attribute, None)
    if found is None:
        place = getattr(loaded, "__file__", module)
        raise UsageError(f"{place} has no {attribute}: check the name, or rename your module if that file is not it")
    if not (isinstance(found, type) and issubclass(found, Objective)):
        raise UsageError(f"{name} is not an objective: derive it from patchtrail.train.Objective")
    if not isinstance(found.augment, Augment):
        raise UsageError(f"{name} has augment = {found.augment!r}: give it a patchtrail.train.Augment")
    if found.stream == "clips" and found.views == Objective.views:
        raise UsageError(f"{name} takes clips, and has the views of a triplet: set `views` to a number of frames")
    return found
