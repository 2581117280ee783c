"""The store on S3 and Google Cloud Storage."""

import contextlib
import copy
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self, TypeVar

from obstore import exceptions

from ..base.errors import MissingFileError, StorageError, UnreadableError, UsageError
from ..base.stops import deferring_stops
from .bucket_errors import CLIENT_ERRORS, WRONG_REGION, reworded
from .connection import Connection, Listed, connect
from .outages import outlast
from .ranged_file import ReadRange
from .store import Content, Entry, staging_name

TRANSFER_BYTES = 16 << 20

Answer = TypeVar("Answer")


class BucketStore:
    """Holds only its URL, so that no credential travels to a worker with it."""

    def __init__(self, url: str) -> None:
        self._scheme, _, rest = url.partition("://")
        self._bucket, _, prefix = rest.partition("/")
        if self._scheme not in ("s3", "gs"):
            raise UsageError(f"{self._scheme}:// is not supported: give a path, or an s3:// or gs:// URL")
        if not re.fullmatch(r"[\w.-]+", self._bucket, re.ASCII):  # not echoed: it may be KEY:SECRET@bucket
            raise UsageError(f"write the URL as {self._scheme}://BUCKET/PATH, and put credentials in the environment")
        self.prefix = prefix.strip("/")
        self.url = f"{self._scheme}://{self._bucket}/{self.prefix}".rstrip("/")
        self._patient = False

    def patient(self, waits: bool = True) -> Self:
        store = copy.copy(self)
        store._patient = waits
        return store

    def read(self, name: str) -> bytes:
        return self._ask("read", name, lambda to: bytes(to.client.get(self._key(name)).bytes()))

    def read_range(self, name: str, start: int, stop: int) -> bytes | memoryview:
        def read(to: Connection) -> bytes | memoryview:
            try:
                return memoryview(to.client.get_range(self._key(name), start=start, end=stop))
            except exceptions.GenericError as error:
                if "status code: 5" not in str(error) and start >= to.client.head(self._key(name))["size"]:
                    return b""
                raise

        return self._ask("read", name, read)

    def pinned(self, name: str, stamp: str = "") -> tuple[int, ReadRange]:
        """A file's size, and a way to read it that fails if it is replaced."""
        found = self._ask("read", name, lambda to: to.client.head(self._key(name)))
        if stamp and stamp != _entry(name, found).stamp:
            raise UnreadableError(f"cannot read {self._place(name)}: it changed after it was listed")

        def read_range(start: int, stop: int) -> memoryview:
            options: Any = {"range": (start, min(stop, found["size"])), "if_match": found["e_tag"]}
            return self._ask(
                "read", name, lambda to: memoryview(to.client.get(self._key(name), options=options).bytes())
            )

        return found["size"], read_range

    def download(self, name: str) -> Iterator[bytes | memoryview]:
        """The file in pieces, each a request of its own, so that a fault costs only a piece."""
        size, read_range = self.pinned(name)
        return (read_range(start, start + TRANSFER_BYTES) for start in range(0, size, TRANSFER_BYTES))

    def write(self, name: str, content: Content) -> None:
        if isinstance(content, bytes):
            self._ask("write", name, lambda to: to.client.put(self._key(name), content, max_concurrency=4))
            return

        def upload(to: Connection) -> None:
            spool.seek(0)
            to.client.put(self._key(name), iter(partial(spool.read, TRANSFER_BYTES), b""), max_concurrency=4)

        with tempfile.TemporaryFile() as spool:  # a second attempt needs the content again
            spool.writelines(content)
            self._ask("write", name, upload)

    def write_together(self, files: Mapping[str, bytes], dropping: Iterable[str] = ()) -> None:
        staged = {name: staging_name(name) for name in files}

        hasty = self.patient(False)

        def publish(name: str, to: Connection) -> None:
            to.client.copy(self._key(staged[name]), self._key(name))

        @deferring_stops()
        def publish_all() -> None:
            for name in files:
                hasty._ask("write", name, partial(publish, name))
            hasty.delete(dropping)

        try:
            for name, content in files.items():
                self.write(staged[name], content)
            self._persist(publish_all)
        finally:
            with contextlib.suppress(StorageError):
                hasty.delete(staged.values())

    def create(self, name: str, content: bytes) -> bool:
        def create(to: Connection) -> bool:
            try:
                to.client.put(self._key(name), content, mode="create")
            except exceptions.AlreadyExistsError:
                return False
            return True

        return self._ask("write", name, create)

    def entries(self, folder: str = "") -> Iterator[Entry]:
        prefix, after = self._key(folder), ""
        pages: list[Iterator[Any]] = []

        def next_page(to: Connection) -> Listed | None:
            """A listing that has failed is left out of `pages`, so another attempt begins anew after the last key."""
            listing = (
                pages.pop() if pages else iter(to.client.list(prefix or None, offset=after or None, chunk_size=1000))
            )
            try:
                page = next(listing, None)
            except exceptions.InvalidPathError:
                listing = to.list_any_keys(prefix and f"{prefix}/", after)
                page = next(listing, None)
            pages.append(listing)
            return page

        while (page := self._ask("list", folder, next_page)) is not None:
            for found in page:
                after = found["path"]
                if after != self.prefix:  # consoles make an empty object that stands for the folder itself
                    yield _entry(after.removeprefix(self.prefix and f"{self.prefix}/"), found)

    def entry(self, name: str) -> Entry:
        return _entry(name, self._ask("read", name, lambda to: to.client.head(self._key(name))))

    def delete(self, names: Iterable[str]) -> None:
        keys = [self._key(name) for name in names]
        with contextlib.suppress(MissingFileError):
            self._ask("delete in", "", lambda to: to.client.delete(keys))

    def _key(self, name: str) -> str:
        return f"{self.prefix}/{name}".strip("/")

    def _place(self, name: str) -> str:
        return f"{self.url}/{name}".rstrip("/")

    def _ask(self, verb: str, name: str, request: Callable[[Connection], Answer]) -> Answer:
        def once() -> Answer:
            connection = None
            try:
                connection = connect(self._scheme, self._bucket)
                try:
                    return request(connection)
                except exceptions.GenericError as error:
                    if WRONG_REGION.search(str(error)) and connection.follow_region():
                        return request(connection)
                    raise
            except CLIENT_ERRORS as error:  # not chained: it may quote a key
                anonymous = connection is not None and connection.anonymous
                raise reworded(error, f"cannot {verb} {self._place(name)}", anonymous) from None

        return self._persist(once)

    def _persist(self, request: Callable[[], Answer]) -> Answer:
        return outlast(request) if self._patient else request()


def _entry(name: str, found: Mapping[str, Any]) -> Entry:
    return Entry(name, found["size"], f"{found['size']}-{found['e_tag']}".replace('"', ""))
