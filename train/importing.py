"""Import what a user names as package.module:name."""

import os
import sys
from importlib import import_module
from typing import Any

from ..shards.base.errors import UsageError


def import_named(name: str) -> Any:
    module, _, attribute = name.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that a user's files shadow no library
    try:
        loaded = import_module(module)
    except (ImportError, ValueError, TypeError) as error:
        raise UsageError(f"cannot load {name} ({error}): install it, or run from the folder that holds it") from error
    found = getattr(loaded, attribute, None)
    if found is None:
        place = getattr(loaded, "__file__", module)
        raise UsageError(f"{place} has no {attribute}: check the name, or rename your module if that file is not it")
    return found
