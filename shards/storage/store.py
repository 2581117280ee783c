"""What every store offers, wherever its files lie."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

Location = str | os.PathLike[str]
Content = bytes | Iterable[bytes]


class Entry(NamedTuple):
    name: str
    """The path from the store's root."""
    size: int
    stamp: str
    """Changes when the file does."""


class Store(Protocol):
    """Every method raises `StorageError` for a fault, and `MissingFileError` for an absent file."""

    @property
    def url(self) -> str: ...

    def read(self, name: str) -> bytes: ...

    def read_range(self, name: str, start: int, stop: int) -> bytes | memoryview:
        """Bytes `start` to `stop`, or fewer if the file ends sooner."""
        ...

    def write(self, name: str, content: Content) -> None: ...

    def create(self, name: str, content: bytes) -> bool:
        """Write `name` only if nobody has; say whether this call did."""
        ...

    def entries(self, folder: str = "") -> Iterator[Entry]:
        """Every file below `folder`, in no order."""
        ...

    def delete(self, names: Iterable[str]) -> None: ...
