"""Run tasks on a Ray that is already connected, with retries that tell a video's crash from a lost node."""

import logging
import logging.handlers
import math
import os
import queue
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...shards.base.errors import OutageError, PatchtrailError, StorageError, UsageError
from ...shards.storage import is_url
from ...shards.storage.disk import folder_has_gone
from ...shards.storage.store import Store
from .executor import Crash, Item, Result
from .watchdog import Limits

log = logging.getLogger(__name__)

ATTEMPTS = {"crash": 3, "storage": 3, "lost node": 50}
SURVEY_EVERY_SECONDS = 5
NOTICE_EVERY_SECONDS = 30
"""Thousands of workers may all meet one outage."""
MOST_CPUS_REQUESTED = 10_000


class RayExecutor:
    def __init__(self, workers: int | None, home: str | None) -> None:
        """`home` is for workers that we started without their own, for the credentials in it. None on a cluster."""
        self._workers, self._home = workers, home
        self.limits: Limits | None = Limits()
        self._access: tuple[Store, str, list[str]] | None = None
        self._checked_nodes: set[str] = set()
        self._last_notice = -math.inf

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result | Crash]]:
        """Tasks left in flight end when we disconnect; in a caller's own Ray they finish, which harms nothing.

        They are not cancelled, because `ray.cancel` aborts this process if it meets a task on its way to a worker.
        """
        import ray

        remote = ray.remote(max_retries=0)(_run)  # Ray's own retries cannot tell whose fault a death was
        waiting = deque((item, Counter[str]()) for item in items)
        running: dict[Any, tuple[Item, Counter[str]]] = {}
        room, surveyed = 0, -math.inf
        try:
            while waiting or running:
                if time.monotonic() - surveyed > SURVEY_EVERY_SECONDS:
                    room, surveyed = self._survey(len(waiting) + len(running)), time.monotonic()
                while waiting and len(running) < room:
                    item, faults = waiting.popleft()
                    running[remote.remote(task, item, self._home)] = item, faults
                for stream in ray.wait(list(running), timeout=1)[0]:
                    outcome, fault = _next_word(stream)
                    if isinstance(outcome, logging.LogRecord):
                        self._notice(outcome.getMessage())
                        continue
                    item, faults = running.pop(stream)
                    faults[fault] += 1
                    if fault and faults[fault] < ATTEMPTS[fault]:
                        # A crash goes to the back, and so among other neighbours, in case the fault was theirs.
                        (waiting.append if fault == "crash" else waiting.appendleft)((item, faults))
                    elif isinstance(outcome, PatchtrailError):
                        raise outcome
                    else:
                        yield item, outcome
        finally:
            if ray.is_initialized():
                self._request_cpus(0)

    def require_access(self, store: Store, name: str, inputs: list[str]) -> None:
        self._access = store, name, inputs

    def _survey(self, tasks: int) -> int:
        """How many tasks to keep in flight. A cluster grows and shrinks, and may begin with no workers."""
        import ray

        self._request_cpus(min(tasks, self._workers or MOST_CPUS_REQUESTED))
        cpus = ray.cluster_resources().get("CPU", 0)
        if not cpus:
            self._notice("the Ray cluster has no workers yet: waiting for it to start some")
        self._check_new_nodes()
        return self._workers or int(cpus * 1.25) + 1

    def _request_cpus(self, count: int) -> None:
        """An autoscaler that saw only the tasks in flight would grow by a quarter at a time."""
        from ray.autoscaler.sdk import request_resources

        if self._home is None:
            request_resources(num_cpus=count)

    def _check_new_nodes(self) -> None:
        import ray
        from ray import exceptions
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        if self._home is not None or self._access is None:  # we started these workers, on this machine
            return
        probe, probes = ray.remote(num_cpus=0, max_retries=0)(_unseen), {}
        for node in ray.nodes():
            if node["Alive"] and node["Resources"].get("CPU") and node["NodeID"] not in self._checked_nodes:
                self._checked_nodes.add(node["NodeID"])
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
                probes[probe.options(scheduling_strategy=there).remote(*self._access)] = node["NodeName"]
        for answer, name in probes.items():
            try:
                unseen = ray.get(answer)
            except exceptions.RayTaskError as error:
                raise UsageError(
                    f"Ray node {name} cannot run patchtrail ({error.cause!r}): install this release there"
                ) from None
            except exceptions.RayError:
                continue  # the node has just gone
            if unseen:
                raise UsageError(
                    f"Ray node {name} cannot see {unseen}: "
                    "use a volume that every node mounts, or a bucket that every node has credentials for"
                )

    def _notice(self, message: str) -> None:
        if time.monotonic() - self._last_notice >= NOTICE_EVERY_SECONDS:
            self._last_notice = time.monotonic()
            log.warning("%s", message)


def _run(task: Callable[[Item], Result], item: Item, home: str | None) -> Iterator[Any]:
    """The task's warnings as they come, and then its result. Our errors are results, so that Ray adds no traceback."""
    if home:
        os.environ["HOME"] = home
    warnings: queue.SimpleQueue[logging.LogRecord | None] = queue.SimpleQueue()
    logging.getLogger("patchtrail").handlers = [logging.handlers.QueueHandler(warnings)]
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(task, item)
        result.add_done_callback(lambda _: warnings.put(None))
        yield from iter(warnings.get, None)
    try:
        yield result.result()
    except PatchtrailError as error:
        yield error


def _next_word(stream: Any) -> tuple[Any, str]:
    """A task's next warning, or what it came to; and which key of `ATTEMPTS` it failed by, if any."""
    import ray
    from ray import exceptions

    try:
        outcome = ray.get(next(stream))
    except (exceptions.WorkerCrashedError, exceptions.OutOfMemoryError) as error:
        return Crash(ATTEMPTS["crash"], isinstance(error, exceptions.OutOfMemoryError)), "crash"
    except exceptions.RayTaskError:
        raise
    except exceptions.RayError as error:
        cause = f"Ray keeps losing tasks ({type(error).__name__})"
        return PatchtrailError(f"{cause}: check the cluster, then run this command again"), "lost node"
    worth_repeating = isinstance(outcome, StorageError) and not isinstance(outcome, OutageError)  # that has waited
    return outcome, "storage" if worth_repeating else ""


def _unseen(store: Store, name: str, inputs: list[str]) -> str | None:
    """One input that has gone says nothing of the node, since it may have been deleted."""
    try:
        store.read(name)
    except StorageError:
        return store.url
    return next((path for path in inputs if not is_url(path) and folder_has_gone(path)), None)
