"""Files that are damaged, spliced, oversized or not what they claim."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from corpora import rows_of, samples_of
from saving import levels_apart, mine, save

from patchtrail.pipeline.video.reading.container import UnreadableVideo
from patchtrail.tools.synthetic.scenes import Scene

SCENE = Scene(5, seconds=6, size=(320, 180))


@pytest.fixture(scope="module")
def frames():
    return list(SCENE.frames(20))


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4"), ("a.mpg", "mpeg2video")],
)
def test_good_frames_are_used_on_both_sides_of_damage_and_nothing_crosses_it(tmp_path, frames, name, codec):
    path = save(tmp_path / name, frames, codec, fps=20, options={"g": "10"})
    clean = {(each["times"][0], tuple(each["boxes"][0])) for each in mine(path)[1]}
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 6000] = bytes(6000)
    path.write_bytes(content)

    row, triplets, clips = mine(path, clip_every_seconds=0.2)
    assert row.status == "partial" and "good frames" in row.reason
    assert len(clean) / 2 < len(triplets) < len(clean)
    before, after = (
        [time for each in triplets + clips if each["shot"] == shot for time in each["times"]]
        for shot in (0, clips[-1]["shot"])
    )
    assert 2 < max(before) < min(after) < 4.1
    lag = 4 if name == "a.avi" else 0  # AVI counts frames for time, so lost ones bring the rest forward
    for clip in clips:
        last = round(clip["times"][7] * 20)
        assert min(levels_apart(clip["f07.jpg"], frame) for frame in frames[last : last + lag + 1]) < 4


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_file_cut_short_is_partial(tmp_path, frames, name):
    path = save(tmp_path / name, frames, fps=20, muxer={"movflags": "faststart"} if name == "a.mp4" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    row, triplets, _ = mine(path)
    assert row.status == "partial" and 30 < row.frames < 70 and triplets


@pytest.mark.parametrize(("second_size", "second_start"), [((320, 180), 0), ((320, 180), 90_000), ((160, 120), 40)])
def test_a_splice_starts_a_new_shot_and_time_keeps_rising(tmp_path, frames, second_size, second_start):
    second = [each[: second_size[1], : second_size[0]] for each in frames[40:80]]
    halves = (
        save(tmp_path / "1.ts", frames[:40], fps=20),
        save(tmp_path / "2.ts", second, fps=20, ticks=range(second_start, second_start + 40)),
    )
    (tmp_path / "both.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    row, _, clips = mine(tmp_path / "both.ts", clip_every_seconds=0.1)
    assert (row.status, row.frames) == ("ok", 80) and row.seconds == pytest.approx(4, abs=0.11)
    assert {(clip["shot"], time > 1.92) for clip in clips for time in clip["times"]} == {(0, False), (1, True)}


@pytest.mark.parametrize(
    "script", ["#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}\n"]
)
def test_a_playlist_posing_as_a_video_opens_nothing(tmp_path, frames, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "real.ts", frames[:10])
    (tmp_path / "posing.mp4").write_text(script.format("real.ts"))
    with pytest.raises(UnreadableVideo, match="playlist"):
        mine(tmp_path / "posing.mp4")


def test_frames_above_8k_are_refused_by_their_size(tmp_path):
    path = save(tmp_path / "huge.gif", [np.zeros((8, 8, 3), np.uint8)] * 2, "gif", "rgb8")
    path.write_bytes(path.read_bytes()[:6] + struct.pack("<HH", 16000, 9000) + path.read_bytes()[10:])
    with pytest.raises(UnreadableVideo, match=r"16000x9000.*8K"):
        mine(path)


def test_skipping_unused_frames_changes_no_sample(tmp_path, frames):
    """Frames are skipped in MP4 and not in a transport stream."""
    results = [mine(save(tmp_path / name, frames[:90])) for name in ("a.mp4", "a.ts")]
    with av.open(tmp_path / "a.mp4") as container:
        container.streams.video[0].codec_context.skip_frame = "NONREF"
        assert len(list(container.decode(video=0))) < 70
    assert results[0][0].frames == results[1][0].frames == 90
    assert results[0][1] and results[0][1:] == results[1][1:]


@pytest.mark.parametrize("twin", range(8, 14))
def test_a_repeated_timestamp_misplaces_no_other_frame(tmp_path, frames, twin):
    ticks = [tick - (tick == twin) for tick in range(70)]
    row, _, clips = mine(
        save(tmp_path / "a.mkv", [frames[tick] for tick in ticks], ticks=ticks), clip_frames=1, clip_every_seconds=0.1
    )
    assert row.frames == 70 and len(clips) > 15
    assert all(levels_apart(clip["f00.jpg"], frames[round(clip["times"][0] * 30)]) < 4 for clip in clips)


def test_frames_stamped_in_decode_order_keep_their_spacing(tmp_path, frames):
    """As when an AVI with B-frames is copied into Matroska."""
    with av.open(save(tmp_path / "a.avi", frames[:90])) as old, av.open(tmp_path / "a.mkv", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.pts, packet.stream = packet.dts, stream
            new.mux(packet)
    row, _, clips = mine(tmp_path / "a.mkv", clip_every_seconds=0.1)
    assert row.frames == 90 and len(clips) > 12
    for clip in (clips[4], clips[-3]):
        shown = [
            np.argmin([levels_apart(clip[name], frame) for frame in frames[:90]]) for name in ("f00.jpg", "f07.jpg")
        ]
        assert shown[1] - shown[0] == round(30 * (clip["times"][7] - clip["times"][0]))


def test_a_change_of_the_pixels_shape_starts_a_shot_of_the_new_size(tmp_path, frames):
    def half(ratio):
        def prepare(stream):
            stream.codec_context.sample_aspect_ratio = ratio

        return save(tmp_path / "half.ts", frames[:40], "mpeg2video", fps=25, prepare=prepare).read_bytes()

    (tmp_path / "both.ts").write_bytes(half(Fraction(3, 4)) + half(Fraction(1)))
    clips = mine(tmp_path / "both.ts", clip_every_seconds=0.1)[2]
    assert {(clip["times"][0] > 1.5, clip["size"]) for clip in clips} == {(False, (240, 180)), (True, (320, 180))}


def test_data_that_the_demuxer_passes_over_is_damage(tmp_path, frames):
    path = save(tmp_path / "a.wmv", frames, "wmv2", fps=20, options={"g": "20"})
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux()][45]
    content[start + 2 : start + 4000] = bytes(3998)  # of a data packet, all but its signature
    path.write_bytes(content)
    row, _, clips = mine(path, clip_every_seconds=0.1)
    assert row.status == "partial" and {clip["shot"] for clip in clips} == {0, 1}
    assert all(levels_apart(clip["f07.jpg"], frames[round(clip["times"][7] * 20)]) < 4 for clip in clips)


ODD = {
    "odd.webm": (60, 161, 121), "unaligned.mp4": (60, 166, 120), "av1.mp4": (6, 160, 120), "vfr.mp4": (40, 160, 120),
    "rot90.mp4": (60, 120, 160), "sar.mp4": (60, 320, 120), "sar_container.mkv": (60, 320, 120),
    "reschange.ts": (90, 160, 120), "editlist.mp4": (39, 160, 120), "ptsreset.ts": (120, 160, 120),
    "oneframe.mp4": (1, 160, 120),
}  # fmt: skip


def test_the_shared_odd_files(shared, tmp_path, patchtrail):
    patchtrail("build", shared / "data/odd", "--out", tmp_path, "--workers", 0).ok()
    rows = rows_of(tmp_path)
    failed = {name: row["reason"] for name, row in rows.items() if row["status"] == "failed"}
    assert failed.keys() == {"trunc_nomoov.mp4", "empty.mp4", "html.mp4", "audio_cover.mp4"}
    assert len(set(failed.values())) == 4
    assert {name for name, row in rows.items() if row["status"] == "partial"} == {"trunc_tail.mp4", "damaged.mp4"}
    for name, row in rows.items():
        if row["status"] == "ok" and not name.startswith("colour"):
            assert (row["frames"], row["width"], row["height"]) == ODD.get(name, (60, 160, 120)), name
    assert rows["start100.mkv"]["seconds"] == pytest.approx(2, abs=0.01)
    assert "too short" in rows["oneframe.mp4"]["reason"]
    assert all(0 <= sample["times"][0] < sample["times"][-1] < 4 for sample in samples_of(tmp_path, "clips"))


def test_the_shared_formats(shared, tmp_path, patchtrail):
    files = sorted((shared / "data/formats").glob("*/*"))
    patchtrail("build", *files, "--out", tmp_path, "--workers", 0).ok()
    others = {name: row["reason"] for name, row in rows_of(tmp_path).items() if row["status"] != "ok"}
    assert others.keys() == {"bear_with_picture.flac", "sample_ac3.mp4"}, others
    assert all("no video" in reason for reason in others.values())
