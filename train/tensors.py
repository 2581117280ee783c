"""Tensors by name, as checkpoints and exports store them."""

import torch
import xxhash

Tensors = dict[str, torch.Tensor]


def part_of(tensors: Tensors, prefix: str) -> Tensors:
    """The state of one submodule, such as `encoder`."""
    return {name[len(prefix) + 1 :]: value for name, value in tensors.items() if name.startswith(f"{prefix}.")}


def copied(tensors: Tensors) -> Tensors:
    """On the host, each in memory of its own, as safetensors needs."""
    return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}


def digest_of(tensors: Tensors) -> bytes:
    digest = xxhash.xxh3_128()
    for name, value in sorted(tensors.items()):
        digest.update(f"{name} {value.dtype} {tuple(value.shape)}".encode())
        digest.update(value.reshape(-1).view(torch.uint8).numpy().data)
    return digest.digest()
