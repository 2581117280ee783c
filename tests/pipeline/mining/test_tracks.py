from itertools import pairwise

import cv2
import numpy as np
import pytest
from saving import mine, save

from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.tools.synthetic.video_file import write_video

SIZE = (480, 270)


def mined(tmp_path, scene, **settings):
    return mine(scene.write(tmp_path / "scene.mp4", fps=20), **settings)


@pytest.mark.parametrize("kind", [{}, {"pan": True}, {"posts": True}, {"pan": True, "bars": True, "clock": True}])
def test_each_moving_thing_gives_true_tracks_half_a_second_apart(tmp_path, kind):
    scene = Scene(11, seconds=4, size=SIZE, **kind)
    _, triplets, _ = mined(tmp_path, scene)
    things, overlaps = zip(*(scene.judge(each["times"], each["boxes"]) for each in triplets))
    assert set(things) == {0, 1} and np.median(overlaps) > 0.6
    for thing in (0, 1):
        starts = [each["times"][0] for each, found in zip(triplets, things) if found == thing]
        assert len(starts) >= 3 and all(later - earlier > 0.499 for earlier, later in pairwise(starts))
    for each in triplets:
        assert each["times"][-1] - each["times"][0] == pytest.approx(1, abs=0.051)
        assert all(w == h and 0 <= x <= SIZE[0] - w and 0 <= y <= SIZE[1] - h for x, y, w, h in each["boxes"])


def test_boxes_follow_the_things_size(tmp_path):
    scene = Scene(12, seconds=5, size=SIZE)
    growths = []
    for each in mined(tmp_path, scene)[1]:
        thing, _ = scene.judge(each["times"], each["boxes"])
        first, last = (abs(scene.poses(each["times"][end])[thing].span) for end in (0, -1))
        growths.append((last / first, each["boxes"][-1][2] / each["boxes"][0][2]))
    true, found = np.array(growths).T
    assert np.ptp(true) > 0.2 and np.abs(true - found).mean() < 0.04


@pytest.mark.parametrize("event", ["cut", "fade", "dissolve", "flash"])
def test_nothing_crosses_the_end_of_a_shot(tmp_path, event):
    row, triplets, clips = mined(tmp_path, Scene(13, seconds=4, size=SIZE, event=event), clip_every_seconds=0.1)
    for samples in (triplets, clips):
        assert {(each["times"][0] < 2, each["times"][-1] < 2) for each in samples} == {(True, True), (False, False)}
    assert row.dropped["cut"] > 0


@pytest.mark.parametrize("kind", [{"pan": True}, {"clock": True}, {"pan": True, "bars": True, "clock": True}])
def test_a_pan_a_clock_and_bars_are_no_subjects(tmp_path, kind):
    assert mined(tmp_path, Scene(14, seconds=4, size=SIZE, things=0, **kind))[1] == []


def test_any_follows_still_things_as_the_camera_walks_toward_them(tmp_path):
    still = Scene(15, size=SIZE, things=0).frame(0)
    zooms = [cv2.getRotationMatrix2D((240, 135), 0, 1.2 ** (frame / 20)) for frame in range(50)]
    path = write_video(tmp_path / "walk.mp4", [cv2.warpAffine(still, zoom, SIZE) for zoom in zooms], fps=20)
    assert mine(path)[1] == []
    triplets = mine(path, subjects="any")[1]
    assert len(triplets) >= 3
    for each in triplets:
        first, last = (
            complex(x + w / 2 - 240, y + h / 2 - 135) for x, y, w, h in (each["boxes"][0], each["boxes"][-1])
        )
        assert abs(last - 1.2 * first) < 0.12 * each["boxes"][-1][2]


def test_footage_that_recurs_is_mined_again_up_to_the_cap(tmp_path):
    path = save(tmp_path / "loop.mp4", list(Scene(16, seconds=2, size=(320, 180)).frames(10)) * 5, fps=10)
    assert {each["times"][0] // 2 for each in mine(path)[1]} == {0, 1, 2, 3, 4}
    row, triplets, _ = mine(path, triplets_per_minute=20)
    assert len(triplets) == 5 and row.dropped["cap"] > 10 and triplets[-1]["times"][0] > 6


def test_two_views_over_two_seconds(tmp_path):
    triplet = mined(tmp_path, Scene(17, seconds=2.5, size=SIZE), views=2, track_seconds=2)[1][0]
    assert [name for name in triplet if name.endswith(".jpg")] == ["anchor.jpg", "positive.jpg"]
    assert triplet["times"] == [0, 2]
