"""What an `embed` has finished, kept beside its output so that the same command goes on.

A part holds the rows of a run of inputs. It is named FIRST-COUNT-INPUTS-CONTENT.parquet: FIRST hashes the first of
them, with the encoder and the rate, and INPUTS all of them. So a part is used again only for the very same work.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import xxhash

from ...pipeline.inputs.input import Input
from ...shards.base.errors import StorageError
from ...shards.format.records import checksum
from ...shards.storage.ranged_file import open_stored, pieces
from ...shards.storage.store import Store, is_staging

NAME = re.compile(
    r"(?s).*/(?P<first>[0-9a-f]{16})-(?P<count>\d+)-(?P<inputs>[0-9a-f]{16})-(?P<content>[0-9a-f]{16})\.parquet"
)


class Parts:
    def __init__(self, store: Store, out: str, job: str) -> None:
        """`job` is all that decides the rows of an input."""
        self._store, self._job = store, job
        self._folder = f".{out[:50]}.{checksum(out.encode(errors='replace'))[:8]}.parts"
        self._by_first: dict[str, list[re.Match[str]]] = {}
        names = [entry.name for entry in store.entries(self._folder)]
        self._marks = [name for name in names if "/reading-" in name]
        for match in filter(None, map(NAME.fullmatch, names)):
            self._by_first.setdefault(match["first"], []).append(match)

    def find(self, inputs: Sequence[Input], start: int) -> tuple[str, int] | None:
        """A whole part that begins at `inputs[start]`, and how many inputs it holds."""
        for match in self._by_first.get(self._hash(inputs[start : start + 1]), ()):
            count = int(match["count"])
            if match["inputs"] == self._hash(inputs[start : start + count]):
                with self.open(match[0]) as file:
                    if match["content"] == _content_hash(file):
                        return match[0], count
        return None

    def may_begin_at(self, item: Input) -> bool:
        return self._hash([item]) in self._by_first

    def add(self, inputs: Sequence[Input], file: BinaryIO, waits: bool = True) -> str:
        name = (
            f"{self._folder}/{self._hash(inputs[:1])}-{len(inputs)}-{self._hash(inputs)}-{_content_hash(file)}.parquet"
        )
        self._store.patient(waits).write(name, pieces(file))
        return name

    @contextlib.contextmanager
    def attempt(self, item: Input) -> Iterator[int]:
        """Marks an input while it is read, and gives the number of marks that a crash or a kill has left on it."""
        prefix = f"{self._folder}/reading-{self._hash([item])}"
        deaths = sum(name.startswith(prefix) for name in self._marks)
        self._store.write(mark := f"{prefix}-{deaths}", b"")
        try:
            yield deaths
        finally:
            with contextlib.suppress(StorageError):
                self._store.patient(False).delete([mark])

    def open(self, name: str) -> BinaryIO:
        return open_stored(self._store, name)

    def delete(self, names: Sequence[str]) -> None:
        self._store.delete(names)

    def clear(self) -> None:
        store = self._store.patient(False)
        names = [entry.name for entry in store.entries(self._folder)]
        store.delete(name for name in names if NAME.fullmatch(name) or name in self._marks or is_staging(name))

    def _hash(self, inputs: Sequence[Input]) -> str:
        return checksum(" ".join([self._job, *(item.fingerprint for item in inputs)]).encode())[:16]


def _content_hash(file: BinaryIO) -> str:
    digest = xxhash.xxh3_64()
    for piece in pieces(file):
        digest.update(piece)
    return digest.hexdigest()
