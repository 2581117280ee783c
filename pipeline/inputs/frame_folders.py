"""A folder of numbered pictures, which is one video once its frame rate is known."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ...shards.format.records import checksum
from ...shards.storage.disk import disk_stamp
from ..video.reading.from_frames import CODECS

FEWEST_FRAMES = 3
NUMBER = re.compile(r"(\d+)", re.ASCII)


class Frames(NamedTuple):
    paths: list[Path]
    """In the order of their numbers."""
    sizes: list[int]
    stamp: str


def numbered_pictures(children: list[Path]) -> list[Path]:
    """The most that are named alike but for their digits. A picture that is named for another file is its thumbnail."""
    others = {path.stem for path in children if path.suffix.lower() not in (*CODECS, ".txt", ".json", ".xml")}
    alike = defaultdict(list)
    for path in children:
        words = NUMBER.split(path.stem)
        if path.suffix.lower() in CODECS and len(words) > 1 and path.stem not in others and path.name[0] != ".":
            alike[CODECS[path.suffix.lower()], *words[::2]].append((list(map(int, words[1::2])), path))
    most = max((each for _, each in sorted(alike.items())), key=len, default=[])
    return [path for _, path in sorted(most)] if len(most) >= FEWEST_FRAMES else []


def frames_in(folder: Path) -> Frames:
    paths = numbered_pictures(list(folder.iterdir()))
    statuses = [path.stat() for path in paths]
    listing = "/".join(f"{path.name} {disk_stamp(status)}" for path, status in zip(paths, statuses))
    return Frames(paths, [status.st_size for status in statuses], checksum(os.fsencode(listing)))
