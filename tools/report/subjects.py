"""A few subjects of a corpus, each as its anchors in order of time."""

import io
from collections import defaultdict
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import xxhash
from PIL import Image

from ...shards.corpus import Corpus
from ...shards.format.records import Shard

SHARDS_READ = 8
"""Only their tables, and the pictures that are shown. In a larger corpus a strip lacks the tracks in other shards."""
PICTURES = 8
FEWEST_ANCHORS = 4
"""A subject with fewer is shown by the views of its tracks."""


class Strip(NamedTuple):
    video: str
    subject: int
    start: float
    end: float
    pictures: list[Image.Image]


def subject_strips(corpus: Corpus, count: int) -> list[Strip]:
    """The videos take turns, each giving its longest subjects first."""
    shards, tracks = corpus.shards_of("triplets"), defaultdict(lambda: defaultdict(list))
    for shard in shards[:: -(-len(shards) // SHARDS_READ) or 1]:
        for row in corpus.triplet_table(shard).select(["video", "subject", "times", "members"]).to_pylist():
            tracks[row["video"]][row["subject"]].append((shard, row))
    turns = zip_longest(*(sorted(subjects.values(), key=len, reverse=True) for subjects in tracks.values()))
    subjects = islice((subject for turn in turns for subject in turn if subject), count)
    return [strip for subject in subjects if (strip := _strip(corpus, subject))]


def _strip(corpus: Corpus, tracks: list[tuple[Shard, dict[str, Any]]]) -> Strip | None:
    each = 1 if len(tracks) >= FEWEST_ANCHORS else None
    views = [
        (time, shard, member) for shard, row in tracks for time, member in zip(row["times"][:each], row["members"])
    ]
    views.sort(key=lambda view: view[0])
    shown, pictures = min(PICTURES, len(views)), []
    for _, shard, at in (views[place * (len(views) - 1) // (shown - 1)] for place in range(shown)):
        jpeg = bytes(corpus.store.read_range(shard.path, at["offset"], at["offset"] + at["size"]))
        pictures += [Image.open(io.BytesIO(jpeg))] if xxhash.xxh3_64_intdigest(jpeg) == at["checksum"] else []
    _, row = tracks[0]
    return Strip(row["video"], row["subject"], views[0][0], views[-1][0], pictures) if pictures else None
