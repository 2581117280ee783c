"""Fill in what a call left unsaid: first from its `config` file, then from what its `out` has stored."""

import difflib
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...shards.base.errors import UsageError
from ...shards.base.settings import flag
from ...shards.base.values import as_type
from ...shards.storage import local_path, open_store
from ...train.runs.upgrade import NOT_SETTINGS, upgrade_config
from ...train.settings import by_name

Stored = Callable[[Mapping[str, Any]], Mapping[str, Any]]
"""Given the settings that a user has named, `out` among them, gives those that stored files supply."""


def layered(given: dict[str, Any], hints: Mapping[str, Any], stored: Stored) -> dict[str, Any]:
    """`given` are a call's keywords, and `hints` the types of all that it may have."""
    from_file = read_config(local_path(given["config"]), hints) if "config" in given else {}
    settings = from_file | given
    if "set" in from_file:  # the file's constants belong to the file's objective
        same_objective = from_file.get("objective") in (None, settings.get("objective"))
        settings["set"] = by_name(from_file["set"] if same_objective else {}) | by_name(given.get("set") or {})
    return {**(stored(settings) if "out" in settings else {}), **settings}


def read_config(path: Path, hints: Mapping[str, Any]) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if "origin" in written:  # a run's own config.toml, given to train another like it
            written = {
                name: value for name, value in upgrade_config(written, str(path)).items() if name not in NOT_SETTINGS
            }
    except OSError as error:
        raise UsageError(f"cannot read {path} ({error.strerror}): check --config") from error
    except UsageError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is not TOML in UTF-8, or not of settings ({error}): correct it") from error
    settings = {}
    for key, value in written.items():
        name = key.replace("-", "_")
        if isinstance(value, dict | list) and name not in ("set", "where"):
            raise UsageError(
                f"{path}: {key} is not a setting with one value: write plain `name = value` lines, "
                "with no [tables] but train's [set] and [where]"
            )
        if name not in hints:
            raise UsageError(f"{path}: there is no setting {key!r}: {suggestion(name, hints)}")
        settings[name] = as_type(f"{path}: {flag(name)}", value, hints[name])
    return settings


def suggestion(name: str, names: Collection[str]) -> str:
    near = difflib.get_close_matches(name, names, 1)
    return f"did you mean {near[0]}?" if near else f"choose from {', '.join(names)}"


def of_corpus(named: Mapping[str, Any]) -> Mapping[str, Any]:
    from ...pipeline.inputs.options import stored_options
    from ...shards.commit import begun

    corpus = begun(open_store(named["out"]))
    return corpus.settings | asdict(stored_options(corpus.store)) if corpus else {}


def of_run(named: Mapping[str, Any]) -> Mapping[str, Any]:
    """Without the constants, which count only once the objective is known to be the same."""
    from ...train.encoders.own import is_own
    from ...train.pretrained import inherited_settings
    from ...train.runs.config import Run

    run = Run.find(named["out"])
    stored: dict[str, Any] = asdict(run.settings) | {"set": {}} if run else {}
    if named.get("init") and named["init"] != stored.get("init"):
        stored |= inherited_settings(named["init"])
    if is_own(encoder := stored.get("encoder", "")) and "encoder" not in named:
        raise UsageError(
            f"{named['out']} is made by the code {encoder}, which is imported only if you name it: "
            f"if you trust it, add --encoder {encoder}"
        )
    return stored
