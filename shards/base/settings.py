"""Checks that the settings of builds and of runs share."""

from collections.abc import Mapping
from typing import Any

from .errors import UsageError


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_within(settings: object, **bounds: tuple[float, float]) -> None:
    """Refuse any named attribute of `settings` that lies outside its (lowest, highest) pair."""
    for name, (lowest, highest) in bounds.items():
        value = getattr(settings, name)
        if value is not None and not lowest <= value <= highest:
            raise UsageError(f"{flag(name)} is {value}: choose a value from {lowest} to {highest}")


def require_unchanged(stored: Mapping[str, Any], asked: Mapping[str, Any], place: str) -> None:
    """Refuse to continue the work stored at `place` under other settings."""
    changes = [f"{flag(name)} {stored[name]}, not {value}" for name, value in asked.items() if stored[name] != value]
    if changes:
        raise UsageError(f"{place} was begun with {'; '.join(changes)}: keep its settings, or choose another --out")


def require_readable_format(found: int, newest: int, place: str) -> None:
    if found > newest:
        raise UsageError(f"{place} has format {found}, and this release reads up to {newest}: upgrade patchtrail")
