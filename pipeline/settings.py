"""What a build may be told. `tools/api.py` says what each setting means. Light to import, for `--help`."""

from dataclasses import dataclass
from typing import Literal

from ..shards.base.settings import require_within


@dataclass(frozen=True, kw_only=True)
class BuildSettings:
    """Settings that shape the shards. A corpus stores them and keeps them for good."""

    seed: int = 0
    subjects: Literal["moving", "any"] = "moving"
    views: int = 4
    track_seconds: float = 1.0
    patch_size: int = 224
    triplets_per_minute: int = 360
    clip_frames: int = 8
    clip_step_seconds: float = 0.1
    clip_every_seconds: float = 2.0
    clip_size: int = 224
    shard_mb: float = 256.0
    enlarge: bool = True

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
class InputOptions:
    """How inputs are read. A corpus remembers them for its next build, which may change them for its new videos."""

    frame_rate: float = 0.0
    all_streams: bool = False
    ignore_mask: str = ""
    skip_near_copies: bool = False
    skip_idle: bool = True

    def __post_init__(self) -> None:
        require_within(self, frame_rate=(0.001 * bool(self.frame_rate), 10_000))


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How one build command runs. None of this shapes the shards, so none of it is stored."""

    workers: int | None = None
    address: str | None = None
    retry_failed: bool = False
    readmit: str = ""
    max_failed: float = 0.5

    def __post_init__(self) -> None:
        require_within(self, workers=(0, 100_000), max_failed=(0, 1))
