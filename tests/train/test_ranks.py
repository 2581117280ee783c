"""Real processes under torchrun, on a CPU, with real signals."""

import os
import shutil

import pytest
import torch
from processes import BIN, ROOT, family, finished, free_port, kill, started, wait_for
from runs import TINY, checkpoints, logged
from two_ranks import losses_and_gradients

from patchtrail.train.runs import folder
from patchtrail.train.world import World

ON_CPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
STEPS = 60


def torchrun(*options):
    return BIN / "torchrun", "--master-addr", "127.0.0.1", "--master-port", free_port(), *options


def training(corpus, out):
    return (
        "train",
        corpus,
        "--out",
        out,
        "--objective",
        "wang-gupta",
        "--steps",
        STEPS,
        "--checkpoint-every",
        10,
        *TINY,
    )


def test_two_ranks_give_one_ranks_loss_and_gradients(tmp_path):
    finished(*torchrun("--nproc-per-node", 2), ROOT / "tests/support/two_ranks.py", tmp_path, env=ON_CPU)
    ranks = [torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1)]
    alone = losses_and_gradients(World())
    unused = {
        alone["wide_objectives:TakingTurns", "small", step]["objective.heads.0.bias"] is None for step in range(4)
    }
    assert unused == {True, False}
    for rank in ranks:
        torch.testing.assert_close(rank, alone, rtol=1e-8, atol=1e-10)


def test_a_run_survives_sigterm_and_sigkill_and_a_change_of_world_size(corpus, tmp_path, patchtrail):
    def two_ranks(out):
        return *torchrun("--nproc-per-node", 2, "--no-python"), BIN / "patchtrail", *training(corpus, out)

    unbroken, run = tmp_path / "unbroken", tmp_path / "run"
    with started(*two_ranks(unbroken), env=ON_CPU) as process:
        out, err = process.communicate(timeout=300)
    assert out.count("has finished") == 1 and "Warning" not in err, err
    with started(*two_ranks(run), env=ON_CPU) as process:
        wait_for(lambda: len(logged(run)) >= 3, process)
        patchtrail(*training(corpus, run)).refused("another process", code=1)
        process.terminate()
        err = process.communicate(timeout=60)[1]
    stopped_at = len(logged(run))
    assert process.returncode != 0 and err.count(f"checkpoint at step {stopped_at}:") == 2
    assert int(checkpoints(run)[-1].stem[5:]) == stopped_at < STEPS - 15

    with started(*two_ranks(run), env=ON_CPU) as process:
        wait_for(lambda: len(logged(run)) >= stopped_at + 13, process)
        kill(family(process))
    assert logged(run) == logged(unbroken)[: len(logged(run))]
    assert len(logged(run)) - int(checkpoints(run)[-1].stem[5:]) <= 10
    earlier = (run / "metrics.jsonl").read_text()
    patchtrail(*training(corpus, run)).ok()
    assert logged(run, "step") == list(range(1, STEPS + 1)) and (run / "metrics.jsonl").read_text().startswith(earlier)
    assert logged(run) == pytest.approx(logged(unbroken), abs=0.05)


def test_a_shard_that_vanishes_is_an_error_on_every_rank(corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    command = (
        *torchrun("--nproc-per-node", 2, "-m"),
        "patchtrail.tools",
        *training(copy, tmp_path / "run"),
        "--steps",
        9999,
    )
    with started(*command, env=ON_CPU) as process:
        wait_for(lambda: logged(tmp_path / "run"), process)
        (shard := next(copy.glob("triplets/*.tar"))).unlink()
        err = process.communicate(timeout=60)[1]
    assert process.returncode != 0 and err.count(f"patchtrail: cannot read {shard}") == 2


def test_a_rank_that_cannot_see_the_run_is_refused_before_step_one(corpus, tmp_path):
    world = ON_CPU | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    command = BIN / "patchtrail", *training(corpus, "run")
    (elsewhere := tmp_path / "elsewhere/run").mkdir(parents=True)
    with (
        started(*command, cwd=tmp_path, env=world | {"RANK": "0"}) as first,
        started(*command, cwd=elsewhere.parent, env=world | {"RANK": "1"}) as second,
    ):
        for process in (first, second):
            assert "rank 1 cannot see" in process.communicate(timeout=100)[1] and process.returncode == 2
    assert not logged(tmp_path / "run")


def test_a_folder_that_a_node_sees_late_is_waited_for(tmp_path, monkeypatch):
    """As on NFS, where a node may have cached its absence."""
    late, real = tmp_path / "run", os.scandir
    monkeypatch.setattr(
        World, "exchange", lambda self, value: [value if value is None or isinstance(value, Exception) else "mark"]
    )

    def revalidate(path):
        late.mkdir(exist_ok=True)
        (late / "mark").touch()
        return real(path)

    monkeypatch.setattr(os, "scandir", revalidate)
    folder.require_shared(late, World(rank=1, size=2))
    assert not (late / "mark").exists()


def test_a_rank_that_fails_alone_exits_while_its_peer_is_still_busy(corpus, tmp_path):
    body = "import os, time, patchtrail.train as t\nclass Mine(t.Objective):\n  def forward(self, codes, samples):\n"
    (tmp_path / "lopsided.py").write_text(body + "    time.sleep(999) if os.environ['RANK'] == '0' else 1 / 0")
    world = ON_CPU | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    command = BIN / "patchtrail", *training(corpus, "run"), "--objective", "lopsided:Mine"
    with (
        started(*command, cwd=tmp_path, env=world | {"RANK": "0"}) as first,
        started(*command, cwd=tmp_path, env=world | {"RANK": "1"}) as second,
    ):
        assert "ZeroDivisionError" in second.communicate(timeout=100)[1] and second.returncode == 1
        assert first.poll() is None
