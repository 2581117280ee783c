"""Networks as users would write them."""

from torch import nn


def make():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.1), nn.Conv2d(8, 12, 3), nn.BatchNorm2d(12)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
