"""Decide which inputs a build must read, and what row each one gets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from ..shards.base.errors import UsageError
from ..shards.base.text import storable
from ..shards.columns import as_text
from ..shards.format.records import MINED, RowKey, Video
from ..shards.format.tables import video_records
from ..shards.remove import Barrier
from .inputs.finding import Found
from .inputs.input import Input
from .settings import Execution
from .video.reading.from_file import USUAL_RATE
from .workers.receipts import Receipt, Split
from .workers.tasks import Job, bare_row
from .workers.workspace import Progress


class BuildPlan:
    def __init__(
        self, found: Found, catalog: pa.Table, progress: Progress, execution: Execution, all_streams: bool
    ) -> None:
        """`catalog` is what the corpus has committed, and `progress` what was done since."""
        self._catalog, self._execution, self._all_streams = catalog, execution, all_streams
        self._columns, self._files = dict(found.columns), dict(progress.files)
        self._history: dict[RowKey, list[Video]] = defaultdict(list)
        for row in self._rows("source", [item.source for item in found.inputs]):
            self._history[row.key].append(row)
        self._barrier = Barrier([]) if execution.readmit else Barrier.of(catalog)
        self._splits = dict(progress.splits)
        self._receipts, self._segments = (
            {name: each for name, each in receipts.items() if not self._is_tried_again(each.row)}
            for receipts in (progress.receipts, progress.segments)
        )
        self.new: list[Input] = []
        self._recorded: dict[Input, Video] = {}
        self._readable: dict[Input, None] = {}
        self._unread: dict[Input, str] = {}
        self._fresh: set[str] = set()
        for item in found.inputs:
            self._add(item)

    def to_identify(self) -> list[Input]:
        """Files that must be hashed before any is mined: only those of one size can be copies, or share their rows."""
        sizes = Counter(item.size for item in self._readable)
        sizes.update(row.bytes for row in self._rows("bytes", list(sizes)) if row.status != "failed")
        sizes.update(row.bytes for row in self.orphans())  # an input may be one that has moved
        sizes.update(split.row.bytes for split in self._splits.values())
        unknown = {item.fingerprint: item for item in self._readable if sizes[item.size] > 1 and not self._file(item)}
        return list(unknown.values())

    def identified(self, item: Input, file_hash: str) -> None:
        self._files[item.fingerprint] = file_hash

    def set_aside(self, item: Input, reason: str) -> None:
        """Its row will have no stamp, so the next build takes it for a new file."""
        self._readable.pop(item, None)
        self._unread[item] = reason

    def to_mine(self) -> list[Job]:
        """A job for each video or segment that is still unread, the largest first so that none is left to run alone."""
        jobs = [each for job in self._unfinished() for each in self._segments_of(job)]
        return sorted(
            (job for job in jobs if not job.split or job.segment_name not in self._segments),
            key=lambda job: -job.item.size / len(job.split.stretches if job.split else [0]),
        )

    def to_join(self) -> Iterator[tuple[Input, list[Receipt]]]:
        """The long videos whose segments are all mined."""
        for job in self._unfinished():
            names = [each.segment_name for each in self._segments_of(job) if each.split]
            if names and all(name in self._segments for name in names):
                yield job.item, [self._segments[name] for name in names]

    def done(self, job: Job, outcome: Receipt | Split) -> None:
        self.identified(job.item, file_hash := str(outcome.row.file_hash))
        if isinstance(outcome, Split):
            self._splits[job._replace(file_hash=file_hash).video_name] = outcome
        elif job.split:
            self._segments[job.segment_name] = outcome
        else:
            self._receipts[video := str(outcome.row.video)] = outcome
            self._fresh.add(video)

    @property
    def receipts(self) -> list[Receipt]:
        """Of the videos that the inputs hold."""
        videos = dict.fromkeys(map(self._video, self._readable))
        return [self._receipts[video] for video in videos if video in self._receipts]

    def orphans(self) -> list[Video]:
        """The rows of videos that an earlier attempt mined, and that no input holds now."""
        held = set(map(self._file, self._readable)) | {row.file_hash for row in self._recorded.values()}
        rows = {each.row.video: each.row for each in (*self._segments.values(), *self._receipts.values())}.values()
        return sorted(
            (row for row in rows if row.status in MINED and row.file_hash not in held), key=lambda row: row.source
        )

    def entries(self) -> list[tuple[Video, Receipt | None]]:
        """The next generation's rows, without any that the corpus already has. Those newly mined have receipts."""
        originals, entries = self._committed(), []
        for item in self.new:
            row, receipt = self._row(item, originals)
            same = (each for each in reversed(self._history[item.key]) if each.video in (row.video, row.continues))
            entries.append((self._with_columns(replace(row, columns=next(same, row).columns), item), receipt))
            entries += ((self._with_columns(each, item), None) for each in self._continued(row))
        for item, row in self._recorded.items():
            entries += ((self._with_columns(each, item), None) for each in (*self._continued(row), row))
        return [(row, receipt) for row, receipt in entries if receipt or row not in self._history[row.key]]

    def _add(self, item: Input) -> None:
        rows = self._history[item.key]
        # A video may be deleted once it has been mined.
        same = (row for row in reversed(rows) if (row.status != "failed" if item.problem else row.stamp == item.stamp))
        if not any(row.status in MINED for row in rows):  # one that was removed unread is known by its name alone
            same = chain((row for row in rows if row.status == "removed" and not row.video), same)
        if (row := next(same, None)) and (item.problem or not self._is_tried_again(row)):
            _require_same_mask(item, row)
            self._recorded[item] = row
            self._add_streams(item, row)
        else:
            self.new.append(item)
            self._readable |= {} if item.problem else {item: None}

    def _add_streams(self, item: Input, row: Video) -> None:
        for stream in range(1, row.streams) if self._all_streams and not (item.scope.stream or item.problem) else ():
            other = item._replace(scope=item.scope._replace(stream=stream))
            if all(other not in each for each in (self._recorded, self._readable, self._unread)):
                self._columns[other] = self._columns.get(item, {})
                self._add(other)

    def _is_tried_again(self, row: Video) -> bool:
        return {"failed": self._execution.retry_failed, "removed": self._execution.readmit}.get(row.status, False)

    def _unfinished(self) -> list[Job]:
        """One for each video that has no receipt. Of several copies, it is one that has grown, or else the first."""
        committed, jobs = self._committed(), {}
        for item in list(self._readable):
            video = self._video(item) or ""
            if row := committed.get(video) or (video in self._receipts and self._receipts[video].row):
                self._add_streams(item, row)
        committed = self._committed()
        for item in sorted(self._readable, key=lambda item: self._earlier(item) is None):
            jobs.setdefault(self._video(item) or item, Job(item, self._file(item), self._earlier(item)))
        for video, job in jobs.items():
            if video in committed:
                _require_same_mask(job.item, committed[video])
        return [
            job
            for video, job in jobs.items()
            if not (video in committed or self._barring(job.item) or self._receipt(job.item))
        ]

    def _segments_of(self, job: Job) -> list[Job]:
        split = self._splits.get(job.video_name)
        return [job._replace(split=split, segment=number) for number in range(len(split.stretches))] if split else [job]

    def _receipt(self, item: Input) -> Receipt | None:
        """Not one from an earlier attempt with another mask or frame rate."""
        if (receipt := self._receipts.get(video := self._video(item) or "")) is None:
            return None
        row, rate = receipt.row, item.frame_rate or USUAL_RATE
        return (
            receipt
            if video in self._fresh or (row.mask_hash == item.mask_hash and row.assumed_rate in (None, rate))
            else None
        )

    def _row(self, item: Input, originals: dict[str, Video]) -> tuple[Video, Receipt | None]:
        """Adds to `originals` a video that is newly mined."""
        if problem := item.problem or self._unread.get(item):
            return replace(bare_row(item), reason=storable(problem)), None
        row, receipt = bare_row(item, self._file(item)), None
        if original := originals.get(video := str(row.video)):
            _require_same_mask(item, original)
            copy = replace(
                row, status="duplicate", reason=f"the same bytes as {original.source}", streams=original.streams
            )
            row = original if original.source == item.source else copy  # a file that was only touched
        elif removed := self._barring(item):
            row = replace(row, status="removed", reason=removed.reason, middle_hash=removed.middle_hash)
        else:
            receipt = self._receipts[video]
            row = replace(receipt.row, source=item.source, ignore_mask=row.ignore_mask)
            if row.status in MINED:
                _require_same_mask(item, row)
                originals[video] = row
        return replace(row, bytes=item.size, stamp=item.stamp), receipt if row.status in MINED else None

    def _with_columns(self, row: Video, item: Input) -> Video:
        """A blank cell clears its value. A column that the list no longer has is left as it is."""
        columns = dict(row.columns)
        for name, cell in self._columns.get(item, {}).items():
            if not cell.is_valid:
                columns.pop(name, None)
            elif name not in columns or as_text(columns[name].as_py()) != as_text(cell.as_py()):
                columns[name] = cell
        return replace(row, columns=columns)

    def _continued(self, row: Video) -> Iterator[Video]:
        """The rows of the file as it was before each time that it grew."""
        before = {each.video: each for each in self._history[row.key]}
        while row.continues and (earlier := before.pop(row.continues, None)):
            yield (row := earlier)

    def _earlier(self, item: Input) -> Video | None:
        rows = (row for row in self._history[item.key] if row.status in (*MINED, "removed") and row.bytes < item.size)
        latest = max(rows, key=lambda row: (row.bytes, row.from_seconds), default=None)
        if latest and latest.status == "removed" and self._execution.readmit:
            return None
        return latest

    def _barring(self, item: Input) -> Video | None:
        return self._barrier.against(self._file(item), item.scope)

    def _file(self, item: Input) -> str | None:
        return self._files.get(item.fingerprint)

    def _video(self, item: Input) -> str | None:
        return (file_hash := self._file(item)) and item.scope.video(file_hash)

    def _committed(self) -> dict[str, Video]:
        rows = self._rows("video", filter(None, map(self._video, self._readable)))
        return {str(row.video): row for row in rows if row.status in MINED}

    def _rows(self, column: str, values: Iterable[str] | Iterable[int]) -> list[Video]:
        wanted = pa.array(list(values), self._catalog.schema.field(column).type)
        return video_records(self._catalog.filter(pc.field(column).isin(wanted)))


def _require_same_mask(item: Input, row: Video) -> None:
    """To go on would leave stored what the user has just asked to hide."""
    if item.mask and row.status in MINED and row.mask_hash != item.mask_hash:
        raise UsageError(
            f"{row.source} was mined {'with another mask' if row.mask_hash else 'with no mask'}: to mask it with "
            f"{item.mask.source}, `patchtrail remove` it and build with --readmit; or name only the new videos"
        )
