"""Take videos out of a corpus for good: rewrite the shards that hold any of them, commit, and delete the old files.

A removal is a generation like any other, so a kill leaves the corpus whole, as it was before or as it is after.
"""

import contextlib
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..shards import commit
from ..shards.base.progress import Meter
from ..shards.corpus import Corpus, read_samples
from ..shards.format.records import Sample, Shard, Video, checksum
from ..shards.format.tables import read_table, videos_with
from ..shards.format.writer import write_shard
from ..shards.remove import Barrier, as_removed
from ..shards.storage.store import Store
from .mining.reasons import without_its_triplet
from .mixing.negatives import Excerpt, Negatives, pick_negatives, with_negative
from .mixing.spool import open_spool
from .settings import Execution
from .workers.stages import Stages
from .workspace import libraries
from .workspace.folder import Workspace

log = logging.getLogger(__name__)

SAMPLES_AT_ONCE = 256
MOST_DONORS = 4


class Census(NamedTuple):
    """What a removal means for one shard."""

    concerned: bool
    staying: int
    firsts: dict[str, int]
    """Of two of the videos that stay, or of the only one, the place of its first sample."""


class Rewrite(NamedTuple):
    name: str
    shard: Shard
    donors: tuple[Excerpt, ...]


def remove(corpus: Corpus, rows: list[Video], execution: Execution, meter: Meter) -> None:
    """Any of `rows` may be removed already."""
    corpus = commit.publish_commits(replace(corpus, store=corpus.store.patient()))
    barrier, going = Barrier(rows), {row.video for row in rows if row.video}
    Workspace(corpus.store, commit.work_folder(corpus)).keep_only(
        lambda row: not (barrier.against(row.file_hash, row.scope) or row.continues in going)
    )
    if rows := [row for row in rows if row.status != "removed"]:
        with contextlib.ExitStack() as stack:
            corpus = _commit(corpus, rows, Stages(corpus, execution, stack, meter))
    finish(corpus)


def finish(corpus: Corpus) -> bool:
    """Publish and delete what a removal that has committed left undone. Says whether there was any."""
    latest = commit.with_later_commits(replace(corpus, store=corpus.store.patient()))
    if not any(generation.removal for generation in latest.generations):
        return False
    left = commit.leftovers(latest, [entry.name for entry in latest.store.entries()])
    if unpublished := len(latest.generations) > len(corpus.generations):
        commit.publish_commits(replace(corpus, store=latest.store))
    latest.store.delete(left)
    return bool(left) or unpublished


def _commit(corpus: Corpus, rows: list[Video], stages: Stages) -> Corpus:
    going = frozenset(row.video for row in rows if row.video)
    sampled = frozenset(row.video for row in rows if row.video and row.triplets + row.clips)
    surveyed = corpus.shards if sampled else []
    census = dict(stages.each("Surveying", partial(_survey, corpus.store, sampled), surveyed))
    census = {shard: census[shard] for shard in surveyed}
    triplets = {shard: each for shard, each in census.items() if shard.stream == "triplets" and each.staying}
    changed = list(map(as_removed, rows))
    if sum(each.staying for each in triplets.values()) == 1:  # a corpus's only triplet has nothing to be its negative
        ((shard, lone),) = triplets.items()
        census[shard] = Census(True, 0, {})
        owners = (row for row in videos_with(corpus.videos(), "video", lone.firsts) if row.triplets)
        changed += map(without_its_triplet, owners)

    rewrites, others = [], list(triplets.items())
    for position, (shard, each) in enumerate(census.items()):
        if each.concerned and each.staying:
            donors = tuple(islice(_donors(shard, each, others, position), MOST_DONORS))
            digest = checksum(json.dumps([shard.checksum, sorted(sampled), [one.checksum for one in donors]]).encode())
            rewrites.append(Rewrite(commit.shard_name(corpus, position, digest), shard, donors))
    workspace = Workspace(corpus.store, f"{commit.REMOVING}/{len(corpus.generations)}")
    written = stages.write("Rewriting", partial(_rewrite, workspace, sampled), rewrites, workspace.progress().shards)
    replaced = {job.shard: shard for job, shard in zip(rewrites, written)}
    shards = [replaced.get(shard) if shard in census and census[shard].concerned else shard for shard in corpus.shards]
    signatures = corpus.signatures()
    return commit.commit(
        corpus,
        list(filter(None, shards)),
        changed,
        signatures.filter(~pc.field("video").isin(pa.array(going, pa.string()))),
        libraries=libraries.installed(),
        passed_over=corpus.generations[-1].passed_over,
        own_negatives=len({video for each in triplets.values() for video in each.firsts}) == 1,
        removal=True,
    )


def _survey(store: Store, going: frozenset[str], shard: Shard) -> Census:
    columns = ["video", "negative_video"] if shard.stream == "triplets" else ["video"]
    table = read_table(store, shard.table_path, shard.table_checksum, columns).to_pydict()
    staying = [(video, place) for place, video in enumerate(table["video"]) if video not in going]
    concerned = any(not going.isdisjoint(column) for column in table.values())
    return Census(concerned, len(staying), dict(islice(dict(reversed(staying)).items(), 2)))


def _donors(shard: Shard, own: Census, shards: list[tuple[Shard, Census]], position: int) -> Iterator[Excerpt]:
    """Runs of other shards, for one that is left with too few triplets or videos to find its negatives in itself."""
    if shard.stream != "triplets" or (len(own.firsts) > 1 and own.staying >= SAMPLES_AT_ONCE):
        return
    found = False
    for other, theirs in (shards[(position + step) % len(shards)] for step in range(len(shards))):
        places = [place for video, place in theirs.firsts.items() if list(own.firsts) != [video]]
        if places and other != shard:
            found = True
            yield Excerpt(other, min(places), SAMPLES_AT_ONCE)
    if own.staying == 1 and not found:  # then its own video's other tracks are all that there is
        yield from (
            Excerpt(other, min(theirs.firsts.values()), SAMPLES_AT_ONCE) for other, theirs in shards if other != shard
        )


def _rewrite(workspace: Workspace, going: frozenset[str], job: Rewrite) -> Shard | None:
    """None if all that was to stay is damaged."""
    shard, store, read = job.shard, workspace.store, 0

    def staying(samples: list[Sample]) -> Iterator[Sample]:
        return (sample for sample in samples if sample.fields["video"] not in going)

    with open_spool() as spool:
        for start in range(0, shard.samples, SAMPLES_AT_ONCE):
            read += len(samples := read_samples(store, shard, SAMPLES_AT_ONCE, start))
            spool.extend(staying(samples))
        if read < shard.samples:
            log.warning("%d damaged sample(s) of %s are left out", shard.samples - read, shard.path)
        if not (count := len(spool.fields)):
            return None
        kept = (spool[place] for place in range(count))
        if shard.stream == "triplets":
            for donor in job.donors:
                spool.extend(staying(read_samples(store, donor.shard, donor.samples, donor.start)))
            rng = np.random.default_rng(int(shard.checksum, 16))
            picks = pick_negatives(spool.fields, Negatives(own_video=spool.fields[0]["video"]), rng)
            kept = (
                with_negative(each, spool[pick]) if each.fields["negative_video"] in going else each
                for each, pick in zip(kept, picks)
            )
        written = write_shard(store, shard.stream, job.name, kept)
    workspace.write_shard_record(job.name, written)
    return written
