"""Choose and group the rows of `videos.parquet` by its columns."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .base.errors import UsageError
from .base.values import NO, YES

VALUES_SHOWN = 30

Where = Mapping[str, Sequence[str]]
"""Each column's values are alternatives, and all the columns must match."""


def as_where(given: Mapping[str, Any] | None) -> dict[str, list[str]]:
    """From a value or a list of them for each column, in one order whatever order they were given in."""
    where = {}
    for name, values in sorted((given or {}).items()):
        several = isinstance(values, Iterable) and not isinstance(values, str)
        where[name] = sorted({as_text(value) for value in (values if several else [values])})
        if not where[name]:
            raise UsageError(f"--where gives no value for {name}: give one or more")
    return where


def matching(videos: pa.Table, where: Where) -> np.ndarray:
    """Which rows match. It is an error if none does."""
    chosen = np.ones(len(videos), bool)
    for name, wanted in where.items():
        values, groups = grouped(videos, name)
        places = {value: place for place, value in enumerate(values)}
        found = [places.get(value, places.get(_respelled(value, videos[name].type))) for value in wanted]
        if None in found:
            absent = wanted[found.index(None)]
            raise UsageError(f"no video has {name}={absent}: choose from {_some(sorted(values))}")
        chosen &= np.isin(groups, np.array(found))
    if where and not chosen.any():
        raise UsageError(f"no video matches all of --where {' and '.join(where)}: ask for less")
    return chosen


def grouped(videos: pa.Table, name: str) -> tuple[list[str], np.ndarray]:
    """A column's distinct values as text, with null as the empty text; and the place among them of each row's."""
    if name not in videos.schema.names:
        raise UsageError(f"videos.parquet has no column {name!r}: choose from {', '.join(videos.schema.names)}")
    places: dict[str, int] = {}
    groups = [places.setdefault(as_text(value), len(places)) for value in videos[name].to_pylist()]
    return list(places), np.array(groups, np.int64)


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _respelled(value: str, kind: pa.DataType) -> str:
    """As the column would show it: `1.50` is `1.5`, and `True` is `true`."""
    if pa.types.is_boolean(kind) and value.lower() in YES + NO:
        return as_text(value.lower() in YES)
    with contextlib.suppress(pa.ArrowException):
        return as_text(pa.scalar(value).cast(kind).as_py())
    return value


def _some(values: list[str]) -> str:
    more = f" and {len(values) - VALUES_SHOWN:,} more" * (len(values) > VALUES_SHOWN)
    return ", ".join(value or "(empty)" for value in values[:VALUES_SHOWN]) + more
