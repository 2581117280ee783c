"""One rank's share of each step, as checked bytes: everything a loader does short of decoding."""

import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xxhash

from ..base.errors import PatchtrailError, UsageError
from ..columns import Where
from ..corpus import Corpus
from ..format.records import Shard, Stream
from ..storage import is_url
from ..storage.outages import Pause, outlast
from .layout import Layouts
from .order import VIEWS, WINDOW_SAMPLES, Block, Order, uniform
from .select import Selection

BUCKET_THREADS = 32
DISK_THREADS = 4
BUCKET_SKIP_BYTES, DISK_SKIP_BYTES = 2 << 20, 128 << 10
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
    sizes: tuple[int, ...]
    """The width and height of each view's picture, end to end."""
    members: tuple[bytes, ...] | None
    """The views' JPEGs, then the FLAC if sound was asked for. None if any of them is damaged."""
    shard: str
    signals: bytes
    """Float32, [views, the feed's `signals`]."""

    def with_view(self, view: int, other: "Item") -> "Item":
        """With one view's picture, and all that is known of it, taken from `other`."""

        def spliced(name: str, width: int = 1) -> tuple[Any, ...]:
            own, theirs, start = getattr(self, name), getattr(other, name), view * width
            return own[:start] + theirs[start : start + width] + own[start + width :]

        return self._replace(
            **{name: spliced(name) for name in ("videos", "subjects", "times")},
            boxes=spliced("boxes", 4),
            sizes=spliced("sizes", 2),
            members=self.members and other.members and spliced("members"),
        )


_Fields = tuple[Any, ...]
"""An `Item` while it waits, as plain tuples. The garbage collector stops tracking those, whereas a window of lists
would set off full collections, each a long pause once torch is loaded."""


class Feed:
    def __init__(
        self,
        corpus: Corpus,
        stream: Stream,
        views: Views,
        batch_size: int,
        seed: int,
        sound: bool = False,
        where: Where | None = None,
        balance: str = "",
    ) -> None:
        self._corpus, self._store, self._shards = corpus, corpus.store, corpus.shards_of(stream)
        self._longest_skip = BUCKET_SKIP_BYTES if is_url(self._store.url) else DISK_SKIP_BYTES
        if sound and stream != "clips":
            raise UsageError("only clips have sound: choose the stream `clips`")
        self._sound = sound
        self.signals = corpus.signal_names() if stream == "clips" else []
        self._pictures = corpus.pictures_of(stream)
        self._first_choice, self._choices = self._resolve(views)
        counts = [shard.audible if sound else shard.samples for shard in self._shards]
        self._shard_starts = np.cumsum([0, *counts])
        self._require_files(stream)
        self._selection = None
        if where or balance:
            self._selection = Selection(corpus, self._shards, sound, where or {}, balance, batch_size, seed)
        if (total := len(self._selection.samples) if self._selection else sum(counts)) < batch_size:
            cure = "lower --batch-size, or " * bool(total) + ("choose" if where else "build from")
            raise UsageError(
                f"{self._store.url} has {total} {'audible ' * sound}{stream}{' that match --where' * bool(where)}, "
                f"fewer than a batch of {batch_size}: {cure} more videos{' with sound' * sound}"
            )
        self.order = Order([self._selection.epoch_samples] if self._selection else counts, batch_size, seed)
        self._negative_views = [view for view, at in enumerate(self._first_choice) if self._pictures[at] == "negative"]

    @property
    def views(self) -> int:
        return len(self._first_choice)

    def steps(self, start_step: int, slots: slice, pause: Pause = time.sleep) -> Generator[list[Item]]:
        """The items in `slots` of each step from `start_step` on. One block is read ahead.

        An outage is waited out here with `pause`, and not in the reading threads, which no signal can stop.
        """
        pool = ThreadPoolExecutor(BUCKET_THREADS if is_url(self._store.url) else DISK_THREADS, "feed")
        request = partial(self._request, pool, Layouts(self._corpus, self._sound, self.signals), slots=slots)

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
                items, steps = outlast(partial(collect, block, reads), pause), places
                block, reads, places = next(blocks)
                for step in steps:
                    yield [self._item(items, own, substitute) for own, substitute in step.tolist()]
                del items
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _item(self, read: list[_Fields], own: int, substitute: int) -> Item:
        item = Item._make(read[own])
        for view in self._negative_views if substitute >= 0 else ():
            item = item.with_view(view, Item._make(read[substitute]))
        return item

    def _wanted(self, block: Block) -> np.ndarray:
        """[steps, batch, 2]: each slot's sample, and one whose anchor stands in for its negative, or else -1."""
        samples, substitutes = block.samples, np.full(block.samples.shape, -1)
        if self._selection:
            members = self._selection.members(block.samples, block.first_step // self.order.epoch_steps)
            samples = self._selection.samples[members]
            substitutes = self._selection.substitutes(members) if self._negative_views else substitutes
        return np.dstack([samples, substitutes])

    def _request(
        self, pool: ThreadPoolExecutor, layouts: Layouts, block: Block, slots: slice
    ) -> tuple[list[Future[list[_Fields]]], np.ndarray]:
        """Start reading a block in stored order. Also says where each of the wanted samples will then lie."""
        wanted = self._wanted(block)[:, slots]
        pictures = np.zeros((*wanted.shape, self.views), np.int64)
        pictures[:, :, 0] = self._first_choice
        for row in range(len(wanted)) if self._choices > 1 else ():
            draws = uniform(self.order.batch_size, self.order.seed, VIEWS, block.first_step + row)
            pictures[row, :, 0] += (draws[slots, None] * self._choices).astype(np.int64)
        stored_order = np.argsort(wanted, axis=None)[np.count_nonzero(wanted < 0) :]
        numbers, pictures = wanted.ravel()[stored_order], pictures.reshape(-1, self.views)[stored_order]
        shards = np.searchsorted(self._shard_starts, numbers, side="right") - 1
        numbers -= self._shard_starts[shards]
        places = np.full(wanted.size, -1)
        places[stored_order] = np.arange(len(stored_order))

        apart = (np.diff(shards) != 0) | (np.diff(numbers) > WINDOW_SAMPLES)
        reads = []
        for run in np.split(np.arange(len(numbers)), np.flatnonzero(apart) + 1):
            for piece in np.array_split(run, -(-len(run) // (2 * WINDOW_SAMPLES))):
                shard = self._shards[shards[piece[0]]]
                reads.append(pool.submit(self._read, layouts, shard, numbers[piece], pictures[piece]))
        return reads, places.reshape(wanted.shape)

    def _read(self, layouts: Layouts, shard: Shard, numbers: np.ndarray, pictures: np.ndarray) -> list[_Fields]:
        layout = layouts.of(shard)
        rows = layout.rows[numbers]
        wanted = np.column_stack([pictures, np.full(len(rows), len(self._pictures))]) if self._sound else pictures
        members = layout.first_member[rows, None] + layout.places[wanted]
        starts, stops, checksums = layout.starts[members], layout.stops[members], layout.checksums[members]

        contents: list[tuple[bytes, ...] | None] = []
        gaps = starts.min(axis=1)[1:] - stops.max(axis=1)[:-1]
        for span in np.split(np.arange(len(rows)), np.flatnonzero(gaps > self._longest_skip) + 1):
            base = int(starts[span].min())
            stored = self._store.read_range(shard.path, base, int(stops[span].max()))
            for lows, highs, expected in zip(*map(_tuples, (starts[span] - base, stops[span] - base, checksums[span]))):
                found = tuple([bytes(stored[low:high]) for low, high in zip(lows, highs)])
                contents.append(found if tuple(map(xxhash.xxh3_64_intdigest, found)) == expected else None)

        views = rows[:, None], pictures
        names = layout.keys[rows].tolist(), layout.videos[rows, 0].tolist(), layout.subjects[rows, 0].tolist()
        boxes, sizes = (each[views].reshape(len(rows), -1) for each in (layout.boxes, layout.sizes))
        facts = map(_tuples, (layout.videos[views], layout.subjects[views], layout.times[views], boxes, sizes))
        return list(zip(*names, *facts, contents, [shard.path] * len(rows), map(bytes, layout.signals[views])))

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
