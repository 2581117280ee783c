"""Decode, crop and resize with DALI: one graph, on nvJPEG and the GPU or on the CPU."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from nvidia.dali import Pipeline, fn, types

from ..augment import Transforms
from .colour import coloured

QUEUE_DEPTH = 2
dali: Any = types  # its enums are made at import, out of a type checker's sight


def decodes_whole(device: torch.device) -> bool:
    """Decoding just the crop saves a CPU time. On a GPU it fails (A100) or crashes (H100), in nvImageCodec 0.9."""
    return device.type == "cuda"


def columns(transforms: Transforms, whole: bool) -> dict[str, np.ndarray]:
    """The graph's arguments. With `whole`, pictures are cropped as they are resized, and not as they are decoded."""
    corner, extent = np.ascontiguousarray(transforms.crops[:, :2]), np.ascontiguousarray(transforms.crops[:, 2:])
    flipped = transforms.flips[:, None] * np.array([0, 1])  # resizing from right to left is the flip
    origin, size = (corner[:, ::-1], extent[:, ::-1]) if whole else (0, 1)
    begin, end = (np.ascontiguousarray(origin + size * each, np.float32) for each in (flipped, 1 - flipped))
    return {"begin": begin, "end": end} | ({} if whole else {"corner": corner, "extent": extent})


def augmented(jpegs: Any, arguments: dict[str, Any], image_size: int, gpu: bool) -> Any:
    """The graph from JPEGs to 8-bit squares, channels last. Torch colours those in a third of DALI's time."""
    if whole := "corner" not in arguments:
        crops = fn.decoders.image(jpegs, device="mixed" if gpu else "cpu")
    else:
        crops = fn.decoders.image_slice(jpegs, start=arguments["corner"], shape=arguments["extent"], axis_names="WH")
    region = {"roi_start": arguments["begin"], "roi_end": arguments["end"], "roi_relative": not whole}
    return fn.resize(crops, size=[image_size, image_size], interp_type=dali.INTERP_LINEAR, antialias=True, **region)


def make_pipeline(pictures: int, image_size: int, device: torch.device, threads: int, whole: bool) -> Pipeline:
    gpu_number = device.index if device.type == "cuda" else None
    pipeline = Pipeline(pictures, threads, gpu_number, prefetch_queue_depth=QUEUE_DEPTH, exec_dynamic=True)
    with pipeline:
        names = ("begin", "end", *(() if whole else ("corner", "extent")))
        arguments = {name: fn.external_source(name=name) for name in names}
        pipeline.set_outputs(augmented(fn.external_source(name="jpegs"), arguments, image_size, device.type == "cuda"))
    return pipeline


def decode(
    work: Iterator[tuple[list[bytes], Transforms]], pictures: int, image_size: int, device: torch.device, threads: int
) -> Iterator[torch.Tensor]:
    """A tensor for each item of `work`. DALI's threads work on the next ones while the caller trains."""
    whole = decodes_whole(device)
    pipeline = make_pipeline(pictures, image_size, device, threads, whole)
    pipeline.build()

    colours: deque[np.ndarray] = deque()

    def feed() -> None:
        jpegs, transforms = next(work)
        colours.append(transforms.colours)
        pipeline.feed_input("jpegs", [np.frombuffer(jpeg, np.uint8) for jpeg in jpegs])
        for name, column in columns(transforms, whole).items():
            pipeline.feed_input(name, column)

    for _ in range(QUEUE_DEPTH):
        feed()
    while True:
        stream = torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else None
        (output,) = pipeline.run(stream)
        yield coloured(torch.from_dlpack(output.as_tensor()), colours.popleft())
        feed()
