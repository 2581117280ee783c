"""A corpus in figures."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from .columns import grouped
from .corpus import Corpus
from .format.records import DROPS, MINED, STATUSES, STREAMS
from .format.tables import list_columns

FAILURES_SHOWN = 10
FEW_VALUES = 12
"""Unasked, yield is given by each of a list's columns that has no more values than this."""


@dataclass(frozen=True)
class Summary:
    corpus: str
    format: int
    generations: int
    videos: dict[str, int]
    """How many inputs have each status."""
    passed_over: int
    """Files that the latest generation's build did not take for videos."""
    hours: float
    triplets: int
    clips: int
    audible_clips: int
    shards: int
    bytes: int
    dropped: dict[str, int]
    own_negatives: bool
    failures: dict[str, str]
    """The first few failed sources, with their causes."""
    settings: dict[str, Any]
    skipped_hours: float
    """Of `hours`, those that were found idle and not mined."""
    near_copies: int
    unread_streams: int
    """Further video streams, in files of which only some were mined."""
    by: dict[str, list[dict[str, Any]]]
    """For some columns, the yield of each of their values."""

    @classmethod
    def of(cls, corpus: Corpus, by: str = "") -> Self:
        videos = corpus.videos()
        statuses = videos["status"].to_numpy()
        counts = Counter(statuses)
        failed = videos.filter(statuses == "failed").slice(0, FAILURES_SHOWN).to_pylist()
        triplets, clips = (sum(shard.samples for shard in corpus.shards_of(stream)) for stream in STREAMS)
        return cls(
            corpus=corpus.store.url,
            format=corpus.format,
            generations=len(corpus.generations),
            videos={status: counts[status] for status in STATUSES},
            passed_over=corpus.generations[-1].passed_over if corpus.generations else 0,
            hours=float(videos["seconds"].to_numpy().sum()) / 3600,
            triplets=triplets,
            clips=clips,
            audible_clips=sum(shard.audible for shard in corpus.shards),
            shards=len(corpus.shards),
            bytes=sum(shard.bytes for shard in corpus.shards),
            dropped={reason: int(videos[f"dropped_{reason}"].to_numpy().sum()) for reason in DROPS},
            own_negatives=any(generation.own_negatives for generation in corpus.generations),
            failures={row["source"]: row["reason"] for row in failed},
            settings=corpus.settings,
            skipped_hours=float(videos["skipped_seconds"].to_numpy().sum()) / 3600,
            near_copies=len(videos) - videos["near_copy_of"].null_count,
            unread_streams=_unread_streams(videos),
            by={name: _yields(videos, name) for name in ([by] if by else _columns_of_few_values(videos))},
        )


def _unread_streams(videos: pa.Table) -> int:
    rows = videos.filter(np.isin(videos["status"].to_numpy(), MINED) & (videos["streams"].to_numpy() > 1))
    files = rows.group_by("file_hash").aggregate([("streams", "max"), ("stream", "count_distinct")])
    return int((files["streams_max"].to_numpy() - files["stream_count_distinct"].to_numpy()).sum())


def _columns_of_few_values(videos: pa.Table) -> list[str]:
    return [name for name in list_columns(videos) if len(grouped(videos, name)[0]) <= FEW_VALUES]


def _yields(videos: pa.Table, name: str) -> list[dict[str, Any]]:
    """The most triplets first."""
    values, groups = grouped(videos, name)
    counted = (
        np.isin(videos["status"].to_numpy(), MINED),
        *(videos[each] for each in ("seconds", "triplets", "clips")),
    )
    sums = (np.bincount(groups, np.asarray(column), len(values)).tolist() for column in counted)
    rows = [
        {"value": value, "videos": int(count), "hours": seconds / 3600, "triplets": int(triplets), "clips": int(clips)}
        for value, count, seconds, triplets, clips in zip(values, *sums)
    ]
    return sorted(rows, key=lambda row: (-row["triplets"], row["value"]))
