"""What an encoder is."""

from typing import Any, NamedTuple

from torch import nn


class Encoder(NamedTuple):
    network: nn.Module
    features: int
    timm_arguments: dict[str, Any] | None
    """What `timm.create_model` needs beside the name; None if the network is not timm's."""
