"""Turn what any earlier release stored into today's records. No other module knows of earlier corpus formats.

To add a setting or a column, give it a line here, with the value that means what the releases without it did.
These values are history: they stay as they are when a default changes.
"""

from typing import Any

import pyarrow as pa

from ..base.settings import require_readable_format
from ..base.values import is_a
from .records import FORMAT

SETTINGS_IF_ABSENT = {
    "seed": 0,
    "subjects": "moving",
    "views": 4,
    "track_seconds": 1.0,
    "patch_size": 224,
    "triplets_per_minute": 360,
    "clip_frames": 8,
    "clip_step_seconds": 0.1,
    "clip_every_seconds": 2.0,
    "clip_size": 224,
    "shard_mb": 256.0,
}


def upgrade_manifest(manifest: dict[str, Any], place: str) -> dict[str, Any]:
    """Its `format` stays the stored one. A newer format is refused."""
    require_readable_format(manifest["format"], FORMAT, place)
    settings = SETTINGS_IF_ABSENT | manifest["settings"]
    if not all(is_a(settings[name], type(value)) for name, value in SETTINGS_IF_ABSENT.items()):
        raise TypeError
    return manifest | {"settings": settings}


def upgrade_videos(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A stored table of videos, with the columns of `schema`. Nothing was dropped for a reason that did not exist."""
    for name in schema.names:
        if name.startswith("dropped_") and name not in table.schema.names:
            table = table.append_column(name, pa.repeat(0, len(table)))
    return table.select(schema.names)
