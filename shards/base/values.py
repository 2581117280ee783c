"""Check a value against its type annotation, whether it came from Python, from TOML or as typed text."""

import contextlib
import numbers
import os
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from .errors import UsageError

TRUTHS = dict.fromkeys(("true", "yes", "1", "t", "y"), True) | dict.fromkeys(("false", "no", "0", "f", "n"), False)
WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Mapping: "a table of values"}


def as_type(label: str, value: object, hint: Any) -> Any:
    """`value` as one of the types that `hint` allows. `label` names it in the error."""
    for kind in alternatives(hint):
        with contextlib.suppress(TypeError, ValueError, KeyError, OverflowError):
            return _converted(value, kind)
    shown = value if isinstance(value, str) and value.strip() else repr(value)
    raise UsageError(f"{label} is {shown}: choose {in_words(hint)}")


def in_words(hint: Any) -> str:
    def words(kind: Any) -> str | None:
        origin = get_origin(kind) or kind
        return " or ".join(map(str, get_args(kind))) if origin is Literal else WORDS.get(origin)

    kinds = alternatives(hint)
    return "a path" if os.PathLike[str] in kinds else " or ".join(filter(None, map(words, kinds)))


def alternatives(hint: Any) -> list[Any]:
    """The members of a union, None first."""
    if get_origin(hint) is Annotated:
        return alternatives(get_args(hint)[0])
    if get_origin(hint) not in (Union, UnionType):
        return [hint]
    return sorted(
        (kind for each in get_args(hint) for kind in alternatives(each)), key=lambda kind: kind is not NoneType
    )


def _converted(value: Any, kind: Any) -> Any:
    origin, is_text = get_origin(kind) or kind, isinstance(value, str)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if origin is NoneType and str(value).lower() in ("none", "null"):
        return None
    if origin is Literal:
        return {str(choice): choice for choice in get_args(kind)}[str(value)]
    if origin is bool:
        return TRUTHS[str(value).lower()]
    if origin is float and (is_text or is_number):
        return float(value)
    if origin is int and (is_text or is_number):
        return _whole(str(value))
    if origin is str and isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if origin is Mapping and isinstance(value, Mapping):
        return dict(value)
    if origin is Iterable and not isinstance(value, str | bytes):
        return [_converted(each, str) for each in value]
    raise TypeError


def _whole(text: str) -> int:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    if not float(text).is_integer():
        raise ValueError
    return int(float(text))
