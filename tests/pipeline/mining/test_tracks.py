from collections import Counter
from itertools import pairwise

import cv2
import numpy as np
import pytest
from saving import mine, save

from patchtrail.pipeline.mining.far import FarViews
from patchtrail.pipeline.settings import BuildSettings
from patchtrail.shards.format.records import Sample
from patchtrail.tools.benchmarks.building.crowds import CrowdScores
from patchtrail.tools.benchmarks.building.tracks import triplets_in
from patchtrail.tools.evaluation.sequences import find_sequences
from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.tools.synthetic.video_file import write_video

SIZE = (480, 270)


def mined(tmp_path, scene, **settings):
    return mine(scene.write(tmp_path / "scene.mp4", fps=20), **settings)


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"pan": True},
        {"posts": True},
        {"pan": True, "bars": True, "clock": True},
        {"pan": True, "pan_speed": 3},
        {"ticker": True},
    ],
)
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


@pytest.mark.parametrize("kind", [{"convoy": True, "things": 4}, {"speed": 2 / 3, "things": 1}, {"contrast": 1 / 6}])
def test_things_nose_to_tail_or_fast_or_dim_each_get_their_own_box(tmp_path, kind):
    scene = Scene(21, seconds=6, size=SIZE, **kind)
    things, overlaps = zip(*(scene.judge(each["times"], each["boxes"]) for each in mined(tmp_path, scene)[1]))
    assert all(things.count(thing) >= 2 for thing in range(scene.things))
    assert things.count(None) <= 0.3 * len(things) and np.median(overlaps) > 0.6


def test_a_things_tracks_share_a_subject_and_its_far_view_is_from_another_of_them(tmp_path):
    scene = Scene(22, seconds=6, size=SIZE, event="cut")
    triplets = mined(tmp_path, scene)[1]
    things = {(each["subject"], each["shot"], scene.judge(each["times"], each["boxes"])[0]) for each in triplets}
    tracks = Counter(each["subject"] for each in triplets)
    assert len(things) == len(tracks) <= len(triplets) / 2.5 and len({(shot, thing) for _, shot, thing in things}) == 4
    for each in triplets:
        ends = [
            (other["times"][end], other["boxes"][end], other[name])
            for other in triplets
            if other["subject"] == each["subject"]
            for end, name in ((0, "anchor.jpg"), (-1, "positive.jpg"))
        ]
        assert (each["far_time"], each["far_box"], each["far.jpg"]) in ends
        assert (each["times"][0] <= each["far_time"] <= each["times"][-1]) == (tracks[each["subject"]] == 1)


def test_with_no_other_track_the_far_view_is_the_positive(tmp_path):
    (triplet,) = mined(tmp_path, Scene(0, seconds=1.2, size=SIZE, things=1))[1]
    assert (triplet["far.jpg"], triplet["far_time"]) == (triplet["positive.jpg"], triplet["times"][-1])


def test_far_views_hold_only_the_last_few_seconds():
    far, most_held, given = FarViews(), 0, 0
    for number in range(400):
        fields = {"subject": 0, "track": number, "times": [number / 2, number / 2 + 1], "boxes": [[number]] * 2}
        for triplet in far.add([Sample("", fields, {"anchor.jpg": b"", "positive.jpg": b""})]):
            given += 1
            assert 0 < abs(triplet.fields["far_time"] - triplet.fields["times"][0]) <= 11
        most_held = max(most_held, number + 1 - given)
    assert most_held <= 22 and given + len(list(far.release())) == 400


def test_real_people_are_followed_whole_and_for_seconds(shared):
    (sequence,) = (each for each in find_sequences(shared / "data/crowds/second") if "PETS" in each.footage.name)
    scores = CrowdScores()
    scores.add(triplets_in(sequence.footage, BuildSettings(patch_size=16, clip_frames=0)), sequence.truth, 7)
    assert np.mean(scores.kept) > 0.96 and np.mean(scores.covered) > 0.8 and np.median(scores.overlaps) > 0.7
    assert np.median(scores.spans) > 3 and np.mean(scores.subjects_kept) > 0.85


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


@pytest.mark.parametrize(
    "kind",
    [
        {"pan": True},
        {"clock": True},
        {"pan": True, "bars": True, "clock": True},
        {"pan": True, "pan_speed": 3},
        {"ticker": True},
    ],
)
def test_a_pan_a_clock_text_and_bars_are_no_subjects(tmp_path, kind):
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
    assert [name for name in triplet if name.endswith(".jpg")] == ["anchor.jpg", "positive.jpg", "far.jpg"]
    assert triplet["times"] == [0, 2]
