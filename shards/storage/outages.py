"""Wait out a server's bad minutes."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from ..base.errors import OutageError

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 600.0
LONGEST_PAUSE_SECONDS = 8.0
NOTICE_EVERY_SECONDS = 60.0

Answer = TypeVar("Answer")
Pause = Callable[[float], None]
"""Waits for that many seconds. It may raise, to end the waiting."""


def outlast(request: Callable[[], Answer], pause: Pause = time.sleep) -> Answer:
    """Repeat `request` while it meets an outage, and say so."""
    started, told, seconds = time.monotonic(), -float("inf"), 0.5
    while True:
        try:
            return request()
        except OutageError as error:
            now, limit = time.monotonic(), f"{PATIENCE_SECONDS / 60:g} minutes"
            if now - started >= PATIENCE_SECONDS:
                raise OutageError(f"{error}; gave up after {limit}: run the same command once it is back") from None
            if now - told >= NOTICE_EVERY_SECONDS:
                told = now
                log.warning("%s; waiting up to %s for it to come back", error, limit)
        pause(seconds)
        seconds = min(2 * seconds, LONGEST_PAUSE_SECONDS)
