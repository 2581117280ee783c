"""The pages, as a real browser shows them."""

import re
import shutil

import pytest
from browser import AS_TEXT, HOSTILE, shown
from runs import TINY

from patchtrail.tools.synthetic.scenes import Scene


def test_a_corpus_page_shows_samples_and_keeps_names_as_text(videos, tmp_path, patchtrail):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(videos / "0.mp4", folder / f"{HOSTILE}.mp4")
    (folder / f"{HOSTILE}.avi").touch()
    patchtrail("build", folder, "--out", tmp_path / "c", "--workers", 0).ok()
    patchtrail("report", tmp_path / "c", "--out", tmp_path / "c.html").ok()
    dom, colours = shown(tmp_path / "c.html")
    assert f"{AS_TEXT}.mp4 at " in dom and f"{AS_TEXT}.avi" in dom and "the file is empty" in dom
    assert 'alt="a track"' in dom and 'alt="a subject"' in dom and 'alt="a clip"' in dom and colours > 10_000
    assert "Yield is low" not in dom


def test_subjects_are_drawn_evenly_from_a_busy_video_and_a_quiet_one(tmp_path, patchtrail):
    Scene(1, seconds=12, size=(320, 180), things=4).write(tmp_path / "in/busy.mp4", fps=10)
    Scene(2, seconds=2, size=(320, 180), things=2).write(tmp_path / "in/quiet.mp4", fps=10)
    patchtrail("build", tmp_path / "in", "--out", tmp_path / "c", "--workers", 0, "--patch-size", 32).ok()
    patchtrail("report", tmp_path / "c", "--out", tmp_path / "c.html").ok()
    strips = re.findall(r"(\w+).mp4, subject \d+, (\S+) to (\S+) s", (tmp_path / "c.html").read_text())
    assert sorted(name for name, *_ in strips[:4]) == ["busy", "busy", "quiet", "quiet"]
    assert max(float(end) - float(start) for _, start, end in strips) > 5


def test_a_low_yield_gets_advice(tmp_path, patchtrail):
    video = Scene(0, seconds=2, size=(160, 90), things=0, pan=True).write(tmp_path / "pan.mp4")
    patchtrail("build", video, "--out", tmp_path / "c", "--workers", 0).ok()
    patchtrail("report", tmp_path / "c", "--out", tmp_path / "c.html").ok()
    assert "--subjects any" in (tmp_path / "c.html").read_text()


def test_a_run_page_has_its_charts_and_neighbours_and_outlives_its_corpus(corpus, tmp_path, patchtrail):
    copy = shutil.copytree(corpus, tmp_path / "c")
    patchtrail("train", copy, "--out", tmp_path / HOSTILE, "--objective", "info-nce", "--steps", 5, *TINY).ok()
    patchtrail("report", tmp_path / HOSTILE, "--out", tmp_path / "r.html").ok()
    dom, colours = shown(tmp_path / "r.html")
    assert f"<h1>{AS_TEXT}</h1>" in dom and dom.count("<polyline") == dom.count('class="query"') == 4 and colours > 5000
    assert 'alt="filters"' in dom and "Predicted" not in dom
    shutil.rmtree(copy)
    patchtrail("report", tmp_path / HOSTILE, "--out", tmp_path / "r.html").ok()
    assert "is not a corpus" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("objective", "drawn"),
    [("lstm-autoencoder", "predicted frames"), ("rnn-rbm", "predicted frames"), ("patch-futures", "arrows on a frame")],
)
def test_a_run_page_shows_what_its_objective_foretells(corpus, tmp_path, patchtrail, objective, drawn):
    patchtrail("train", corpus, "--out", tmp_path / "run", "--objective", objective, "--steps", 3, *TINY).ok()
    patchtrail("report", tmp_path / "run", "--out", tmp_path / "r.html").ok()
    dom, _ = shown(tmp_path / "r.html")
    assert dom.count(f'alt="{drawn}"') >= 4 and dom.count("<h2>Predicted") == 1 and 'class="query"' in dom
