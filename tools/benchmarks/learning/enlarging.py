"""What `--no-enlarge` saves, and whether it costs anything."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch

from ....shards.corpus import Corpus
from ....train.loader import Loader
from ... import api
from ...evaluation import find_test
from ...evaluation.marks import Coder, mark_mainly
from ...interface.terminal import meter
from ...interface.text import table
from ..reading.loader import BATCH, speed_ratio
from .trials import Trial, by_row, over_seeds, recipe_settings, seeded, train_all

TIMED_BATCHES = 6


def study_enlarging(inputs: Sequence[str], config: Path, probe: Path, work: Path, seeds: int) -> str:
    settings, test = recipe_settings(config), find_test(probe, meter)
    corpora = {row: str(work / row) for row in ("enlarged", "no-enlarge")}
    for row, corpus in corpora.items():
        api.build(inputs, out=corpus, enlarge=row == "enlarged", workers=0)
    trials = [each for row, corpus in corpora.items() for each in seeded(Trial(row, corpus, settings), seeds)]
    marks = mark_mainly(test, {name: Coder.of(each) for name, each in train_all(trials, work).items()})
    rows = [
        [row, f"{_megabytes_a_minute(corpora[row]):.1f}", over_seeds(marks[name].score for name in names)]
        for row, names in by_row(trials).items()
    ]
    torch.set_num_threads(1)
    lines = [table(["", "MB of triplets a minute", "score"], rows)]
    for decoder in ("dali", "torchvision"):
        enlarged, own = (Loader(each, batch_size=BATCH, decoder=decoder, device="cpu") for each in corpora.values())
        ratio = speed_ratio(own, enlarged, time.process_time, TIMED_BATCHES)
        lines.append(f"With {decoder}, the loader is {ratio:.2f} times as fast on no-enlarge, by CPU time.")
    return "\n".join(lines)


def _megabytes_a_minute(corpus: str) -> float:
    return sum(shard.bytes for shard in Corpus.open(corpus).shards_of("triplets")) / 60e6 / api.inspect(corpus)["hours"]
