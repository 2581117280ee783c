"""`small-subject`: an encoder for knowing a thing again, which learns where in the picture to look.

Each pixel is softly sorted into learnt kinds of colour. Gaussian windows, whose places and widths are learnt, count
those kinds. A kind that is as common around the picture's edge is probably background, and is counted down. It sees no
texture: on a few minutes of footage, wider convolutions learn the very backgrounds that they should ignore.
"""

from itertools import pairwise

import torch
from torch import nn

from ..augment import MEAN, STD
from .base import Encoder
from .batch_norm import GlobalBatchNorm

CHANNELS = (3, 32, 64, 64)
WINDOWS = 4
OPPONENTS = torch.tensor([[4 / 3, 4 / 3, 4 / 3], [32 / 3, -16 / 3, -16 / 3], [-16 / 3, -16 / 3, 32 / 3]])
"""From RGB to brightness and two differences of colour. Those are small in real scenes, and so are scaled up."""
SHARPNESS = 2.0
SURROUND_WEIGHT = 2.0
"""If it is learnt, it grows until the windows need not narrow, and the encoder then fails in crowds."""
GEOMETRY_SPEED = 10.0
"""The windows' parameters are stored this much smaller, so that they learn that much faster than the weights."""
FLOOR = 1e-5


class SubjectNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.opponents = nn.Buffer((OPPONENTS * torch.tensor(STD))[..., None, None], persistent=False)
        self.offsets = nn.Buffer(OPPONENTS @ (torch.tensor(MEAN) - 0.45), persistent=False)
        layers = [
            (nn.Conv2d(*sizes, 1, bias=False), GlobalBatchNorm(sizes[1]), nn.ReLU()) for sizes in pairwise(CHANNELS)
        ]
        self.kinds = nn.Sequential(*[layer for three in layers for layer in three][:-1])
        # The windows begin as a stack of wide bands, and the surround as all but the middle.
        self.rows = nn.Buffer((torch.arange(WINDOWS) + 0.5) / WINDOWS * 2 - 1, persistent=False)
        self.across, self.down, self.heights = (nn.Parameter(torch.zeros(WINDOWS)) for _ in range(3))
        self.width, self.surround = nn.Parameter(torch.zeros(1)), nn.Parameter(torch.zeros(2))

    def forward_features(self, pictures: torch.Tensor) -> torch.Tensor:
        """How much each pixel is of each kind."""
        return (SHARPNESS * self.kinds(nn.functional.conv2d(pictures, self.opponents, self.offsets))).softmax(dim=1)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        kinds = self.forward_features(pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            counts = self.windows(*kinds.shape[2:]) @ kinds.to(self.rows.dtype).flatten(2).mT
            inside, around = counts[:, :-1], SURROUND_WEIGHT * counts[:, -1:]
            return (inside * (inside / (inside + around + FLOOR)).square() + FLOOR).sqrt().flatten(1)

    def windows(self, height: int, width: int) -> torch.Tensor:
        """[windows + 1, pixels]: weights that add up to 1. The last is the surround."""
        y, x = ((torch.arange(size).to(self.rows) + 0.5) / size * 2 - 1 for size in (height, width))
        across, down, heights, wide, surround = (
            GEOMETRY_SPEED * each[:, None, None]
            for each in (self.across, self.down, self.heights, self.width, self.surround)
        )
        sideways = (x - 0.3 * across) / (0.6 * wide.exp())
        upright = (y[:, None] - self.rows[:, None, None] - 0.3 * down) * WINDOWS / heights.exp()
        inside = (-(sideways.square() + upright.square()) / 2).flatten(1).softmax(dim=1)
        middle = (x / (0.6 * surround[0].exp())).square() + (y[:, None] / (0.6 * surround[1].exp())).square()
        around = (1 - (-middle / 2).exp()).flatten() + FLOOR
        return torch.cat([inside, (around / around.sum())[None]])


def subject_encoder() -> Encoder:
    return Encoder(SubjectNet(), WINDOWS * CHANNELS[-1], None)
