"""Draw stored samples as small pictures, for people to look at."""

import io
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from PIL import Image

from ...shards.corpus import Corpus, read_samples
from ...shards.format.records import Sample, Stream

SHARDS_SAMPLED = 4
FEWEST_READ = 128
GAP_PX = 2
TILE_PX, TILE_COLUMNS = 64, 16


def some_samples(corpus: Corpus, stream: Stream, count: int) -> list[Sample]:
    """From the start of a few shards, so that the cost does not grow with the corpus. The videos take turns."""
    shards = corpus.shards_of(stream)
    if not shards:
        return []
    needed = max(SHARDS_SAMPLED, -(-count * len(shards) // sum(shard.samples for shard in shards)))
    chosen = shards[:: max(len(shards) // needed, 1)][:needed]
    by_video = defaultdict(list)
    for shard in chosen:
        for sample in read_samples(corpus.store, shard, -(-max(count, FEWEST_READ) // len(chosen))):
            by_video[sample.fields["video"]].append(sample)
    return [sample for turn in zip_longest(*by_video.values()) for sample in turn if sample][:count]


def pictures_of(sample: Sample) -> list[Image.Image]:
    return [Image.open(io.BytesIO(content)) for name, content in sample.members.items() if name.endswith(".jpg")]


def strip(pictures: Sequence[Image.Image], height: int) -> Image.Image:
    """Side by side, at one height."""
    return grid([each.resize((max(each.width * height // each.height, 1), height)) for each in pictures], len(pictures))


def grid(pictures: Sequence[Image.Image], columns: int, gap: int = GAP_PX) -> Image.Image:
    width, height = (max(sizes) + gap for sizes in zip(*(picture.size for picture in pictures)))
    sheet = Image.new("RGB", (columns * width - gap, -(-len(pictures) // columns) * height - gap), "white")
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index % columns * width, index // columns * height))
    return sheet


def enlarged(pictures: np.ndarray) -> Image.Image:
    """Tiny 8-bit pictures, channels first, in rows and with their pixels showing."""
    tiles = map(Image.fromarray, np.moveaxis(pictures, 1, 3))
    sharp = [each.resize((TILE_PX, TILE_PX), Image.Resampling.NEAREST) for each in tiles]
    return grid(sharp, min(len(sharp), TILE_COLUMNS))


def contact_sheet(corpus: Corpus, triplets: int = 24) -> Image.Image:
    """Each strip is one track's views, its far view, and its negative."""
    return grid([strip(pictures_of(sample), 72) for sample in some_samples(corpus, "triplets", triplets)], 3, gap=12)
