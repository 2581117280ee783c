"""Estimate what a build would cost and yield, from the first seconds of a few of its videos."""

import time
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import av
import cv2
import numpy as np

from ..shards.base.errors import UnreadableError
from ..shards.base.progress import Meter
from .inputs.fetching import peek
from .inputs.finding import Input
from .mine import Miner
from .settings import BuildSettings
from .video.container import UnreadableVideo
from .video.decode import open_decoder

SAMPLE_VIDEOS = 16
SAMPLE_SECONDS = 20
TAR_BYTES_PER_MEMBER = 768
"""A header, and on average half a block of padding."""


class Estimate(NamedTuple):
    footage_hours: float
    cpu_hours: float
    triplets: float
    clips: float
    bytes: float


def estimate(inputs: Sequence[Input], settings: BuildSettings, meter: Meter) -> Estimate:
    """Videos are drawn in proportion to their size, so each draw stands for an equal share of the bytes."""
    cv2.setNumThreads(1)
    by_size = sorted((item for item in inputs if item.size), key=lambda item: (item.size, item))
    if len(by_size) <= SAMPLE_VIDEOS:
        weights = dict.fromkeys(by_size, 1.0)
    else:
        ends = np.cumsum([item.size for item in by_size])
        share = ends[-1] / SAMPLE_VIDEOS
        drawn, times = np.unique(np.searchsorted(ends, (np.arange(SAMPLE_VIDEOS) + 0.5) * share), return_counts=True)
        weights = {by_size[index]: count * share / by_size[index].size for index, count in zip(drawn, times)}
    total = np.zeros(len(Estimate._fields))
    with meter("Sampling", len(weights)) as advance:
        for item, weight in weights.items():
            total += weight * _one(item, settings)
            advance("")
    return Estimate(*total.tolist())


def _one(item: Input, settings: BuildSettings) -> np.ndarray:
    started, suffix = time.thread_time(), PurePosixPath(item.location).suffix
    try:
        with peek(item) as file, open_decoder(file, suffix, settings.clip_step_seconds) as decoder:
            decoder.stop_at = SAMPLE_SECONDS
            miner, size = Miner(decoder, "unhashed", settings), 0
            for stream, sample in miner.samples():
                members = [*sample.members.values(), b""]
                members += members[:1] if stream == "triplets" else []  # a negative is much like an anchor
                size += sum(len(member) + TAR_BYTES_PER_MEMBER for member in members)
            row = miner.row(item.source)
            whole = item.size / decoder.position if row.seconds >= SAMPLE_SECONDS and decoder.position else 1
    except (UnreadableVideo, UnreadableError, av.FFmpegError):
        return np.zeros(len(Estimate._fields))
    cpu_seconds = time.thread_time() - started
    return whole * np.array([row.seconds / 3600, cpu_seconds / 3600, row.triplets, row.clips, size])
