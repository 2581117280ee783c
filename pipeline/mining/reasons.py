"""Say in a video's row whatever its counts do not: what was assumed, what was left, and why it gave no triplets."""

from dataclasses import replace

from ...shards.format.records import TRACK_DROPS, Video
from ..settings import BuildSettings

SLOW_RATE = 4.5


def explained(row: Video, damage: str, saw_change: bool, note: str, settings: BuildSettings) -> Video:
    notes = [damage, note]
    if not row.triplets:
        notes.append(f"no {'triplets' if row.clips else 'samples'}: {_why_none(row, saw_change, settings)}")
    if row.assumed_rate:
        notes.append(f"it has no clock, so it was read at {row.assumed_rate:g} frames a second (--frame-rate)")
    if row.streams > 1:
        notes.append(f"it is one of the file's {row.streams} video streams (--all-streams mines each)")
    return replace(row, status="partial" if damage else "ok", reason="; ".join(filter(None, notes)))


def without_its_triplet(row: Video) -> Video:
    """For the row that has a corpus's only triplet."""
    reason = "; ".join(filter(None, (row.reason, f"no triplets: {TRACK_DROPS['no_negative']}; add more videos")))
    return replace(row, triplets=0, dropped=row.dropped | {"no_negative": 1}, reason=reason)


def _why_none(row: Video, saw_change: bool, settings: BuildSettings) -> str:
    length = settings.track_seconds
    shorter, longer = (f"try --track-seconds {min(max(length * by, 0.3), 8):g}" for by in (0.3, 2))
    step = row.seconds / max(row.frames, 1)
    if not settings.triplets_per_minute:
        return "--triplets-per-minute is 0"
    if row.seconds - step < length - 0.05:
        return f"too short, at {row.frames} frame{'s' * (row.frames != 1)}" + f"; {shorter}" * (
            row.seconds - step >= 0.3
        )
    if not saw_change:
        return "nothing moved" + ", outside the mask" * bool(row.mask_hash)
    reason = max(TRACK_DROPS, key=lambda each: row.dropped.get(each, 0) / (10 if each == "cut" else 1))  # ends cut some
    count = row.dropped.get(reason, 0)
    if step > 1 / SLOW_RATE and (not count or reason in ("few_frames", "lost", "changed")):
        fitting = step * max(round(length / step), 1)
        cure = f"try --track-seconds {fitting:.3g}" if abs(fitting - length) > 0.1 * length and fitting <= 8 else ""
        cure = cure or (f"try --track-seconds {step:.3g}" if 0.3 <= step < 0.75 * length else "record more of them")
        return f"at {1 / step:.3g} frame(s) a second, things move too far to be followed; {cure}"
    if count:
        return f"{TRACK_DROPS[reason]}; {longer if reason in ('pinned', 'identical', 'few_frames') else shorter}"
    if settings.subjects == "moving":
        return "the picture changed, but no thing was seen to move against the rest; try --subjects any"
    return "the picture changed, but no thing had the size and the texture to be followed"
