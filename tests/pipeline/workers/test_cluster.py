"""Real Ray: its faults, its kills, and its reach."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest
from corpora import rows_of, shard_bytes
from processes import BIN, ROOT, family, finished, free_port, is_alive, kill, program, started, wait_for

from patchtrail.pipeline.workers import cluster
from patchtrail.pipeline.workers.executor import Crash
from patchtrail.pipeline.workers.watchdog import Limits, Watchdog
from patchtrail.shards.base.errors import StorageError
from patchtrail.tools.synthetic.scenes import Scene


@pytest.fixture(scope="module")
def many(tmp_path_factory, videos):
    """Enough videos to be interrupted among. Bytes after the end make each another video."""
    folder = tmp_path_factory.mktemp("many")
    for number in range(12):
        padding = (8 + number).to_bytes(4) + b"free" + bytes(number)
        (folder / f"{number}.mp4").write_bytes((videos / f"{number % 4}.mp4").read_bytes() + padding)
    return folder


@pytest.fixture(scope="module")
def clean(many, tmp_path_factory, patchtrail):
    out = tmp_path_factory.mktemp("clean")
    patchtrail("build", many, "--out", out, "--workers", 0).ok()
    return shard_bytes(out)


def receipts(out):
    return list(out.glob("work/0/mined/*.json"))


@pytest.fixture(scope="class")
def local():
    with cluster.connect(2, None) as executor:
        yield executor


class TestOneMachine:
    def test_a_video_that_crashes_its_worker_fails_alone(self, local, many, clean, tmp_path, patchtrail):
        fatal = Scene(9, seconds=6, size=(320, 180)).write(tmp_path / "fatal.mp4")
        done, crashed = threading.Event(), set()

        def crash_whoever_opens_it():
            while not done.is_set():
                for worker in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        if worker.name().startswith("ray::") and any(f.path == str(fatal) for f in worker.open_files()):
                            worker.send_signal(signal.SIGKILL)
                            crashed.add(worker.pid)
                time.sleep(0.02)

        (thread := threading.Thread(target=crash_whoever_opens_it)).start()
        result = patchtrail("build", many, fatal, "--out", tmp_path / "corpus")
        done.set(), thread.join(), result.ok()
        assert rows_of(tmp_path / "corpus")["fatal.mp4"]["reason"] == "the decoder crashed (3 attempts)"
        assert len(crashed) == 3 and shard_bytes(tmp_path / "corpus") == clean

    def test_a_hang_or_a_memory_hog_ends_its_worker_but_slow_progress_does_not(self, local, tmp_path):
        def task(kind):
            limits = Limits(0.6, psutil.Process().memory_info().rss + 50_000_000)
            with Watchdog(limits, (tmp_path / kind).write_text) as watchdog:
                held = b"x" * 100_000_000 * (kind == "hog")
                with watchdog.paused() if kind == "storage" else contextlib.nullcontext():
                    for _ in range(100 if kind == "hang" else 15):
                        time.sleep(0.1)
                        if kind in ("slow", "hog"):
                            watchdog.heartbeat()
            return len(held)

        outcomes = dict(local.map(task, ["hang", "hog", "slow", "storage"]))
        assert outcomes == {"hang": Crash(3, False), "hog": Crash(3, False), "slow": 0, "storage": 0}
        assert "hung" in (tmp_path / "hang").read_text() and "memory" in (tmp_path / "hog").read_text()

    def test_storage_faults_are_retried_and_then_end_the_build(self, local, tmp_path):
        def task(failures):
            with open(tmp_path / str(failures), "a") as attempts:
                if attempts.write("x") and attempts.tell() <= failures:
                    raise StorageError("the disk is away")
            return os.environ["HOME"]

        assert list(local.map(task, [2])) == [(2, os.environ["HOME"])]
        with pytest.raises(StorageError, match="away"):
            list(local.map(task, [3]))


def test_a_build_stopped_and_then_killed_ends_with_the_same_bytes(many, clean, tmp_path, patchtrail):
    command = (ROOT / "tools/build_shards", many, "--out", tmp_path)
    with started(*command, "--workers", 1) as process:
        wait_for(lambda: receipts(tmp_path), process)
        ray_processes = family(process)
        process.terminate()
        assert "run the same command" in process.communicate(timeout=60)[1] and process.returncode == 143
        wait_for(lambda: not any(map(is_alive, ray_processes)))
    done = len(receipts(tmp_path))
    with started(*command, "--workers", 2) as process:
        wait_for(lambda: len(receipts(tmp_path)) > done, process)
        kill(family(process))
    left = 12 - len(receipts(tmp_path))
    progress = patchtrail("build", many, "--out", tmp_path, "--workers", 0).ok().err
    assert 0 < left < 11 and "Mining: {0}/{0} s of video".format(round(3.2 * left)) in progress
    assert shard_bytes(tmp_path) == clean and not (tmp_path / "work").exists()


def test_workers_are_asked_for_a_lost_node_costs_nothing_and_an_unseen_corpus_is_refused(many, clean, tmp_path):
    with cluster.private_home():
        from ray.cluster_utils import Cluster

        small = {"num_cpus": 1, "object_store_memory": cluster.OBJECT_STORE_BYTES}
        nodes = Cluster(initialize_head=True, head_node_args=small | {"num_cpus": 0, "include_dashboard": False})
        try:
            command = (BIN / "patchtrail", "build", many, "--address", nodes.address, "--out")
            with started(*command, tmp_path / "corpus") as process:
                assert any("no workers yet" in line for line in process.stderr)
                asked = nodes.head_node.get_gcs_client().internal_kv_get(b"autoscaler_resource_request", None)
                assert json.loads(asked) == [{"CPU": 1}] * 12
                doomed, _ = nodes.add_node(**small), nodes.add_node(**small)
                wait_for(lambda: len(receipts(tmp_path / "corpus")) >= 3, process)
                nodes.remove_node(doomed, allow_graceful=False)
                out, err = process.communicate(timeout=200)
            assert "12 ok" in out, err
            assert shard_bytes(tmp_path / "corpus") == clean

            if sys.platform == "linux":  # a path that means another folder in each process
                with started(*command, "/proc/self/cwd/unseen", cwd=tmp_path) as process:
                    assert "cannot see" in process.communicate(timeout=100)[1] and process.returncode == 2
                assert not receipts(tmp_path / "unseen")
        finally:
            nodes.shutdown()


def test_an_address_where_nothing_listens_is_refused(many, tmp_path, patchtrail):
    patchtrail("build", many, "--out", tmp_path, "--address", f"127.0.0.1:{free_port()}").refused(
        "no Ray cluster answers"
    )


def test_a_machine_outside_the_cluster_is_told_what_to_do(many, tmp_path, patchtrail):
    with socket.create_server(("127.0.0.1", 0)) as head:
        result = patchtrail("build", many, "--out", tmp_path, "--address", f"127.0.0.1:{head.getsockname()[1]}")
    result.refused("not a node", "ray job submit")


def test_a_local_build_reaches_only_loopback(videos, tmp_path):
    isolated = [program("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs leave to make a network namespace")
    trace = [program("strace"), "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto", "-o", tmp_path / "trace"]
    build = [BIN / "patchtrail", "build", videos / "0.mp4", "--out", tmp_path / "corpus", "--workers", 1]
    assert "1 ok" in finished(
        *isolated, "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "-", *trace, *build
    )
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]*)"', (tmp_path / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
