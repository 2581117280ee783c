"""Progress and notices on stderr: a bar on a terminal, plain periodic lines in a log."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator

from ..shards.base.progress import Advance
from ..shards.base.text import printable

LINE_EVERY_SECONDS = 15


@contextlib.contextmanager
def meter(label: str, total: int, done: int = 0) -> Iterator[Advance]:
    with (_bar if sys.stderr.isatty() else _lines)(label, total, done) as advance:
        yield advance


@contextlib.contextmanager
def showing_notices(always: bool = False) -> Iterator[None]:
    """Print our log on stderr; unless the program has logging of its own, which then gets it."""
    logger = logging.getLogger("patchtrail")
    handlers, propagate, level = logger.handlers, logger.propagate, logger.level
    if always or not logger.hasHandlers():
        logger.handlers, logger.propagate = [_Notices()], False
        logger.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)  # a live bar swaps sys.stderr


@contextlib.contextmanager
def _bar(label: str, total: int, done: int) -> Iterator[Advance]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn(label),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda note: bar.update(task, advance=1, description=note)


@contextlib.contextmanager
def _lines(label: str, total: int, done: int) -> Iterator[Advance]:
    started = shown = time.monotonic()
    print(f"{label}: {done}/{total}", file=sys.stderr, flush=True)

    def advance(note: str) -> None:
        nonlocal done, shown
        done += 1
        if done == total or time.monotonic() - shown >= LINE_EVERY_SECONDS:
            shown = time.monotonic()
            print(f"{label}: {done}/{total} after {shown - started:.0f} s {note}".rstrip(), file=sys.stderr, flush=True)

    yield advance
