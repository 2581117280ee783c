"""Run tasks on Ray. This is the only module that knows Ray, and it imports it late: its settings must come first."""

import contextlib
import logging
import os
import secrets
import socket
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...shards.base.cpus import available_cpus
from ...shards.base.errors import PatchtrailError, StorageError, UsageError
from ...shards.base.signals import deferring_stops
from ...shards.storage import is_url
from ...shards.storage.store import Store
from .executor import Crash, Item, Result
from .watchdog import Limits

ATTEMPTS = {"crash": 3, "storage": 3, "lost node": 50}
OBJECT_STORE_BYTES = 100_000_000
"""Samples go through storage, never through Ray."""
CONNECT_SECONDS = 10
LONGEST_TMPDIR = 36
"""Ray's sockets lie some 70 bytes below its temporary folder, and a socket's path may have 107."""
LOCAL_TOKEN = secrets.token_hex(32)
"""One for every Ray that this process starts, since Ray remembers the first."""

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or under `uv run` each worker rebuilds the environment
}
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextlib.contextmanager
def private_home() -> Iterator[None]:
    """While Ray starts its processes, give them a home that marks the cluster as already configured.

    Without that mark Ray asks cloud metadata addresses where it is running, and no switch stops it.
    """
    os.environ.update(QUIET | LOOPBACK_ONLY)
    if len(os.fsencode(tempfile.gettempdir())) > LONGEST_TMPDIR:
        os.environ.setdefault("RAY_TMPDIR", "/tmp")
    real_home = Path.home()
    with tempfile.TemporaryDirectory(prefix="patchtrail-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token = Path(home, ".ray/auth_token")  # otherwise Ray makes one, and says so on stderr
        token.parent.mkdir(0o700)
        token.touch(0o600)
        token.write_text(LOCAL_TOKEN)
        os.environ["HOME"] = home
        try:
            yield
        finally:
            os.environ["HOME"] = str(real_home)


@contextlib.contextmanager
def connect(workers: int | None, address: str | None) -> Iterator["Cluster"]:
    """Start Ray on this machine, or join the cluster at `address`, for as long as the block lasts."""
    home = str(Path.home())
    with contextlib.ExitStack() as stack:
        stack.callback(_restore_environment, dict(os.environ))
        options: dict[str, Any]
        if address is None:
            stack.enter_context(private_home())
            workers = workers or available_cpus()
            options = {"num_cpus": workers, "num_gpus": 0, "object_store_memory": OBJECT_STORE_BYTES}
        else:
            os.environ.update(QUIET | (LOOPBACK_ONLY if _reach(address) else {}))
            options = {}
        import ray

        if not ray.is_initialized():  # otherwise the caller's Ray is used, and left running
            stack.callback(ray.shutdown)
            try:
                with deferring_stops():  # or Ray leaves processes behind
                    ray.init(
                        address or "local",
                        include_dashboard=False,
                        logging_level=logging.ERROR,
                        log_to_driver=False,
                        **options,
                    )
            except ConnectionError as error:
                raise UsageError(f"cannot reach Ray at {address or 'this machine'}: {error}") from None
        os.environ["HOME"] = home
        yield Cluster(workers, None if address else home)


class Cluster:
    def __init__(self, workers: int | None, home: str | None = None, limits: Limits | None = None) -> None:
        """`home` is handed to workers that were started without their own, for the credentials in it."""
        self._workers, self._home = workers, home
        self.limits: Limits | None = limits or Limits()

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result | Crash]]:
        """Tasks left in flight end when we disconnect; in a caller's own Ray they finish, which harms nothing.

        They are not cancelled, because `ray.cancel` aborts this process if it meets a task on its way to a worker.
        """
        import ray

        remote = ray.remote(max_retries=0)(_run)  # Ray's own retries cannot tell whose fault a death was
        waiting = deque((item, Counter[str]()) for item in items)
        running: dict[Any, tuple[Item, Counter[str]]] = {}
        room, measured = 0, -float("inf")
        while waiting or running:
            if time.monotonic() - measured > 5:  # a cluster grows and shrinks
                room = self._workers or int(ray.cluster_resources().get("CPU", 0) * 1.25) + 1
                measured = time.monotonic()
            while waiting and len(running) < room:
                item, faults = waiting.popleft()
                running[remote.remote(task, item, self._home)] = item, faults
            for finished in ray.wait(list(running), timeout=1)[0]:
                item, faults = running.pop(finished)
                outcome, fault = _outcome(finished)
                faults[fault] += 1
                if fault and faults[fault] < ATTEMPTS[fault]:
                    # A crash goes to the back, and so among other neighbours, in case the fault was theirs.
                    (waiting.append if fault == "crash" else waiting.appendleft)((item, faults))
                elif isinstance(outcome, PatchtrailError):
                    raise outcome
                else:
                    yield item, outcome

    def require_access(self, store: Store, name: str, inputs: list[str]) -> None:
        import ray
        from ray import exceptions
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        if self._home is not None:  # we started these workers, on this machine
            return
        probe = ray.remote(num_cpus=0, max_retries=0)(_unseen)
        probes = {
            probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
                store, name, inputs
            ): node
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU")
        }
        for answer, node in probes.items():
            try:
                unseen = ray.get(answer)
            except exceptions.RayTaskError as error:
                raise UsageError(
                    f"Ray node {node['NodeName']} cannot run patchtrail ({error.cause!r}): install this release there"
                ) from None
            except exceptions.RayError:
                continue  # the node has just gone
            if unseen:
                raise UsageError(
                    f"Ray node {node['NodeName']} cannot see {unseen}: "
                    "use a volume that every node mounts, or a bucket that every node has credentials for"
                )


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


def _run(task: Callable[[Item], Result], item: Item, home: str | None) -> Result | PatchtrailError:
    """Our errors come back as values, so that Ray does not wrap a traceback round them."""
    if home:
        os.environ["HOME"] = home
    try:
        return task(item)
    except PatchtrailError as error:
        return error


def _outcome(finished: Any) -> tuple[Any, str]:
    """What a task came to if it is not tried again, and which key of `ATTEMPTS` it failed by, if any."""
    import ray
    from ray import exceptions

    try:
        outcome = ray.get(finished)
    except (exceptions.WorkerCrashedError, exceptions.OutOfMemoryError) as error:
        return Crash(ATTEMPTS["crash"], isinstance(error, exceptions.OutOfMemoryError)), "crash"
    except exceptions.RayTaskError:
        raise
    except exceptions.RayError as error:
        cause = f"Ray keeps losing tasks ({type(error).__name__})"
        return PatchtrailError(f"{cause}: check the cluster, then run this command again"), "lost node"
    return outcome, "storage" if isinstance(outcome, StorageError) else ""


def _unseen(store: Store, name: str, inputs: list[str]) -> str | None:
    try:
        store.read(name)
    except StorageError:
        return store.url
    return next((path for path in inputs if not is_url(path) and not os.path.exists(path)), None)


def _reach(address: str) -> bool:
    """Refuse an address where nothing listens, which Ray would retry for minutes. True if it is loopback."""
    if address == "auto":
        return False
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        with socket.create_connection((place.hostname, place.port or 6379), CONNECT_SECONDS) as connection:
            return connection.getpeername()[0] in ("127.0.0.1", "::1")
    except (OSError, ValueError) as error:
        raise UsageError(
            f"no Ray cluster answers at {address} ({error}): give the head's HOST:PORT, or `auto`"
        ) from None
