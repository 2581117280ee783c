"""Run the stages of a job that writes a generation: a build, a link or a removal."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Protocol, TypeVar

from ..shards.base.errors import PatchtrailError
from ..shards.base.progress import Meter
from ..shards.corpus import CLAIM, MANIFEST, Corpus
from ..shards.format.records import Shard
from ..shards.verify import check_shard
from .mix import Group, mix
from .settings import Execution
from .workers import cluster
from .workers.executor import Crash, Executor, InProcess, Item, Result
from .workers.workspace import Workspace

ROUNDS = 3
"""A part that is found damaged is made again, in all this many times."""


class HasName(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=HasName)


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

    def mix(self, workspace: Workspace, groups: list[Group], mixed_before: dict[str, Shard]) -> list[Shard] | None:
        """None if a part was damaged."""
        mixed = list(filter(None, self.write("Mixing", partial(mix, workspace), groups, mixed_before)))
        return mixed if len(mixed) == len(groups) else None
