"""`eval`, `embed` and `export`."""

import contextlib
import errno
import json
import os
import shutil
import struct
import sys
from itertools import count

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from corpora import contents
from PIL import Image, ImageOps
from processes import finished
from runs import TINY

from patchtrail.shards.base.errors import StorageError
from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.train.data.pictures import Preprocessing
from patchtrail.train.downstream.probes import LabelledCodes, knn, linear


@pytest.fixture(scope="module")
def run(tmp_path_factory, patchtrail, corpus, labelled):
    out = tmp_path_factory.mktemp("run")
    options = "--objective", "mobahi", "--steps", 40, "--labelled", labelled / "train"
    patchtrail("train", corpus, "--out", out, *options, *TINY).ok()
    return out


def test_eval_scores_the_probes_the_classifier_and_both_baselines(run, labelled, patchtrail):
    scores = json.loads(
        patchtrail("eval", run, "--train", labelled / "train", "--test", labelled / "test", "--json").ok().out
    )
    perfect = {"knn": 1, "linear": 1}
    assert scores.pop("intervals")["knn"] == pytest.approx([0.815, 1], abs=0.02)  # Jeffreys' for 12 of 12
    assert scores == perfect | {"encoder": str(run), "classifier": 1, "untrained": perfect, "pixels": perfect}


def test_eval_names_unreadable_pictures_and_missing_classes(run, labelled, patchtrail, tmp_path):
    test = shutil.copytree(labelled / "test", tmp_path / "test")
    (test / "red").rename(test / "crimson")
    for name in ("blue/broken.png", "blue/notes.txt", "blue/._0.png", "stray.png"):
        (test / name).write_text("not a picture")
    os.mkfifo(test / "blue/pipe.png")
    result = patchtrail("eval", run, "--train", labelled / "train", "--test", test).ok()
    assert all(word in result.err for word in ("broken.png", "training pictures of crimson", "test pictures of red"))
    assert result.err.count("left out") == 2 and "66.7%" in result.out


@pytest.mark.parametrize("rows_at_once", [7, 1024])
def test_knn_is_a_vote_of_twenty_by_cosine_and_the_linear_probe_separates(monkeypatch, rows_at_once):
    monkeypatch.setattr("patchtrail.train.downstream.probes.ROWS_AT_ONCE", rows_at_once)
    torch.manual_seed(0)
    train, test = (LabelledCodes(torch.randn(n, 5) + 1, ["ab"[i % 2] for i in range(n)]) for n in (200, 60))
    right = 0
    for code, truth in zip(*test):
        nearest = [train.classes[i] for i in torch.cosine_similarity(code, train.codes).argsort(descending=True)[:20]]
        right += max(nearest, key=nearest.count) == truth
    assert knn(train, test).mean() == right / 60
    by_sign = [LabelledCodes(each.codes, ["ab"[int(x > 1)] for x in each.codes[:, 0]]) for each in (train, test)]
    assert linear(*by_sign).mean() > 0.9


def test_pictures_as_people_have_them_read_as_they_look(tmp_path):
    grey = np.add.outer(np.arange(32) * 6, np.arange(48)).astype(np.uint8)
    plain, turned = Image.fromarray(grey).convert("RGB"), Image.Exif()
    turned[0x0112] = 6
    plain.save(tmp_path / "plain.png")
    plain.convert("CMYK").save(tmp_path / "cmyk.jpg")
    plain.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=turned)
    Image.fromarray(grey).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(np.dstack([grey * 0] * 3 + [255 - grey])).save(tmp_path / "alpha.webp", lossless=True)
    Image.fromarray(grey.astype(np.int32)).save(tmp_path / "wide.tif")
    plain.rotate(90, expand=True).save(tmp_path / "turned.tif", exif=turned)
    plain.save(tmp_path / "plain.avif")
    for name, exif in {"cut.png": b"II*\0\x08", "junk.webp": b"garbage!!"}.items():
        plain.save(tmp_path / name, exif=exif)
    tags = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")  # a number as text
    odd = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    plain.rotate(90, expand=True).save(tmp_path / "odd.jpg", exif=odd)
    read = {path.name: Preprocessing(16, False).read(path, path).float() for path in tmp_path.iterdir()}
    assert [name for name, picture in read.items() if (picture - read["plain.png"]).abs().mean() > 2] == []


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_exif_orientation_is_turned_as_pillow_turns_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.arange(768, dtype=np.uint8).reshape(16, 16, 3)).save(tmp_path / "a.png", exif=exif)
    upright = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "a.png")))
    assert np.array_equal(Preprocessing(16, False).read(tmp_path / "a.png", "a").permute(1, 2, 0), upright)


def test_embed_names_a_video_that_was_cut_short(run, patchtrail, tmp_path):
    path = Scene(0, seconds=3, size=(160, 90)).write(tmp_path / "half.mkv")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "half.mkv is cut short" in patchtrail("embed", run, path, "--out", tmp_path / "e.parquet").ok().err


def test_embed_takes_pictures_and_videos_at_a_rate(run, labelled, videos, patchtrail, tmp_path):
    (tmp_path / "bad.mp4").touch()
    out = tmp_path / "e.parquet"
    result = patchtrail(
        "embed", run, labelled / "test/red", videos / "0.mp4", tmp_path / "bad.mp4", "--rate", 2, "--out", out
    )
    assert "bad.mp4: the file is empty" in result.ok().err
    rows = pq.read_table(out).to_pylist()
    assert [row["time"] for row in rows if row["source"].endswith("0.mp4")] == [0, 0.5, 1, 1.5, 2, 2.5, 3]
    assert sum(row["time"] is None for row in rows) == 4 and {len(row["embedding"]) for row in rows} == {768}
    patchtrail("embed", run, videos, "--out", videos / "0.mp4").refused("exists")


@pytest.mark.parametrize("fault", [KeyboardInterrupt, StorageError("the drive is away")])
def test_embed_goes_on_after_a_fault_and_a_bad_input_costs_only_itself(
    run, videos, patchtrail, tmp_path, monkeypatch, fault
):
    command = "embed", run, videos, "--out", tmp_path / "out/e.parquet"
    patchtrail(*command, "--out", tmp_path / "unbroken.parquet").ok()
    opened, real_open, real_square, squares = [], av.open, Preprocessing.square, count()

    def square(self, picture):
        if next(squares) == 10:  # in the middle of the third video
            raise fault
        return real_square(self, picture)

    monkeypatch.setattr(Preprocessing, "square", square)
    with contextlib.suppress(KeyboardInterrupt):
        patchtrail(*command).refused("away", code=1)
    monkeypatch.setattr(av, "open", lambda *arguments, **options: opened.append(1) or real_open(*arguments, **options))
    assert patchtrail(*command).ok() and len(opened) == 2 and os.listdir(tmp_path / "out") == ["e.parquet"]
    resumed, unbroken = (pq.read_table(tmp_path / name).to_pydict() for name in ("out/e.parquet", "unbroken.parquet"))
    assert np.allclose(resumed.pop("embedding"), unbroken.pop("embedding"), atol=1e-4) and resumed == unbroken

    squares, fault = count(10), ValueError("a picture like no other")
    assert "0.mp4: a picture like no other" in patchtrail(*command).ok().err
    assert pq.read_table(tmp_path / "out/e.parquet")["source"].to_pylist() == unbroken["source"][4:]


def test_embed_keeps_its_work_while_some_inputs_are_away(run, videos, patchtrail, tmp_path, monkeypatch):
    (tmp_path / "list.txt").write_text(f"{videos}/0.mp4\ndrive/1.mp4\n{videos}/2.mp4")
    command = "embed", run, tmp_path / "list.txt", "--out", tmp_path / "out/e.parquet"
    assert "1 input(s) were not to be had" in patchtrail(*command).ok().err
    shutil.copytree(videos, tmp_path / "drive")
    opened, real = [], av.open
    monkeypatch.setattr(av, "open", lambda *arguments, **options: opened.append(1) or real(*arguments, **options))
    assert "Wrote 12 " in patchtrail(*command).ok().out and len(opened) == 1
    assert os.listdir(tmp_path / "out") == ["e.parquet"]


def test_embed_leaves_out_a_video_that_keeps_killing_it(run, videos, patchtrail, tmp_path, monkeypatch):
    command = "embed", run, videos / "0.mp4", videos / "1.mp4", "--out", tmp_path / "e.parquet"
    with monkeypatch.context() as patch:  # as a crash would, this leaves everything where it is
        patch.setattr(av, "open", lambda *arguments, **options: sys.exit())
        patch.setattr("patchtrail.shards.storage.disk.DiskStore.delete", lambda self, names: None)
        for _ in range(3):
            with pytest.raises(SystemExit):
                patchtrail(*command)
    result = patchtrail(*command).ok()
    assert "0.mp4: the command has died on it 3 times" in result.err and "Wrote 4 " in result.out
    assert os.listdir(tmp_path) == ["e.parquet"]


def test_embed_uses_no_part_that_is_damaged_or_of_other_work(run, videos, patchtrail, tmp_path, monkeypatch):
    monkeypatch.setattr("patchtrail.tools.embed.job.PART_SECONDS", 0)
    monkeypatch.setattr("patchtrail.tools.embed.parts.Parts.clear", lambda self: None)
    command, out = (
        ("embed", run, videos / "0.mp4", videos / "1.mp4", "--out", tmp_path / "e.parquet"),
        tmp_path / "e.parquet",
    )
    patchtrail(*command).ok()
    whole, parts = pq.read_table(out), list(tmp_path.glob(".*/*.parquet"))
    parts[0].write_bytes(parts[0].read_bytes()[:-9])
    assert len(parts) == 2 and patchtrail(*command).ok() and pq.read_table(out) == whole
    assert patchtrail(*command, "--rate", 2).ok() and len(pq.read_table(out)) == 14


def test_an_export_that_meets_a_full_disk_leaves_the_old_one_or_the_new(run, corpus, patchtrail, tmp_path, monkeypatch):
    earlier = "--objective", "mobahi", *TINY, "--encoder", "test_resnet", "--steps", 1
    patchtrail("train", corpus, "--out", tmp_path / "earlier", *earlier).ok()
    patchtrail("export", tmp_path / "earlier", "--out", out := tmp_path / "export").ok()
    old, real = contents(out), os.fsync
    for failing in count():
        calls = count()

        def sync(handle, calls=calls, failing=failing):
            if next(calls) >= failing:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(handle)

        monkeypatch.setattr(os, "fsync", sync)
        patchtrail("export", run, "--out", out).refused("No space left", code=1)
        if contents(out) != old:
            break
    assert set(contents(out)) == set(old) - {"config.json"} | {"heads.safetensors", "classifier.pt2"}
    assert failing == len(contents(out))
    assert all(
        content != old[name] for name, content in contents(out).items() if name in old.keys() - {"preprocessing.json"}
    )


def test_names_stay_text_in_the_model_card(corpus, patchtrail, tmp_path):
    options = "--objective", "mobahi", *TINY, "--encoder", "test_resnet.`<img src=x>\n# [a](b)", "--steps", 1
    patchtrail("train", corpus, "--out", tmp_path / "run", *options).ok()
    patchtrail("export", tmp_path / "run", "--out", tmp_path / "export").ok()
    title = (tmp_path / "export/README.md").read_text().splitlines()[0]
    assert title == "# `test_resnet.%60%3Cimg%20src%3Dx%3E%0A%23%20%5Ba%5D%28b%29`"


STRANGER = """
import json, os, sys
import numpy as np, onnxruntime, timm, torch
from PIL import Image, ImageOps
results = []
for folder in sys.argv[2:]:
    how = json.load(open(f"{folder}/preprocessing.json"))
    square = ImageOps.fit(Image.open(sys.argv[1]), (how["image_size"],) * 2, Image.Resampling.BILINEAR)
    pictures = torch.tensor((np.array(square) / 255 - how["mean"]) / how["std"]).float().permute(2, 0, 1)[None]
    encoders = [torch.export.load(f"{folder}/encoder.pt2").module()]
    if timm.is_model(folder.rpartition("/")[2]):
        encoders.append(timm.create_model(f"local-dir:{folder}", pretrained=True).eval())
    results.append([encoder(pictures.repeat(n, 1, 1, 1))[0].tolist() for encoder in encoders for n in (1, 3)])
    if "vit" not in folder:
        for size in [(50, 77), (24, 24), (224, 130)]:
            assert encoders[0](torch.zeros(1, 3, *size)).shape == (1, len(results[-1][0]))
    if os.path.exists(f"{folder}/encoder.onnx"):
        session = onnxruntime.InferenceSession(f"{folder}/encoder.onnx")
        for n in (1, 5):
            results[-1].append(session.run(None, {"pictures": pictures.repeat(n, 1, 1, 1).numpy()})[0][0].tolist())
assert not any(name.startswith("patchtrail") for name in sys.modules)
print(json.dumps(results))
"""


def test_exports_give_the_same_embeddings_with_none_of_our_code(corpus, labelled, patchtrail, tmp_path):
    picture, encoders, expected = (
        labelled / "test/red/3.png",
        ("small", "small-grid", "small-subject", "resnet10t", "test_vit"),
        [],
    )
    for encoder in encoders:
        run, options = tmp_path / f"{encoder}-run", ("--encoder", encoder, "--image-size", 32, "--steps", 2)
        whitened = ["--set", "whiten=1"] * (encoder in ("small-subject", "resnet10t"))
        patchtrail("train", corpus, "--out", run, "--objective", "info-nce", *TINY, *options, *whitened).ok()
        patchtrail("export", run, "--out", tmp_path / encoder, *["--onnx"] * (encoder != "small")).ok()
        patchtrail("embed", run, picture, "--out", run / "e.parquet").ok()
        expected.append(pq.read_table(run / "e.parquet")["embedding"][0].as_py())
        assert "info-nce" in (tmp_path / encoder / "README.md").read_text()
    found = json.loads(finished(sys.executable, "-c", STRANGER, picture, *(tmp_path / each for each in encoders)))
    assert [len(each) for each in found] == [2, 4, 4, 6, 6]
    for ours, theirs in zip(expected, found):
        assert np.allclose(theirs, ours, atol=1e-2 if torch.cuda.is_available() else 1e-4)
    patchtrail("export", run, "--out", run).refused("not an export")
