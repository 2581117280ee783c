"""Begin a run or go on with it: check everything, agree among the ranks, and hand over to the loop."""

import contextlib
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

from ..shards.base.errors import PatchtrailError, UsageError
from ..shards.base.progress import Meter, silent
from ..shards.corpus import Corpus
from ..shards.storage import local_path, stray_file
from ..shards.storage.disk import DiskStore
from ..shards.storage.store import Location
from .augment import Augment
from .data.labels import Labels
from .data.pictures import Preprocessing
from .encoders import make_encoder
from .encoders.batch_norm import synchronised
from .encoders.output_layer import OutputLayer
from .loader import Loader
from .loop import Trainer
from .model import Model
from .objectives import find_objective
from .objectives.base import Objective
from .objectives.constants import constants_of, resolve_constants
from .runs import checkpoints
from .runs.config import CONFIG, Origin, Run
from .runs.folder import locked, require_shared
from .settings import TrainSettings
from .world import World, join_world

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    run: Run
    trained: bool
    """False if the run had already finished."""
    is_leader: bool


def train(corpus: Location, out: Location, settings: TrainSettings, meter: Meter = silent) -> Outcome:
    with join_world() as world, contextlib.ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([world.device] if world.device.type == "cuda" else []))
        with world.together():
            opened = Corpus.open(corpus)
            trainer = prepare(opened, out, settings, world)
            run = trainer.run
            loader = make_loader(
                corpus, trainer, world
            )  # it refuses a corpus that will not do, before anything is written
        with world.together():
            if world.is_leader:
                stack.enter_context(locked(run.folder))
        require_shared(run.folder, world)
        with world.together():
            if checkpoint := checkpoints.latest(run.folder, quiet=not world.is_leader):
                trainer.restore(checkpoint)
                loader = make_loader(corpus, trainer, world)
            del checkpoint
            if world.is_leader and trainer.step < settings.steps:
                run.save()
        if len(set(world.exchange(trainer.step))) > 1:
            raise PatchtrailError(f"the ranks see different checkpoints in {run.folder}: check the shared volume")

        if world.is_leader and len(opened.generations) > run.origin.generations:
            log.warning(
                "the corpus has grown, and %s keeps to the %d generation(s) that it began with. To train on the new "
                "videos too, choose another --out; `--config %s` gives it the same settings",
                run.folder,
                run.origin.generations,
                run.folder / CONFIG,
            )
        if trainer.step >= settings.steps:
            return Outcome(run, False, world.is_leader)
        if world.is_leader:
            where = torch.cuda.get_device_name(world.device) if world.device.type == "cuda" else "CPU"
            log.info("decoder: %s; device: %s (%s); ranks: %d", loader.decoder, world.device, where, world.size)
            log.info("%s from step %d of %d", "resuming" if trainer.step else "starting", trainer.step, settings.steps)
        stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        torch.backends.cudnn.benchmark = True
        trainer.train(loader.batches(trainer.pause), meter if world.is_leader else silent)
        return Outcome(run, True, world.is_leader)


def prepare(corpus: Corpus, out: Location, settings: TrainSettings, world: World) -> Trainer:
    """The trainer that these arguments ask for, at step 0. Its run has its defaults filled in, and is not saved."""
    stored, kind, folder = Run.find(out), find_objective(settings.objective), local_path(out).absolute()
    settings = _resolved(settings, kind, stored)
    if stored:
        stored.require_same_settings(settings)
    elif name := stray_file(DiskStore(folder)):
        raise UsageError(f"{folder} holds {name} and is not a run: choose a new or empty --out")
    origin, labels = Origin.of(corpus), None
    if settings.labelled:
        labels = Labels(Path(settings.labelled), Preprocessing(settings.image_size, settings.monochrome))
        origin = replace(origin, classes=labels.classes, labels_checksum=labels.checksum)
    place = origin.corpus
    if stored and stored.begun:
        if not stored.origin.within(corpus):
            raise UsageError(
                f"{folder} was begun on another corpus, {stored.corpus}: give that, or choose another --out"
            )
        if stored.origin.labels_checksum != origin.labels_checksum:
            raise UsageError(f"{folder} was begun with other labelled pictures: give those, or choose another --out")
        origin = stored.origin

    encoder = make_encoder(settings.encoder, settings.image_size, settings.seed)
    if settings.sync_batch_norm:
        encoder = encoder._replace(network=synchronised(encoder.network, world))
    objective = kind(encoder.features, **settings.set)
    if objective.stream == "clips" and objective.views == Objective.views:
        raise UsageError(
            f"{settings.objective} takes clips, and has the views of a triplet: set `views` to a number of frames"
        )
    model = Model(encoder, objective, len(origin.classes), settings.objective_weight, world)
    name = objective.output_layer_name
    output_layer = OutputLayer.of(objective, name, encoder.features) if name else None
    run = Run(folder, settings, origin, output_layer, place if place != origin.corpus else "")
    return Trainer(run, model, labels, _augment(kind, settings), world)


def make_loader(corpus: Location, trainer: Trainer, world: World) -> Loader:
    """The batches from the trainer's step on."""
    settings, origin, objective = trainer.run.settings, trainer.run.origin, trainer.model.objective
    return Loader(
        corpus,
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
    earlier = stored.settings.set if stored and stored.settings.objective == settings.objective else {}
    constants = constants_of(objective)  # a user's own class may have lost some since
    given = {name: value for name, value in earlier.items() if name in constants} | dict(settings.set)
    return replace(
        settings,
        set=resolve_constants(objective, settings.objective, given),
        labelled=settings.labelled and os.path.abspath(local_path(settings.labelled)),
        min_crop=objective.augment.min_crop if settings.min_crop is None else settings.min_crop,
        colour_jitter=objective.augment.colour_jitter if settings.colour_jitter is None else settings.colour_jitter,
    )


def _augment(objective: type[Objective], settings: TrainSettings) -> Augment:
    usual = objective.augment
    grey_chance = usual.grey_chance if settings.colour_jitter or not usual.colour_jitter else 0.0
    grey_chance = grey_chance if settings.grey_chance is None else settings.grey_chance
    return replace(
        usual,
        min_crop=settings.min_crop,
        colour_jitter=settings.colour_jitter,
        flip=usual.flip and settings.flip,
        grey_chance=1.0 if settings.monochrome else grey_chance,
    )
