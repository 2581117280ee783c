"""Write a run's encoder in forms that need none of our code."""

import io
import json
from pathlib import Path

import safetensors.torch
import torch

from ...shards.base.errors import UsageError
from ...shards.storage import stray_file
from ...shards.storage.disk import DiskStore
from ..augment import MEAN, STD
from .trained import Trained

PREPROCESSING = "preprocessing.json"

CARD = """\
# {encoder}, trained on unlabelled video

An image encoder that gives {features} numbers for a picture. patchtrail trained it with the `{objective}`
objective, for {step} steps of {batch_size} samples. It reflects its footage, and inherits that footage's
gaps, biases and terms of use.

## Input

Take the picture's central square, resize it to {image_size} x {image_size} (bilinear, antialiased){grey},
scale RGB to 0..1, subtract {mean} and divide by {std}. `preprocessing.json` holds these values.

## Use

With torch alone:

```python
import torch

encoder = torch.export.load("encoder.pt2").module()
embeddings = encoder(pictures)  # [N, 3, {image_size}, {image_size}] to [N, {features}]
```
"""

TIMM_CARD = """
With timm, from `config.json` and `model.safetensors`:

```python
import timm

encoder = timm.create_model("local-dir:.", pretrained=True).eval()
```
"""


def export(trained: Trained, folder: Path) -> None:
    store, settings = DiskStore(folder), trained.run.settings
    if (name := stray_file(store)) and not _is_export(folder):
        raise UsageError(f"{folder} holds {name} and is not an export: choose a new or empty --out")
    network, features, timm_arguments = trained.encoder
    size = settings.image_size
    preprocessing = {
        "exported_by": "patchtrail",
        "image_size": size,
        "crop": "central square",
        "interpolation": "bilinear",
        "monochrome": settings.monochrome,
        "mean": MEAN,
        "std": STD,
    }
    store.write(PREPROCESSING, json.dumps(preprocessing, indent=2).encode())  # first, as it marks the folder
    weights = {name: value.clone().contiguous() for name, value in network.state_dict().items()}
    store.write("model.safetensors", safetensors.torch.save(weights, {"format": "pt"}))

    example = torch.zeros(2, 3, size, size)
    program = torch.export.export(network, (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    file = io.BytesIO()
    torch.export.save(program, file)
    store.write("encoder.pt2", file.getvalue())

    grey = ", make it grey on all three channels" * settings.monochrome
    card = CARD.format(**vars(settings), features=features, step=trained.step, grey=grey, mean=MEAN, std=STD)
    store.write("README.md", (card + TIMM_CARD * (timm_arguments is not None)).encode())
    if timm_arguments is None:
        store.delete(["config.json"])
        return
    data = {"input_size": [3, size, size], "interpolation": "bilinear", "crop_pct": 1.0, "mean": MEAN, "std": STD}
    config = {
        "architecture": settings.encoder.partition(".")[0],
        "num_classes": 0,
        "num_features": features,
        "model_args": timm_arguments,
        "pretrained_cfg": data | {"num_classes": 0, "fixed_input_size": bool(timm_arguments)},
    }
    store.write("config.json", json.dumps(config, indent=2).encode())


def _is_export(folder: Path) -> bool:
    marker = folder / PREPROCESSING
    return marker.is_file() and b'"exported_by": "patchtrail"' in marker.read_bytes()
