"""Know a recording again once it has grown, so that only its new part is mined."""

from collections.abc import Iterable

import xxhash

from ...shards.format.records import Video, checksum
from ...shards.storage.ranged_file import STEP_BYTES
from .source import Source

MIDDLE_BYTES = 64 << 10
FEWEST_VALUES = 32
"""Bytes of fewer different values may be padding, which any two files could share."""


def middle_hash(source: Source, size: int) -> str | None:
    """Of the file as it was at that size. A recorder that appends may rewrite its header, but not its middle."""
    with source.open() as file:
        file.seek(size // 2)
        middle = file.read(min(MIDDLE_BYTES, size // 4))
    return checksum(middle) if len(set(middle[::16])) >= FEWEST_VALUES else None


def grown_from(source: Source, earlier: Iterable[Video]) -> Video | None:
    """The first of these rows whose file is how this one begins."""

    def matches(row: Video) -> bool:
        if row.middle_hash:
            return middle_hash(source, row.bytes) == row.middle_hash
        return _prefix_hash(source, row.bytes) == row.file_hash

    return next((row for row in earlier if row.bytes < source.size and matches(row)), None)


def _prefix_hash(source: Source, size: int) -> str:
    digest = xxhash.xxh3_128()
    with source.open() as file:
        for start in range(0, size, STEP_BYTES):
            digest.update(file.read(min(STEP_BYTES, size - start)))
    return digest.hexdigest()
