"""`eval` of several encoders, its intervals and verdicts, and classes of videos."""

import json
import math

import numpy as np
import pytest
import torch
from encoders import embedded, hub_folder
from torch.nn import functional

from patchtrail.shards.base.progress import silent
from patchtrail.tools.evaluation import ClassTest
from patchtrail.tools.evaluation.marks import Coder, Marks
from patchtrail.tools.synthetic.scenes import Scene
from patchtrail.train.pretrained import open_encoder


def test_an_interval_covers_the_truth_nineteen_times_in_twenty():
    rng = np.random.default_rng(0)

    def covers(marks, truth):
        low, high = marks.interval
        return low <= truth <= high

    assert 0.92 < np.mean([covers(Marks.of(rng.random(80) < 0.8), 0.8) for _ in range(300)]) < 0.98
    sizes = rng.integers(5, 40, (150, 25))  # all the crops of one identity fare alike
    assert np.mean([covers(Marks(rng.beta(3, 2, 25) * each, each), 0.6) for each in sizes]) > 0.92


@pytest.mark.parametrize(("gained", "lost"), [(0, 0), (5, 0), (7, 0), (12, 6), (20, 6), (2, 14)])
def test_a_verdict_on_accuracies_is_the_sign_tests(gained, lost):
    before, after = (Marks.of(np.array([not first] * gained + [first] * lost + [True] * 50)) for first in (True, False))
    chance = 2 * sum(math.comb(gained + lost, k) for k in range(min(gained, lost) + 1)) / 2 ** (gained + lost)
    assert after.against(before) == (
        "cannot be told from noise" if chance > 0.05 else "helped" if gained > lost else "hurt"
    )


def test_several_encoders_share_one_table_and_a_run_is_set_against_its_start(
    patchtrail, corpus, labelled, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    hub_folder(tmp_path / "hub")
    options = "--objective", "info-nce", "--init", "hub", "--batch-size", 8, "--steps", 1, "--freeze"
    patchtrail("train", corpus, "--out", "run", *options).ok()
    command = "eval", "run", "hub", "--train", labelled / "train", "--test", labelled / "test"
    run, hub = json.loads(patchtrail(*command, "--json").ok().out)
    assert (run["encoder"], hub["encoder"]) == ("run", "hub") and "start" not in hub
    assert (
        run["start"] == {"knn": hub["knn"], "linear": hub["linear"]} and run["verdict"] == "cannot be told from noise"
    )
    *table, _, last = patchtrail(*command).ok().out.splitlines()
    assert [line.split("|")[1].strip() for line in table[2:]] == ["run", "hub", "start of run", "untrained", "pixels"]
    assert last == "run: the change cannot be told from noise (+0.0 points of knn over its start)."


def test_a_video_is_the_mean_of_its_unit_codes_one_a_second(patchtrail, tmp_path, monkeypatch, caplog):
    hub_folder(tmp_path / "hub")
    paths = [
        Scene(seed, seconds=2.5 + seed, size=(64, 48)).write(tmp_path / f"set/{seed}/a.MOV", fps=4) for seed in range(2)
    ]
    (tmp_path / "set/0/broken.mp4").write_text("not a video")
    seen, trained = [], open_encoder(tmp_path / "hub")
    monkeypatch.setattr("patchtrail.tools.evaluation.classes.knn", lambda train, test: seen.append(test) or np.ones(2))
    ClassTest(tmp_path / "set", tmp_path / "set", silent).mark(
        {"": Coder(trained.preprocessing, trained.encoder.encode)}
    )
    frames = [torch.tensor(embedded(patchtrail, tmp_path / "hub", path, tmp_path)).float() for path in paths]
    assert list(map(len, frames)) == [3, 4] and seen[0].classes == ["0", "1"] and "broken.mp4" in caplog.text
    torch.testing.assert_close(seen[0].codes, torch.stack([functional.normalize(each).mean(dim=0) for each in frames]))
