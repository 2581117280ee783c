"""`link`: which subjects it joins, and the corpus that it writes."""

import errno
import os
import shutil
from collections import Counter
from itertools import count

import numpy as np
import pytest
from corpora import contents, rows_of, samples_of, shard_bytes
from PIL import Image
from runs import TINY

from patchtrail.tools.link.joining import join
from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.tools.synthetic.video_file import write_video


def joined(*subjects):
    """Each subject is its look, when its 2 s begin, and where it stands. Six strangers stand far off at the start."""
    strangers = [(10 + n, 0, 1000 * (n + 1)) for n in range(6)]
    tracks, codes, looks = [], [], np.random.default_rng(0).normal(size=(16, 64))
    for number, (look, start, x) in enumerate([*subjects, *strangers]):
        for time in (start, start + 0.5, start + 1):
            tracks.append(
                {"subject": number, "shot": int(start > 90), "times": [time, time + 1], "boxes": [[x, 0, 10, 10]] * 2}
            )
            codes.append([looks[look]] * 2)
    numbers = join(tracks, np.array(codes))
    return [numbers[number] for number in range(len(subjects))]


def test_a_thing_is_joined_across_gaps_by_its_look():
    assert joined((0, 0, 0), (1, 0, 12), (1, 3.5, 0), (0, 3.5, 12), (0, 7, 12)) == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("first", "second"), [((0, 0), (0.5, 5)), ((0, 0), (3, 500)), ((0, 0), (30, 0)), ((88, 0), (91, 0))]
)
def test_twins_are_not_joined_if_seen_at_once_too_far_apart_too_late_or_in_another_shot(first, second):
    assert joined((0, *first), (0, *second)) == [0, 1]


def test_of_two_twins_only_one_goes_on_as_a_later_subject():
    first, second, later = joined((0, 0, 0), (0, 0, 12), (0, 3.5, 6))
    assert first != second and later in (first, second)


SCENE = Scene(4, seconds=9, size=(400, 224), things=3)


@pytest.fixture(scope="module")
def made(tmp_path_factory, patchtrail, videos):
    """A corpus of two generations and a run. In one video the things vanish for a moment."""
    folder, empty = tmp_path_factory.mktemp("link"), Scene(4, size=SCENE.size, things=0).frame(0)
    write_video(folder / "gap.mp4", (empty if 41 <= n < 48 else frame for n, frame in enumerate(SCENE.frames(10))), 10)
    for video in (folder / "gap.mp4", videos / "0.mp4"):
        patchtrail(
            "build", video, "--out", folder / "corpus", "--workers", 0, "--patch-size", 32, "--clip-size", 16
        ).ok()
    (folder / "gap.mp4").unlink()
    options = "--objective", "info-nce", *TINY, "--encoder", "small-subject", "--steps", 20, "--set", "projection=false"
    patchtrail("train", folder / "corpus", "--out", folder / "run", *options).ok()
    patchtrail("link", folder / "run", folder / "corpus", "--out", folder / "linked", "--workers", 0).ok()
    return folder


def test_it_joins_things_across_a_gap_and_keeps_every_sample(made, patchtrail):
    video = rows_of(made / "corpus")["gap.mp4"]["video"]
    before, after = (
        [each for each in samples_of(made / name) if each["video"] == video] for name in ("corpus", "linked")
    )

    def things(triplets):
        return {(each["subject"], SCENE.judge(each["times"], each["boxes"])[0]) for each in triplets}

    assert len(things(after)) == len({subject for subject, _ in things(after)}) <= len(things(before)) - 2
    assert any(abs(each["far_time"] - each["times"][0]) > 5 for each in after)
    for stream, member in {"triplets": "mid1.jpg", "clips": "f00.jpg"}.items():
        old, new = (
            Counter((each["key"], each[member]) for each in samples_of(made / name, stream))
            for name in ("corpus", "linked")
        )
        assert old == new
    assert rows_of(made / "linked") == rows_of(made / "corpus") and patchtrail("verify", made / "linked").ok()


def test_on_ray_it_gives_the_same_bytes_and_the_result_grows_like_any_corpus(made, videos, patchtrail, tmp_path):
    command = "link", made / "run", made / "corpus", "--out", tmp_path
    assert patchtrail(*command, "--workers", 1).ok() and shard_bytes(tmp_path) == shard_bytes(made / "linked")
    assert "Linking" not in patchtrail(*command).ok().err
    assert "3 ok" in patchtrail("build", videos / "1.mp4", "--out", tmp_path, "--workers", 0).ok().out


def test_it_goes_on_after_a_fault_at_any_stage(made, patchtrail, tmp_path, monkeypatch):
    command = "link", made / "run", made / "corpus", "--out", tmp_path, "--workers", 0
    for attempt in count():
        calls = count()

        def sync(handle, calls=calls):
            if next(calls) >= 13:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", sync)
        if not patchtrail(*command).code:
            break
        assert attempt < 20, "it gets no further"
        if attempt == 1:
            (part := max(tmp_path.glob("work/0/*/parts/*"))).write_bytes(bytes(part.stat().st_size))
    assert attempt > 2 and contents(tmp_path) == contents(made / "linked")


def test_it_writes_into_no_other_corpus(made, patchtrail, tmp_path):
    other = shutil.copytree(made / "corpus", tmp_path / "other")
    for out in (made / "corpus", other):
        patchtrail("link", made / "run", made / "corpus", "--out", out).refused("holds another corpus")
    assert contents(other) == contents(made / "corpus")


def test_the_result_remembers_how_inputs_are_read(made, videos, patchtrail, tmp_path):
    Image.new("L", (2, 2), 255).save(tmp_path / "all.png")
    corpus, options = shutil.copytree(made / "corpus", tmp_path / "corpus"), ("--workers", 0)
    patchtrail("build", videos / "1.mp4", "--out", corpus, "--ignore-mask", tmp_path / "all.png", *options).ok()
    patchtrail("link", made / "run", corpus, "--out", tmp_path / "linked", *options).ok()
    patchtrail("build", videos / "2.mp4", "--out", tmp_path / "linked", *options).ok()
    row = rows_of(tmp_path / "linked")["2.mp4"]
    assert (row["ignore_mask"], row["triplets"]) == (str(tmp_path / "all.png"), 0)
