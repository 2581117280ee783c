"""Checkpoints: one safetensors file each, whole or absent, with a checksum. Loading one runs no code."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
import xxhash
from torch import nn

from ...shards.base.errors import UsageError
from ...shards.storage.disk import DiskStore
from ...shards.storage.store import is_staging

log = logging.getLogger(__name__)

FOLDER = "checkpoints"
KEPT = 3
NAME = re.compile(rf"{FOLDER}/step-(\d+)\.safetensors")

Tensors = dict[str, torch.Tensor]


class Checkpoint(NamedTuple):
    tensors: Tensors

    @classmethod
    def of(cls, model: nn.Module, optimiser: torch.optim.Optimizer, step: int, damaged: int) -> "Checkpoint":
        tensors = dict(model.state_dict())
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{index}.{name}": value for name, value in state.items()}
        tensors |= {"step": torch.tensor(step), "damaged": torch.tensor(damaged)}
        return cls({name: value.to("cpu", copy=True).contiguous() for name, value in tensors.items()})

    @property
    def step(self) -> int:
        return int(self.tensors["step"])

    @property
    def damaged(self) -> int:
        return int(self.tensors["damaged"])

    @property
    def checksum(self) -> str:
        return bytes(_checksum(self.tensors).tolist()).hex()

    def part(self, prefix: str) -> Tensors:
        """The state of one submodule, such as `encoder`."""
        return {name[len(prefix) + 1 :]: value for name, value in self.tensors.items() if name.startswith(f"{prefix}.")}

    def restore(self, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        wanted = model.state_dict()
        for name in sorted({*wanted, *(f"objective.{name}" for name in self.part("objective"))}):
            if name not in wanted or name not in self.tensors or wanted[name].shape != self.tensors[name].shape:
                raise UsageError(
                    f"{name} differs in shape or presence from the checkpoint's: keep the objective's parameters "
                    "and buffers as they were, or choose another --out"
                )
        model.load_state_dict({name: self.tensors[name] for name in wanted})
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        state: dict[int, Tensors] = {}
        for key, value in self.part("optimiser").items():
            index, name = key.split(".")
            # The fused optimiser takes it on trust that a moment lies in memory as its parameter does.
            laid_out = torch.empty_like(parameters[int(index)]).copy_(value) if name != "step" else value
            state.setdefault(int(index), {})[name] = laid_out
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def save(run: Path, checkpoint: Checkpoint) -> None:
    store = DiskStore(run)
    content = safetensors.torch.save(checkpoint.tensors | {"checksum": _checksum(checkpoint.tensors)})
    store.write(f"{FOLDER}/step-{checkpoint.step:09d}.safetensors", content)
    # Any later ones are damaged, or the run would have gone on from them. They must not crowd this one out.
    older = [name for step, name in _stored(store) if step <= checkpoint.step]
    store.delete(older[KEPT:] + [entry.name for entry in store.entries(FOLDER) if is_staging(entry.name)])


def latest(run: Path, quiet: bool = False) -> Checkpoint | None:
    """The newest whole checkpoint."""
    store = DiskStore(run)
    for _, name in _stored(store):
        try:
            tensors = safetensors.torch.load(store.read(name))
            if torch.equal(tensors.pop("checksum"), _checksum(tensors)):
                return Checkpoint(tensors)
        except (safetensors.SafetensorError, KeyError):
            pass
        if not quiet:
            log.warning("%s is damaged: falling back to the checkpoint before it", run / name)
    return None


def _stored(store: DiskStore) -> list[tuple[int, str]]:
    matches = filter(None, (NAME.fullmatch(entry.name) for entry in store.entries(FOLDER)))
    return sorted(((int(match[1]), match[0]) for match in matches), reverse=True)


def _checksum(tensors: Tensors) -> torch.Tensor:
    digest = xxhash.xxh3_128()
    for name, value in sorted(tensors.items()):
        digest.update(f"{name} {value.dtype} {tuple(value.shape)}".encode())
        digest.update(value.reshape(-1).view(torch.uint8).numpy().data)
    return torch.tensor(list(digest.digest()), dtype=torch.uint8)
