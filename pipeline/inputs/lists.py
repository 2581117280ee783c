"""Read a list of videos: a .txt of paths, or a .csv, .tsv or .parquet with a column of them and any others."""

import csv
import io
import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ...shards.base.errors import UsageError
from ...shards.base.text import decoded
from ...shards.base.times import as_seconds
from ...shards.format.records import WHOLE, Scope
from ...shards.format.tables import VIDEO_SCHEMA
from ...shards.storage.web import without_secrets
from .cells import PANDAS_INDEX, as_plain, has_decimal_commas, possible_headers, typed

LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".parquet")
PATH_COLUMNS = ("path", "filepath", "videopath", "url", "videourl", "uri", "source", "file", "filename", "video")
"""Compared without case, spaces or underscores. `path` wins; any other must be the only one."""
STEERING = {"startseconds": "start_seconds", "endseconds": "end_seconds", "ignoremask": "ignore_mask"}


class ListRow(NamedTuple):
    path: str
    """As written."""
    scope: Scope = WHOLE
    mask: str = ""
    columns: Mapping[str, Any] = {}
    """Its other cells, as Arrow scalars."""


def read_list(name: str, content: bytes, suffixes: Collection[str]) -> list[ListRow]:
    """Blank entries are left out. A row that names a file with one of `suffixes` is no header."""
    if name.lower().endswith(".parquet"):
        return _from_parquet(name, content)
    text = decoded(name, content)
    if "\0" in text:
        raise UsageError(f"{name} holds NUL bytes: save it as UTF-8, with one entry on each line")
    if name.lower().endswith(".txt"):
        return [ListRow(line) for line in re.split("[\r\n]", text) if line.strip()]
    return _from_csv(name, text, tuple(suffixes))


def _from_parquet(name: str, content: bytes) -> list[ListRow]:
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
        header, columns = table.schema.names, [column.combine_chunks() for column in table.columns]
        paths = columns[_path_column(name, header)].cast(pa.large_string()).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{name} is not a Parquet file with a column of text: {error}") from None
    columns = list(map(as_plain, columns))
    return _entries(name, header, paths, columns, [f"row {number + 1}" for number in range(len(table))])


def _from_csv(name: str, text: str, suffixes: tuple[str, ...]) -> list[ListRow]:
    """The header is a row that names a path column, under whichever separator makes it do so. A title may too."""
    lines = io.StringIO(text, newline="").readlines()
    headers = []
    for number, separator, row in possible_headers(lines):
        cells = [_plain(cell) for cell in row]
        if set(cells) & set(PATH_COLUMNS) and not any(cell.endswith(suffixes) for cell in cells):
            headers.append((("path" in cells, sum(map(bool, cells))), row, separator, number))
    if headers:
        _, header, separator, number = max(headers, key=lambda each: each[0])
        return _from_rows(name, header, lines[number:], separator, number)
    raise _no_column(name, [without_secrets(line.strip())[:80] for line in lines if line.strip()][:1])


def _from_rows(name: str, header: list[str], lines: list[str], separator: str, lines_above: int) -> list[ListRow]:
    column, kept = _path_column(name, header), {}
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                if len(header) > 1:
                    raise csv.Error(f"it has more cells than the header; put quotes round any {separator!r} in a cell")
                row = [lines[rows.line_num - 1].rstrip("\r\n")]  # with one column, nothing separates
            if column < len(row) and row[column].strip(" \t;,") and row[column] != header[column]:
                if re.search("[\r\n]", row[column]):
                    raise csv.Error("a path runs over several lines; close its quote")
                kept[f"line {lines_above + rows.line_num}"] = row + [""] * len(header)
    except csv.Error as error:
        raise UsageError(f"{name}, line {lines_above + rows.line_num}: {error}") from None
    cells = [[row[place] for row in kept.values()] for place in range(len(header))]
    times = [each for title, each in zip(header, cells) if _plain(title) in ("startseconds", "endseconds")]
    if has_decimal_commas("\n".join(chain(*times)), separator):
        for each in times:
            each[:] = (cell.replace(",", ".") for cell in each)
    columns = [
        pa.array(each) if _plain(title) in STEERING else typed(each, separator) for title, each in zip(header, cells)
    ]
    return _entries(name, header, cells[column], columns, list(kept))


def _entries(
    name: str, header: list[str], paths: list[str | None], columns: list[pa.Array], places: list[str]
) -> list[ListRow]:
    path_column, steering, others = _path_column(name, header), {}, {}
    for place, (title, column) in enumerate(zip(header, columns)):
        if steers := STEERING.get(_plain(title)):
            if steers in steering:
                raise UsageError(f"{name} has two columns for {steers}: keep one")
            steering[steers] = [
                "" if cell is None or cell != cell else str(cell).strip() for cell in column.to_pylist()
            ]
        elif place != path_column and (title := title.strip()) and not title.startswith(PANDAS_INDEX):
            while title in (*VIDEO_SCHEMA.names, *others):
                title = f"list_{title}"
            others[title] = column
    entries = []
    for row, (path, place) in enumerate(zip(paths, places)):
        if path and path.strip():
            start, end, mask = (steering[each][row] if each in steering else "" for each in STEERING.values())
            cells = {title: column[row] for title, column in others.items()}
            entries.append(ListRow(path, _scope(f"{name}, {place}", start, end), mask, cells))
    return entries


def _scope(place: str, start: str, end: str) -> Scope:
    scope = Scope(
        as_seconds(f"{place}: start_seconds", start or "0"),
        as_seconds(f"{place}: end_seconds", end) if end else math.inf,
    )
    if scope.end <= scope.start:
        raise UsageError(f"{place}: end_seconds is {end}, which is not after its start: correct it, or leave it blank")
    return scope


def _path_column(name: str, header: Sequence[str]) -> int:
    plain = [_plain(cell) for cell in header]
    wanted = ("path",) if "path" in plain else PATH_COLUMNS
    found = [index for index, cell in enumerate(plain) if cell in wanted]
    if not found:
        raise _no_column(name, header)
    if len(found) > 1:
        names = " and ".join(repr(header[index]) for index in found)
        raise UsageError(f"{name} has columns {names}, and either could hold the videos: name just one `path`")
    return found[0]


def _no_column(name: str, header: Sequence[str]) -> UsageError:
    return UsageError(f"{name} has no path column (it begins {', '.join(header)!r}): head the videos' column `path`")


def _plain(cell: str) -> str:
    return re.sub(r"[\s_-]", "", cell).lower()
