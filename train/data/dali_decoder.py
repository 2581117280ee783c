"""Decode and augment with DALI: one graph, on nvJPEG and the GPU or on the CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from nvidia.dali import Pipeline, fn, types

from ..augment import Transforms, clipped

QUEUE_DEPTH = 2
ARGUMENTS = ("corner", "extent", "begin", "end", "colours")
dali: Any = types  # its enums are made at import, out of a type checker's sight


def columns(transforms: Transforms) -> dict[str, np.ndarray]:
    """Transforms as the graph's arguments. Resizing from right to left is the flip."""
    left = transforms.flips[:, None] * np.array([0, 1], np.float32)
    return {
        "corner": np.ascontiguousarray(transforms.crops[:, :2]),
        "extent": np.ascontiguousarray(transforms.crops[:, 2:]),
        "begin": left.astype(np.float32),
        "end": (1 - left).astype(np.float32),
        "colours": transforms.colours,
    }


def augmented(jpegs: Any, arguments: dict[str, Any], image_size: int, gpu: bool) -> Any:
    """The graph from JPEGs to normalised pictures, channels last."""
    crops = fn.decoders.image_slice(
        jpegs, start=arguments["corner"], shape=arguments["extent"], axis_names="WH", device="mixed" if gpu else "cpu"
    )
    region = {"roi_start": arguments["begin"], "roi_end": arguments["end"], "roi_relative": True}
    squares: Any = fn.resize(
        crops, size=[image_size, image_size], interp_type=dali.INTERP_LINEAR, antialias=True, **region
    )
    # One pass to floats. On a CPU, color_twist and then crop_mirror_normalize double the whole graph's cost.
    return fn.coord_transform(squares, MT=arguments["colours"], dtype=dali.FLOAT)


def make_pipeline(pictures: int, image_size: int, device: torch.device, threads: int) -> Pipeline:
    gpu_number = device.index if device.type == "cuda" else None
    pipeline = Pipeline(pictures, threads, gpu_number, prefetch_queue_depth=QUEUE_DEPTH, exec_dynamic=True)
    with pipeline:
        arguments = {name: fn.external_source(name=name) for name in ARGUMENTS}
        pipeline.set_outputs(augmented(fn.external_source(name="jpegs"), arguments, image_size, device.type == "cuda"))
    return pipeline


def decode(
    work: Iterator[tuple[list[bytes], Transforms]], pictures: int, image_size: int, device: torch.device, threads: int
) -> Iterator[torch.Tensor]:
    """A tensor for each item of `work`. DALI's threads work on the next ones while the caller trains."""
    pipeline = make_pipeline(pictures, image_size, device, threads)
    pipeline.build()

    def feed() -> None:
        jpegs, transforms = next(work)
        pipeline.feed_input("jpegs", [np.frombuffer(jpeg, np.uint8) for jpeg in jpegs])
        for name, column in columns(transforms).items():
            pipeline.feed_input(name, column)

    for _ in range(QUEUE_DEPTH):
        feed()
    while True:
        stream = torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else None
        (output,) = pipeline.run(stream)
        yield clipped(torch.from_dlpack(output.as_tensor()))
        feed()
