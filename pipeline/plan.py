"""Decide which inputs a build must read, and what row each one gets."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ..shards.base.text import storable
from ..shards.format.records import Video
from ..shards.format.tables import video_records
from .inputs.finding import Input
from .workers.workspace import Part, Progress, Receipt, fingerprint


class BuildPlan:
    def __init__(self, inputs: list[Input], catalog: pa.Table, progress: Progress, retry_failed: bool) -> None:
        """`catalog` is what the corpus has committed, and `progress` what was done since."""
        self._catalog = catalog
        self._known = {(row.source, row.stamp): row for row in self._rows("source", [i.source for i in inputs])}
        read_before = {row.source for row in self._known.values() if row.status != "failed"}

        def is_recorded(item: Input) -> bool:
            if item.problem:
                return item.source in read_before  # a video may be deleted once it has been mined
            known = self._known.get((item.source, item.stamp))
            return known is not None and not (retry_failed and known.status == "failed")

        self.new = [item for item in inputs if not is_recorded(item)]
        self._readable = dict.fromkeys(item for item in self.new if not item.problem)
        self._unread: dict[Input, str] = {}
        self._videos = {item: video for item in self._readable if (video := progress.videos.get(fingerprint(item)))}
        self._receipts = {
            video: receipt
            for video, receipt in progress.receipts.items()
            if not (retry_failed and receipt.row.status == "failed")
        }

    def to_identify(self) -> list[Input]:
        """Inputs that must be hashed before any is mined: only files of one size can be copies."""
        sizes = Counter(item.size for item in self._readable)
        sizes.update(row.bytes for row in self._rows("bytes", list(sizes)) if row.status != "failed")
        sizes.update(row.bytes for row in self.orphans())  # an input may be one that has moved
        return [item for item in self._readable if sizes[item.size] > 1 and item not in self._videos]

    def identified(self, item: Input, video: str) -> None:
        self._videos[item] = video

    def set_aside(self, item: Input, reason: str) -> None:
        """Its row will have no stamp, so the next build takes it for a new file."""
        del self._readable[item]
        self._videos.pop(item, None)
        self._unread[item] = reason

    def to_mine(self) -> list[Input]:
        """One input for each video still unread, the largest first so that none is left to run alone."""
        done = self._committed().keys() | self._receipts.keys()
        first = {self._videos.get(item, item): item for item in reversed(self._readable)}
        return sorted((item for video, item in first.items() if video not in done), key=lambda i: (-i.size, i))

    def mined(self, item: Input, receipt: Receipt) -> None:
        self._videos[item] = video = str(receipt.row.video)
        self._receipts[video] = receipt

    @property
    def receipts(self) -> list[Receipt]:
        """Of the videos that the inputs hold."""
        return [self._receipts[video] for video in dict.fromkeys(self._videos.values()) if video in self._receipts]

    def orphans(self) -> list[Video]:
        """The rows of videos that an earlier attempt mined, and that no input holds now."""
        gone = self._receipts.keys() - self._videos.values()
        rows = (row for video in gone if (row := self._receipts[video].row).status != "failed")
        return sorted(rows, key=lambda row: row.source)

    def entries(self) -> tuple[list[Video], list[Part]]:
        """The next generation's rows, without any that the corpus already has, and its parts."""
        originals = self._committed()
        rows, parts = [], []
        for item in self.new:
            if problem := item.problem or self._unread.get(item):
                rows.append(Video(item.source, "failed", reason=storable(problem)))
                continue
            video = self._videos[item]
            if original := originals.get(video):
                copy = Video(item.source, "duplicate", video, f"the same bytes as {original.source}")
                row = original if original.source == item.source else copy  # a file that was only touched
            else:
                receipt = self._receipts[video]
                row = replace(receipt.row, source=item.source)
                parts += receipt.parts
                if row.status != "failed":
                    originals[video] = row
            rows.append(replace(row, bytes=item.size, stamp=item.stamp))
        return [row for row in rows if row != self._known.get((row.source, row.stamp))], parts

    def _committed(self) -> dict[str, Video]:
        rows = self._rows("video", list(self._videos.values()))
        return {str(row.video): row for row in rows if row.status in ("ok", "partial")}

    def _rows(self, column: str, values: list[str] | list[int]) -> list[Video]:
        wanted = pa.array(values, self._catalog.schema.field(column).type)
        return video_records(self._catalog.filter(pc.field(column).isin(wanted)))
