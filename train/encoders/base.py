"""What an encoder is."""

from typing import Any, NamedTuple

import torch
from torch import nn

from ..augment import IMAGENET, Normalisation, normalised


class Encoder(NamedTuple):
    network: nn.Module
    features: int
    timm_arguments: dict[str, Any] | None
    """What `timm.create_model` needs beside the name; None if the network is not timm's."""
    normalisation: Normalisation = IMAGENET

    def encode(self, pictures: torch.Tensor) -> torch.Tensor:
        """Codes on the host for 8-bit pictures, computed on the GPU if there is one."""
        device = "cuda" if torch.cuda.is_available() else "cpu"
        with torch.no_grad():
            return self.network.to(device)(normalised(pictures.to(device), self.normalisation)).cpu()
