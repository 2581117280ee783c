"""Objectives by name. Each built-in one is a short file in its family's folder, named as the objective is."""

import os
import sys
from importlib import import_module

from ...shards.base.errors import UsageError
from ..augment import Augment
from .base import Objective

FAMILIES = {
    "contrastive": {
        "info-nce": "InfoNCE",
        "wang-gupta": "WangGupta",
        "stavens-thrun": "StavensThrun",
        "temporal-context": "TemporalContext",
        "audio-visual": "AudioVisual",
    },
    "slowness": {
        "mobahi": "Mobahi",
        "slow-features": "SlowFeatures",
        "straighten": "Straighten",
        "slow-autoencoder": "SlowAutoencoder",
    },
    "predictive": {"linearize": "Linearize", "lstm-autoencoder": "LSTMAutoencoder"},
}
BUILT_IN = {name: family for family, members in FAMILIES.items() for name in members}


def find_objective(name: str) -> type[Objective]:
    if family := BUILT_IN.get(name):
        return getattr(import_module(f".{family}.{name.replace('-', '_')}", __name__), FAMILIES[family][name])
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
    return found
