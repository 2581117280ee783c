"""What a corpus already knows of a build's inputs."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import pyarrow as pa

from ...shards.base.errors import UsageError
from ...shards.format.records import MINED, RowKey, Video
from ...shards.format.tables import videos_with
from ...shards.remove import Barrier, spellings_of
from ..inputs.input import Input
from ..settings import Execution

log = logging.getLogger(__name__)

MOST_EARLIER, MOST_REMOVED = 8, 64
"""A file is compared with this many of the latest that had its name, and with this many of the latest removed."""


class History:
    def __init__(self, catalog: pa.Table, inputs: Sequence[Input], execution: Execution) -> None:
        self._catalog, self._retry_failed = catalog, execution.retry_failed
        self.rows: dict[RowKey, list[Video]] = defaultdict(list)
        """Those of the inputs, oldest first."""
        for row in (known := self.rows_with("source", [item.source for item in inputs])):
            self.rows[row.key].append(row)
        self._originals = self.mined(row.video for row in known if row.status == "duplicate")
        self._removed = self.rows_with("status", ["removed"])
        self._removed_by_source: dict[str, list[Video]] = defaultdict(list)
        for row in self._removed:
            self._removed_by_source[row.source].append(row)
        self._barrier, self._readmitted = Barrier(self._removed), _named(execution.readmit, inputs)

    def recorded(self, item: Input) -> Video | None:
        """Its row, if it needs no reading. A video may be deleted once it has been mined."""
        rows = self.rows[item.key][::-1]
        if item.problem:
            return next((row for row in rows if row.status != "failed"), None)
        row = next((row for row in rows if row.stamp == item.stamp), None)
        if not any(each.status in MINED for each in rows):  # one that was removed unread is known by its name alone
            row = next((each for each in rows if each.status == "removed" and not each.video), row)
        return None if row is None or self.is_tried_again(row) else row

    def is_tried_again(self, row: Video) -> bool:
        return {"failed": self._retry_failed, "removed": row.source in self._readmitted}.get(row.status, False)

    def barring(self, item: Input, file_hash: str | None) -> Video | None:
        return None if item.source in self._readmitted else self._barrier.against(file_hash, item.scope)

    def earlier(self, item: Input) -> tuple[Video, ...]:
        """The rows of smaller files that this may have grown from, the largest first."""
        own = (self._originals.get(str(row.video), row) for row in self.rows[item.key][::-1] if row.bytes < item.size)
        rows = list(islice((row for row in own if row.status in MINED), MOST_EARLIER))
        if item.source not in self._readmitted:
            others = (row for row in self._removed[-MOST_REMOVED:] if row.middle_hash and row.source != item.source)
            removed = (*self._removed_by_source.get(item.source, ()), *others)
            rows += (row for row in removed if 0 < row.bytes < item.size and row.scope.overlaps(item.scope))
        return tuple(sorted(rows, key=lambda row: -row.bytes))

    def continued(self, row: Video) -> Iterator[Video]:
        """The rows of the file as it was before each time that it grew."""
        before = {each.video: each for each in self.rows[row.key]}
        while row.continues and (earlier := before.pop(row.continues, None)):
            yield (row := earlier)

    def mined(self, videos: Iterable[str | None]) -> dict[str, Video]:
        return {str(row.video): row for row in self.rows_with("video", videos) if row.status in MINED}

    def warn_of_overlaps(self, new: Sequence[Video]) -> None:
        by_file = defaultdict(list)
        for row in (*self.rows_with("file_hash", (str(row.file_hash) for row in new)), *new):
            if row.status in MINED:
                by_file[row.file_hash].append(row)
        for row in new:
            rows = by_file[row.file_hash]
            if other := next((each for each in rows[: rows.index(row)] if each.scope.overlaps(row.scope)), None):
                log.warning(
                    "two rows of %s overlap in time, so that footage is stored twice. To correct a row's times, "
                    "`patchtrail remove` the video %s, and build again with `--readmit %s`",
                    *(row.source, other.video, row.source),
                )

    def rows_with(self, column: str, values: Iterable[str | int | None]) -> list[Video]:
        return videos_with(self._catalog, column, values)


def _named(name: str, inputs: Sequence[Input]) -> set[str]:
    """The sources that are this file, or are in this folder."""
    if not name:
        return set()
    folders = tuple(f"{each.rstrip('/')}/" for each in spellings_of(name))
    if not (sources := {item.source for item in inputs if f"{item.source}/".startswith(folders)}):
        raise UsageError(f"--readmit {folders[0][:-1]} is none of the inputs: give a video among them, or its folder")
    return sources
