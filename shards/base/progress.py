"""How long work reports its progress without knowing where that is shown."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Protocol

Advance = Callable[[str], None]
"""Called once for each unit done, with a short note or an empty one."""


class Meter(Protocol):
    def __call__(self, label: str, total: int, done: int = 0) -> contextlib.AbstractContextManager[Advance]: ...


@contextlib.contextmanager
def silent(label: str, total: int, done: int = 0) -> Iterator[Advance]:
    yield lambda note: None
