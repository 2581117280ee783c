"""Run the stages of a job that writes a generation: a build, a link or a removal."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Protocol, TypeVar

from ...shards import commit
from ...shards.base.errors import PatchtrailError, StorageError
from ...shards.base.progress import Meter
from ...shards.corpus import CLAIM, MANIFEST, Corpus
from ...shards.format.records import Shard
from ...shards.verify import check_shard
from ..mix import mix, plan_groups
from ..settings import BuildSettings, Execution
from ..workspace.folder import Progress, Workspace
from ..workspace.receipts import Part
from . import cluster
from .executor import Crash, Executor, InProcess, Item, Result

log = logging.getLogger(__name__)

ROUNDS = 3
"""A part that is found damaged is made again, in all this many times."""


class HasName(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=HasName)


class Mixed(NamedTuple):
    shards: list[Shard]
    own_negatives: bool


class Stages:
    def __init__(self, corpus: Corpus, execution: Execution, stack: contextlib.ExitStack, meter: Meter) -> None:
        """`corpus` is the one being written. Ray, if it is needed, lasts as long as `stack`."""
        self._corpus, self._execution, self._stack, self.meter = corpus, execution, stack, meter
        self.paths: list[str] = []
        """Some of the files that every worker must be able to see."""

    @cached_property
    def executor(self) -> Executor:
        """Started on first use, so that a rerun with nothing to do never waits for Ray."""
        if self._execution.workers == 0:
            return InProcess()
        executor = self._stack.enter_context(cluster.connect(self._execution.workers, self._execution.address))
        executor.require_access(self._corpus.store, MANIFEST if self._corpus.generations else CLAIM, self.paths)
        return executor

    def each(self, label: str, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
        """For tasks that decode nothing, so that a crash is the machine's fault and no video's."""
        if not items:
            return
        executor = self.executor
        with self.meter(label, len(items)) as advance:
            for item, outcome in executor.map(task, items):
                if isinstance(outcome, Crash):
                    raise PatchtrailError(
                        f"workers keep dying while {label.lower()}: check their memory, then run this command again"
                    )
                yield item, outcome
                advance("")

    def write(
        self, label: str, task: Callable[[Named], Shard | None], jobs: Sequence[Named], before: dict[str, Shard]
    ) -> list[Shard | None]:
        """Each job's shard. One that was written `before`, under the job's name, is kept if it is still whole."""
        finished = [before[job.name] for job in jobs if job.name in before]
        checked = self.each("Checking", partial(check_shard, self._corpus.store), finished)
        whole = {shard for shard, faults in checked if not faults}
        shards: dict[str, Shard | None] = {name: shard for name, shard in before.items() if shard in whole}
        shards |= {
            job.name: shard for job, shard in self.each(label, task, [job for job in jobs if job.name not in shards])
        }
        return [shards[job.name] for job in jobs]

    def rounds(self, workspace: Workspace) -> Iterator[Progress]:
        """What is stored so far, and again each time that the caller finds damage and so asks for more."""
        for number in range(ROUNDS):
            if number:
                log.warning("some samples were damaged in storage, so they are made again")
            yield workspace.progress()
            commit.require_no_rival(self._corpus)
        raise StorageError(f"{self._corpus.store.url} keeps damaging what is written to it: check its storage")

    def mix(self, workspace: Workspace, parts: list[Part], progress: Progress) -> Mixed | None:
        """None if a part was damaged."""
        groups = plan_groups(self._corpus, parts, BuildSettings(**self._corpus.settings))
        shards = list(filter(None, self.write("Mixing", partial(mix, workspace), groups, progress.shards)))
        return Mixed(shards, any(group.negatives.own_share for group in groups)) if len(shards) == len(groups) else None
