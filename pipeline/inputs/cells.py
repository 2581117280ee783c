"""Give a column of text the type that all its cells have, where that loses nothing."""

import contextlib
import re
from collections.abc import Sequence

import pyarrow as pa

WHOLE = r"-?(?:0|[1-9]\d*)"
"""Not 007, which is a name."""
DAY = r"\d{4}-\d\d-\d\d"
MOMENT = rf"{DAY}[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,6}})?)?"
KINDS = {
    WHOLE: pa.int64(),
    r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d+)?": pa.float64(),
    "(?i:true|false)": pa.bool_(),
    DAY: pa.date32(),
    MOMENT: pa.timestamp("us"),
    rf"{MOMENT}(?:Z|[-+]\d\d:?\d\d)": pa.timestamp("us", "UTC"),
}


def typed(cells: Sequence[str], separator: str) -> pa.Array:
    """Blank cells are null. Where commas do not separate they are decimal, unless all could be marking thousands."""
    texts = [cell.strip() or None for cell in cells]
    filled, spelled = list(filter(None, texts)), texts
    if separator != "," and any(re.fullmatch(rf"{WHOLE},(?!\d{{3}}$)\d+|-?0,\d+", text) for text in filled):
        spelled = [text and text.replace(",", ".") for text in texts]
    for pattern, kind in KINDS.items():
        if filled and all(re.fullmatch(pattern, text, re.ASCII) for text in filter(None, spelled)):
            with contextlib.suppress(pa.ArrowInvalid):
                return pa.array(spelled, pa.string()).cast(kind)
    return pa.array(texts, pa.string())
