"""One rank's share of each step, as checked bytes: everything a loader does short of decoding."""

import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xxhash

from ..base.errors import PatchtrailError, UsageError
from ..corpus import Corpus
from ..format.records import Shard, Stream
from ..storage import is_url
from ..storage.outages import Pause, outlast
from .layout import Layouts
from .order import VIEWS, WINDOW_SAMPLES, Block, Order, uniform

BUCKET_THREADS = 32
DISK_THREADS = 4
LONGEST_SKIP_BYTES = 2 << 20
"""Unwanted bytes between two wanted members are read and ignored up to this many."""

Views = Sequence[str] | int
"""Pictures by name; or a number of consecutive ones from a random start; or "all" of the track or clip."""


class Item(NamedTuple):
    key: str
    video: str
    subject: int
    videos: tuple[str, ...]
    """One for each view, since a negative has its own."""
    subjects: tuple[int, ...]
    times: tuple[float, ...]
    boxes: tuple[int, ...]
    """Each view's x, y, width and height, end to end."""
    size: tuple[int, int]
    """The width and height of its pictures."""
    members: tuple[bytes, ...] | None
    """The views' JPEGs, then the FLAC if sound was asked for. None if any of them is damaged."""
    shard: str


_Fields = tuple[Any, ...]
"""An `Item` while it waits, as plain tuples. The garbage collector stops tracking those, whereas a window of lists
would set off full collections, each a long pause once torch is loaded."""


class Feed:
    def __init__(
        self, corpus: Corpus, stream: Stream, views: Views, batch_size: int, seed: int, sound: bool = False
    ) -> None:
        self._store, self._shards = corpus.store, corpus.shards_of(stream)
        if sound and stream != "clips":
            raise UsageError("only clips have sound: choose the stream `clips`")
        self._sound = sound
        self._pictures = corpus.pictures_of(stream)
        self._first_choice, self._choices = self._resolve(views)
        counts = [shard.audible if sound else shard.samples for shard in self._shards]
        if sum(counts) < batch_size:
            cure = "lower --batch-size, or build" if sum(counts) else "build"
            raise UsageError(
                f"{self._store.url} has {sum(counts)} {'audible ' if sound else ''}{stream}, fewer than "
                f"a batch of {batch_size}: {cure} from more videos{' with sound' if sound else ''}"
            )
        self.order = Order(counts, batch_size, seed)
        self._require_files(stream)

    @property
    def views(self) -> int:
        return len(self._first_choice)

    def steps(self, start_step: int, slots: slice, pause: Pause = time.sleep) -> Generator[list[Item]]:
        """The items in `slots` of each step from `start_step` on. One block is read ahead.

        An outage is waited out here with `pause`, and not in the reading threads, which no signal can stop.
        """
        pool = ThreadPoolExecutor(BUCKET_THREADS if is_url(self._store.url) else DISK_THREADS, "feed")
        request = partial(self._request, pool, Layouts(self._store, self._pictures, self._sound), slots=slots)

        def collect(block: Block, reads: list[Future[list[_Fields]]]) -> list[_Fields]:
            reads[:] = reads or request(block)[0]
            try:
                return [item for read in reads for item in read.result()]
            finally:
                while reads:
                    reads.pop().cancel()

        try:
            blocks = ((block, *request(block)) for block in self.order.blocks(start_step))
            block, reads, places = next(blocks)
            while True:
                items, steps = outlast(partial(collect, block, reads), pause), places.tolist()
                block, reads, places = next(blocks)
                for step in steps:
                    yield [Item._make(items[place]) for place in step]
                del items
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _request(
        self, pool: ThreadPoolExecutor, layouts: Layouts, block: Block, slots: slice
    ) -> tuple[list[Future[list[_Fields]]], np.ndarray]:
        """Start reading a block in stored order. Also says where each slot's item will then lie."""
        samples = block.samples[:, slots]
        shifts = np.zeros(samples.shape, np.int64)
        if self._choices > 1:
            for row in range(len(samples)):
                draws = uniform(self.order.batch_size, self.order.seed, VIEWS, block.first_step + row)
                shifts[row] = draws[slots] * self._choices
        stored_order = np.argsort(samples, axis=None)
        numbers = samples.ravel()[stored_order]
        pictures = shifts.reshape(-1, 1)[stored_order] + self._first_choice
        shards = np.searchsorted(self.order.shard_starts, numbers, side="right") - 1
        numbers -= self.order.shard_starts[shards]

        apart = (np.diff(shards) != 0) | (np.diff(numbers) > WINDOW_SAMPLES)
        reads = []
        for run in np.split(np.arange(len(numbers)), np.flatnonzero(apart) + 1):
            for piece in np.array_split(run, -(-len(run) // (2 * WINDOW_SAMPLES))):
                shard = self._shards[shards[piece[0]]]
                reads.append(pool.submit(self._read, layouts, shard, numbers[piece], pictures[piece]))
        return reads, np.argsort(stored_order).reshape(samples.shape)

    def _read(self, layouts: Layouts, shard: Shard, numbers: np.ndarray, pictures: np.ndarray) -> list[_Fields]:
        layout = layouts.of(shard)
        rows = layout.rows[numbers]
        wanted = np.column_stack([pictures, np.full(len(rows), len(self._pictures))]) if self._sound else pictures
        members = layout.first_member[rows, None] + layout.places[wanted]
        starts, stops, checksums = layout.starts[members], layout.stops[members], layout.checksums[members]

        contents: list[tuple[bytes, ...] | None] = []
        gaps = starts.min(axis=1)[1:] - stops.max(axis=1)[:-1]
        for span in np.split(np.arange(len(rows)), np.flatnonzero(gaps > LONGEST_SKIP_BYTES) + 1):
            base = int(starts[span].min())
            stored = self._store.read_range(shard.path, base, int(stops[span].max()))
            for lows, highs, expected in zip(*map(_tuples, (starts[span] - base, stops[span] - base, checksums[span]))):
                found = tuple([bytes(stored[low:high]) for low, high in zip(lows, highs)])
                contents.append(found if tuple(map(xxhash.xxh3_64_intdigest, found)) == expected else None)

        views = rows[:, None], pictures
        names = layout.keys[rows].tolist(), layout.videos[rows, 0].tolist(), layout.subjects[rows, 0].tolist()
        boxes = layout.boxes[views].reshape(len(rows), -1)
        facts = map(
            _tuples, (layout.videos[views], layout.subjects[views], layout.times[views], boxes, layout.sizes[rows])
        )
        return list(zip(*names, *facts, contents, [shard.path] * len(rows)))

    def _resolve(self, views: Views) -> tuple[np.ndarray, int]:
        """The pictures to read, and at how many starts along the sample they may be taken."""
        timed = [name for name in self._pictures if name not in ("far", "negative")]
        views = len(timed) if views == "all" else views
        if isinstance(views, int):
            if 1 <= views <= len(timed):
                return np.arange(views), len(timed) - views + 1
        elif views and set(views) <= {*self._pictures, "all"}:
            names = (each for name in views for each in (timed if name == "all" else [name]))
            return np.array([self._pictures.index(name) for name in names]), 1
        raise UsageError(
            f"views {views} were asked for, and {self._store.url} stores {', '.join(self._pictures)}: "
            "ask for those, or build with more --views or --clip-frames"
        )

    def _require_files(self, stream: Stream) -> None:
        """Fail now, on every rank alike, not hours later on the one rank that reaches the gap."""
        present = {entry.name for entry in self._store.entries(stream)}
        for name in (name for shard in self._shards for name in (shard.path, shard.table_path)):
            if name not in present:
                raise PatchtrailError(
                    f"{self._store.url}/{name} is missing: restore it; `patchtrail verify` lists any others"
                )


def _tuples(matrix: np.ndarray) -> Iterator[tuple[Any, ...]]:
    return zip(*matrix.T.tolist())
