"""The ranks that train together. A single process is a world of one, and takes the same code path."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from ..shards.base.errors import PatchtrailError, UsageError

Value = TypeVar("Value")


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1
    device: torch.device = torch.device("cpu")  # noqa: RUF009 - devices are immutable
    hosts: Any = None
    """A gloo group, for what the hosts agree on without waiting for their GPUs."""

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def exchange(self, value: Value) -> list[Value]:
        """Every rank's `value`."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value, self.hosts)
        return values

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """If the block fails on any rank, it fails on all, so that none is left waiting."""
        failure = None
        try:
            yield
        except PatchtrailError as error:
            failure = error
        for error in self.exchange(failure):
            if error:
                raise failure or error

    def node_leaders_first(self, work: Callable[[], Value]) -> Value:
        """Every rank does the work, but one on each node does it before the others, and so fills that node's caches."""
        leads, results = self.size == 1 or os.environ.get("LOCAL_RANK", "0") == "0", []
        for turn in (leads, not leads):
            with self.together():
                results += [work()] if turn else []
        return results[0]

    def parallel(self, model: nn.Module, may_skip_parameters: bool) -> nn.Module:
        """`model`, with its gradients averaged over the ranks. To allow for unused ones costs a search each step."""
        if self.size == 1 or not any(each.requires_grad for each in model.parameters()):
            return model
        return DistributedDataParallel(model, find_unused_parameters=may_skip_parameters)

    def gather(self, rows: torch.Tensor) -> torch.Tensor:
        """Every rank's rows, in rank order. Gradients flow back to this rank's."""
        return cast(torch.Tensor, _Gather.apply(rows, self)) if self.size > 1 else rows


class _Gather(torch.autograd.Function):
    """Each rank computes the whole loss from the gathered rows, so all hold the same gradient of it.

    No exchange is needed to go back. But DDP averages over ranks where this calls for a sum: hence the factor.
    """

    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor, world: World) -> torch.Tensor:
        ctx.world = world
        pieces = [torch.empty_like(rows, memory_format=torch.contiguous_format) for _ in range(world.size)]
        distributed.all_gather(pieces, rows.contiguous())
        return torch.cat(pieces)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradients[0].chunk(ctx.world.size)[ctx.world.rank] * ctx.world.size, None


@contextlib.contextmanager
def join_world() -> Iterator[World]:
    """The world that torchrun's variables describe, or a world of one."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        if device.index >= (count := torch.cuda.device_count()):
            raise UsageError(f"this node has more ranks than its {count} GPU(s): use --nproc-per-node gpu")
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield World(device=device)
        return
    if os.environ.get("MASTER_ADDR") in ("127.0.0.1", "localhost") and os.uname().sysname == "Linux":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    if ours := not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    yield World(distributed.get_rank(), distributed.get_world_size(), device, distributed.new_group(backend="gloo"))
    if ours:  # and not after a failure: under NCCL it would wait for any peer that is inside a collective
        distributed.destroy_process_group()
