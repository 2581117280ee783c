"""The second stage: deal parts into groups the size of a shard, shuffle each, and add the negatives."""

import json
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..shards.base.errors import StorageError
from ..shards.commit import shard_name
from ..shards.corpus import Corpus, read_samples
from ..shards.format.records import STREAMS, Sample, Shard, Stream, checksum
from ..shards.format.writer import write_shard
from .settings import BuildSettings
from .workers.workspace import Part, Workspace

DONOR_SAMPLES = 256


class Group(NamedTuple):
    """All that decides one shard's bytes."""

    name: str
    stream: Stream
    parts: tuple[Part, ...]
    donor: Part | Shard | None
    """A source of negatives, for a group whose triplets are all from one video."""
    seed: int


def plan_groups(corpus: Corpus, parts: Sequence[Part], settings: BuildSettings) -> list[Group]:
    """The next generation's groups. The order in which `parts` are given makes no difference."""
    groups = []
    for stream in STREAMS:
        dealt = sorted(
            (part for part in parts if part.stream == stream),
            key=lambda part: checksum(f"{settings.seed} {part.checksum}".encode()),
        )
        growth = 1 + 1 / settings.views if stream == "triplets" else 1  # the negative is still to come
        for position, members in enumerate(_split(dealt, settings.shard_bytes / growth)):
            donor = _donor(corpus, members, dealt, position) if stream == "triplets" else None
            digest = checksum(json.dumps([corpus.settings, members, donor and donor.checksum]).encode())
            groups.append(Group(shard_name(corpus, position, digest), stream, members, donor, int(digest, 16)))
    return groups


def mix(workspace: Workspace, group: Group) -> Shard:
    """Write a group's shard. Its samples wait in a temporary file, so memory holds one part at a time."""
    rng = np.random.default_rng(group.seed)
    try:
        with tempfile.TemporaryFile() as spool:
            fields: list[dict[str, Any]] = []
            offsets: list[int] = []
            for sample in _gather(workspace, group):
                fields.append(sample.fields)
                offsets.append(spool.tell())
                pickle.dump(sample, spool)

            def load(index: int) -> Sample:
                spool.seek(offsets[index])
                return pickle.load(spool)

            order = np.argsort(rng.random(sum(part.samples for part in group.parts))).tolist()
            samples = map(load, order)
            if group.stream == "triplets":
                negatives = _pick_negatives(fields, rng)
                samples = (_with_negative(load(index), load(negatives[index])) for index in order)
            shard = write_shard(workspace.store, group.stream, group.name, samples)
    except OSError as error:
        raise StorageError(f"cannot write in {tempfile.gettempdir()}: {error.strerror}") from error
    workspace.write_shard_record(group.name, shard)
    return shard


def _split(parts: list[Part], target_bytes: float) -> Iterator[tuple[Part, ...]]:
    """Runs of about equal size, so that the last shard is no scrap."""
    sizes = np.array([part.bytes for part in parts])
    count = int(np.ceil(sizes.sum() / target_bytes))
    numbers = (np.cumsum(sizes) - sizes / 2) * count // max(sizes.sum(), 1)
    for run in np.split(np.arange(len(parts)), np.flatnonzero(np.diff(numbers)) + 1) if parts else ():
        yield tuple(parts[index] for index in run)


def _donor(corpus: Corpus, members: tuple[Part, ...], dealt: list[Part], position: int) -> Part | Shard | None:
    video = members[0].video
    if any(part.video != video for part in members):
        return None
    others = [part for part in dealt if part.video != video] or corpus.shards_of("triplets")
    others = others or [part for part in dealt if part not in members]
    return others[position % len(others)] if others else None


def _gather(workspace: Workspace, group: Group) -> Iterator[Sample]:
    """The group's own samples, and then its donor's."""
    for part in group.parts:
        yield from workspace.read_part(part)
    if isinstance(group.donor, Part):
        yield from workspace.read_part(group.donor)
    elif group.donor:
        yield from read_samples(workspace.store, group.donor, DONOR_SAMPLES)


def _pick_negatives(fields: list[dict[str, Any]], rng: np.random.Generator) -> list[int]:
    """For each triplet, one of another video. If there is only one video, one from a third of the way on or more."""
    videos = np.array([each["video"] for each in fields])
    ranked = np.lexsort(([each["track"] for each in fields], videos))
    low, high = (np.searchsorted(videos[ranked], videos, side) for side in ("left", "right"))
    count, draws = len(fields), rng.random(len(fields))
    if videos[ranked[0]] != videos[ranked[-1]]:
        places = high + draws * (count - (high - low))
    else:  # tracks are numbered in order of time, and several may start together
        starts = np.array([each["times"][0] for each in fields])
        starts = starts if np.ptp(starts) else np.argsort(ranked)
        distinct, ranks = np.unique(starts, return_inverse=True)
        later = (ranks + np.maximum(len(distinct) * (1 + draws) / 3, 1)).astype(int)
        places = np.searchsorted(starts[ranked], distinct[later % len(distinct)])
    return ranked[places.astype(int) % count].tolist()


def _with_negative(triplet: Sample, other: Sample) -> Sample:
    fields = triplet.fields | {
        "negative_video": other.fields["video"],
        "negative_track": other.fields["track"],
        "negative_time": other.fields["times"][0],
        "negative_box": other.fields["boxes"][0],
    }
    return Sample(triplet.key, fields, triplet.members | {"negative.jpg": other.members["anchor.jpg"]})
