"""Check a value against its type annotation, whether it came from Python, from TOML or as typed text."""

import contextlib
import functools
import numbers
import os
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from .errors import UsageError

YES, NO = ("true", "yes", "1", "t", "y"), ("false", "no", "0", "f", "n")
WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Mapping: "a table of values"}

Record = TypeVar("Record")
_hints = functools.cache(get_type_hints)


def as_type(label: str, value: object, hint: Any) -> Any:
    """`value` as one of the types that `hint` allows. `label` names it in the error."""
    kinds = alternatives(hint)
    for kind in kinds[1:] if os.PathLike[str] in kinds and kinds[0] is NoneType else kinds:  # `none` may be a file
        with contextlib.suppress(TypeError, ValueError, KeyError, OverflowError):
            return _converted(value, kind)
    shown = value if isinstance(value, str) and value.strip() else repr(value)
    raise UsageError(f"{label} is {shown}: choose {in_words(hint)}")


def from_stored(kind: type[Record], stored: Mapping[str, Any]) -> Record:
    """A dataclass from what a file held. Raises `TypeError` if that has other names or types than it should."""
    hints = _hints(kind)
    for name, value in dict(stored).items():
        if name in hints and not is_a(value, hints[name]):
            raise TypeError(f"{name} is {value!r}, and should be {in_words(hints[name]) or 'a list or a table'}")
    return kind(**stored)


def is_a(value: object, hint: Any) -> bool:
    def is_one(kind: Any) -> bool:
        origin, inner = get_origin(kind) or kind, get_args(kind)
        if origin is Literal:
            return value in inner
        if origin is list:
            return isinstance(value, list) and all(is_a(each, inner[0]) for each in value)
        if origin in (dict, Mapping):
            return isinstance(value, dict) and all(is_a(each, inner[1]) for each in value.values())
        return origin is Any or type(value) is origin or (origin is float and type(value) is int)

    return any(map(is_one, alternatives(hint)))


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
    if origin is bool and str(value).lower() in YES + NO:
        return str(value).lower() in YES
    if origin is float and (is_text or is_number):
        return float(value)
    if origin is int and (is_text or is_number):
        return _whole(str(value))
    if origin is str and isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if origin is Mapping and isinstance(value, Mapping):
        return dict(value)
    if origin is Iterable and isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_converted(each, float if get_args(kind) == (float,) else str) for each in value]
    raise TypeError


def _whole(text: str) -> int:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    if not float(text).is_integer():
        raise ValueError
    return int(float(text))
