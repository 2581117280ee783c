"""`remove`: show what would go, ask, and remove it."""

import sys
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..pipeline import remove as removing
from ..pipeline.settings import Execution
from ..shards.base.errors import PatchtrailError, UsageError
from ..shards.columns import as_where
from ..shards.commit import with_later_commits
from ..shards.corpus import Corpus
from ..shards.format.records import Video
from ..shards.remove import choose_rows
from ..shards.storage.store import Location
from .interface.calls import Result
from .interface.terminal import meter
from .interface.text import lines, table

ROWS_SHOWN = 50
BEYOND_REACH = "Trained weights, embeddings, reports, linked corpora and a bucket's old versions are not touched."


def remove(
    location: Location,
    names: list[str],
    where: Mapping[str, Any] | None,
    dry_run: bool,
    yes: bool,
    execution: Execution,
) -> Result:
    corpus = Corpus.open(location)
    videos = with_later_commits(corpus).videos()
    finished = not dry_run and removing.finish(corpus)
    try:
        rows = choose_rows(videos, names, as_where(where))
    except UsageError:
        if not (finished and where):
            raise
        rows = []  # a removed row no longer has most of the values that it was chosen by
    going = [row for row in rows if row.status != "removed"]
    facts = {
        "corpus": corpus.store.url,
        "videos": [{name: getattr(row, name) for name in ("source", "video", "triplets", "clips")} for row in going],
        "triplets": sum(row.triplets for row in going),
        "clips": sum(row.clips for row in going),
        "near_copies": _near_copies(videos, going),
        "removed": not dry_run,
    }
    amount = f"{len(going):,} video(s), with {facts['triplets']:,} triplets and {facts['clips']:,} clips"
    preview = _preview(going, facts["near_copies"])
    if dry_run:
        return Result(facts, f"{preview}\nThis would remove {amount}.")
    if going:
        print(preview, file=sys.stderr)
        _confirm(amount, yes)
    removing.remove(Corpus.open(location) if finished else corpus, rows, execution, meter)
    return Result(
        facts, f"Removed {amount}. {BEYOND_REACH}" if going else "Those are removed already, and nothing is left."
    )


def _near_copies(videos: pa.Table, going: list[Video]) -> list[str]:
    """The sources of other rows that show the same footage."""
    gone, originals = (
        pa.array([getattr(row, name) or "" for row in going], pa.string()) for name in ("video", "near_copy_of")
    )
    related = (
        pc.field("near_copy_of").isin(gone)
        | pc.field("near_copy_of").isin(originals)
        | pc.field("video").isin(originals)
    )
    return videos.filter(related & ~pc.field("video").isin(gone) & (pc.field("status") != "removed"))[
        "source"
    ].to_pylist()


def _preview(going: list[Video], near_copies: list[str]) -> str:
    shown = table(
        ["source", "status", "triplets", "clips"],
        ([r.source, r.status, r.triplets, r.clips] for r in going[:ROWS_SHOWN]),
    )
    more = [f"and {len(going) - ROWS_SHOWN:,} more, which --dry-run --json lists"] * (len(going) > ROWS_SHOWN)
    staying = (
        f"{source} shows the same footage, and stays unless you name it too" for source in near_copies[:ROWS_SHOWN]
    )
    return lines([*shown.split("\n"), *more, *staying])


def _confirm(amount: str, yes: bool) -> None:
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise UsageError(f"this removes {amount}, for good, and there is no terminal to ask on: add --yes")
    print(f"Remove {amount}, for good? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise PatchtrailError("nothing was removed")
