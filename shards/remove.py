"""Which rows a removal takes, and what it keeps out afterwards."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa

from .base.errors import UsageError
from .base.text import storable
from .columns import Where, matching
from .format.records import Scope, Video
from .format.tables import video_records, videos_with
from .storage import is_url
from .storage.web import public

REASON = "it was removed; `build --readmit SOURCE` takes it back"


class Barrier:
    """The footage that has been removed. It is known by its bytes, so no other name gets it back in."""

    def __init__(self, removed: Iterable[Video]) -> None:
        self._by_file: dict[str | None, list[Video]] = defaultdict(list)
        for row in removed:
            self._by_file[row.file_hash].append(row)

    def against(self, file_hash: str | None, scope: Scope) -> Video | None:
        """A removed row that shares any footage with this part of this file."""
        return next((row for row in self._by_file.get(file_hash or "", ()) if row.scope.overlaps(scope)), None)


def choose_rows(videos: pa.Table, names: Sequence[str], where: Where) -> list[Video]:
    """Those that are named or that match, and every other that holds the same footage. Some may be removed already."""
    if not (names or where):
        raise UsageError("nothing was named: give the source or the video of a row, or --where COLUMN=VALUE")
    chosen = [row for name in names for row in _named(videos, name)]
    if where:
        chosen += video_records(videos.filter(matching(videos, where)))
    rows: dict[object, Video] = {}
    while fresh := [row for row in chosen if (row.key, row.video) not in rows]:
        rows |= {(row.key, row.video): row for row in fresh}
        barrier = Barrier(fresh)
        chosen = [
            row
            for row in videos_with(videos, "file_hash", (each.file_hash for each in fresh))
            if barrier.against(row.file_hash, row.scope)
        ]
        chosen += videos_with(videos, "continues", (each.video for each in fresh))
        chosen += videos_with(videos, "video", (each.continues for each in fresh))
    return list(rows.values())


def as_removed(row: Video) -> Video:
    """All that is left says which footage it was, and what the user's list said of it."""
    kept = "video bytes stamp start_seconds end_seconds stream continues file_hash middle_hash columns"
    return Video(row.source, "removed", reason=REASON, **{name: getattr(row, name) for name in kept.split()})


def spellings_of(name: str) -> list[str]:
    """The sources that a name may stand for, as a user types it."""
    if is_url(name):
        return [storable(public(name))]
    return list(map(storable, (name, os.path.abspath(os.path.expanduser(name)), os.path.realpath(name))))


def _named(videos: pa.Table, name: str) -> list[Video]:
    spellings = spellings_of(name)
    if rows := videos_with(videos, "source", spellings) or videos_with(videos, "video", [storable(name)]):
        return rows
    ending = f"/{spellings[0].rpartition('/')[2]}"
    near = next((source for source in videos["source"].to_pylist() if source.endswith(ending)), None)
    cure = f"did you mean {near}?" if near else "give the `source` or the `video` of a row of videos.parquet"
    raise UsageError(f"the corpus has no video {spellings[0]}, so nothing was removed: {cure}")
