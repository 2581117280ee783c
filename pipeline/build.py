"""A build from end to end: find the inputs, mine what is new, mix it, and commit a generation."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..shards import commit
from ..shards.base.errors import PatchtrailError, StorageError
from ..shards.base.progress import Meter, silent
from ..shards.base.settings import require_unchanged
from ..shards.corpus import MANIFEST, Corpus
from ..shards.format.records import Shard, Video
from ..shards.storage import open_store
from ..shards.storage.store import Location
from .inputs.finding import Found, Input, find_inputs
from .mix import mix, plan_groups
from .plan import BuildPlan
from .settings import BuildSettings, Execution
from .workers import cluster, tasks
from .workers.executor import Crash, Executor, InProcess, Item, Result
from .workers.workspace import Part, Workspace

log = logging.getLogger(__name__)

LIBRARIES = ("av", "opencv-python-headless", "numpy", "pyarrow", "soundfile")
"""Those whose version can change a shard's bytes."""


class Outcome(NamedTuple):
    corpus: Corpus
    grew: bool
    inputs: int
    failed: int
    """Of those inputs, whichever build read them."""


def build(
    arguments: Iterable[str], out: Location, settings: BuildSettings, execution: Execution, meter: Meter = silent
) -> Outcome:
    store = open_store(out)
    commit.require_ours_or_empty(store)
    found = find_inputs(arguments, avoid=store.url)
    before = commit.begin(store, asdict(settings))
    with contextlib.ExitStack() as stack:
        work = _Build(before, settings, partial(_start, stack, execution), meter)
        try:
            rows, parts = work.mine(found.inputs, execution.retry_failed)
            own_negatives = not before.shards_of("triplets") and sum(row.triplets > 0 for row in rows) == 1
            if own_negatives and sum(row.triplets for row in rows) == 1:
                rows, parts, own_negatives = *_without_triplets(rows, parts), False
            shards = work.mix(parts)
        except StorageError:
            with contextlib.suppress(StorageError):
                commit.require_no_rival(before)  # a rival's commit sweeps our parts away
            raise
        after = before
        if rows:
            libraries = {name: version(name) for name in LIBRARIES}
            facts = {"passed_over": found.passed_over, "own_negatives": own_negatives}
            after = commit.commit(before, shards, rows, release=version("patchtrail"), libraries=libraries, **facts)
    sources = pa.array([item.source for item in found.inputs])
    failed = after.videos().filter(pc.field("source").isin(sources) & (pc.field("status") == "failed"))
    return Outcome(after, after is not before, len(found.inputs), len(failed))


def pending_inputs(arguments: Iterable[str], out: Location, settings: BuildSettings, execution: Execution) -> Found:
    """The inputs that `build` would read. This writes nothing."""
    store = open_store(out)
    commit.require_ours_or_empty(store)
    found = find_inputs(arguments, avoid=store.url)
    corpus = commit.begun(store) or Corpus(store, asdict(settings), ())
    require_unchanged(corpus.settings, asdict(settings), store.url)
    progress = Workspace(store, commit.work_folder(corpus)).progress()
    plan = BuildPlan(found.inputs, corpus.videos(), progress, execution.retry_failed)
    return found._replace(inputs=sorted(plan.to_mine() + [item for item in plan.new if item.problem]))


def _start(stack: contextlib.ExitStack, execution: Execution) -> Executor:
    if execution.workers == 0:
        return InProcess()
    return stack.enter_context(cluster.connect(execution.workers, execution.address))


class _Build:
    def __init__(self, corpus: Corpus, settings: BuildSettings, start: Callable[[], Executor], meter: Meter) -> None:
        self._corpus, self._settings, self._start, self._meter = corpus, settings, start, meter
        self._workspace = Workspace(corpus.store, commit.work_folder(corpus))
        self._progress = self._workspace.progress()
        self._started: Executor | None = None
        self._probes: list[str] = []

    def mine(self, inputs: list[Input], retry_failed: bool) -> tuple[list[Video], list[Part]]:
        """The rows and parts of the next generation."""
        plan = BuildPlan(inputs, self._corpus.videos(), self._progress, retry_failed)
        self._probes = [item.location for item in plan.new if not item.problem][:: len(plan.new) // 16 + 1]
        for item, video in self._each("Hashing", partial(tasks.identify, self._workspace), plan.to_identify()):
            plan.identified(item, video)
        if items := plan.to_mine():
            task = partial(tasks.mine, self._workspace, settings=self._settings, limits=self._executor.limits)
            with self._meter("Mining", len(items)) as advance:
                for item, outcome in self._executor.map(task, items):
                    crashed = isinstance(outcome, Crash)
                    plan.mined(item, tasks.record_crash(self._workspace, item, outcome) if crashed else outcome)
                    advance("")
        if orphans := plan.orphans():
            log.warning(
                "%d video(s) mined before the stop, such as %s, are no longer among the inputs and are left out",
                len(orphans),
                orphans[0],
            )
        return plan.entries()

    def mix(self, parts: list[Part]) -> list[Shard]:
        groups = plan_groups(self._corpus, parts, self._settings)
        shards = dict(self._progress.shards)
        unmixed = [group for group in groups if group.name not in shards]
        shards |= {group.name: shard for group, shard in self._each("Mixing", partial(mix, self._workspace), unmixed)}
        return [shards[group.name] for group in groups]

    @property
    def _executor(self) -> Executor:
        """Started on first use, so that a rerun with nothing to do never waits for Ray."""
        if self._started is None:
            self._started = self._start()
            marker = MANIFEST if self._corpus.generations else commit.CLAIM
            self._started.require_access(self._corpus.store, marker, self._probes)
        return self._started

    def _each(self, label: str, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
        """For tasks that decode nothing, so that a crash is the machine's fault and no video's."""
        if not items:
            return
        executor = self._executor
        with self._meter(label, len(items)) as advance:
            for item, outcome in executor.map(task, items):
                if isinstance(outcome, Crash):
                    raise PatchtrailError(
                        f"workers keep dying while {label.lower()}: check their memory, then run this command again"
                    )
                yield item, outcome
                advance("")


def _without_triplets(rows: list[Video], parts: list[Part]) -> tuple[list[Video], list[Part]]:
    """A corpus's only triplet has nothing to be its negative."""
    return (
        [replace(row, triplets=0, dropped=row.dropped | {"no_negative": 1}) if row.triplets else row for row in rows],
        [part for part in parts if part.stream != "triplets"],
    )
