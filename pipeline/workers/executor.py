"""What a build asks of whatever runs its tasks, and the runner that needs no Ray."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from ...shards.storage.store import Store
from .watchdog import Limits

Item = TypeVar("Item")
Result = TypeVar("Result")


class Crash(NamedTuple):
    """The outcome of a task that took its worker down at every attempt, on a node that stayed up."""

    attempts: int
    out_of_memory: bool


class Executor(Protocol):
    limits: Limits | None
    """When a task should end its own process. None where that process is the caller's."""

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result | Crash]]:
        """Each item with its outcome, as they finish. Items are started in the order given."""
        ...

    def require_access(self, store: Store, name: str, inputs: list[str]) -> None:
        """From now on, refuse any worker that cannot read `name` in `store`, or these input paths."""
        ...


class InProcess:
    limits: Limits | None = None

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result | Crash]]:
        return ((item, task(item)) for item in items)

    def require_access(self, store: Store, name: str, inputs: list[str]) -> None:
        """This process has already read them all."""
