"""Begin a run or go on with it: check everything, agree among the ranks, and hand over to the loop."""

import contextlib
import fcntl
import logging
import os
import secrets
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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
from .encoders.output_layer import OutputLayer
from .loader import Loader
from .loop import Trainer
from .model import Model
from .objectives import find_objective
from .objectives.base import Objective
from .objectives.constants import resolve_constants
from .runs import checkpoints
from .runs.config import Origin, Run
from .settings import TrainSettings
from .world import World, join_world

log = logging.getLogger(__name__)

VISIBILITY_MARKER = "visible"


class Outcome(NamedTuple):
    run: Run
    trained: bool
    """False if the run had already finished."""
    is_leader: bool


def train(corpus: Location, out: Location, settings: TrainSettings, meter: Meter = silent) -> Outcome:
    with join_world() as world, contextlib.ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([world.device] if world.device.type == "cuda" else []))
        with world.together():
            trainer = prepare(Corpus.open(corpus), out, settings, world)
            run = trainer.run
            loader = make_loader(trainer, world)  # it refuses a corpus that will not do, before anything is written
            if world.is_leader:
                run.require_continuable()
                stack.enter_context(_locked(run.folder))
                run.save()
        _require_shared(run.folder, world)
        with world.together():
            if checkpoint := checkpoints.latest(run.folder, quiet=not world.is_leader):
                trainer.restore(checkpoint)
                loader = make_loader(trainer, world)
            del checkpoint
        if len(set(world.exchange(trainer.step))) > 1:
            raise PatchtrailError(f"the ranks see different checkpoints in {run.folder}: check the shared volume")

        if trainer.step >= settings.steps:
            return Outcome(run, False, world.is_leader)
        if world.is_leader:
            where = torch.cuda.get_device_name(world.device) if world.device.type == "cuda" else "CPU"
            log.info("decoder: %s; device: %s (%s); ranks: %d", loader.decoder, world.device, where, world.size)
            log.info("%s from step %d of %d", "resuming" if trainer.step else "starting", trainer.step, settings.steps)
        stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        torch.backends.cudnn.benchmark = True
        try:
            trainer.train(loader, meter if world.is_leader else silent)
        except torch.OutOfMemoryError:
            raise PatchtrailError(f"{world.device} ran out of memory: lower --batch-size or --image-size") from None
        return Outcome(run, True, world.is_leader)


def prepare(corpus: Corpus, out: Location, settings: TrainSettings, world: World) -> Trainer:
    """The trainer that these arguments ask for, at step 0. Its run has its defaults filled in, and is not saved."""
    stored, kind = Run.find(out), find_objective(settings.objective)
    settings = _resolved(settings, kind, stored)
    corpus = corpus.first(stored.origin.generations) if stored else corpus
    origin = Origin(corpus.store.url, len(corpus.generations), corpus.generations[-1].shards_table)
    labels = None
    if settings.labelled:
        labels = Labels(Path(settings.labelled), Preprocessing(settings.image_size, settings.monochrome))
        origin = replace(origin, classes=labels.classes, labels_checksum=labels.checksum)

    encoder = make_encoder(settings.encoder, settings.image_size, settings.seed)
    objective = kind(encoder.features, **settings.set)
    if objective.stream == "clips" and objective.views == Objective.views:
        raise UsageError(
            f"{settings.objective} takes clips, and has the views of a triplet: set `views` to a number of frames"
        )
    model = Model(encoder, objective, len(origin.classes), settings.objective_weight, world)
    name = objective.output_layer_name
    output_layer = OutputLayer.of(objective, name, encoder.features) if name else None
    run = Run(Path(out).expanduser().absolute(), settings, origin, output_layer)
    return Trainer(run, model, labels, _augment(kind, settings), world)


def make_loader(trainer: Trainer, world: World) -> Loader:
    """The batches from the trainer's step on."""
    settings, origin, objective = trainer.run.settings, trainer.run.origin, trainer.model.objective
    return Loader(
        origin.corpus,
        stream=objective.stream,
        batch_size=settings.batch_size,
        image_size=settings.image_size,
        seed=settings.seed,
        start_step=trainer.step,
        rank=world.rank,
        world_size=world.size,
        views=objective.views,
        augment=trainer.augment,
        sound=objective.sound,
        generations=origin.generations,
        decoder=settings.decoder,
        device=world.device,
    )


def _resolved(settings: TrainSettings, objective: type[Objective], stored: Run | None) -> TrainSettings:
    same_objective = stored and stored.settings.objective == settings.objective
    given = {**(stored.settings.set if stored and same_objective else {}), **settings.set}
    return replace(
        settings,
        set=resolve_constants(objective, settings.objective, given),
        labelled=settings.labelled and os.path.abspath(os.path.expanduser(settings.labelled)),
        min_crop=objective.augment.min_crop if settings.min_crop is None else settings.min_crop,
        colour_jitter=objective.augment.colour_jitter if settings.colour_jitter is None else settings.colour_jitter,
    )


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
