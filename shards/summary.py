"""A corpus in figures."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from .corpus import Corpus
from .format.records import DROPS, STATUSES, STREAMS

FAILURES_SHOWN = 10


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

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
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
        )
