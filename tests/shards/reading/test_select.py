"""Training on part of a corpus, and in balance."""

from collections import Counter
from dataclasses import asdict
from itertools import islice

import numpy as np
import pyarrow as pa
import pytest
from corpora import triplet
from hypothesis import given, settings
from hypothesis import strategies as st

from patchtrail.pipeline.settings import BuildSettings
from patchtrail.shards import commit
from patchtrail.shards.base.errors import UsageError
from patchtrail.shards.columns import as_where
from patchtrail.shards.format.records import Video
from patchtrail.shards.format.writer import write_shard
from patchtrail.shards.reading.feed import Feed
from patchtrail.shards.storage import open_store

VIDEOS = {"a": ("north", 1.5, 500), "b": ("north", 2.0, 130), "c": ("south", 2.0, 60), "d": ("east", 1.5, 7)}
"""Each one's camera, lens and number of samples."""
OWNERS = (
    np.random.default_rng(0).permutation([name for name, (*_, count) in VIDEOS.items() for _ in range(count)]).tolist()
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    corpus, shards = commit.begin(open_store(tmp_path_factory.mktemp("c")), asdict(BuildSettings())), []
    for position, numbers in enumerate(np.array_split(range(len(OWNERS)), 5)):
        samples = [triplet(number, OWNERS[number], pictures=False) for number in numbers.tolist()]
        for sample in samples:
            sample.fields["negative_video"] = "c" if sample.fields["video"] == "a" else "a"
        shards.append(write_shard(corpus.store, "triplets", commit.shard_name(corpus, position, "0"), samples))
    rows = [
        Video(name, "ok", name, columns={"camera": pa.scalar(camera), "lens": pa.scalar(lens)})
        for name, (camera, lens, _) in VIDEOS.items()
    ]
    return commit.commit(corpus, shards, rows, release="", libraries={}, passed_over=0, own_negatives=False)


def steps(corpus, count, start=0, slots=slice(None), where=None, balance=""):
    feed = Feed(corpus, "triplets", ("anchor", "negative"), 24, 3, where=as_where(where), balance=balance)
    return list(islice(feed.steps(start, slots), count))


@pytest.mark.parametrize(
    ("where", "videos"),
    [({"camera": "north"}, "ab"), ({"camera": ["south", "east"]}, "cd"), ({"camera": "north", "lens": "2.00"}, "b")],
)
def test_an_epoch_takes_each_chosen_sample_once_and_no_picture_from_outside(corpus, where, videos):
    size = sum(VIDEOS[name][2] for name in videos)
    items = [item for step in steps(corpus, size // 24, where=where) for item in step]
    assert len({item.key for item in items}) == size // 24 * 24 and {item.video for item in items} == set(videos)
    for item in items:
        number, view = item.members[1].decode()[1:].split()
        assert item.videos[1] in videos and (view == "negative" or OWNERS[int(number)] == item.videos[1])
        assert view == "negative" or (item.times[1] == int(number) and f"s{number}" != item.key)
    assert len(videos) == 1 or np.mean([item.videos[1] != item.video for item in items]) > 0.95


@pytest.mark.parametrize(("balance", "groups"), [("video", ["a", "b", "c", "d"]), ("camera", ["ab", "c", "d"])])
def test_each_value_is_drawn_equally_often_and_all_of_its_samples_in_turn(corpus, balance, groups):
    items = [item for step in steps(corpus, 400, balance=balance) for item in step]
    counts = Counter(item.video for item in items)
    assert [sum(map(counts.get, group)) / len(items) for group in groups] == pytest.approx(
        [1 / len(groups)] * len(groups), abs=0.02
    )
    assert len({item.key for item in items}) > 0.99 * len(OWNERS)


@settings(max_examples=12)
@given(
    st.sampled_from([2, 3, 24]),
    st.integers(0, 70),
    st.sampled_from([None, {"lens": 2}]),
    st.sampled_from(["", "camera"]),
)
def test_any_world_from_any_step_sees_the_same(corpus, world, start, where, balance):
    share, chosen = 24 // world, {"where": where, "balance": balance}
    ranks = [steps(corpus, 3, start, slice(rank * share, (rank + 1) * share), **chosen) for rank in (0, world - 1)]
    whole = steps(corpus, start + 3, **chosen)[start:]
    assert ranks == [[step[:share] for step in whole], [step[-share:] for step in whole]]


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"where": {"camra": "north"}}, "no column 'camra'.* camera, lens"),
        ({"where": {"camera": ["north", "west"]}}, "camera=west: choose from east, north, south"),
        ({"where": {"camera": "east", "lens": 2}}, "no video matches all"),
        ({"where": {"camera": "east"}}, "7 triplets that match"),
        ({"balance": "place"}, "no column 'place'"),
    ],
)
def test_a_choice_that_cannot_work_is_refused_with_what_there_is(corpus, chosen, cause):
    with pytest.raises(UsageError, match=cause):
        steps(corpus, 1, **chosen)
