"""Write a run's encoder in forms that need none of our code."""

import io
import json
from urllib.parse import quote

import safetensors.torch
import torch

from ...shards.base.errors import UsageError
from ...shards.storage import open_store, read_if_present, stray_file
from ...shards.storage.store import Location
from ..augment import MEAN, STD
from .trained import Trained

PREPROCESSING = "preprocessing.json"
MARK = b'"exported_by": "patchtrail"'
TIMM_CONFIG = "config.json"

CARD = """\
# {encoder}, trained on unlabelled video

An image encoder that gives {features} numbers for a picture. patchtrail trained it with the {objective}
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


def export(trained: Trained, out: Location) -> None:
    """An earlier export at `out` stays whole until every file of this one is stored."""
    store, settings = open_store(out), trained.run.settings
    if (name := stray_file(store)) and MARK not in (read_if_present(store, PREPROCESSING) or b""):
        raise UsageError(f"{store.url} holds {name} and is not an export: choose a new or empty --out")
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
    weights = {name: value.clone().contiguous() for name, value in network.state_dict().items()}
    example, program = torch.zeros(2, 3, size, size), io.BytesIO()
    torch.export.save(
        torch.export.export(network, (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},)), program
    )
    grey = ", make it grey on all three channels" * settings.monochrome
    names = {name: _as_code(getattr(settings, name)) for name in ("encoder", "objective")}
    card = CARD.format(**vars(settings) | names, features=features, step=trained.step, grey=grey, mean=MEAN, std=STD)
    files = {
        PREPROCESSING: json.dumps(preprocessing, indent=2).encode(),  # first, as it marks the folder
        "model.safetensors": safetensors.torch.save(weights, {"format": "pt"}),
        "encoder.pt2": program.getvalue(),
        "README.md": (card + TIMM_CARD * (timm_arguments is not None)).encode(),
    }
    if timm_arguments is not None:
        data = {"input_size": [3, size, size], "interpolation": "bilinear", "crop_pct": 1.0, "mean": MEAN, "std": STD}
        config = {
            "architecture": settings.encoder.partition(".")[0],
            "num_classes": 0,
            "num_features": features,
            "model_args": timm_arguments,
            "pretrained_cfg": data | {"num_classes": 0, "fixed_input_size": bool(timm_arguments)},
        }
        files[TIMM_CONFIG] = json.dumps(config, indent=2).encode()
    store.patient().write_together(files, dropping={TIMM_CONFIG} - files.keys())


def _as_code(name: str) -> str:
    """A stranger's run may call its encoder anything. Percent-encoding leaves nothing that Markdown or HTML obeys."""
    return f"`{quote(name, safe=':')}`"
