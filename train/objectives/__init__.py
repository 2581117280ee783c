"""Objectives by name. Each built-in one is a short file in its family's folder, named as the objective is."""

from importlib import import_module

from ...shards.base.errors import UsageError
from ..augment import Augment
from ..importing import import_named
from .base import Objective

FAMILIES = {
    "contrastive": {
        "info-nce": "InfoNCE",
        "wang-gupta": "WangGupta",
        "stavens-thrun": "StavensThrun",
        "temporal-context": "TemporalContext",
        "audio-visual": "AudioVisual",
    },
    "non-contrastive": {"dino": "DINO", "lejepa": "LeJEPA", "distill": "Distill"},
    "slowness": {
        "mobahi": "Mobahi",
        "slow-features": "SlowFeatures",
        "straighten": "Straighten",
        "slow-autoencoder": "SlowAutoencoder",
        "sfa": "SFA",
        "probabilistic-sfa": "ProbabilisticSFA",
    },
    "predictive": {
        "linearize": "Linearize",
        "lstm-autoencoder": "LSTMAutoencoder",
        "patch-language": "PatchLanguage",
        "patch-futures": "PatchFutures",
        "future-features": "FutureFeatures",
        "q-learning": "QLearning",
    },
    "hebbian": {
        "trace-rule": "TraceRule",
        "anti-hebbian": "AntiHebbian",
        "variance-ratio": "VarianceRatio",
        "context-mixture": "ContextMixture",
    },
    "information": {"imax": "Imax", "linsker": "Linsker", "bell-sejnowski": "BellSejnowski"},
    "independence": {"jutten-herault": "JuttenHerault", "jade": "JADE", "tdsep": "TDSEP", "subspaces": "Subspaces"},
    "sparse": {"sparse-coding": "SparseCoding", "bubbles": "Bubbles", "amplitude-phase": "AmplitudePhase"},
    "energy": {
        "conditional-rbm": "ConditionalRBM",
        "temporal-rbm": "TemporalRBM",
        "recurrent-rbm": "RecurrentRBM",
        "rnn-rbm": "RNNRBM",
        "contrastive-backprop": "ContrastiveBackprop",
    },
    "gated": {"gated-rbm": "GatedRBM", "gated-autoencoder": "GatedAutoencoder"},
}
BUILT_IN = {name: family for family, members in FAMILIES.items() for name in members}


def find_objective(name: str) -> type[Objective]:
    if family := BUILT_IN.get(name):
        return getattr(import_module(f".{family}.{name}".replace("-", "_"), __name__), FAMILIES[family][name])
    if not name.partition(":")[2]:
        problem = f"there is no objective {name!r}" if name else "--objective is missing"
        raise UsageError(f"{problem}: choose {', '.join(BUILT_IN)}, or package.module:Class")
    found = import_named(name)
    if not (isinstance(found, type) and issubclass(found, Objective)):
        raise UsageError(f"{name} is not an objective: derive it from patchtrail.train.Objective")
    if not isinstance(found.augment, Augment):
        raise UsageError(f"{name} has augment = {found.augment!r}: give it a patchtrail.train.Augment")
    return found
