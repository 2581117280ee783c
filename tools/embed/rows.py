"""The pictures that one input gives: a picture, a video's frames, or the anchors in a corpus's shard."""

import io
import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from PIL import Image

from ...pipeline.inputs.fetching import peek
from ...pipeline.inputs.input import Input
from ...shards.base.errors import PatchtrailError
from ...shards.corpus import Corpus, read_samples
from ...train.data.pictures import PICTURE_SUFFIXES, Preprocessing
from ..frames import frames_at_rate

log = logging.getLogger(__name__)

SAMPLES_AT_ONCE = 1024


class Row(NamedTuple):
    columns: dict[str, Any]
    picture: torch.Tensor


def rows_of_file(item: Input, preprocessing: Preprocessing, rate: float) -> Iterator[Row]:
    """A bad input is named, and gives what it can. Raises only if storage fails, or will not give this input."""
    given = 0
    try:
        with peek(item) as file:
            if item.suffix.lower() not in PICTURE_SUFFIXES:
                for time, picture in frames_at_rate(file, item.source, rate):
                    yield Row({"source": item.source, "time": time}, preprocessing.square(picture))
                    given += 1
            elif (square := preprocessing.read(file, item.source)) is not None:
                yield Row({"source": item.source, "time": None}, square)
    except PatchtrailError:
        raise
    except Exception as error:  # whatever one file provokes, the other thousands go on
        log.warning("left out %s%s: %s", "the rest of " * bool(given), item.source, str(error) or type(error).__name__)


class Anchors:
    """A corpus as inputs, one for each shard of triplets."""

    def __init__(self, corpus: Corpus, preprocessing: Preprocessing) -> None:
        self._store, self._preprocessing, self._sources = corpus.store.patient(), preprocessing, corpus.sources()
        self._shards = {Input(shard.path, shard.bytes, shard.checksum): shard for shard in corpus.shards_of("triplets")}
        self.inputs = list(self._shards)

    def rows_of(self, item: Input) -> Iterator[Row]:
        shard, given = self._shards[item], 0
        for start in range(0, shard.samples, SAMPLES_AT_ONCE):
            for _, fields, members in read_samples(self._store, shard, SAMPLES_AT_ONCE, start):
                columns = {"source": self._sources[fields["video"]], "time": fields["times"][0]}
                columns |= {"video": fields["video"], "subject": fields["subject"], "box": fields["boxes"][0]}
                yield Row(columns, self._preprocessing.square(Image.open(io.BytesIO(members["anchor.jpg"]))))
                given += 1
        if given < shard.samples:
            log.warning("left out %d damaged sample(s) of %s", shard.samples - given, shard.path)
