"""Get at an input's bytes, wherever it lies, and name them by their hash."""

import contextlib
import tempfile
from collections.abc import Iterator
from typing import BinaryIO, cast

import xxhash

from ...shards.base.errors import StorageError
from ...shards.storage import is_url
from ...shards.storage.bucket import BucketStore

READ_STEP_BYTES = 1 << 20


@contextlib.contextmanager
def fetch(location: str) -> Iterator[tuple[BinaryIO, str]]:
    """An open file and its hash. A remote one is spooled to a temporary file that even a kill removes."""
    remote, digest = is_url(location), xxhash.xxh3_128()
    with contextlib.ExitStack() as stack:
        try:
            if remote:
                file = stack.enter_context(tempfile.TemporaryFile())
                for piece in BucketStore(location).download(""):
                    digest.update(piece)
                    file.write(piece)
            else:
                file = stack.enter_context(open(location, "rb"))
                while piece := file.read(READ_STEP_BYTES):
                    digest.update(piece)
            file.seek(0)
        except OSError as error:
            what = f"spool {location} in {tempfile.gettempdir()}" if remote else f"read {location}"
            raise StorageError(f"cannot {what}: {error.strerror}") from error
        yield cast(BinaryIO, file), digest.hexdigest()
