"""Corpus to encoder. The names here are the package's public Python interface.

They load on first use, because importing torch would make `patchtrail --help` slow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .augment import Augment
    from .loader import Batch, Loader
    from .objectives.base import Objective, Samples

__all__ = ["Augment", "Batch", "Loader", "Objective", "Samples"]

_HOMES = {
    "Augment": ".augment",
    "Batch": ".loader",
    "Loader": ".loader",
    "Objective": ".objectives.base",
    "Samples": ".objectives.base",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
