"""Whole builds in this process: what they store, how they grow, and what survives a failure."""

import contextlib
import errno
import json
import os
import shutil
from collections import Counter
from itertools import count, pairwise
from pathlib import Path

import pytest
from corpora import contents, rows_of, samples_of, shard_bytes

from patchtrail.pipeline import build as building
from patchtrail.pipeline.settings import BuildSettings, Execution
from patchtrail.shards.base.errors import PatchtrailError
from patchtrail.shards.base.progress import silent
from patchtrail.tools.synthetic.scenes import Scene


def test_each_negative_is_a_stored_anchor_of_another_video(corpus):
    triplets = {(each["video"], each["track"]): each for each in samples_of(corpus)}
    for each in triplets.values():
        other = triplets[each["negative_video"], each["negative_track"]]
        assert other["video"] != each["video"]
        assert (each["negative.jpg"], each["negative_time"], each["negative_box"]) == (
            other["anchor.jpg"],
            other["times"][0],
            other["boxes"][0],
        )


def test_the_catalog_and_the_summary_count_what_is_stored(corpus, patchtrail):
    summary = json.loads(patchtrail("inspect", corpus, "--json").ok().out)
    for stream in ("triplets", "clips"):
        stored = Counter(each["video"] for each in samples_of(corpus, stream))
        assert stored == {row["video"]: row[stream] for row in rows_of(corpus).values()}
        assert summary[stream] == stored.total()
    assert summary["bytes"] == sum(path.stat().st_size for path in corpus.glob("*/*.tar"))
    assert summary["hours"] * 3600 == pytest.approx(4 * 3.2)
    assert sorted(os.listdir(corpus)) == ["clips", "generations", "manifest.json", "triplets", "videos.parquet"]


def test_samples_are_shuffled_across_videos(corpus):
    order = [each["video"] for each in samples_of(corpus)]
    assert sum(one != other for one, other in pairwise(order)) > len(order) / 2


def test_shards_depend_on_bytes_and_seed_but_not_on_names_or_order(build, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["-dash.mp4", os.fsdecode(b"cam12:30 \xff" + b"x" * 150 + b".v1.2.MP4")]
    for number, name in enumerate(names):
        shutil.copy(tiny / f"{1 - number}.mp4", name)
    build(tiny, out="a").ok(), build(*names, out="b").ok(), build(tiny, "--seed", 1, out="c").ok()
    assert shard_bytes("a") == shard_bytes("b")
    assert set(contents("a", "triplets/*.tar").values()) != set(contents("c", "triplets/*.tar").values())


def test_one_video_takes_negatives_from_its_other_tracks_until_a_second_comes(build, videos, tmp_path):
    assert "only one video" in build(videos / "0.mp4").ok().out
    first = samples_of(tmp_path / "corpus")
    assert all(each["negative_time"] != each["times"][0] and each["negative_video"] == each["video"] for each in first)
    build(videos / "1.mp4").ok()
    assert {each["negative_video"] for each in samples_of(tmp_path / "corpus")[len(first) :]} == {first[0]["video"]}


def test_a_lone_triplet_is_dropped_for_want_of_a_negative(build, tmp_path):
    build(Scene(0, seconds=1.2, size=(240, 136), things=1).write(tmp_path / "a.mp4", fps=10)).ok()
    row = rows_of(tmp_path / "corpus")["a.mp4"]
    assert (row["triplets"], row["dropped_no_negative"], samples_of(tmp_path / "corpus")) == (0, 1, [])


def test_a_corpus_grows_by_reading_only_what_is_new(build, videos, tmp_path, decoded):
    folder, corpus = tmp_path / "in", tmp_path / "corpus"
    folder.mkdir()

    def rebuild(*arguments, **files):
        for name, number in files.items():
            shutil.copy(videos / f"{number}.mp4", folder / f"{name}.mp4")
        decoded.clear()
        old = shard_bytes(corpus)
        assert build(folder, *arguments).ok() and old.items() <= shard_bytes(corpus).items()
        return len(decoded), {name[0]: row["status"] for name, row in rows_of(corpus).items()}

    assert rebuild("--patch-size", 32, a=0, b=0) == (1, {"a": "ok", "b": "duplicate"})
    everything = contents(corpus)
    assert rebuild() == (0, {"a": "ok", "b": "duplicate"}) and contents(corpus) == everything
    assert rebuild(a=0, c=1, d=0) == (1, {"a": "ok", "b": "duplicate", "c": "ok", "d": "duplicate"})
    assert rebuild(c=2)[0] == 1
    assert len({each["video"] for each in samples_of(corpus)}) == 3
    assert {tuple(each["size"]) for each in samples_of(corpus)} == {(32, 32)}
    build(folder, "--patch-size", 64).refused("--patch-size 32, not 64")


def test_failed_videos_are_rows_and_are_tried_again_only_when_asked(build, tiny, tmp_path, decoded):
    (tmp_path / "bad.mp4").write_bytes(b"not a video at all")
    (tmp_path / "list.txt").write_text(f"bad.mp4\ntardé.mp4\n{tiny}/0.mp4\n", encoding="utf-8")
    build(tmp_path / "list.txt").refused("2 of 3", "--max-failed", code=1)
    assert rows_of(tmp_path / "corpus")["tardé.mp4"]["reason"] == "no such file"
    decoded.clear()
    assert "Nothing new" in build(tmp_path / "list.txt", "--max-failed", 0.7).ok().out and not decoded
    shutil.copy(tiny / "1.mp4", tmp_path / "tardé.mp4")
    assert "2 ok, 0 partial, 0 duplicate, 1 failed" in build(tmp_path / "list.txt", "--retry-failed").ok().out
    assert len(decoded) == 2


def test_a_full_disk_at_every_write_loses_nothing(build, tiny, tmp_path, monkeypatch, patchtrail, decoded):
    """Each file is synced before it is published and after, so this fails on both sides of every write."""
    build(tiny, out="clean").ok()
    real = os.fsync
    for failing in count():
        calls, out = count(), tmp_path / str(failing)

        def sync(handle, calls=calls, failing=failing):
            if next(calls) >= failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", sync)
        result = build(tiny, out=out)
        monkeypatch.setattr(os, "fsync", real)
        if result.code == 0:
            break
        result.refused("No space left", code=1)
        if (out / "manifest.json").exists():
            patchtrail("verify", out).ok()
        mined = len(list(out.glob("work/0/mined/*")))
        mixed = {
            path: path.stat().st_ino for done in out.glob("work/0/mixed/*") for path in out.glob(f"*/{done.stem}.tar")
        }
        decoded.clear()
        build(tiny, out=out).ok()
        assert contents(out) == contents(tmp_path / "clean")
        assert len(decoded) <= 2 - mined and all(path.stat().st_ino == inode for path, inode in mixed.items())
    assert failing > 30


@pytest.mark.parametrize("stage", ["Mixing", "commit"])
def test_of_two_builds_one_commits_and_the_other_says_so(build, tiny, videos, tmp_path, stage):
    @contextlib.contextmanager
    def overtaken(label, total, **_):
        if label == stage:
            build(videos / "0.mp4").ok()
        with silent(label, total) as advance:
            yield advance
        if (label, stage) == ("Mixing", "commit"):
            build(videos / "0.mp4").ok()

    with pytest.raises(PatchtrailError, match="another build committed"):
        building.build([str(tiny)], tmp_path / "corpus", BuildSettings(), Execution(workers=0), overtaken)
    build(videos / "0.mp4", out="alone").ok()
    assert contents(tmp_path / "corpus") == contents(tmp_path / "alone")
    assert "3 ok" in build(tiny).ok().out


def test_what_a_killed_or_late_writer_left_is_cleared_away(build, tiny, tmp_path):
    build(tiny).ok()
    clean = contents(tmp_path / "corpus")
    for name in ("work/0/parts/late.arrow", "triplets/g0000-000009-abc.tar", "manifest.json.0123456789ab.partial"):
        Path(tmp_path, "corpus", name).parent.mkdir(parents=True, exist_ok=True)
        Path(tmp_path, "corpus", name).touch()
    shard = next(name for name in clean if name.endswith(".tar")).removesuffix(".tar")
    own = dict.fromkeys(["notes.txt", f"{shard}.tar.bak", f"{shard}/a.jpg", "generations/0/notes.txt"], b"mine")
    for name, content in own.items():
        Path(tmp_path, "corpus", name).parent.mkdir(exist_ok=True)
        Path(tmp_path, "corpus", name).write_bytes(content)
    build(tiny).ok()
    assert contents(tmp_path / "corpus") == clean | own


@pytest.mark.parametrize("name", ["manifest.json", "videos.parquet"])
def test_a_rerun_restores_what_is_derived(build, tiny, tmp_path, patchtrail, name):
    build(tiny / "0.mp4").ok(), build(tiny).ok()
    clean = contents(tmp_path / "corpus")
    (tmp_path / "corpus" / name).unlink()
    result = patchtrail("verify", tmp_path / "corpus")
    assert result.code and "build" in result.out + result.err
    assert "Nothing new" in build(tiny).ok().out and contents(tmp_path / "corpus") == clean


def test_verify_names_a_damaged_commit(build, tiny, tmp_path, patchtrail):
    build(tiny).ok()
    (tmp_path / "corpus/generations/0/commit.json").write_text("junk")
    result = patchtrail("verify", tmp_path / "corpus")
    assert result.code == 1 and result.out.startswith("generations/0/commit.json: damaged")


def test_a_mined_video_that_left_the_inputs_before_the_commit_is_named(build, tiny, tmp_path):
    def stop_at_mixing(label, total, **_):
        if label == "Mixing":
            raise PatchtrailError("stopped")
        return silent(label, total)

    with pytest.raises(PatchtrailError, match="stopped"):
        building.build([str(tiny)], tmp_path / "corpus", BuildSettings(), Execution(workers=0), stop_at_mixing)
    assert f"{tiny}/1.mp4, are no longer among the inputs" in build(tiny / "0.mp4").ok().err


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_the_folder_of_videos_is_refused_as_the_corpus(build, tiny, flags):
    build(tiny, *flags, out=tiny).refused("is not a corpus", "--out")


def test_a_short_lone_video_takes_its_negatives_from_another_time(build, tmp_path):
    build(Scene(0, seconds=1.7, size=(320, 180), things=3).write(tmp_path / "a.mp4", fps=10)).ok()
    triplets = samples_of(tmp_path / "corpus")
    assert len(triplets) > 2 and all(each["negative_time"] != each["times"][0] for each in triplets)


def test_a_dry_run_estimates_and_writes_nothing(build, videos, corpus, tmp_path):
    out = build(videos, "--dry-run").ok().out
    assert all(str(path) in out for path in videos.iterdir()) and not (tmp_path / "corpus").exists()
    assert f"about {len(samples_of(corpus))} triplets" in out
