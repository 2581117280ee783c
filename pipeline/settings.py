"""What a build may be told. Light to import, since `--help` reads it."""

from dataclasses import dataclass
from typing import Literal

from ..shards.base.settings import require_within


@dataclass(frozen=True, kw_only=True)
class BuildSettings:
    """Settings that shape the shards. A corpus stores them and keeps them for good."""

    seed: int = 0
    """Seeds the shuffle and the choice of negatives."""
    subjects: Literal["moving", "any"] = "moving"
    """Track only what moves against the camera, or still things too (for walking and driving footage)."""
    views: int = 4
    """Views stored along each track, from anchor to positive."""
    track_seconds: float = 1.0
    """Time from a track's first view to its last."""
    patch_size: int = 224
    """Side of each stored view, in pixels."""
    triplets_per_minute: int = 360
    """The most triplets taken from a minute of one video; 0 takes none."""
    clip_frames: int = 8
    """Frames in a clip; 0 takes no clips."""
    clip_step_seconds: float = 0.1
    """A clip's frames are the whole number of video frames apart that is nearest to this."""
    clip_every_seconds: float = 2.0
    """Time from one clip's start to the next."""
    clip_size: int = 224
    """The longest that a clip frame's short side may be, in pixels."""
    shard_mb: float = 256.0
    """The size to aim at for each tar, in megabytes."""

    def __post_init__(self) -> None:
        require_within(
            self,
            seed=(0, 2**63 - 1),
            views=(2, 10),
            track_seconds=(0.3, 8),
            patch_size=(16, 1024),
            triplets_per_minute=(0, 10_000),
            clip_frames=(0, 64),
            clip_step_seconds=(0.001, 2),
            clip_every_seconds=(0.001, 3600),
            clip_size=(16, 2160),
            shard_mb=(0.01, 4096),
        )

    @property
    def shard_bytes(self) -> int:
        return round(self.shard_mb * 1e6)


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How one build command runs. None of this shapes the shards, so none of it is stored."""

    workers: int | None = None
    """Videos read at once; by default one for each CPU. 0 does the work in this process, without Ray."""
    address: str | None = None
    """Join this Ray cluster instead of starting one."""
    retry_failed: bool = False
    """Try again the videos that failed before."""
    max_failed: float = 0.5
    """Exit 1 if more than this share of the videos failed."""

    def __post_init__(self) -> None:
        require_within(self, workers=(0, 100_000), max_failed=(0, 1))
