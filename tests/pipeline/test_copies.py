"""The same footage twice, re-encoded, resized or trimmed."""

import cv2
import pytest
from corpora import SMALL, rows_of, samples_of

from patchtrail.tools.synthetic.idle import IdleScene, Visit
from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.tools.synthetic.video_file import write_video


@pytest.fixture(scope="module")
def frames():
    return list(Scene(7, seconds=9, size=(320, 180), things=3).frames(20))


@pytest.mark.parametrize("skip", [False, True])
def test_copies_are_marked_in_one_build_and_in_later_ones(build, videos, frames, tmp_path, patchtrail, skip):
    write_video(tmp_path / "in/original.mp4", frames, 20)
    write_video(tmp_path / "in/a-trimmed.mp4", frames[37:130], 20)
    small = [cv2.resize(frame, (160, 90), interpolation=cv2.INTER_AREA) for frame in frames]
    build(tmp_path / "in", videos / "0.mp4", *SMALL, *["--skip-near-copies"] * skip).ok()
    assert "near copies     2" in build(write_video(tmp_path / "small.mp4", small, 20, crf=32)).ok().out
    rows, stored = rows_of(tmp_path / "corpus"), {each["video"] for each in samples_of(tmp_path / "corpus")}
    original = rows["original.mp4"]["video"]
    assert [row["near_copy_of"] for row in rows.values()] == [None, None, original, original]
    assert [row["video"] in stored for row in rows.values()] == [True, True, not skip, not skip]
    assert (
        "small.mp4 shows the same footage" in patchtrail("remove", tmp_path / "corpus", original, "--dry-run").ok().out
    )


def test_one_camera_at_other_hours_is_no_copy_of_itself(build, tmp_path):
    for hour, visits in enumerate([[Visit(0, 5)], [Visit(0.5, 4)], [], []]):
        write_video(tmp_path / f"in/{hour}.mp4", IdleScene(6, visits, seed=hour, clock=True).frames(10), 10)
    assert "4 ok" in (out := build(tmp_path / "in", *SMALL).ok().out) and "near copies" not in out
