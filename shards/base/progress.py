"""How long work reports its progress without knowing where that is shown."""

import contextlib
from collections.abc import Iterator
from typing import Protocol


class Advance(Protocol):
    def __call__(self, note: str, amount: float = 1, total: float | None = None, /) -> None:
        """Some more is done. `note` is short, or empty. `total` is a better guess at how much there is in all."""


class Meter(Protocol):
    def __call__(
        self, label: str, total: int, done: int = 0, unit: str = ""
    ) -> contextlib.AbstractContextManager[Advance]: ...


@contextlib.contextmanager
def silent(label: str, total: int, done: int = 0, unit: str = "") -> Iterator[Advance]:
    yield lambda *_: None
