"""What a run may be told. `tools/api.py` says what each setting means. Light to import, for `--help`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

from ..shards.base.errors import UsageError
from ..shards.base.settings import require_within
from ..shards.base.text import storable

DecoderName = Literal["auto", "dali", "torchvision"]

SMALLEST_PX, LARGEST_PX = 16, 1024
"""Of the pictures that an encoder sees."""

FREE_TO_CHANGE = ("log_every", "checkpoint_every", "decoder", "compile", "labelled", "probe")
"""Settings that a run may go on under new values of. The labelled folder may move, but not change."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    objective: str = ""
    set: Mapping[str, Any] = field(default_factory=dict)
    where: Mapping[str, list[str]] = field(default_factory=dict)
    balance: str = ""
    encoder: str = "resnet18"
    init: str = ""
    freeze: bool = False
    freeze_first: float = 0.0
    freeze_batch_norm: bool = False
    stay_close: float = 0.0
    image_size: int = 112
    batch_size: int = 64
    steps: int = 10_000
    seed: int = 0
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    min_crop: float | None = None
    colour_jitter: float | None = None
    grey_chance: float | None = None
    flip: bool = True
    monochrome: bool = False
    labelled: str = ""
    objective_weight: float = 1.0
    sync_batch_norm: bool = False
    probe: str = ""
    log_every: int = 10
    checkpoint_every: int = 500
    decoder: DecoderName = "auto"
    compile: bool = False

    def __post_init__(self) -> None:
        require_within(
            self,
            image_size=(SMALLEST_PX, LARGEST_PX),
            batch_size=(2, 2**20),
            steps=(1, 10**10),
            seed=(0, 2**63 - 1),
            learning_rate=(0, 1e30),
            weight_decay=(0, 10),
            freeze_first=(0, 1),
            stay_close=(0, 1e6),
            min_crop=(0.01, 1),
            colour_jitter=(0, 0.95),
            grey_chance=(0, 1),
            objective_weight=(0, 1e6),
            log_every=(1, 10**10),
            checkpoint_every=(1, 10**10),
        )
        for value in (*vars(self).values(), *self.set.values(), *self.where, *chain(*self.where.values())):
            if isinstance(value, str) and storable(value) != value:
                raise UsageError(f"{value} is not UTF-8, which a run cannot store: rename it, or give a link to it")
        if not (self.objective_weight or self.labelled):
            raise UsageError("--objective-weight 0 leaves nothing to learn from: raise it, or add --labelled")


def by_name(constants: Mapping[str, Any]) -> dict[str, Any]:
    """A constant may be spelt with hyphens, as a flag is."""
    return {str(name).replace("-", "_"): value for name, value in constants.items()}
