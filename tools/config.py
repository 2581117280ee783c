"""Fill in what the command line left unsaid: first from --config, then from what --out has stored."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection
from cyclopts.config import Dict

from ..shards.base.errors import UsageError

FRACTION = re.compile(r"-?\d*\.0*[1-9]\d*")
Stored = Callable[[str], Mapping[str, Any]]


def layered(stored: Stored) -> Callable[[App, tuple[str, ...], ArgumentCollection], None]:
    """A cyclopts configuration source. `stored` gives the settings found at an --out."""

    def fill(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
        def given(flag: str) -> str | None:
            tokens = arguments.match(flag)[0].tokens
            return tokens[-1].value if tokens else None

        if path := given("--config"):
            Dict(read_config(Path(path)), source=path, use_commands_as_keys=False)(app, commands, arguments)
        if out := given("--out"):
            Dict(dict(stored(out)), source=out, use_commands_as_keys=False)(app, commands, arguments)
        for argument in arguments:  # cyclopts would round them
            for token in argument.tokens if argument.hint in (int, int | None) else ():
                if FRACTION.fullmatch(token.value):
                    raise UsageError(f"{argument.name} is {token.value}: choose a whole number")

    return fill


def read_config(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path} ({error.strerror}): check --config") from error
    except ValueError as error:
        raise UsageError(f"{path} is not TOML in UTF-8 ({error}): correct it") from error
    if "origin" in settings:  # a run's own config.toml, given to train another like it
        settings = {name: value for name, value in settings.items() if name not in ("format", "origin")}
    for name, value in settings.items():
        if isinstance(value, dict | list):
            raise UsageError(
                f"{path}: {name} is not a setting with one value: write plain `name = value` lines, with no [tables]"
            )
    return settings


def of_corpus(out: str) -> Mapping[str, Any]:
    from ..shards.commit import begun
    from ..shards.storage import open_store

    corpus = begun(open_store(out))
    return corpus.settings if corpus else {}


def of_run(out: str) -> Mapping[str, Any]:
    from ..train.runs.config import Run

    run = Run.find(out)
    return asdict(run.settings) if run else {}
