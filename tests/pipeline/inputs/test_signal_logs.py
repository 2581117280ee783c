"""Logs beside videos, from the file to a batch."""

import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpora import rows_of, samples_of

from patchtrail.pipeline.inputs.signal_logs import read_signals
from patchtrail.shards.format.tables import to_parquet
from patchtrail.train import Loader

EXPECTED = {"steer": [None, 1.5, 1.5, -2.0], "reward": [0.0, 1.0, 0.0, -0.5], "done": [0.0, 0.0, 0.0, 1.0]}


@pytest.mark.parametrize(
    "text",
    [
        "time,steer,reward,done\n0.05,1.5,1,0\n0.21,7,1.5,1\n0.3,-2,-2,0\n",
        "\ufeffsep=;\r\nRun 4;\r\nTime (s);steer;Reward;done;\r\n0,3;-2;-2;FALSE;\r\n;;;;\r\n"
        "0,05; 1,5 ;1;;\r\n0,21;n/a;1,5;TRUE;\r\n0,4;",
        'steer\ttime\treward\tdone\n1.5\t0:00.1\t1\t0\n""\t0:00.22\t1.5\t1\n-2\t3.0E-01\t−2\t0',
    ],
)
def test_a_frame_takes_the_last_value_but_all_the_rewards_since_the_frame_before(text):
    log = read_signals("a.signals.csv", text.encode())
    assert (log.at([0, 0.1, 0.2, 0.3]), log.note) == (EXPECTED, "")


def test_signals_reach_batches_and_a_bad_log_costs_only_them(build, videos, tmp_path, patchtrail):
    folder, times = shutil.copytree(videos, tmp_path / "in"), np.arange(0, 4, 0.001)
    pq.write_table(pa.table({"time": times, "clock": times}), folder / "0.signals.parquet")
    (folder / "1.signals.csv").write_text("time,gear,driver\n0,3,Ann\n")
    (folder / "2.signals.csv").write_text("time,gear\nsoon,3\n")
    assert "2.signals.csv was not used" in build(folder, "--patch-size", 16, "--clip-size", 16).ok().err
    rows = rows_of(corpus := tmp_path / "corpus")
    assert [(row["status"], row["signals"]) for row in rows.values()] == [
        ("ok", "clock"),
        ("ok", "gear"),
        ("ok", None),
        ("ok", None),
    ]
    assert "driver" in rows["1.mp4"]["reason"] and "'soon'" in rows["2.mp4"]["reason"]
    patchtrail("remove", corpus, folder / "3.mp4", "--yes", "--workers", 0).ok()
    assert sum("signals" in clip for clip in samples_of(corpus, "clips")) == 4

    batch = next(iter(Loader(corpus, "clips", 6, 16, views=3, device="cpu")))
    first, second = (np.array(batch.videos) == rows[name]["video"] for name in ("0.mp4", "1.mp4"))
    assert np.allclose(batch.signals["clock"][first], batch.times[first], atol=0.002) and first.sum() == 2
    assert batch.signals["clock"][~first].isnan().all() and (batch.signals["gear"][second] == 3).all()


def test_thousands_are_not_read_as_decimals():
    log = read_signals("a.signals.csv", b"time\trpm\tgear\n0\t950\t1\n1\t1,200\t2")
    assert list(log.series) == ["gear"] and "rpm" in log.note and "1,200" in log.note


def test_a_duration_of_zero_is_a_time():
    content = to_parquet(pa.table({"time": pa.array([0, 5], pa.duration("s")), "gear": [1, 2]}))
    assert read_signals("a.signals.parquet", content).at([0, 1, 6]) == {"gear": [1, 1, 2]}
