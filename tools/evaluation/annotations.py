"""Read a MOTChallenge track file: rows of frame, identity, x, y, width and height, and perhaps more."""

import math
import re
from collections import defaultdict
from pathlib import Path

from ...shards.base.errors import UsageError
from ...shards.base.text import decoded
from ...shards.storage.disk import DiskStore

Box = tuple[float, float, float, float]
Truth = dict[int, dict[int, Box]]
"""By frame number, from 1, and then by identity."""

COLUMNS = "frame, identity, x, y, width, height"


def read_truth(path: Path) -> Truth:
    """Rows with no identity (-1), or marked to be ignored (0 in the seventh column), are left out."""
    text = decoded(path, DiskStore(path.parent).read(path.name))
    truth: Truth = defaultdict(dict)
    rows = 0
    for number, line in enumerate(text.splitlines(), 1):
        cells = _cells(line)
        if not any(cells) or line.lstrip().startswith("#") or not (rows or _is_number(cells[0])):
            continue  # a blank, a comment, or a title or header above the rows
        rows += 1
        if len(cells) < 6 or not all(map(_is_number, cells[:6])):
            raise UsageError(f"{path}, line {number}: {line.strip()[:80]!r} is not a track's row: write {COLUMNS}")
        frame, identity, x, y, width, height = map(float, cells[:6])
        if frame < 1 or frame % 1 or identity % 1:
            raise UsageError(
                f"{path}, line {number}: write the frame as a whole number from 1, and the identity as one"
            )
        if identity < 0 or min(width, height) <= 0 or (cells[6:] and _is_number(cells[6]) and not float(cells[6])):
            continue
        if truth[int(frame)].setdefault(int(identity), (x, y, width, height)) != (x, y, width, height):
            raise UsageError(f"{path}, line {number}: identity {identity:g} has two boxes in frame {frame:g}: keep one")
    if not truth:
        raise UsageError(f"{path} has no boxes with an identity: write rows of {COLUMNS}; in CVAT, draw tracks")
    return dict(truth)


def _cells(line: str) -> list[str]:
    """Where commas do not separate, they are decimal."""
    separator = next((each for each in ";\t," if each in line.strip()), None)
    return [re.sub(r"[\s\"]", "", cell).replace(",", ".") for cell in line.split(separator)]


def _is_number(cell: str) -> bool:
    try:
        return math.isfinite(float(cell))
    except ValueError:
        return False
