"""Results as they are printed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import filesize

from ...shards.base.text import printable
from ...shards.format.records import CLIP_DROPS, TRACK_DROPS

if TYPE_CHECKING:
    from ...pipeline.workspace.folder import Unfinished
    from ...shards.summary import Summary

VALUES_SHOWN = 50


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns that are also a Markdown table."""
    cells = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def lines(texts: Iterable[str]) -> str:
    return "\n".join(map(printable, texts))


def in_hours(hours: float) -> str:
    return f"{hours:,.2f} hours" + (f" ({hours * 60:.1f} minutes)" if hours < 1 else "")


def summary_text(summary: "Summary", building: "Unfinished | None" = None) -> str:
    def drops(reasons: Mapping[str, str]) -> list[str]:
        counts = sorted(((summary.dropped[reason], reason) for reason in reasons), reverse=True)
        return [f"{count:,} {reason}: {reasons[reason]}" for count, reason in counts if count]

    unlisted = summary.videos["failed"] - len(summary.failures)
    sections = {
        "corpus": [f"{summary.corpus} (format {summary.format}, {summary.generations} generation(s))"],
        "videos": [
            ", ".join(f"{count:,} {name}" for name, count in summary.videos.items() if count or name != "removed")
        ],
        "near copies": [f"{summary.near_copies:,}: see near_copy_of in videos.parquet"] * bool(summary.near_copies),
        "streams": [f"{summary.unread_streams:,} further video stream(s) were not mined: add --all-streams"]
        * bool(summary.unread_streams),
        "passed over": [f"{summary.passed_over:,} other file(s)"] * bool(summary.passed_over),
        "footage": [in_hours(summary.hours)],
        "idle": [f"{in_hours(summary.skipped_hours)} of that were skipped"] * bool(summary.skipped_hours),
        "samples": [f"{summary.triplets:,} triplets, {summary.clips:,} clips ({summary.audible_clips:,} audible)"],
        "stored": [f"{filesize.decimal(summary.bytes)} in {summary.shards:,} shard(s)"],
        "negatives": ["only one video had many tracks at some point, so its negatives may be its own other tracks"]
        * summary.own_negatives,
        **{f"by {name}": _yields(rows) for name, rows in summary.by.items()},
        "tracks dropped": drops(TRACK_DROPS),
        "clips dropped": drops(CLIP_DROPS),
        "failed": [f"{source}: {reason}" for source, reason in summary.failures.items()]
        + [f"and {unlisted:,} more: see videos.parquet"] * bool(unlisted),
    }
    if building:
        sections = sections if summary.generations else {"corpus": [f"{summary.corpus} (nothing is committed yet)"]}
        sections["building"] = [
            f"{building.videos:,} of {building.planned:,} video(s) mined, {building.shards:,} shard(s) mixed",
            f"{building.triplets:,} triplets and {building.clips:,} clips so far, from {in_hours(building.hours)}",
            "if the build is not running, the same command goes on with it",
        ]
    return _labelled_lines(sections)


def _yields(rows: list[dict[str, Any]]) -> list[str]:
    shown = [
        f"{row['value'] or '(empty)'}: {row['triplets']:,} triplets and {row['clips']:,} clips, "
        f"from {row['videos']:,} video(s) and {in_hours(row['hours'])}"
        for row in rows[:VALUES_SHOWN]
    ]
    return shown + [f"and {len(rows) - VALUES_SHOWN:,} more: see --json"] * (len(rows) > VALUES_SHOWN)


def estimate_text(facts: Mapping[str, Any]) -> str:
    inputs = facts["inputs"]
    size = filesize.decimal(sum(each["bytes"] for each in inputs))
    sections = {
        "would read": [f"{len(inputs):,} video(s), {size}; {facts['passed_over']:,} other file(s) passed over"],
        "footage": [f"about {in_hours(facts['footage_hours'])}"],
        "CPU": [f"about {facts['cpu_hours']:,.4f} CPU hours"],
        "samples": [f"about {facts['triplets']:,.0f} triplets and {facts['clips']:,.0f} clips"],
        "stored": [f"about {filesize.decimal(round(facts['bytes']))}"],
    }
    listed = (each["source"] + f": {each['problem']}" * bool(each["problem"]) for each in inputs)
    return lines([*listed, *_labelled_lines(sections).splitlines()])


def _labelled_lines(sections: Mapping[str, list[str]]) -> str:
    return "\n".join(
        printable(f"{'' if number else label:<15} {line}")
        for label, lines in sections.items()
        for number, line in enumerate(lines)
    )
