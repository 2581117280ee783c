"""Begin a run or go on with it: check everything, agree among the ranks, and hand over to the loop."""

import contextlib
import fcntl
import logging
import os
import secrets
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from ..shards.base.errors import PatchtrailError, UsageError
from ..shards.base.progress import Meter, silent
from ..shards.corpus import Corpus
from ..shards.storage import read_if_present
from ..shards.storage.disk import DiskStore
from ..shards.storage.store import Location
from .augment import Augment
from .data.labels import Labels
from .data.pictures import Preprocessing
from .encoders import make_encoder
from .loader import Loader
from .loop import Trainer
from .model import Model
from .objectives import find_objective
from .objectives.base import Objective
from .runs import checkpoints
from .runs.config import Origin, Run
from .settings import TrainSettings
from .world import World, join_world

log = logging.getLogger(__name__)

VISIBILITY_MARKER = "visible"


def train(corpus: Location, out: Location, settings: TrainSettings, meter: Meter = silent) -> str | None:
    """Returns a line on how it ended, on the leading rank only."""
    with join_world() as world, contextlib.ExitStack() as stack:
        with world.together():
            objective = find_objective(settings.objective)
            run, labels = describe(Corpus.open(corpus), out, settings, objective)
            trainer = make_trainer(run, objective, labels, world)
            loader_from = partial(make_loader, run, objective, world)
            loader = loader_from(0)  # it refuses a corpus that will not do, before anything is written
            if world.is_leader:
                run.require_continuable()
                stack.enter_context(_locked(run.folder))
                run.save()
        _require_shared(run.folder, world)
        with world.together():
            if checkpoint := checkpoints.latest(run.folder, quiet=not world.is_leader):
                trainer.restore(checkpoint)
                loader = loader_from(trainer.step)
            del checkpoint
        if len(set(world.exchange(trainer.step))) > 1:
            raise PatchtrailError(f"the ranks see different checkpoints in {run.folder}: check the shared volume")

        if trainer.step >= settings.steps:
            return f"{run.folder} has already finished its {settings.steps} steps" if world.is_leader else None
        if world.is_leader:
            where = torch.cuda.get_device_name(world.device) if world.device.type == "cuda" else "CPU"
            log.info("decoder: %s; device: %s (%s); ranks: %d", loader.decoder, world.device, where, world.size)
            log.info("%s from step %d of %d", "resuming" if trainer.step else "starting", trainer.step, settings.steps)
        torch.backends.cudnn.benchmark = True
        try:
            trainer.train(loader, meter if world.is_leader else silent)
        except torch.OutOfMemoryError:
            raise PatchtrailError(f"{world.device} ran out of memory: lower --batch-size or --image-size") from None
        return f"{run.folder} has finished its {settings.steps} steps" if world.is_leader else None


def make_trainer(run: Run, objective: type[Objective], labels: Labels | None, world: World) -> Trainer:
    settings = run.settings
    encoder = make_encoder(settings.encoder, settings.image_size, settings.seed)
    model = Model(encoder, objective(encoder.features), len(run.origin.classes), settings.objective_weight, world)
    return Trainer(run, model, labels, _augment(objective, settings), world)


def make_loader(run: Run, objective: type[Objective], world: World, start_step: int) -> Loader:
    settings = run.settings
    return Loader(
        run.origin.corpus,
        stream=objective.stream,
        batch_size=settings.batch_size,
        image_size=settings.image_size,
        seed=settings.seed,
        start_step=start_step,
        rank=world.rank,
        world_size=world.size,
        views=objective.views,
        augment=_augment(objective, settings),
        sound=objective.sound,
        generations=run.origin.generations,
        decoder=settings.decoder,
        device=world.device,
    )


def describe(
    corpus: Corpus, out: Location, settings: TrainSettings, objective: type[Objective]
) -> tuple[Run, Labels | None]:
    """The run that these arguments ask for, with every default filled in."""
    stored = Run.find(out)
    corpus = corpus.first(stored.origin.generations) if stored else corpus
    origin = Origin(corpus.store.url, len(corpus.generations), corpus.generations[-1].shards_table)
    defaults = {name: getattr(objective.augment, name) for name in ("min_crop", "colour_jitter")}
    settings = replace(settings, **{name: value for name, value in defaults.items() if getattr(settings, name) is None})
    labels = None
    if settings.labelled:
        settings = replace(settings, labelled=os.path.abspath(os.path.expanduser(settings.labelled)))
        labels = Labels(Path(settings.labelled), Preprocessing(settings.image_size, settings.monochrome))
        origin = replace(origin, classes=labels.classes, labels_checksum=labels.checksum)
    return Run(Path(out).expanduser().absolute(), settings, origin), labels


def _augment(objective: type[Objective], settings: TrainSettings) -> Augment:
    usual = objective.augment
    grey_chance = usual.grey_chance if settings.colour_jitter or not usual.colour_jitter else 0.0
    return replace(
        usual,
        min_crop=settings.min_crop,
        colour_jitter=settings.colour_jitter,
        flip=usual.flip and settings.flip,
        grey_chance=1.0 if settings.monochrome else grey_chance,
    )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep a second command out of the run. The lock goes with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise UsageError(f"cannot make {folder} ({error.strerror}): choose another --out") from error
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PatchtrailError(f"another process is training {folder}: stop it, or choose another --out") from None
        except OSError as error:
            log.info("%s cannot be locked (%s): take care to run one command in it", folder, error.strerror)
        yield
    finally:
        os.close(handle)


def _require_shared(folder: Path, world: World) -> None:
    """Every rank must find the file that the leader has just written, and not merely a folder of that name."""
    if world.size == 1:
        return
    store, name = DiskStore(folder), f"{VISIBILITY_MARKER}-{world.exchange(secrets.token_hex(8))[0]}"
    with world.together():
        if world.is_leader:
            store.write(name, b"")
    try:
        with world.together():
            if read_if_present(store, name) is None:
                raise UsageError(f"rank {world.rank} cannot see {folder}: put --out on a volume that every node mounts")
    finally:
        store.delete([name])
