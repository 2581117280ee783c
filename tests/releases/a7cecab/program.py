"""A user's program, which gives every argument of the five public names. It must never need a change."""

import dataclasses

import torch

from patchtrail.train import Augment, Batch, Loader, Objective, Samples


class Pull(Objective):
    stream = "triplets"
    views = ("anchor", "positive")
    augment = Augment()
    sound = False

    def __init__(self, features):
        super().__init__(features=features)

    def forward(self, codes, samples):
        extras = samples.pictures(2).mean() + samples.sounds().mean() + samples.videos.sum() + samples.progress
        return codes.diff(dim=1).square().mean() + extras


def batches(corpus, decoder):
    """The first two batches of each of four loaders, and the loaders' own attributes."""
    augment = Augment(min_crop=0.5, flip=False, colour_jitter=0.3, grey_chance=0.1, shared=True)
    where = {"decoder": decoder, "device": "cpu"}
    loaders = {
        "defaults": Loader(corpus, batch_size=2, image_size=8, **where),
        "by position": Loader(corpus, "triplets", 4, 8, 1, 7, 1, 2, views="all", augment=False, **where),
        "by name": Loader(
            corpus=corpus,
            stream="clips",
            batch_size=2,
            image_size=8,
            seed=2,
            start_step=3,
            rank=0,
            world_size=1,
            views=2,
            augment=augment,
            sound=True,
            generations=1,
            **where,
        ),
        "named views": Loader(corpus, batch_size=2, image_size=8, views=("negative", "mid1"), augment=True, **where),
    }
    for name, loader in loaders.items():
        attributes = [loader.decoder, str(loader.device), loader.steps_per_epoch]
        for step, batch in zip(range(2), loader):
            yield f"{name} {step}", attributes, rebuilt(batch)


def rebuilt(batch):
    by_position = Batch(batch.images, batch.keys, batch.videos, batch.times, batch.valid, batch.view_videos)
    return Batch(
        images=by_position.images,
        keys=by_position.keys,
        videos=by_position.videos,
        times=by_position.times,
        valid=by_position.valid,
        view_videos=by_position.view_videos,
        sounds=dataclasses.replace(batch).sounds,
    )


def losses():
    """An objective called by hand, as a user's own test would call it. Both are 4 + 1 + 2 + 0 + 0.5."""
    codes, videos = torch.tensor([[[0.0], [2.0]]]), torch.zeros(1, 2, dtype=torch.long)

    def pictures(side):
        return torch.ones(1, 2, 3, side, side)

    def sounds():
        return torch.full((1, 9), 2.0)

    by_name = Samples(videos=videos, progress=0.5, pictures=pictures, sounds=sounds)
    return [float(Pull(1)(codes, samples)) for samples in (Samples(videos, 0.5, pictures, sounds), by_name)]
