import io

import av
import numpy as np
import pytest
import soundfile
from saving import Sound, levels_apart, mine, save

from patchtrail.tools.synthetic.scenes import Scene

SCENE = Scene(1, seconds=5, size=(160, 96))


@pytest.fixture(scope="module")
def frames():
    return list(SCENE.frames(30))


@pytest.mark.parametrize(("fps", "stride"), [(5, 1), (10, 1), (15, 2), (24, 2), (25, 3), (30, 3), (60, 6)])
def test_a_clip_starts_every_two_seconds_at_the_stride_nearest_a_tenth(tmp_path, fps, stride):
    _, _, clips = mine(save(tmp_path / "a.mkv", list(SCENE.frames(fps))[: round(fps * 4.6)], fps=fps))
    assert [clip["times"][0] for clip in clips] == pytest.approx([0, 2], abs=0.07)
    assert all(np.diff(clip["times"]) == pytest.approx(stride / fps, abs=0.002) for clip in clips)
    assert {clip["sound"] for clip in clips} == {"none"} and "flac" not in clips[0]


def test_nothing_is_cut_where_nothing_changes(tmp_path, frames):
    row, triplets, clips = mine(save(tmp_path / "a.mp4", frames[:1] * 90))
    assert (triplets, clips, row.dropped, row.status) == ([], [], {"still_clip": 2}, "ok")
    assert "nothing moved" in row.reason


@pytest.mark.parametrize(
    ("name", "video_start", "sound"),
    [
        ("a.mp4", 0, {}),
        ("a.mp4", 0, {"rate": 44_100, "layout": "5.1", "start": 0.2}),
        ("a.mkv", 100, {"codec": "flac", "rate": 8000, "layout": "mono", "start": 99.0}),
        ("a.mkv", 0, {"codec": "libopus"}),
        ("a.ts", 10, {"codec": "mp2", "start": 9.5}),
        ("a.avi", 0, {"codec": "pcm_s16le", "rate": 22_050}),
    ],
)
def test_sound_lines_up_with_the_frames(tmp_path, frames, name, video_start, sound):
    beeps = [video_start + 0.4, video_start + 2.25]
    ticks = range(30 * video_start, 30 * video_start + 150)
    _, _, clips = mine(save(tmp_path / name, frames, ticks=ticks, sound=Sound(beeps, 6, **sound)))
    assert [clip["sound"] for clip in clips] == ["audible", "audible", "silent"]
    for clip, beep in zip(clips, beeps):
        samples, rate = soundfile.read(io.BytesIO(clip["flac"]))
        assert (rate, samples.ndim) == (16_000, 1) and len(samples) == pytest.approx(12_800, abs=20)
        heard = clip["times"][0] + np.argmax(np.abs(samples) > 0.15) / rate
        assert heard == pytest.approx(beep - video_start, abs=0.02)


def test_sound_follows_a_clock_that_was_reset(tmp_path, frames):
    halves = [
        save(tmp_path / f"{beep}.ts", frames[:60], ticks=range(30, 90), sound=Sound([1 + beep], 2, start=1))
        for beep in (0.2, 0.5)
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    onsets = [
        np.argmax(np.abs(soundfile.read(io.BytesIO(clip["flac"]))[0]) > 0.15) / 16_000
        for clip in mine(tmp_path / "both.ts")[2]
    ]
    assert onsets == pytest.approx([0.2, 0.5], abs=0.02)


@pytest.mark.parametrize("sounds", [(Sound([0.3], 2), None), (Sound([], 0.1), Sound([0.3], 2))])
def test_a_recording_never_gets_the_sound_of_one_joined_to_it(tmp_path, frames, sounds):
    halves = [save(tmp_path / "half.ts", frames[:60], sound=sound).read_bytes() for sound in sounds]
    (tmp_path / "both.ts").write_bytes(b"".join(halves))
    expected = ["audible" if sound and sound.beeps else "none" for sound in sounds]
    assert [clip["sound"] for clip in mine(tmp_path / "both.ts")[2]] == expected


@pytest.mark.parametrize(("name", "codec", "sound"), [("a.ts", "libx264", "aac"), ("a.mpg", "mpeg2video", "mp2")])
def test_sound_that_starts_late_is_found(tmp_path, frames, name, codec, sound):
    clips = mine(
        save(tmp_path / name, (frames + frames[::-1]) + frames, codec, sound=Sound([12.3], 4, sound, start=11))
    )[2]
    assert [round(clip["times"][0]) for clip in clips if clip["sound"] == "audible"] == [12]


def test_broken_sound_costs_only_the_sound(tmp_path, frames):
    path = save(tmp_path / "a.mp4", frames, sound=Sound([0.4], 5))
    _, triplets, clips = mine(path)
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        for packet in filter(lambda packet: packet.size, container.demux(audio=0)):
            content[packet.pos : packet.pos + packet.size] = b"\x40" * packet.size
    path.write_bytes(content)
    row, same_triplets, mute = mine(path)
    assert (row.status, same_triplets) == ("ok", triplets)
    assert [(clip["f07.jpg"], clip["sound"]) for clip in mute] == [(clip["f07.jpg"], "none") for clip in clips]


def test_a_clip_takes_the_nearest_frames_where_some_were_dropped(tmp_path, frames):
    ticks = [tick for tick in range(150) if tick % 4 != 3]
    clips = mine(save(tmp_path / "a.mp4", [frames[tick] for tick in ticks], ticks=ticks))[2]
    assert len(clips) == 3 and all(round(time * 30) in ticks for clip in clips for time in clip["times"])
    for clip in clips:
        assert np.argmin([levels_apart(clip["f05.jpg"], frame) for frame in frames]) == round(clip["times"][5] * 30)
