"""On a machine with a GPU: are its pictures right, and does the loader keep it fed?"""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch

from ....shards.base.errors import PatchtrailError
from ....shards.base.progress import silent
from ....shards.corpus import Corpus
from ....train.assembly import assemble
from ....train.augment import STD
from ....train.launch import make_loader
from ....train.loader import Batch, Loader
from ....train.runs.metrics import read_metrics
from ....train.settings import TrainSettings
from ....train.world import World
from ...interface.text import table

MOST_LEVELS_APART = 3.0
"""nvJPEG and libjpeg round differently, and stretch colour to full size differently."""


def check_and_measure(corpus: str, batch_size: int, steps: int, scratch: Path) -> None:
    if not torch.cuda.is_available():
        raise PatchtrailError("this machine has no CUDA GPU that torch can use: run this on one that has")
    print(torch.cuda.get_device_name())
    apart = levels_apart(corpus, batch_size, "cuda")
    passed = apart <= MOST_LEVELS_APART
    print(f"{'pass' if passed else 'FAIL'}: the GPU's pictures differ from the CPU's by at most {apart:.2f} levels")
    settings = TrainSettings(
        objective="info-nce", encoder="resnet50", image_size=224, batch_size=batch_size, steps=steps
    )
    print(measure_ceiling(corpus, settings, World(device=torch.device("cuda", 0)), scratch))
    if not passed:
        raise PatchtrailError("the GPU's pictures are wrong: train with --decoder torchvision")


def levels_apart(corpus: str, batch_size: int, device: str) -> float:
    """The largest mean difference, out of 255, between a picture made on `device` and on the CPU."""
    there, here = (
        next(iter(Loader(corpus, batch_size=batch_size, device=each))).images.cpu() for each in (device, "cpu")
    )
    return float((there - here).abs().mean(dim=(2, 3, 4)).max()) * 255 * max(STD)


def measure_ceiling(corpus: str, settings: TrainSettings, world: World, scratch: Path) -> str:
    """Steps a second with the real loader, over the same loop on one cached batch."""
    torch.backends.cudnn.benchmark = True

    def speed(settings: TrainSettings, cached: bool) -> float:
        trainer, _ = assemble(Corpus.open(corpus), scratch / f"{settings.compile}-{cached}", settings, world)
        trainer.run.save()
        loader: Iterable[Batch] = make_loader(corpus, trainer, world)
        trainer.train(itertools.repeat(next(iter(loader))) if cached else loader, silent)
        lines = read_metrics(trainer.run.folder)
        warm = lines[len(lines) // 3 :]
        return len(warm) / sum(1 / line["samples_per_second"] for line in warm)

    rows = []
    for each in (settings, replace(settings, compile=True)):
        fed, ceiling = speed(each, cached=False), speed(each, cached=True)
        rows.append(
            ["--compile" if each.compile else "default", f"{fed:.0f}", f"{ceiling:.0f}", f"{fed / ceiling:.2f}"]
        )
    return table([settings.encoder, "samples a second", "on one cached batch", "ratio"], rows)
