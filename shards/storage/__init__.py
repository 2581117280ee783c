"""A folder of files that appear whole or not at all, on a disk or in a bucket."""

import os
import re
from pathlib import Path

from ..base.errors import MissingFileError, UsageError
from .disk import DiskStore
from .store import Location, Store, is_staging

SYSTEM_FILES = (".DS_Store", "Thumbs.db")


def is_url(location: Location) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+]+://", os.fspath(location)) is not None


def open_store(location: Location) -> Store:
    if is_url(location):
        from .bucket import BucketStore

        return BucketStore(os.fspath(location))
    return DiskStore(local_path(location).absolute())


def open_parent(location: Location) -> tuple[Store, str]:
    """The store that holds a file, and the file's name in it."""
    store = open_store(location)
    if isinstance(store, DiskStore):
        if store.root.is_dir():
            raise UsageError(f"{store.root} is a folder: name a file")
        return DiskStore(store.root.parent), store.root.name
    folder, _, name = store.url.rpartition("/")
    if not is_url(folder):
        raise UsageError(f"{store.url} is a bucket: name a file in it")
    return open_store(folder), name


def local_path(location: Location) -> Path:
    """With `~` expanded, unless a file is really called `~something`."""
    name = os.fspath(location)
    if is_url(name):
        raise UsageError(f"{name.partition(':')[0]}:// cannot be used here: give a path on a disk, not a URL")
    try:
        if not name.strip() or b"\0" in os.fsencode(name):
            raise ValueError
        return Path(name) if name[:2] != "~/" and os.path.lexists(name.partition("/")[0]) else Path(name).expanduser()
    except ValueError:
        raise UsageError(f"{name!r} is not a path: check how it is written, or the variable that holds it") from None
    except RuntimeError:
        raise UsageError(f"{name} begins with the home of no known user: check the name after ~") from None


def read_if_present(store: Store, name: str) -> bytes | None:
    try:
        return store.read(name)
    except MissingFileError:
        return None


def stray_file(store: Store, ours: tuple[str, ...] = ()) -> str | None:
    """Some file of a user's in `store`; None if it is as good as empty. Names that begin as `ours` do not count."""
    if isinstance(store, DiskStore) and os.path.exists(store.root) and not store.root.is_dir():
        raise UsageError(f"{store.root} is a file: choose a new or empty folder for --out")
    names = (entry.name for entry in store.entries())
    return next((name for name in names if not (is_staging(name) or name.startswith(SYSTEM_FILES + ours))), None)
