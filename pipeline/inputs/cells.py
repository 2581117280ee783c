"""The headers and the types of a user's tables."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

HEADER_WITHIN_LINES = 100
PANDAS_INDEX = "__index_level_"
DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:(?:0|\d{4,}),\d|\d{1,3},(?!\d{3}(?![\deE]))\d)")
"""One that cannot be marking thousands."""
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


def possible_headers(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    """The number of each early line, with each separator and the cells that it gives."""
    for number, line in zip(range(1, HEADER_WITHIN_LINES + 1), lines):
        for separator in ",;\t|":
            rows = csv.reader([line[:10_000].replace("\0", "")], delimiter=separator, skipinitialspace=True)
            yield number, separator, next(rows, [])


def has_decimal_commas(text: str, separator: str) -> bool:
    return separator != "," and "," in text and bool(DECIMAL_COMMA.search(text))


def typed(cells: Sequence[str], separator: str) -> pa.Array:
    """The type that all the cells have, where that loses nothing. Blank cells are null."""
    texts = [cell.strip() or None for cell in cells]
    filled, spelled = list(filter(None, texts)), texts
    if has_decimal_commas("\n".join(filled), separator):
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
