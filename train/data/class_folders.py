"""Labelled pictures, as a folder with one subfolder for each class."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch

from ...shards.base.cpus import available_cpus
from ...shards.base.errors import UsageError
from ...shards.base.text import storable
from .pictures import PICTURE_SUFFIXES, Preprocessing

CHUNK_PICTURES = 128
STILL_SUFFIXES = PICTURE_SUFFIXES | {".gif"}


class ClassFolders(NamedTuple):
    """A folder with one subfolder a class."""

    classes: list[str]
    files: list[tuple[Path, str]]

    @classmethod
    def scan(cls, folder: Path, other_suffixes: Collection[str] = ()) -> "ClassFolders":
        if not folder.is_dir():
            raise UsageError(f"there is no folder {folder}: check the path")
        files = [
            (file, storable(subfolder.name))
            for subfolder in sorted(folder.iterdir())
            for file in sorted(subfolder.rglob("*"))
            if file.suffix.lower() in STILL_SUFFIXES.union(other_suffixes)
            and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
        ]
        if not files:
            raise UsageError(f"{folder} has no labelled pictures: give it one subfolder of pictures for each class")
        return cls(sorted({name for _, name in files}), files)

    def chunks(self, preprocessing: Preprocessing) -> Iterator[tuple[torch.Tensor, Sequence[str]]]:
        """The readable pictures, a few at a time, with their classes."""
        any_read = False
        with ThreadPoolExecutor(available_cpus()) as pool:
            for start in range(0, len(self.files), CHUNK_PICTURES):
                paths, names = zip(*self.files[start : start + CHUNK_PICTURES])
                read = [pair for pair in zip(pool.map(preprocessing.read, paths, paths), names) if pair[0] is not None]
                if read:
                    any_read, (pictures, names) = True, zip(*read)
                    yield torch.stack(pictures), names
        if not any_read:
            raise UsageError(f"no picture beside {self.files[0][0]} can be read: use JPEG, PNG or WebP")
