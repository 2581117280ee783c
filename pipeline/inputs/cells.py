"""The types of a list's columns. Text takes the type that all its cells have, where that loses nothing."""

import contextlib
import re
from collections.abc import Sequence

import pyarrow as pa

INTEGER = r"-?(?:0|[1-9]\d*)"
"""Not 007, which is a name."""
DAY = r"\d{4}-\d\d-\d\d"
MOMENT = rf"{DAY}[ T]\d\d:\d\d(?::\d\d(?:\.\d{{1,6}})?)?"
KINDS = {
    INTEGER: pa.int64(),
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
    if separator != "," and any(re.fullmatch(rf"{INTEGER},(?!\d{{3}}$)\d+|-?0,\d+", text) for text in filled):
        spelled = [text and text.replace(",", ".") for text in texts]
    for pattern, kind in KINDS.items():
        if filled and all(re.fullmatch(pattern, text, re.ASCII) for text in filter(None, spelled)):
            with contextlib.suppress(pa.ArrowInvalid):
                values = pa.array(spelled, pa.string()).cast(kind)
                if kind != pa.float64() or len(values.unique().drop_null()) == len(set(filled)):  # 1.1 is not 1.10
                    return values
    return pa.array(texts, pa.string())


def as_plain(column: pa.Array) -> pa.Array:
    """With values that Python has: no dictionary, and no nanoseconds."""
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if getattr(kind := column.type, "unit", None) != "ns":
        return column
    coarser = pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")
    return column.cast(pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else coarser, safe=False)
