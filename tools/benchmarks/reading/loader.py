"""The loader against its alternatives, each doing the same crop, flip and colour jitter to the same pictures."""

import io
import itertools
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import webdataset
from PIL import Image
from torchvision import transforms

from ....shards.base.cpus import available_cpus
from ....shards.corpus import Corpus
from ....shards.reading.feed import Feed
from ....shards.reading.order import AUGMENTATION, uniform
from ....train.augment import (
    DRAWS_PER_VIEW,
    HUE_DEGREES,
    JITTER_CHANCE,
    MEAN,
    STD,
    Augment,
    Transforms,
    draw_transforms,
)
from ....train.data import dali_decoder
from ....train.data.colour import coloured
from ....train.loader import Loader
from ...interface.text import table
from .range_server import BUCKET, serving

BATCH = 64
VIEWS = ("anchor", "positive", "negative")
SIZES = (112, 224)
ROUNDS = 9
NETWORK_DELAY_SECONDS = 0.03
AUGMENT = Augment()
Clock = Callable[[], float]


def measure_loader(folder: Path, batches: int) -> str:
    corpus = Corpus.open(folder)
    torch.set_num_threads(1)  # idle threads spin, which would be counted against whoever ran last
    rows: dict[str, list[str]] = {}

    def compare(name: str, ours: Iterable[Any], theirs: Iterable[Any], clock: Clock, count: int = batches) -> None:
        rows.setdefault(name, []).append(f"{speed_ratio(ours, theirs, clock, count):.2f}")

    for size in SIZES:

        def loader(location: Path | str = folder, size: int = size, **options: Any) -> Loader:
            return Loader(location, batch_size=BATCH, image_size=size, device="cpu", **options)

        for decoder in ("dali", "torchvision"):
            compare(
                f"the {decoder} decoder over webdataset + Pillow + torchvision, by CPU time",
                loader(decoder=decoder),
                _pillow_batches(corpus, size),
                time.process_time,
                batches // 3,
            )
        compare(
            "over DALI's own reader with the same graph, by CPU time",
            loader(),
            _dali_batches(corpus, size),
            time.process_time,
        )
        tenth = loader(where={"video": _a_tenth(corpus)})
        compare(
            "with a tenth chosen by --where, over all, by CPU time", tenth, loader(), time.process_time, batches // 2
        )
        with serving(folder, NETWORK_DELAY_SECONDS) as environment, mock.patch.dict(os.environ, environment):
            compare(
                "from S3 with 30 ms on each request, over local disk, by wall time",
                loader(f"s3://{BUCKET}"),
                loader(),
                time.perf_counter,
            )
    compare(
        "the feed alone over webdataset for bytes alone, by wall time",
        _feed_batches(corpus),
        _byte_batches(corpus),
        time.perf_counter,
        8 * batches,
    )
    speeds = table(
        ["speed", *(f"{size} px" for size in SIZES)], ([name, *(cells * 2)[:2]] for name, cells in rows.items())
    )
    return f"{speeds}\n\n{_shuffle(corpus)}"


def speed_ratio(ours: Iterable[Any], theirs: Iterable[Any], clock: Clock, count: int) -> float:
    """The median of alternating rounds, so that a machine whose speed drifts favours neither."""

    def seconds(batches: Iterator[Any]) -> float:
        next(batches)
        time.sleep(0.5)  # each round begins and ends with the queues full
        started = clock()
        for _ in range(count):
            next(batches)
        if clock is time.process_time:
            time.sleep(0.5)
        return clock() - started

    ours, theirs = iter(ours), iter(theirs)
    return statistics.median(seconds(theirs) / seconds(ours) for _ in range(ROUNDS))


def _a_tenth(corpus: Corpus) -> list[str]:
    """Videos with about that share of the triplets, and at least a batch."""
    rows = corpus.videos().sort_by("triplets").to_pydict()
    counts = np.cumsum(rows["triplets"])
    return list(filter(None, rows["video"][: np.searchsorted(counts, max(counts[-1] / 10, BATCH)) + 1]))


def _paths(corpus: Corpus, suffix: str) -> list[str]:
    return [f"{corpus.store.url}/{shard.path.removesuffix('tar')}{suffix}" for shard in corpus.shards_of("triplets")]


def _byte_batches(corpus: Corpus) -> Iterator[list[dict[str, Any]]]:
    stock: Any = webdataset
    samples = itertools.chain.from_iterable(
        itertools.repeat(stock.WebDataset(_paths(corpus, "tar"), shardshuffle=False))
    )
    while True:
        yield list(itertools.islice(samples, BATCH))


def _pillow_batches(corpus: Corpus, size: int) -> Iterator[torch.Tensor]:
    strength = AUGMENT.colour_jitter
    transform: Any = transforms.Compose(
        [
            transforms.RandomResizedCrop(size, (AUGMENT.min_crop, 1)),
            transforms.RandomHorizontalFlip(),
            transforms.RandomApply(
                [transforms.ColorJitter(strength, strength, strength, strength * HUE_DEGREES / 360)], JITTER_CHANCE
            ),
            transforms.RandomGrayscale(AUGMENT.grey_chance),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    for batch in _byte_batches(corpus):
        yield torch.stack(
            [transform(Image.open(io.BytesIO(sample[f"{view}.jpg"]))) for sample in batch for view in VIEWS]
        )


def _transforms(corpus: Corpus, step: int, views: int) -> Transforms:
    draws = uniform((BATCH, views, DRAWS_PER_VIEW), 0, AUGMENTATION, step)
    return draw_transforms(AUGMENT, draws, np.full((BATCH, 2), corpus.settings["patch_size"]))


def _dali_batches(corpus: Corpus, size: int) -> Iterator[list[torch.Tensor]]:
    """DALI's reader in front of our graph. Its random numbers are made once, so they cost it nothing."""
    from nvidia.dali import Pipeline, fn

    pipeline, colours = Pipeline(BATCH, available_cpus(), None, exec_dynamic=True), _transforms(corpus, 0, 1).colours
    with pipeline:
        members: Any = fn.readers.webdataset(
            paths=_paths(corpus, "tar"),
            index_paths=_paths(corpus, "idx"),
            ext=[f"{view}.jpg" for view in VIEWS],
            random_shuffle=True,
        )
        outputs = []
        for view, jpegs in enumerate(members):
            columns = dali_decoder.columns(_transforms(corpus, view, 1), whole=False)
            arguments = {name: fn.external_source([column], cycle=True) for name, column in columns.items()}
            outputs.append(dali_decoder.augmented(jpegs, arguments, size, gpu=False))
        pipeline.set_outputs(*outputs)
    while True:
        yield [coloured(torch.from_dlpack(output.as_tensor()), colours) for output in pipeline.run()]


def _feed_batches(corpus: Corpus) -> Iterator[object]:
    for step, items in enumerate(Feed(corpus, "triplets", VIEWS, BATCH, 0).steps(0, slice(0, BATCH))):
        yield items, _transforms(corpus, step, len(VIEWS))


def _shuffle(corpus: Corpus) -> str:
    def same_video_share(counts: Iterable[int]) -> float:
        counts = list(counts)
        return sum(count * (count - 1) for count in counts) / (sum(counts) * (sum(counts) - 1))

    steps = itertools.islice(Feed(corpus, "triplets", 1, BATCH, 0).steps(0, slice(0, BATCH)), 200)
    found = statistics.mean(same_video_share(Counter(item.video for item in items).values()) for items in steps)
    chance = same_video_share(corpus.videos()["triplets"].to_pylist())
    return f"Pairs in a batch that share a video: {found:.2%}, which is {found / chance:.2f} times chance."
