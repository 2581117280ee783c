"""Recordings as cameras really make them."""

import io
import re

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from corpora import jpeg, rows_of, samples_of
from PIL import Image
from saving import levels_apart, mine, save

from patchtrail.tools.synthetic.idle import IdleScene, Visit
from patchtrail.tools.synthetic.scenes import Scene

SCENE = Scene(5, seconds=4, size=(320, 180))


@pytest.fixture(scope="module")
def frames():
    return list(SCENE.frames(12))


@pytest.fixture(scope="module")
def usual(frames, tmp_path_factory):
    return len(mine(save(tmp_path_factory.mktemp("usual") / "a.mp4", frames, fps=12))[1])


def are_true(triplets):
    return np.mean([SCENE.judge(each["times"], each["boxes"])[0] is not None for each in triplets]) > 0.85


@pytest.mark.parametrize("pattern", ["cam2_{}.JPG", "{:04d}.png", "shot {} (raw).tif"])
def test_a_folder_of_frames_is_one_video_in_numeric_order(build, frames, usual, tmp_path, pattern):
    (folder := tmp_path / "in/night").mkdir(parents=True)
    for number, frame in enumerate(frames, 8):
        Image.fromarray(frame).save(folder / pattern.format(number))
    Image.fromarray(frames[0]).save(folder / "cover1.png")
    build(tmp_path / "in").refused("--frame-rate")
    build(tmp_path / "in", "--frame-rate", 12).ok()
    row, triplets = rows_of(tmp_path / "corpus")["night"], samples_of(tmp_path / "corpus")
    assert (row["frames"], row["seconds"]) == (48, 4) and abs(len(triplets) - usual) < 3 and are_true(triplets)
    assert "Nothing new" in build(tmp_path / "in").ok().out


@pytest.mark.parametrize(("flags", "rate"), [((), 25), (("--frame-rate", 12), 12)])
def test_raw_mjpeg_is_read_at_a_rate_that_its_row_gives(build, frames, tmp_path, flags, rate):
    (tmp_path / "cam.mjpg").write_bytes(b"".join(map(jpeg, frames)))
    (tmp_path / "still.mp4").write_bytes(jpeg(frames[0]))
    build(tmp_path / "cam.mjpg", tmp_path / "still.mp4", *flags).ok()
    row, still = rows_of(tmp_path / "corpus").values()
    assert (row["frames"], row["seconds"]) == (48, 48 / rate) and f"{rate} frames a second" in row["reason"]
    assert row["triplets"] and "still picture" in still["reason"]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_further_streams_are_named_and_mined_when_asked(build, frames, tmp_path, name):
    cameras = frames, [each[::-1] for each in frames], [255 - each for each in frames]
    with av.open(tmp_path / name, "w") as container:
        streams = [
            container.add_stream("libx264", 12, width=320, height=180, options={"preset": "veryfast"}) for _ in cameras
        ]
        for pictures in (*zip(*cameras), [None] * 3):
            for stream, rgb in zip(streams, pictures):
                container.mux(stream.encode(rgb if rgb is None else av.VideoFrame.from_ndarray(rgb.copy())))
    assert "2 further video stream(s)" in build(tmp_path / name).ok().out
    assert "3 video streams" in rows_of(tmp_path / "corpus")[name]["reason"]
    assert "further video" not in build(tmp_path / name, "--all-streams").ok().out
    rows = pq.read_table(tmp_path / "corpus/videos.parquet").to_pylist()
    clips = {
        clip["video"]: clip["f00.jpg"] for clip in samples_of(tmp_path / "corpus", "clips") if not clip["times"][0]
    }
    assert sorted(np.argmin([levels_apart(clips[row["video"]], each[0]) for each in cameras]) for row in rows) == [
        0,
        1,
        2,
    ]
    assert "Nothing new" in build(tmp_path / name).ok().out


@pytest.mark.parametrize(
    ("pixels", "gain", "offset"), [("gray16le", 4, 0), ("gray16le", 2, 29_000), ("gray16le", 257, 0)]
)
def test_deep_grey_gives_what_eight_bits_do(frames, usual, tmp_path, pixels, gain, offset):
    greys = [np.asarray(Image.fromarray(frame).convert("L")).astype(np.uint16) for frame in frames]
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 12, width=320, height=180, pix_fmt=pixels)
        for grey in greys:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(grey * gain + offset, pixels)))
    _, triplets, clips = mine(tmp_path / "a.mkv")
    shown = np.asarray(Image.open(io.BytesIO(clips[0]["f00.jpg"])).convert("L"))
    assert abs(len(triplets) - usual) < 3 and are_true(triplets)
    assert shown.std() > 0.7 * greys[0].std() and np.corrcoef(shown.ravel(), greys[0].ravel())[0, 1] > 0.97


@pytest.mark.parametrize("second", [{}, {"mpegts_pmt_start_pid": "4000", "mpegts_service_id": "7"}])
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_transport_stream_goes_on_under_another_stream_number(frames, tmp_path, second, codec):
    first = save(tmp_path / "1.ts", frames, fps=25).read_bytes()
    other = save(
        tmp_path / "2.ts", frames[::-1], codec, fps=25, muxer={"mpegts_start_pid": "700"} | second
    ).read_bytes()
    (tmp_path / "all.ts").write_bytes(first + other + first)
    row, _, clips = mine(tmp_path / "all.ts", clip_every_seconds=0.3)
    assert (row.status, row.frames, row.streams) == ("ok", 144, 1) and {clip["shot"] for clip in clips} == {0, 1, 2}


@pytest.mark.parametrize("rate", [1, 2, 3])
def test_a_slow_camera_gives_true_triplets(tmp_path, rate):
    triplets = mine(save(tmp_path / "a.mp4", list(SCENE.frames(rate)), fps=rate))[1]
    assert len(triplets) >= 3 and are_true(triplets)


def every_other_second(tmp_path):
    return save(tmp_path / "a.mp4", list(Scene(5, seconds=9, size=(320, 180)).frames(1)), fps=1, ticks=range(0, 18, 2))


def bare_pan(tmp_path):
    return save(
        tmp_path / "a.mp4",
        list(Scene(5, seconds=3, size=(320, 180), things=0, pan=True).frames(10)),
        fps=10,
    )


def brief(tmp_path):
    return save(tmp_path / "a.mp4", list(SCENE.frames(10))[:8], fps=10)


def darting(tmp_path):
    return save(tmp_path / "a.mp4", list(IdleScene(6, [Visit(1, 1.1), Visit(3.4, 1.1)], noise=0).frames(20)), fps=20)


@pytest.mark.parametrize(("make", "cause"), [(every_other_second, "0.5"), (brief, "too short"), (darting, "subject")])
def test_a_video_with_no_triplets_names_a_setting_that_gives_some(tmp_path, make, cause):
    row = mine(path := make(tmp_path))[0]
    assert not row.triplets and cause in row.reason
    assert mine(path, track_seconds=float(re.search(r"--track-seconds ([\d.]+)", row.reason)[1]))[1]


def test_a_bare_pan_is_not_said_to_be_still(tmp_path):
    row = mine(bare_pan(tmp_path))[0]
    assert row.clips and "no triplets: the picture changed" in row.reason


def test_the_shared_recordings(shared, build, tmp_path):
    build(shared / "data/recordings", "--frame-rate", 10, "--patch-size", 16).ok()
    rows = rows_of(tmp_path / "corpus")
    assert len(rows) == 10 and all(row["status"] == "ok" and row["clips"] for row in rows.values())
    usual = rows["base.mp4"]["triplets"] / 5
    assert all(
        row["triplets"] > 0.7 * usual * (row["seconds"] - 1) for name, row in rows.items() if name != "raw.mjpeg"
    )
