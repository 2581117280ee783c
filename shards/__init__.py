"""The corpus format: storage, records, writing, committing, sample order and verification.

`open_webdataset` is the one public name. It loads on first use, because it imports torch.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .reading.stock_webdataset import open_webdataset

__all__ = ["open_webdataset"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .reading.stock_webdataset import open_webdataset

    return open_webdataset
