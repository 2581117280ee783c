"""Run by torchrun, or alone: save each objective's loss and gradients on one global batch."""

import sys
from pathlib import Path

import torch
from torch.nn.parallel import DistributedDataParallel

from patchtrail.train import Batch
from patchtrail.train.encoders import make_encoder
from patchtrail.train.model import Model, StepInput
from patchtrail.train.objectives import BUILT_IN, find_objective
from patchtrail.train.world import join_world


def losses_and_gradients(world):
    results = {}
    for name in BUILT_IN:
        objective, encoder = find_objective(name), make_encoder("small", 16, seed=0)
        model = Model(encoder, objective(encoder.features), 3, 1.0, world).to(world.device)
        views = 4 if objective.views == "all" else objective.views
        views = views if isinstance(views, int) else len(views)
        whole = torch.randn(12, views, 3, 16, 16), torch.randn(12, 4000), torch.randn(12, 3, 16, 16)
        images, sounds, labelled = (each.chunk(world.size)[world.rank].to(world.device) for each in whole)
        batch = Batch(images, [], [], None, None, [], sounds)
        classes = (torch.arange(12) % 3).to(world.device)
        inputs = StepInput(batch, torch.randint(5, (12, views)), torch.arange(12) != 7, 0.9, 5, (labelled, classes))
        forward = DistributedDataParallel(model) if world.size > 1 else model
        loss, _ = forward(inputs)
        loss.backward()
        results[name] = loss.item(), torch.cat([each.grad.flatten() for each in model.parameters()]).cpu()
    return results


if __name__ == "__main__":
    with join_world() as world:
        torch.save(losses_and_gradients(world), Path(sys.argv[1], f"{world.rank}.pt"))
