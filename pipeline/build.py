"""A build from end to end: find the inputs, mine what is new, mix it, and commit a generation."""

import contextlib
import logging
from collections.abc import Iterable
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
from ..shards.corpus import Corpus
from ..shards.format.records import Shard, Video
from ..shards.storage import open_store
from ..shards.storage.store import Location
from . import libraries
from .inputs.finding import Found, Input, find_inputs
from .mix import plan_groups
from .plan import BuildPlan
from .settings import BuildSettings, Execution
from .stages import ROUNDS, Stages
from .workers import tasks
from .workers.executor import Crash
from .workers.workspace import Part, Progress, Receipt, Workspace

log = logging.getLogger(__name__)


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
    before = after = commit.begin(store.patient(), asdict(settings))
    with contextlib.ExitStack() as stack:
        try:
            stages = Stages(before, execution, stack, meter)
            generation = _Build(before, found, settings, execution.retry_failed, stages).generation()
        except StorageError:
            with contextlib.suppress(StorageError):
                commit.require_no_rival(replace(before, store=store))  # a rival's commit sweeps our parts away
            raise
    if generation.videos:
        after = commit.commit(
            before, release=version("patchtrail"), passed_over=found.passed_over, **generation._asdict()
        )
    else:
        Workspace(before.store, commit.work_folder(before)).forget_failures()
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


class _Generation(NamedTuple):
    shards: list[Shard]
    videos: list[Video]
    libraries: dict[str, str]
    own_negatives: bool


class _Build:
    def __init__(
        self, corpus: Corpus, found: Found, settings: BuildSettings, retry_failed: bool, stages: Stages
    ) -> None:
        self._corpus, self._found, self._settings = corpus, found, settings
        self._retry_failed, self._stages = retry_failed, stages
        self._workspace = Workspace(corpus.store, commit.work_folder(corpus))

    def generation(self) -> _Generation:
        for attempt in range(ROUNDS):
            progress = self._workspace.progress()
            plan = BuildPlan(self._found.inputs, self._corpus.videos(), progress, self._retry_failed)
            self._mine(plan, progress)
            rows, parts = plan.entries()
            if not self._corpus.shards_of("triplets") and sum(row.triplets for row in rows) == 1:
                rows, parts = _without_triplets(rows, parts)
            groups = plan_groups(self._corpus, parts, self._settings)
            if (shards := self._stages.mix(self._workspace, groups, progress.shards)) is not None:
                versions = libraries.used(receipt.libraries for receipt in plan.receipts)
                return _Generation(shards, rows, versions, any(group.negatives.own_share for group in groups))
            commit.require_no_rival(self._corpus)
            if attempt + 1 < ROUNDS:
                log.warning("some mined samples were damaged in storage, so their videos are mined again")
        raise StorageError(f"{self._corpus.store.url} keeps damaging what is written to it: check its storage")

    def _mine(self, plan: BuildPlan, progress: Progress) -> None:
        self._stages.paths = [item.location for item in plan.new if not item.problem][:: len(plan.new) // 16 + 1]
        denials = []

        def note(item: Input, outcome: str | Receipt | tasks.Unread) -> None:
            if isinstance(outcome, tasks.Unread):
                plan.set_aside(item, outcome.reason)
                denials.extend([outcome.reason] * outcome.denied)
            elif isinstance(outcome, str):
                plan.identified(item, outcome)
            else:
                plan.mined(item, outcome)

        for item, outcome in self._stages.each("Hashing", partial(tasks.identify, self._workspace), plan.to_identify()):
            note(item, outcome)
        self._require_inputs(plan, progress)
        while items := plan.to_mine():  # again if a file has changed whose copy is among the inputs
            task = partial(tasks.mine, self._workspace, settings=self._settings, limits=self._stages.executor.limits)
            self._workspace.write_plan(len(plan.receipts) + len(items))
            with self._stages.meter("Mining", len(items)) as advance:
                for item, outcome in self._stages.executor.map(task, items):
                    if isinstance(outcome, Crash):
                        outcome = tasks.record_crash(self._workspace, item, outcome)
                    note(item, outcome)
                    advance("")
        if len(denials) == len(self._found.inputs):  # then the credentials are at fault, and no video is
            raise StorageError(denials[0])
        if orphans := plan.orphans():
            log.warning(
                "%d video(s) mined before the stop, such as %s, are no longer among the inputs and are left out",
                len(orphans),
                orphans[0].source,
            )

    def _require_inputs(self, plan: BuildPlan, progress: Progress) -> None:
        """A commit would throw away the work on inputs that are only away for now."""
        gone = [row.source for row in plan.orphans() if self._found.has_gone(row.source)]
        if progress.planned and all(item.problem for item in self._found.inputs):
            gone = [item.source for item in plan.new]
        if gone:
            raise PatchtrailError(
                f"{len(gone)} input(s) have gone since this build began, such as {gone[0]}; what was mined is kept: "
                "bring them back and run this command again, or name only the inputs that remain"
            )


def _without_triplets(rows: list[Video], parts: list[Part]) -> tuple[list[Video], list[Part]]:
    """A corpus's only triplet has nothing to be its negative."""
    return (
        [replace(row, triplets=0, dropped=row.dropped | {"no_negative": 1}) if row.triplets else row for row in rows],
        [part for part in parts if part.stream != "triplets"],
    )
