"""Make a command of each call in `api`: its keywords become flags, and its result is printed."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_origin, get_type_hints

from cyclopts import Parameter

from ...shards.base.errors import UsageError
from ...shards.base.settings import flag
from ...shards.base.values import alternatives
from .calls import CheckFailed, Result, Results

METAVARS = {str: "TEXT", int: "INT", float: "FLOAT"}
JSON = inspect.Parameter(
    "as_json",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")],
)


def command(call: Callable[..., Result | Results]) -> Callable[..., None]:
    def run(*arguments: Any, as_json: bool = False, **flags: Any) -> None:
        flags |= {name: _table(name, value) for name, value in flags.items() if isinstance(value, list)}
        try:
            _show(call(*arguments, **flags), as_json)
        except CheckFailed as failure:
            _show(failure.result, as_json)
            raise

    signature, hints = inspect.signature(call), get_type_hints(call)
    parameters = [_for_shell(each, hints[name]) for name, each in signature.parameters.items()]
    if "config" in signature.parameters:  # the file may give any flag, so the call must be the one to miss it
        parameters = [each.replace(default="") if each.name == "out" else each for each in parameters]
    vars(run)["__signature__"] = inspect.Signature([*parameters, JSON])
    run.__annotations__, run.__doc__ = {}, call.__doc__
    return run


def _for_shell(parameter: inspect.Parameter, hint: Any) -> inspect.Parameter:
    """Numbers reach the call as typed, for it to check: cyclopts would round a fraction to a whole number."""
    kinds = alternatives(hint)
    if get_origin(kinds[-1]) is Mapping:
        return parameter.replace(annotation=Annotated[list[str] | None, Parameter(negative="", metavar="NAME=VALUE")])
    if metavar := next((METAVARS[kind] for kind in kinds if kind in METAVARS), None):
        default = parameter.default
        default = default if default is parameter.empty else "" if default is None else str(default)
        shown = Parameter(metavar=metavar, show_default=default not in ("", parameter.empty))
        return parameter.replace(annotation=Annotated[str, shown], default=default)
    return parameter


def _table(name: str, pairs: list[str]) -> dict[str, Any]:
    """A name that is repeated gathers its values in --where, and otherwise takes the last."""
    if not all("=" in pair for pair in pairs):
        raise UsageError(f"{flag(name)} takes NAME=VALUE: write each so, with no spaces")
    values: dict[str, list[str]] = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        values.setdefault(key.strip(), []).append(value.strip())
    return {key: each if name == "where" else each[-1] for key, each in values.items()}


def _show(result: Result | Results, as_json: bool) -> None:
    if result.text:  # ranks other than the first have none
        print(json.dumps(result, indent=2) if as_json else result.text)
