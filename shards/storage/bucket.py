"""The store on S3 and Google Cloud Storage."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator
from datetime import timedelta

from obstore import exceptions
from obstore.store import GCSStore, S3Store

from ..base.errors import MissingFileError, StorageError, UsageError
from .store import Content, Entry

DOWNLOAD_STEP_BYTES = 16 << 20
RETRIES = 8
LONGEST_BACKOFF = timedelta(seconds=5)


class BucketStore:
    """Holds only its URL, so that no credential travels to a worker with it."""

    def __init__(self, url: str) -> None:
        self._scheme, _, rest = url.partition("://")
        self._bucket, _, prefix = rest.partition("/")
        if self._scheme not in ("s3", "gs"):
            raise UsageError(f"{self._scheme}:// is not supported: give a path, or an s3:// or gs:// URL")
        if not re.fullmatch(r"[\w.-]+", self._bucket):  # not echoed: it may be KEY:SECRET@bucket
            raise UsageError(f"write the URL as {self._scheme}://BUCKET/PATH, and put credentials in the environment")
        self.prefix = prefix.strip("/")
        self.url = f"{self._scheme}://{self._bucket}/{self.prefix}".rstrip("/")

    def read(self, name: str) -> bytes:
        with self._client("read", name) as client:
            return bytes(client.get(self._key(name)).bytes())

    def read_range(self, name: str, start: int, stop: int) -> bytes | memoryview:
        with self._client("read", name) as client:
            try:
                return memoryview(client.get_range(self._key(name), start=start, end=stop))
            except exceptions.GenericError:
                if start >= client.head(self._key(name))["size"]:
                    return b""
                raise

    def download(self, name: str) -> Iterator[bytes | memoryview]:
        """The file in pieces, each a request of its own, so that a fault costs only a piece."""
        with self._client("read", name) as client:
            found = client.head(self._key(name))
            for start in range(0, found["size"], DOWNLOAD_STEP_BYTES):
                span = (start, min(start + DOWNLOAD_STEP_BYTES, found["size"]))
                piece = client.get(self._key(name), options={"range": span, "if_match": found["e_tag"]})
                yield memoryview(piece.bytes())

    def write(self, name: str, content: Content) -> None:
        with self._client("write", name) as client:
            client.put(self._key(name), content, max_concurrency=4)

    def create(self, name: str, content: bytes) -> bool:
        with self._client("write", name) as client:
            try:
                client.put(self._key(name), content, mode="create")
            except exceptions.AlreadyExistsError:
                return False
            return True

    def entries(self, folder: str = "") -> Iterator[Entry]:
        with self._client("list", folder) as client:
            for page in client.list(self._key(folder) or None, chunk_size=1000):
                for found in page:
                    name = found["path"].removeprefix(self.prefix).lstrip("/")
                    if name:  # consoles make an empty object that stands for the folder itself
                        yield Entry(name, found["size"], f"{found['size']}-{found['e_tag']}".replace('"', ""))

    def entry(self, name: str) -> Entry:
        with self._client("read", name) as client:
            found = client.head(self._key(name))
            return Entry(name, found["size"], f"{found['size']}-{found['e_tag']}".replace('"', ""))

    def delete(self, names: Iterable[str]) -> None:
        keys = [self._key(name) for name in names]
        with self._client("delete in", "") as client, contextlib.suppress(FileNotFoundError):
            client.delete(keys)

    def _key(self, name: str) -> str:
        return f"{self.prefix}/{name}".strip("/")

    @contextlib.contextmanager
    def _client(self, verb: str, name: str) -> Iterator[S3Store | GCSStore]:
        """The bucket's client, with its errors reworded. They are not chained: they may quote a key."""
        what = f"cannot {verb} {f'{self.url}/{name}'.rstrip('/')}"
        try:
            yield _connect(self._scheme, self._bucket, _cloud_environment())
        except (exceptions.BaseError, OSError, ValueError) as error:
            text = str(error)
            denied = isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError)
            if "NoSuchBucket" in text:
                raise StorageError(f"{what}: the bucket does not exist; check its name, or create it") from None
            if denied or "403 Forbidden" in text:
                raise StorageError(f"{what}: access denied; check the credentials and their rights") from None
            if isinstance(error, FileNotFoundError):
                raise MissingFileError(f"{what}: no such object") from None
            raise StorageError(f"{what}: {_without_secrets(text.partition(chr(10))[0])}") from None


def _cloud_environment() -> tuple[tuple[str, str], ...]:
    return tuple((name, os.environ[name]) for name in os.environ if name.startswith(("AWS_", "GOOGLE_")))


@functools.lru_cache(maxsize=16)
def _connect(scheme: str, bucket: str, environment: tuple[tuple[str, str], ...]) -> S3Store | GCSStore:
    """One client, and so one pool of connections, for each bucket and set of credentials."""
    plain = any("ENDPOINT" in name and value.startswith("http://") for name, value in environment)
    kind = S3Store if scheme == "s3" else GCSStore
    return kind(
        bucket,
        client_options={"allow_http": plain, "timeout": timedelta(minutes=2)},
        retry_config={"max_retries": RETRIES, "backoff": {"max_backoff": LONGEST_BACKOFF}},
    )


def _without_secrets(text: str) -> str:
    for name, value in _cloud_environment():
        if value and re.search("KEY|SECRET|TOKEN", name):
            text = text.replace(value, "[hidden]")
    return re.sub(r"://[^/\s]*@", "://", text)
