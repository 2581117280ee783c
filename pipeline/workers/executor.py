"""What a build asks of whatever runs its tasks, and the runner that needs no Ray."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, TypeVar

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


class InProcess:
    limits: Limits | None = None

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result | Crash]]:
        return ((item, task(item)) for item in items)
