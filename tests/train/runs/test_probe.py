"""`train --probe`."""

import json

import pytest
from runs import checkpoints

from patchtrail.train.pretrained import open_encoder
from patchtrail.train.runs.metrics import read_metrics


def test_a_probe_changes_no_loss_and_scores_what_eval_would(train, run, patchtrail, labelled, tmp_path):
    options = "--encoder", "own_network:make", "--log-every", 2, "--checkpoint-every", 3
    train(*options, "--out", tmp_path / "plain").ok()
    train(*options, "--probe", labelled).ok()
    lines = read_metrics(run)
    assert [(line["step"], "probe_knn" in line) for line in lines] == [
        (0, True),
        (2, False),
        (3, True),
        (4, False),
        (6, True),
    ]
    assert [line["loss"] for line in lines if "loss" in line] == [
        line["loss"] for line in read_metrics(tmp_path / "plain")
    ]
    assert checkpoints(run)[-1].read_bytes() == checkpoints(tmp_path / "plain")[-1].read_bytes()
    halves = "--train", labelled / "train", "--test", labelled / "test"
    scores = json.loads(patchtrail("eval", run, *halves, "--network", "own_network:make", "--json").ok().out)
    assert (scores["knn"], scores["linear"]) == (lines[-1]["probe_knn"], lines[-1]["probe_linear"])
    patchtrail("report", run, "--out", tmp_path / "r.html").ok()
    assert all(
        words in (tmp_path / "r.html").read_text() for words in ("Probe: accuracy by nearest", "was best at step")
    )


def test_the_best_checkpoint_outlives_later_ones_and_a_stop(train, run, labelled, patchtrail, tmp_path, monkeypatch):
    seen = []

    def probe(trained):
        seen.append(trained.checksum)
        if len(seen) == 5:
            raise KeyboardInterrupt
        return {"knn": 0.9 if len(seen) == 2 else 0.5}

    monkeypatch.setattr("patchtrail.tools.evaluation.probe_in", lambda folder: probe)
    with pytest.raises(KeyboardInterrupt):
        train("--probe", labelled, "--checkpoint-every", 1)
    train().ok()
    assert [line["step"] for line in read_metrics(run)] == list(range(7)) and len(set(seen)) == 7
    assert open_encoder(run / "best").checksum == seen[1] and open_encoder(run).checksum == seen[-1]
    patchtrail("export", run / "best", "--out", tmp_path / "export").ok()
    assert "for 1 steps" in (tmp_path / "export/README.md").read_text()


def test_only_a_probed_run_has_a_best(train, run, patchtrail, tmp_path):
    train(steps=1).ok()
    patchtrail("export", run / "best", "--out", tmp_path / "export").refused("--probe")


def test_the_first_probe_is_of_the_start_without_the_unlearnt_layer(train, run, labelled, tmp_path, monkeypatch):
    train(steps=1).ok()
    seen = []
    monkeypatch.setattr("patchtrail.tools.evaluation.probe_in", lambda _: lambda each: seen.append(each) or {"knn": 1})
    train("--objective", "sfa", "--init", run, "--probe", labelled, "--out", tmp_path / "layered", steps=1).ok()
    assert seen[0].checksum == open_encoder(run).checksum and seen[1].encoder.features == 16
