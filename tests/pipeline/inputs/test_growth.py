"""Recordings that have grown since the last build."""

from itertools import pairwise

import pyarrow.parquet as pq
import pytest
from corpora import SMALL, jpeg, samples_of
from PIL import Image
from saving import save

from patchtrail.tools.synthetic.scenes import Scene


@pytest.fixture(scope="module")
def frames():
    return list(Scene(7, seconds=9, size=(320, 180), things=3).frames(20))


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_a_recording_that_grows_has_each_moment_stored_once(build, frames, tmp_path, patchtrail, name):
    whole, corpus = save(tmp_path / f"whole{name}", frames, fps=20, options={"g": "20", "bf": "0"}), tmp_path / "corpus"
    (tmp_path / "l.csv").write_text(f"path,camera\n{name},gate")
    for share in (0.3, 0.6, 1):
        (tmp_path / name).write_bytes(whole.read_bytes()[: round(share * whole.stat().st_size)])
        build(tmp_path / "l.csv", *SMALL).ok()
    rows = pq.read_table(corpus / "videos.parquet").to_pylist()
    assert [row["continues"] for row in rows] == [None, rows[0]["video"], rows[1]["video"]]
    assert sum(row["frames"] for row in rows) == 180 and {row["camera"] for row in rows} == {"gate"}
    spans = [
        [time for each in samples_of(corpus) if each["video"] == row["video"] for time in each["times"]] for row in rows
    ]
    assert all(max(earlier) < min(later) < max(earlier) + 1.2 for earlier, later in pairwise(spans))

    patchtrail("remove", corpus, rows[1]["video"], "--yes", "--workers", 0).ok()
    (tmp_path / name).write_bytes(whole.read_bytes() * 2)
    assert "4 removed" in build(tmp_path / "l.csv").ok().out and not samples_of(corpus)


def test_another_recording_under_the_same_name_is_mined_whole(build, frames, videos, tmp_path):
    for footage in (frames[:50], frames[::-1]):
        build(save(tmp_path / "latest.ts", footage, fps=20), *SMALL).ok()
    assert pq.read_table(tmp_path / "corpus/videos.parquet")["frames"].to_pylist() == [50, 180]


@pytest.fixture
def record(frames, tmp_path):
    """Writes the first seconds of one recording, which has no clock and is 25 frames a second."""

    def write(name, seconds, footage=frames):
        (tmp_path / name).write_bytes(b"".join(map(jpeg, footage[: round(25 * seconds)])))
        return tmp_path / name

    return write


def seconds_of(corpus):
    return [round(each, 1) for each in pq.read_table(corpus / "videos.parquet")["seconds"].to_pylist()]


def test_growth_is_known_though_the_name_was_used_before_or_has_changed(build, record, frames, tmp_path):
    build(record("cur.mjpg", 3, frames[::-1]), *SMALL).ok()
    for name, seconds in (("cur.mjpg", 2), ("cur.mjpg", 4), ("day.mjpg", 4)):
        build(record(name, seconds)).ok()
    assert "about 0.00 hours (0.0 minutes)" in build(record("day.mjpg", 6), "--dry-run").ok().out
    build(tmp_path / "day.mjpg").ok()
    assert seconds_of(tmp_path / "corpus") == [3, 2, 2, 0, 2]


def test_a_removed_recording_stays_out_once_it_has_grown_and_is_renamed(build, record, tmp_path, patchtrail):
    build(record("cur.mjpg", 2), *SMALL).ok()
    patchtrail("remove", tmp_path / "corpus", tmp_path / "cur.mjpg", "--yes", "--workers", 0).ok()
    (tmp_path / "l.csv").write_text(f"path,end_seconds\n{record('cur.mjpg', 3)},2\n{record('day.mjpg', 4)},")
    assert "3 removed" in build(tmp_path / "l.csv").ok().out and not samples_of(tmp_path / "corpus")


def test_a_grown_recording_cannot_be_masked_late_and_overlapping_rows_are_named(build, record, tmp_path):
    build(record("cur.mjpg", 2), *SMALL).ok()
    (tmp_path / "l.csv").write_text("path,start_seconds\ncur.mjpg,0.5")
    assert "stored twice" in build(tmp_path / "l.csv").ok().err
    Image.new("L", (2, 2), 255).save(tmp_path / "m.png")
    build(record("cur.mjpg", 3), "--ignore-mask", tmp_path / "m.png").refused("no mask")
