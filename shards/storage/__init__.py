"""A folder of files that appear whole or not at all, on a disk or in a bucket."""

import os
import re
from pathlib import Path

from ..base.errors import MissingFileError, UsageError
from .disk import DiskStore, is_staging
from .store import Location, Store

SYSTEM_FILES = (".DS_Store", "Thumbs.db")


def is_url(location: Location) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+]+://", os.fspath(location)) is not None


def open_store(location: Location) -> Store:
    if is_url(location):
        from .bucket import BucketStore

        return BucketStore(os.fspath(location))
    return DiskStore(Path(location).expanduser().absolute())


def read_if_present(store: Store, name: str) -> bytes | None:
    try:
        return store.read(name)
    except MissingFileError:
        return None


def stray_file(store: Store) -> str | None:
    """Some file of a user's in `store`; None if it is as good as empty."""
    if isinstance(store, DiskStore) and store.root.is_file():
        raise UsageError(f"{store.root} is a file: choose a new or empty folder for --out")
    names = (entry.name for entry in store.entries())
    return next((name for name in names if not (is_staging(name) or name.startswith(SYSTEM_FILES))), None)
