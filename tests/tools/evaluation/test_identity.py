"""`eval --tracks`, and the files that it reads."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from processes import ROOT
from runs import TINY

from patchtrail.shards.base.errors import UsageError
from patchtrail.tools.evaluation.annotations import read_truth
from patchtrail.tools.evaluation.identity import square_about
from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.train.downstream.retrieval import average_precisions

FPS = 4


def marked(scene, folder, fps=FPS):
    """Writes the scene with its track file, and gives that file's rows."""
    scene.write(folder / "a.mp4", fps)
    rows = [
        f"{frame + 1},{thing + 1},{corner.real:.1f},{corner.imag:.1f},{side:.1f},{side:.1f}"
        for frame in range(round(scene.seconds * fps))
        for thing, pose in enumerate(scene.poses(frame / fps))
        for side, corner in [(abs(pose.span), pose.centre - abs(pose.span) * (0.5 + 0.5j))]
    ]
    (folder / "a.txt").write_text("".join(f"{row},1,-1,-1,-1\n" for row in rows))
    return rows


@pytest.fixture(scope="module")
def run(tmp_path_factory, patchtrail, corpus):
    patchtrail(
        "train", corpus, "--out", out := tmp_path_factory.mktemp("run"), "--objective", "mobahi", "--steps", 1, *TINY
    ).ok()
    return out


def test_each_layout_gives_the_same_scores(run, patchtrail, tmp_path):
    scene = Scene(3, seconds=6, size=(480, 270), things=3)
    rows = marked(scene, tmp_path / "plain")
    for layout, first in {"mot/train/a": 1, "cvat": 0}.items():
        for name in ("gt", "img1"):
            (tmp_path / layout / name).mkdir(parents=True)
        ignored = [f"{frame},9,5,5,50,50,0,7,1.0" for frame in range(1, 25)]
        (tmp_path / layout / "gt/gt.txt").write_text("\r\n".join([*(f"{row},1,1,1.0" for row in rows), *ignored]))
        (tmp_path / layout / "seqinfo.ini").write_text(f"[Sequence]\nname=a\nframeRate={FPS}\n")
        for number, frame in enumerate(scene.frames(FPS), first):
            Image.fromarray(frame).save(tmp_path / layout / f"img1/frame_{number:06d}.PNG", compress_level=1)
    shutil.copytree(tmp_path / "cvat/gt", tmp_path / "beside/a/gt")
    shutil.copy(tmp_path / "plain/a.mp4", tmp_path / "beside")

    plain, mot, cvat, beside = (
        json.loads(patchtrail("eval", run, "--tracks", tmp_path / name, "--json").ok().out)
        for name in ("plain", "mot", "cvat", "beside")
    )
    assert plain == beside and mot == cvat and mot["queries"] == plain["queries"] > 20
    assert mot["histograms"]["map"] == pytest.approx(plain["histograms"]["map"], abs=0.05)
    assert set(plain) == {"encoder", "map", "untrained", "pixels", "histograms", "queries", "intervals"}
    (tmp_path / "cvat/seqinfo.ini").unlink()
    patchtrail("eval", run, "--tracks", tmp_path / "cvat").refused("frame rate", "frameRate=")
    patchtrail("eval", run, "--tracks", tmp_path / "cvat/img1").refused("has no tracks")


@pytest.mark.parametrize(
    "text",
    [
        "1,2,10.5,20,30,40,1,-1,-1,-1\n3,2,1,1,1,1",
        "\ufeffMy tracks\r\nframe;id;x;y;w;h\r\n1;2;10,5;20;30;40\r\n;;;\r\n3;2;1;1;1;1\r\n",
        "1 2 10.5 20 30 40\n\n3.0  2.0 1 1 1 1\n3 -1 9 9 9 9\n",
        '"1", "2", "10.5", "20", "30", "40"\r# a note\r3,2,1,1,1,1,\r4,2,1,1,1,1,0',
    ],
)
def test_track_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_truth(tmp_path / "a.txt") == {1: {2: (10.5, 20, 30, 40)}, 3: {2: (1, 1, 1, 1)}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1,1,1,1,1,1\n2,1,1,1", "line 2"),
        (b"1,1,1,1,1,1\nx,1,1,1,1,1", "line 2"),
        (b"0,1,1,1,1,1", "from 1"),
        (b"1,1,1,1,1,1\n1,1,2,2,2,2", "two boxes"),
        (b"1,-1,1,1,1,1", "no boxes with an identity"),
        ("1,1,1,1,1,1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_track_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_truth(tmp_path / "a.txt")


def test_a_crop_is_a_square_inside_the_picture():
    boxes = [(10, 20, 20, 40), (0, 70, 10, 40), (-1, 0, 40, 40), (170, 0, 40, 40), (50, 50, 31, 31)]
    assert [square_about(box, (200, 100)) for box in boxes] == [(0, 20, 40, 40), (0, 60, 40, 40), None, None, None]


def test_average_precision_against_a_naive_loop():
    torch.manual_seed(0)
    codes, identities, times = torch.randn(40, 4), torch.randint(9, (40,)), 5 * torch.rand(40)
    expected = []
    for code, identity, time in zip(codes, identities, times):
        gallery = sorted(
            (j for j in range(40) if abs(times[j] - time) >= 3),
            key=lambda j: -torch.cosine_similarity(code, codes[j], 0),
        )
        ranks = [rank for rank, j in enumerate(gallery, 1) if identities[j] == identity]
        expected += [np.mean([found / rank for found, rank in enumerate(ranks, 1)])] if ranks else [np.nan]
    assert 0 < np.isnan(expected).sum() < 35
    assert average_precisions(codes, identities, times) == pytest.approx(expected, nan_ok=True)


def test_the_recipe_learns_to_know_real_people_again(shared, patchtrail, tmp_path):
    for half in ("first", "second"):
        shutil.copytree(
            shared / "data/crowds" / half,
            tmp_path / half,
            ignore=shutil.ignore_patterns("[!P]*"),
        )
    patchtrail(
        "build",
        tmp_path / "first",
        "--out",
        tmp_path / "c",
        "--workers",
        0,
        "--config",
        ROOT / "recipes/identity-build.toml",
    ).ok()
    short = "--steps", 60, "--image-size", 16, "--learning-rate", 0.006
    patchtrail(
        "train", tmp_path / "c", "--out", tmp_path / "r", "--config", ROOT / "recipes/identity-train.toml", *short
    ).ok()
    scores = json.loads(patchtrail("eval", tmp_path / "r", "--tracks", tmp_path / "second", "--json").ok().out)
    assert scores["map"] > scores["untrained"]["map"] + 0.05, scores
