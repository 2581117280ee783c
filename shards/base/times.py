"""Times in a video, as people write them."""

import re

from .errors import UsageError

CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]\d\d?)?)\s*s?", re.ASCII)


def as_seconds(label: str, written: str) -> float:
    """From `90`, `1:30` or `00:01:30.5`. `label` names it in the error."""
    if not (match := CLOCK.fullmatch(written.strip())) or len(written) > 40:
        raise UsageError(f"{label} is {written!r}: write a time as 90, 1:30 or 00:01:30.5")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[0].rstrip("s ")):
        raise UsageError(
            f"{label} is {written!r}, whose comma could be decimal or mark thousands: write it without one"
        )
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds


def as_clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"
