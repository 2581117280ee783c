"""`embed` of a corpus, `search` and `predict`."""

import io
import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import timm
import torch
from browser import AS_TEXT, HOSTILE, shown
from corpora import samples_of
from encoders import embedded, hub_folder
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from runs import TINY

from patchtrail.tools import api
from patchtrail.tools.search import scan


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    hub_folder(folder := tmp_path_factory.mktemp("encoder") / "hub")
    return folder


@pytest.fixture(scope="module")
def index(tmp_path_factory, encoder, corpus):
    return api.embed(encoder, corpus, out=tmp_path_factory.mktemp("index") / "e.parquet")["out"]


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(1, 50), st.booleans())
def test_the_scan_is_exact(seed, top, group_rows, subjects):
    rng = np.random.default_rng(seed)
    codes, query, owners = (
        rng.normal(size=(90, 5)).astype(np.float32),
        rng.normal(size=5),
        rng.integers(5, size=(90, 2)),
    )
    columns = {"source": list(map(str, range(90))), "time": [0.0] * 90, "embedding": list(codes)}
    columns |= {"video": owners[:, 0].astype(str), "subject": owners[:, 1]} if subjects else {}
    pq.write_table(pa.table(columns), file := io.BytesIO(), row_group_size=group_rows)
    best = {}
    for row in np.argsort(-(codes @ query) / np.linalg.norm(codes, axis=1)):
        best.setdefault(tuple(owners[row]) if subjects else row, str(row))
    assert [each["source"] for each in scan.nearest(pq.ParquetFile(file), query, top)] == list(best.values())[:top]


def test_a_corpus_gives_a_row_for_each_anchor(index, corpus, encoder, patchtrail, tmp_path):
    samples, rows = samples_of(corpus), pq.read_table(index).to_pylist()
    assert [(r["video"], r["subject"], r["time"], r["box"]) for r in rows] == [
        (s["video"], s["subject"], s["times"][0], s["boxes"][0]) for s in samples
    ]
    (tmp_path / "a.jpg").write_bytes(samples[3]["anchor.jpg"])
    assert np.allclose(rows[3]["embedding"], embedded(patchtrail, encoder, tmp_path / "a.jpg", tmp_path), atol=1e-5)
    patchtrail("embed", encoder, corpus, tmp_path / "a.jpg", "--out", tmp_path / "e.parquet").refused("give it alone")


def test_a_thing_is_found_from_its_picture_or_from_its_time_and_box(index, corpus, patchtrail, tmp_path):
    place, sample = max(enumerate(samples_of(corpus)), key=lambda each: each[1]["times"][0])
    source, time, box = pq.read_table(index)["source"][place].as_py(), sample["times"][0], sample["boxes"][0]
    (tmp_path / "a.jpg").write_bytes(sample["anchor.jpg"])
    by_picture = json.loads(patchtrail("search", index, tmp_path / "a.jpg", "--top", 999, "--json").ok().out)
    assert [by_picture[0][name] for name in ("source", "time", "box", "score")] == [source, time, box, pytest.approx(1)]
    assert sorted((m["video"], m["subject"]) for m in by_picture) == sorted(
        {(s["video"], s["subject"]) for s in samples_of(corpus)}
    )
    (by_box,) = api.search(index, source, time=time, box=box, top=1)
    assert (by_box["source"], by_box["subject"]) == (source, sample["subject"])
    assert (
        f"{by_box['score']:.3f}"
        in patchtrail("search", index, source, "--time", f"0:{time}", "--box", str(box)).ok().out
    )
    for flags, cause in {
        (): "add --time",
        ("--time", "soon"): "1:30",
        ("--time", 99): "last frame is at",
        ("--time", 1, "--box", "1,2,3"): "X,Y,WIDTH,HEIGHT",
        ("--time", 1, "--box", "900,0,9,9"): "outside the picture",
        ("--time", 1, "--top", 0): "from 1 to",
    }.items():
        patchtrail("search", index, source, *flags).refused(cause)


def test_the_page_has_thumbnails_from_a_corpus_or_from_the_sources(index, encoder, videos, patchtrail, tmp_path):
    video = shutil.copy(videos / "0.mp4", tmp_path / f"{HOSTILE}.mp4")
    patchtrail("embed", encoder, video, "--out", tmp_path / "e.parquet", "--whole-frame").ok()
    for file in (index, tmp_path / "e.parquet"):
        out = (
            patchtrail("search", file, video, "--time", 2, "--top", 4, "--out", tmp_path / "s.html", "--json").ok().out
        )
        dom, colours = shown(tmp_path / "s.html")
        assert dom.count('alt="a match"') == 4 and f"{AS_TEXT}.mp4" in dom and colours > 5000
    assert json.loads(out)[0] == {"source": str(video), "time": 2, "box": None, "score": pytest.approx(1)}


def test_only_the_weights_that_made_the_file_may_search_it(encoder, labelled, patchtrail, tmp_path):
    picture, out = labelled / "test/red/0.png", tmp_path / "e.parquet"
    patchtrail("embed", shutil.copytree(encoder, tmp_path / "first"), labelled, "--out", out, "--image-size", 48).ok()
    patchtrail("export", tmp_path / "first", "--out", tmp_path / "export").ok()
    shutil.rmtree(tmp_path / "first")
    patchtrail("search", out, picture).refused("is gone", "--encoder")
    assert api.search(out, picture, encoder=tmp_path / "export")[0]["score"] == pytest.approx(1)
    hub_folder(tmp_path / "first", size=40)
    patchtrail("search", out, picture).refused("other weights")
    pq.write_table(pq.read_table(out).replace_schema_metadata(), out)  # as the first release wrote it
    patchtrail("search", out, picture).refused("does not record")
    assert "nothing checks" in patchtrail("search", out, picture, "--encoder", encoder).ok().err


def test_what_a_file_names_is_never_downloaded(index, labelled, patchtrail, tmp_path, monkeypatch):
    table, picture = pq.read_table(index), labelled / "test/red/0.png"

    def forged(**changes):
        record = json.loads(table.schema.metadata[b"patchtrail"]) | changes
        pq.write_table(table.replace_schema_metadata({"patchtrail": json.dumps(record)}), tmp_path / "e.parquet")
        return patchtrail("search", tmp_path / "e.parquet", picture, "--out", tmp_path / "s.html")

    assert "add --download" in forged(corpus="s3://theirs/corpus").ok().err
    monkeypatch.setattr(timm, "create_model", lambda *arguments, **options: pytest.fail("it was fetched"))
    for name in ("timm:resnet152.a1h_in1k", "s3://theirs/encoder"):
        forged(encoder=name).refused(f"add --encoder {name}")


def test_the_whole_frame_sees_what_the_central_square_does_not(encoder, patchtrail, tmp_path):
    for name, edge in {"a": 0, "b": 255}.items():
        (tmp_path / "in").mkdir(exist_ok=True)
        Image.fromarray(np.pad(np.full((32, 48), 99, np.uint8), ((0, 0), (24, 24)), constant_values=edge)).save(
            tmp_path / f"in/{name}.png"
        )
    assert np.allclose(*embedded(patchtrail, encoder, tmp_path / "in", tmp_path))
    assert not np.allclose(*embedded(patchtrail, encoder, tmp_path / "in", tmp_path, "--whole-frame"), atol=1e-3)


def test_a_labelled_run_and_its_export_label_pictures_and_videos(
    corpus, labelled, videos, encoder, patchtrail, tmp_path
):
    options = "--objective", "mobahi", "--steps", 40, "--labelled", labelled / "train", *TINY
    patchtrail("train", corpus, "--out", tmp_path / "run", *options).ok()
    patchtrail("export", tmp_path / "run", "--out", tmp_path / "export").ok()
    tables = []
    for name in ("run", "export"):
        api.predict(tmp_path / name, labelled / "test", videos / "0.mp4", out=tmp_path / "p.parquet")
        tables.append(pq.read_table(tmp_path / "p.parquet"))
    pictures = [row for row in tables[0].to_pylist() if row["time"] is None]
    assert tables[0] == tables[1] and tables[0].column_names == ["source", "time", "label", "probability"]
    assert len(tables[0]) == len(pictures) + 4 == 16 and all(f"/{row['label']}/" in row["source"] for row in pictures)

    how = json.loads((tmp_path / "export/preprocessing.json").read_text())
    green = (torch.tensor([40, 200, 40]) / 255 - torch.tensor(how["mean"])) / torch.tensor(how["std"])
    logits = torch.export.load(tmp_path / "export/classifier.pt2").module()(
        green[None, :, None, None].repeat(1, 1, 16, 16)
    )
    assert json.loads((tmp_path / "export/encoder.json").read_text())["classes"][logits.argmax()] == "green"
    patchtrail("predict", encoder, videos, "--out", tmp_path / "p.parquet").refused("--labelled")
    patchtrail("embed", encoder, videos, "--out", tmp_path / "p.parquet").refused("holds something else")
