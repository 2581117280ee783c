"""Get at an input's bytes, wherever it lies, and name them by their hash."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Iterator
from typing import BinaryIO, cast

import xxhash

from ...shards.base.errors import DeniedError, MissingFileError, StorageError, UnreadableError
from ...shards.storage import is_url, open_store
from ...shards.storage.bucket import BucketStore
from ...shards.storage.disk import disk_stamp, open_regular
from ...shards.storage.ranged_file import open_stored, ranged_file
from .finding import Input, folder_has_gone

BLOCK_BYTES = 256 << 10
BLOCKS_HELD = 8
CHANGED = "it changed while it was read; run the command again once it is still"


@contextlib.contextmanager
def fetch(item: Input) -> Iterator[tuple[BinaryIO, str]]:
    """An open file and its hash. If the block ends well, then all that it read was what had been hashed.

    Raises `UnreadableError` if just this input is not to be had as it was listed.
    """
    with _download(item) if is_url(item.location) else _hold(item) as fetched:
        yield fetched


def peek(item: Input) -> BinaryIO:
    """An open file of which only what is read is fetched."""
    return open_stored(open_store(item.location), "") if is_url(item.location) else _open(item)


@contextlib.contextmanager
def _download(item: Input) -> Iterator[tuple[BinaryIO, str]]:
    """Into a temporary file that even a kill removes."""
    digest = xxhash.xxh3_128()
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(tempfile.TemporaryFile())
            for piece in BucketStore(item.location).patient().download("", item.stamp):
                digest.update(piece)
                file.write(piece)
            file.seek(0)
        except MissingFileError:
            raise UnreadableError("no such file") from None
        except OSError as error:
            raise StorageError(f"cannot spool {item.source} in {tempfile.gettempdir()}: {error.strerror}") from error
        yield cast(BinaryIO, file), digest.hexdigest()


@contextlib.contextmanager
def _hold(item: Input) -> Iterator[tuple[BinaryIO, str]]:
    """The file is read twice, and may change in between. So each block is checked, which relies on no clock."""
    digest, block_hashes, changed = xxhash.xxh3_128(), [], False

    def read_block(number: int) -> bytes:
        try:
            return os.pread(file.fileno(), BLOCK_BYTES, number * BLOCK_BYTES)
        except OSError as error:
            raise StorageError(f"cannot read {item.source}: {error.strerror}") from error

    @functools.lru_cache(BLOCKS_HELD)
    def checked_block(number: int) -> bytes:
        nonlocal changed
        block = read_block(number)[: size - number * BLOCK_BYTES]  # a recording that only grows is as good as it was
        changed |= xxhash.xxh3_64_intdigest(block) != block_hashes[number]
        return b"" if changed else block

    def read_range(start: int, stop: int) -> memoryview:
        number, offset = divmod(start, BLOCK_BYTES)
        return memoryview(checked_block(number))[offset : offset + stop - start]

    with _open(item) as file:
        stamp, size = disk_stamp(status := os.fstat(file.fileno())), status.st_size
        for number in range(-(-size // BLOCK_BYTES)):
            digest.update(block := read_block(number))
            block_hashes.append(xxhash.xxh3_64_intdigest(block))
        if {item.stamp or stamp, disk_stamp(os.fstat(file.fileno()))} != {stamp}:
            raise UnreadableError(CHANGED)
        try:
            yield ranged_file(read_range, size, item.source, BLOCK_BYTES), digest.hexdigest()
        except Exception:
            if not changed:  # otherwise the change is the cause
                raise
        if changed:
            raise UnreadableError(CHANGED)


def _open(item: Input) -> BinaryIO:
    try:
        return open_regular(item.location)
    except PermissionError:
        raise DeniedError(f"no permission to read {item.source}") from None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not folder_has_gone(item.location):
            raise UnreadableError("no such file") from None
        raise StorageError(
            f"cannot read {item.source} ({error.strerror}): check its drive, then run this again"
        ) from error
