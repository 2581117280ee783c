"""What a run may be told. Light to import, since `--help` reads it."""

from dataclasses import dataclass
from typing import Literal

from ..shards.base.errors import UsageError
from ..shards.base.settings import require_within

DecoderName = Literal["auto", "dali", "torchvision"]

FREE_TO_CHANGE = ("log_every", "checkpoint_every", "decoder", "compile", "labelled")
"""Settings that a run may go on under new values of. The labelled folder may move, but not change."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    objective: str = ""
    """A built-in objective such as wang-gupta, stavens-thrun, mobahi or info-nce; or package.module:Class."""
    encoder: str = "resnet18"
    """`small`, `small-grid`, or the name of any timm model. Weights start random."""
    image_size: int = 112
    """Side of the pictures that the encoder sees, in pixels."""
    batch_size: int = 64
    """Samples in a step, over all ranks together."""
    steps: int = 10_000
    """Length of the run."""
    seed: int = 0
    """Seeds the weights, the sample order and the augmentation."""
    learning_rate: float = 1e-3
    """AdamW's rate at the end of the warm-up."""
    weight_decay: float = 0.05
    """AdamW's decay, for all but biases and norms."""
    min_crop: float | None = None
    """The least share of a picture that a random crop keeps. The objective has a default."""
    colour_jitter: float | None = None
    """Strength of the colour jitter; 0 is none. The objective has a default."""
    flip: bool = True
    """Mirror half of the pictures."""
    monochrome: bool = False
    """Show the encoder only grey pictures, in training and afterwards."""
    labelled: str = ""
    """A folder of labelled pictures, one subfolder a class. Adds a classifier and its loss."""
    objective_weight: float = 1.0
    """The objective's weight beside the classifier's loss; 0 trains on the labels alone."""
    log_every: int = 10
    """Steps between lines of metrics.jsonl."""
    checkpoint_every: int = 500
    """Steps between checkpoints."""
    decoder: DecoderName = "auto"
    """What decodes the JPEGs. `auto` is DALI where it is installed."""
    compile: bool = False
    """Run the encoder through torch.compile."""

    def __post_init__(self) -> None:
        require_within(
            self,
            image_size=(16, 1024),
            batch_size=(2, 2**20),
            steps=(1, 10**10),
            seed=(0, 2**63 - 1),
            learning_rate=(0, 1e30),
            weight_decay=(0, 10),
            min_crop=(0.01, 1),
            colour_jitter=(0, 0.95),
            objective_weight=(0, 1e6),
            log_every=(1, 10**10),
            checkpoint_every=(1, 10**10),
        )
        if not (self.objective_weight or self.labelled):
            raise UsageError("--objective-weight 0 leaves nothing to learn from: raise it, or add --labelled")
