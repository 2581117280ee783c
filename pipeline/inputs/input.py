"""One thing that a build is asked to read."""

import os
from typing import NamedTuple

from ...shards.base.text import storable
from ...shards.format.records import WHOLE, RowKey, Scope, checksum
from ...shards.storage.web import public
from ..video.pictures.mask import Mask


class Input(NamedTuple):
    location: str
    """An absolute path or a URL. A web address may hold a secret, so show only `source`."""
    size: int = 0
    stamp: str = ""
    problem: str = ""
    """Why it cannot be opened at all."""
    scope: Scope = WHOLE
    frame_rate: float = 0.0
    mask: Mask | None = None

    @property
    def source(self) -> str:
        """The location as valid text, which a file's name need not be."""
        return storable(public(self.location))

    @property
    def suffix(self) -> str:
        return os.path.splitext(public(self.location))[1]

    @property
    def key(self) -> RowKey:
        return self.source, self.scope

    @property
    def fingerprint(self) -> str:
        """Of the file as it was listed."""
        return checksum(os.fsencode(f"{self.stamp} {public(self.location)}"))

    @property
    def mask_hash(self) -> str | None:
        return self.mask and self.mask.hash
