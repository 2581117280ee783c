"""Mark a build's near copies in their rows, and gather the signatures that the corpus keeps."""

from dataclasses import replace

import pyarrow as pa

from ...shards.corpus import Corpus
from ...shards.format.records import Video
from ...shards.format.tables import SIGNATURE_SCHEMA
from ..workspace.receipts import Receipt
from .matching import Signed, find_copies

Entries = list[tuple[Video, Receipt | None]]


def mark_copies(corpus: Corpus, entries: Entries, skip: bool) -> tuple[Entries, pa.Table]:
    """Among new videos, the original is the longest, then the largest, then the first. Its copies' rows come last."""
    mined = [(row, receipt) for row, receipt in entries if receipt and receipt.signatures]
    mined.sort(key=lambda each: (-round(each[0].seconds), -each[0].width * each[0].height))
    new = [Signed(str(row.video), receipt.signatures) for row, receipt in mined]
    originals = find_copies(list(map(Signed, *corpus.signatures().to_pydict().values())), new) if new else {}

    copies: Entries = []
    for row, receipt in entries:
        if receipt and (original := originals.get(str(row.video))):
            row = replace(row, near_copy_of=original)
            if skip:
                row, receipt = replace(row, triplets=0, clips=0, reason="no samples: it is a near copy"), None
            copies.append((row, receipt))
    kept = [
        {"video": each.video, "signatures": each.where("kept").tobytes()}
        for each in new
        if not (skip and each.video in originals)
    ]
    others = [(row, receipt) for row, receipt in entries if not (receipt and row.video in originals)]
    return others + copies, pa.Table.from_pylist(kept, SIGNATURE_SCHEMA)
