"""What a file of embeddings records of how it was made, so that a query can be embedded alike."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import pyarrow as pa

from ...shards.base.values import from_stored

KEY = b"patchtrail"


@dataclass(frozen=True)
class Provenance:
    encoder: str
    checksum: str
    image_size: int
    whole_frame: bool
    corpus: str
    """Empty if the rows are of pictures and videos."""

    @classmethod
    def of(cls, schema: pa.Schema) -> Self | None:
        """None for a file of the first release, or one that another tool has rewritten."""
        stored = (schema.metadata or {}).get(KEY)
        return from_stored(cls, json.loads(stored)) if stored else None

    def written_on(self, schema: pa.Schema) -> pa.Schema:
        return schema.with_metadata({KEY: json.dumps(asdict(self))})
