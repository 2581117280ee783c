"""Read a list of videos: a .txt of paths, or a .csv, .tsv or .parquet with a column of them."""

import csv
import io
import re
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from ...shards.base.errors import UsageError

LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".parquet")
PATH_COLUMNS = ("path", "filepath", "videopath", "url", "videourl", "uri", "source", "file", "filename", "video")
"""Compared without case, spaces or underscores. `path` wins; any other must be the only one."""
HEADER_WITHIN_LINES = 100


def read_list(name: str, content: bytes, suffixes: Collection[str]) -> list[str]:
    """The entries, as written. Blank ones are left out. A row that names a file with one of `suffixes` is no header."""
    if name.lower().endswith(".parquet"):
        return _from_parquet(name, content)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is not UTF-8 text (at byte {error.start}): save it as UTF-8") from None
    if "\0" in text:
        raise UsageError(f"{name} holds NUL bytes: save it as UTF-8, with one entry on each line")
    if name.lower().endswith(".txt"):
        return [line for line in re.split("[\r\n]", text) if line.strip()]
    return _from_csv(name, text, tuple(suffixes))


def _from_parquet(name: str, content: bytes) -> list[str]:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        column = file.schema_arrow.names[_path_column(name, file.schema_arrow.names)]
        entries = file.read([column])[column].cast(pa.large_string()).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{name} is not a Parquet file with a column of text: {error}") from None
    return [entry for entry in entries if entry and entry.strip()]


def _from_csv(name: str, text: str, suffixes: tuple[str, ...]) -> list[str]:
    """The header is a row that names a path column, under whichever separator makes it do so. A title may too."""
    lines = io.StringIO(text, newline="").readlines()
    headers = []
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for separator in ",;\t|":
            row = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            cells = [_plain(cell) for cell in row]
            if set(cells) & set(PATH_COLUMNS) and not any(cell.endswith(suffixes) for cell in cells):
                headers.append((("path" in cells, sum(map(bool, cells))), row, separator, number))
    if headers:
        _, header, separator, number = max(headers, key=lambda each: each[0])
        return _column(name, header, lines[number:], separator, number)
    raise _no_column(name, [line.strip()[:80] for line in lines if line.strip()][:1])


def _column(name: str, header: list[str], lines: list[str], separator: str, lines_above: int) -> list[str]:
    column, entries = _path_column(name, header), []
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                if len(header) > 1:
                    raise csv.Error(f"it has more cells than the header; put quotes round any {separator!r} in a cell")
                row = [lines[rows.line_num - 1].rstrip("\r\n")]  # with one column, nothing separates
            if column < len(row) and row[column].strip(" \t;,"):
                if re.search("[\r\n]", row[column]):
                    raise csv.Error("a path runs over several lines; close its quote")
                entries.append(row[column])
    except csv.Error as error:
        raise UsageError(f"{name}, line {lines_above + rows.line_num}: {error}") from None
    return entries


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
