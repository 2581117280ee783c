"""Read what happened beside the picture: NAME.signals.csv or .parquet, with a `time` column and one for each signal."""

import contextlib
import io
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ...shards.base.errors import DeniedError, MissingFileError, OutageError, StorageError, UsageError
from ...shards.base.text import decoded, storable
from ...shards.base.times import as_seconds
from ...shards.storage import open_store
from ...shards.storage.web import is_web
from .cells import PANDAS_INDEX, has_decimal_commas, possible_headers
from .input import Input

MOST_BYTES = 256 << 20
LONGEST_NAME = 255
TIME = re.compile(r"time[\s_]*(?:[(\[]?s(?:econds)?[)\]]?)?", re.IGNORECASE)
GAPS = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]
SLACK_SECONDS = 0.001
"""Containers round times to this."""
EVENTS = {"reward": np.sum, "done": np.max}
"""These tell what happened at an instant, so a frame takes all of them since the frame before."""

compute: Any = pc  # its functions are made at import, out of a type checker's sight


class SignalLog(NamedTuple):
    series: dict[str, tuple[np.ndarray, np.ndarray]]
    """Each signal's rising times, and its values at them."""
    note: str = ""
    """What could not be used, and why."""

    def at(self, times: Sequence[float]) -> dict[str, list[float | None]]:
        """For a clip's frames. A signal that has not begun is None."""
        step = times[1] - times[0] if len(times) > 1 else np.inf
        found = {}
        for name, (moments, values) in self.series.items():
            ends = np.searchsorted(moments, np.array([times[0] - step, *times]) + SLACK_SECONDS, side="right").tolist()
            if gather := EVENTS.get(name):
                found[name] = [float(gather(values[low:high], initial=0)) for low, high in pairwise(ends)]
            else:
                found[name] = [float(values[end - 1]) if end else None for end in ends[1:]]
        return found


def signals_beside(item: Input) -> SignalLog:
    """Empty if there is no log, or if it is bad."""
    folder, _, video = item.location.rpartition("/")
    stems = () if is_web(item.location) else dict.fromkeys((video.removesuffix(item.suffix), video))
    names = (f"{stem}.signals.{kind}" for stem in stems for kind in ("csv", "parquet"))
    for name in (name for name in names if len(os.fsencode(name)) <= LONGEST_NAME):
        store = open_store(folder or "/").patient()
        try:
            with contextlib.suppress(MissingFileError, DeniedError):  # a bucket may deny what it lacks
                if store.entry(name).size > MOST_BYTES:
                    raise UsageError(f"it is above the limit of {MOST_BYTES >> 20} MiB")
                return read_signals(storable(name), store.read(name))
        except OutageError:
            raise
        except (UsageError, StorageError) as error:
            return SignalLog({}, f"its log {storable(name)} was not used: {error}")
    return SignalLog({})


def read_signals(name: str, content: bytes) -> SignalLog:
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read() if name.endswith(".parquet") else _from_csv(content)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(str(error).partition("\n")[0][:200]) from None
    titles = [title.strip() for title in table.schema.names]
    if (place := next((place for place, title in enumerate(titles) if TIME.fullmatch(title)), None)) is None:
        raise UsageError("it has no column `time`")
    times = _seconds(table.column(place))
    order = np.argsort(times, kind="stable")
    series, left_out = {}, []
    for title, column in zip(titles, table.columns):
        if not title or TIME.fullmatch(title) or title.startswith(PANDAS_INDEX):
            continue
        title = title.lower() if title.lower() in (*EVENTS, "action") else title.replace(",", " ")
        try:
            values = _numbers(column)[order]
        except pa.ArrowException as error:
            left_out.append(f"{title} ({str(error)[:80]})")
            continue
        if (known := np.isfinite(values) & np.isfinite(times[order])).any():
            series[title] = times[order][known], values[known]
    if not series:
        raise UsageError(f"it has no column of numbers beside `time`{': ' * bool(left_out)}{', '.join(left_out)}")
    return SignalLog(series, f"{name} has columns that are not numbers: {', '.join(left_out)}" * bool(left_out))


def _from_csv(content: bytes) -> pa.Table:
    """All as text, with decimal points."""
    text = io.StringIO(decoded("it", content), newline="")
    for _, separator, header in possible_headers(text):
        if len(header) > 1 and any(TIME.fullmatch(cell.strip()) for cell in header):
            return _below(header, text.read(), separator)
    raise UsageError("it has no header with a column `time` and another")


def _below(header: list[str], text: str, separator: str) -> pa.Table:
    def on_odd_row(row: Any) -> str:
        """A logger that was stopped leaves its last row short."""
        return "skip" if row.actual_columns < row.expected_columns else "error"

    names = list(map(str, range(len(header))))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode() or b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=on_odd_row),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    decimal = has_decimal_commas(text, separator)
    columns = [compute.replace_substring(each, ",", ".") if decimal else each for each in table.columns]
    return pa.table(columns, header)


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    """NaN for a gap."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = compute.replace_substring(
            compute.utf8_lower(compute.utf8_trim_whitespace(column)), "\N{MINUS SIGN}", "-"
        )
        column = compute.if_else(compute.is_in(column, pa.array(GAPS)), None, column)
        for word, number in {"true": "1", "false": "0"}.items():
            column = compute.if_else(compute.equal(column, word), number, column)
    return column.cast(pa.float64(), safe=False).to_numpy()


def _seconds(column: pa.ChunkedArray) -> np.ndarray:
    with contextlib.suppress(pa.ArrowException):
        return _numbers(column)
    cells = ("" if cell is None else str(cell).strip() for cell in column.to_pylist())
    return np.array([np.nan if cell.lower() in GAPS else as_seconds("a time", cell) for cell in cells])
