"""A network as a graph that runs without its source: torch's own format, and ONNX."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import torch
from torch import nn
from torch.export import Dim
from torch.fx.experimental import _config

from ...shards.base.errors import PatchtrailError, UsageError

tracer_config: Any = _config  # its `patch` is added at import


def as_program(network: nn.Module, size: int) -> bytes:
    """For any batch, and for any height and width that the network's own code allows."""
    program, file = _traced(network, size, any_size=True), io.BytesIO()
    # With its example goes the check that each feature map lies in memory as the example's did, which is needless.
    program.example_inputs = None
    if not _agree(program.module(), network, (1, 3, 2 * size + 5, size + 18)):
        program = _traced(network, size, any_size=False)
    torch.export.save(program, file)
    return file.getvalue()


def as_onnx(network: nn.Module, size: int, any_size: bool) -> bytes:
    """For any batch. ONNX cannot pool to a grid from a size that it does not know, so not all can take `any_size`."""
    if not find_spec("onnxscript"):
        raise UsageError(
            "--onnx needs onnx and onnxscript: install patchtrail with its extra, as `pip install '.[onnx]'`"
        )
    program = _traced(network, size, any_size)
    with _tracing("ONNX"):
        model = torch.onnx.export(program, input_names=["pictures"], output_names=["embeddings"], verbose=False)
    assert model is not None
    return model.model_proto.SerializeToString()


def _agree(graph: nn.Module, network: nn.Module, shape: tuple[int, ...]) -> bool:
    pictures = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    with contextlib.suppress(Exception):  # each network that takes only one size objects in its own way
        return torch.allclose(graph(pictures), network(pictures), rtol=1e-3, atol=1e-3)
    return False


def _traced(network: nn.Module, size: int, any_size: bool) -> torch.export.ExportedProgram:
    shapes = {0: Dim.DYNAMIC} | ({2: Dim.AUTO, 3: Dim.AUTO} if any_size else {})
    # Otherwise a feature map that is one pixel wide in the example would have to stay so.
    with _tracing("torch.export"), tracer_config.patch(backed_size_oblivious=any_size):
        return torch.export.export(network.cpu(), (torch.zeros(2, 3, size, size),), dynamic_shapes=(shapes,))


@contextlib.contextmanager
def _tracing(tool: str) -> Iterator[None]:
    """The exporters say much that is of no use to a user."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # a user's own network may do anything
        cause = str(error).strip().partition("\n")[0]
        raise PatchtrailError(f"{tool} cannot express this network ({cause}): simplify its forward pass") from error
    finally:
        logger.setLevel(level)
