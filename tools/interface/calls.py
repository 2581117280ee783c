"""What every call in `api` has in common: its arguments are checked, and it leaves the process as it found it."""

import contextlib
import functools
import inspect
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ParamSpec, TypeVar, get_type_hints

from ...shards.base.errors import PatchtrailError, UsageError
from ...shards.base.settings import flag
from ...shards.base.values import as_type
from .config import Stored, layered, suggestion
from .terminal import showing_notices

OUT_OF_MEMORY = re.compile("OutOfMemoryError|(?:can.t|cannot|failed to) allocate|bad_alloc", re.IGNORECASE)
"""As torch and DALI say it."""

Arguments = ParamSpec("Arguments")


class Result(dict[str, Any]):
    """What `--json` prints. `text` is what the command prints without it."""

    def __init__(self, facts: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), text: str = "") -> None:
        super().__init__(facts)
        self.text = text


class Results(list[dict[str, Any]]):
    """As `Result`, for a command that prints a list."""

    def __init__(self, facts: Iterable[dict[str, Any]] = (), text: str = "") -> None:
        super().__init__(facts)
        self.text = text


Returned = TypeVar("Returned", bound=Result | Results)


class CheckFailed(PatchtrailError):
    """The work was done, and what it found is not good enough. `result` is what the call would have returned."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result or Result()


def call(stored: Stored | None = None) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """With `stored`, keywords that are left out come from the `config` file, and then from what `out` has stored."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Returned:
            with _process_restored(), system_errors_reworded():
                bound = _bind(function, arguments, keywords, stored)
                return function(*bound.args, **bound.kwargs)

        return checked

    return decorate


def _bind(
    function: Callable[..., object], arguments: tuple[Any, ...], keywords: dict[str, Any], stored: Stored | None
) -> inspect.BoundArguments:
    signature, hints = inspect.signature(function), get_type_hints(function)
    flags = {name: hints[name] for name, each in signature.parameters.items() if each.kind is each.KEYWORD_ONLY}
    for name in keywords.keys() - flags.keys():
        cure = "give it by position" if name in signature.parameters else suggestion(name, signature.parameters)
        raise UsageError(f"{function.__name__} has no keyword {name!r}: {cure}")
    given = {name: as_type(flag(name), value, flags[name]) for name, value in keywords.items() if value is not None}
    given = layered(given, flags, stored) if stored else given
    for name in flags.keys() - given.keys():
        if signature.parameters[name].default is inspect.Parameter.empty:
            raise UsageError(f"{flag(name)} is missing: {function.__name__} needs it")
    try:
        bound = signature.bind(*arguments, **given)
    except TypeError as error:
        raise UsageError(f"{function.__name__}: {error}") from None
    for name, value in bound.arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            typed = [as_type(f"one of the {name}", each, hints[name]) for each in value]
            bound.arguments[name] = [one for each in typed for one in (each if isinstance(each, list) else [each])]
        elif name not in flags:
            bound.arguments[name] = as_type(f"the {name}", value, hints[name])
    return bound


@contextlib.contextmanager
def system_errors_reworded() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PatchtrailError(f"{error.filename or 'the system'}: {error.strerror or error}") from error
    except ImportError as error:
        if error.name == "cv2" or "libGL" in str(error):
            cure = "`pip uninstall opencv-python`, and then `pip install --force-reinstall opencv-python-headless`"
            raise PatchtrailError(f"OpenCV cannot be loaded ({error}): {cure}") from error
        raise
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"):
            raise
        raise PatchtrailError(
            "ran out of memory: lower --batch-size or --image-size, or use a larger machine"
        ) from error


_lock = threading.Lock()
_calls: list[None] = []
_undo = contextlib.ExitStack()


@contextlib.contextmanager
def _process_restored() -> Iterator[None]:
    """Calls may overlap in threads, so the first to begin notes the process's state and the last to end restores it."""
    with _lock:
        if not _calls:
            _undo.enter_context(showing_notices())
            _undo.enter_context(_libraries_restored())
        _calls.append(None)
    try:
        yield
    finally:
        with _lock:
            _calls.pop()
            if not _calls:
                _undo.close()


@contextlib.contextmanager
def _libraries_restored() -> Iterator[None]:
    """Importing Ray replaces the first two. Mining listens to FFmpeg's log, and keeps OpenCV to one thread."""
    factory, hook = logging.getLogRecordFactory(), sys.excepthook
    ffmpeg, opencv = sys.modules.get("av.logging"), sys.modules.get("cv2")
    level, skip = (ffmpeg.get_level(), ffmpeg.get_skip_repeated()) if ffmpeg else (None, True)
    threads = opencv.getNumThreads() if opencv else -1
    try:
        yield
    finally:
        logging.setLogRecordFactory(factory)
        sys.excepthook = hook
        if ffmpeg := sys.modules.get("av.logging"):
            ffmpeg.set_level(level)
            ffmpeg.set_skip_repeated(skip)
        if opencv := sys.modules.get("cv2"):
            opencv.setNumThreads(threads)
