"""What every store offers, wherever its files lie."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol, Self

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

    def patient(self, waits: bool = True) -> Self:
        """The same store, which waits out an outage and does not fail. For once work is under way."""
        ...

    def read(self, name: str) -> bytes: ...

    def read_range(self, name: str, start: int, stop: int) -> bytes | memoryview:
        """Bytes `start` to `stop`, or fewer if the file ends sooner."""
        ...

    def write(self, name: str, content: Content) -> None: ...

    def write_together(self, files: Mapping[str, bytes], dropping: Iterable[str] = ()) -> None:
        """Replace none of the files, and delete none of `dropping`, until all are safely stored."""
        ...

    def entry(self, name: str) -> Entry: ...

    def create(self, name: str, content: bytes) -> bool:
        """Write `name` only if nobody has; say whether this call did."""
        ...

    def entries(self, folder: str = "") -> Iterator[Entry]:
        """Every file below `folder`, in no order."""
        ...

    def delete(self, names: Iterable[str]) -> None: ...


def staging_name(name: str) -> str:
    """Short enough for a disk, however long `name` is."""
    folder, slash, last = name.rpartition("/")
    return f"{folder}{slash}{last[:50]}.{secrets.token_hex(6)}.partial"


def is_staging(name: str) -> bool:
    """Whether `name` is a write in progress, or the remains of one."""
    return re.search(r"\.[0-9a-f]{12}\.partial$", name) is not None
