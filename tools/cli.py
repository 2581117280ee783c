"""The `patchtrail` command: a skin on `api`, with exit codes and signals."""

import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from ..shards.base.errors import PatchtrailError, Stopped, UsageError
from ..shards.base.stops import STOP_SIGNALS
from ..shards.base.text import printable
from ..shards.storage import local_path
from . import api
from .interface.calls import system_errors_reworded
from .interface.commands import command
from .interface.terminal import showing_notices

COMMANDS = {
    "build": api.build,
    "inspect": api.inspect,
    "verify": api.verify,
    "remove": api.remove,
    "link": api.link,
    "objectives": api.objectives,
    "train": api.train,
    "eval": api.evaluate,
    "embed": api.embed,
    "search": api.search,
    "predict": api.predict,
    "export": api.export,
    "report": api.report,
}

app = App(
    name="patchtrail",
    help="From unlabelled video to a trained encoder.",
    result_action="return_value",
    default_parameter=Parameter(allow_repeating=True),
    suppress_keyboard_interrupt=False,
)
app.command("patchtrail.tools.benchmarks.commands:app", name="benchmark", help="Reproduce the figures in the docs.")
for place, (name, call) in enumerate(COMMANDS.items(), 1):
    app.command(command(call), name=name, sort_key=place)


@app.command(sort_key=0)
def demo(*, out: str = "patchtrail-demo") -> None:
    """Render a few videos, build a corpus, train, report on both, and search the videos.

    Args:
        out: The folder to work in.
    """
    from .demo import run_demo

    run_demo(local_path(out))


@app.command(sort_key=len(COMMANDS) + 1)
def prepare(source: str, /, *, out: str) -> None:
    """Turn COIL-100 or CIFAR-10, as downloaded, into the folders that the recipes use.

    Args:
        source: The archive, or a folder of COIL-100's pictures or of turntable videos.
        out: The folder to write.
    """
    from .prepare import prepare

    print(printable(prepare(local_path(source), local_path(out))))


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. Whatever a user can mend is told in one line."""
    try:
        with showing_notices(always=True), system_errors_reworded():
            app(list(map(_as_meant, arguments)), exit_on_error=False, print_error=False)
    except CycloptsError as error:
        return _fail(f"{' '.join(str(error).split())} See --help.", UsageError.exit_code)
    except (PatchtrailError, Stopped) as error:
        return _fail(str(error), error.exit_code)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return 0


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names, in a terminal that cannot show them
    received = signal.SIGINT

    def interrupt(number: int, _: object) -> NoReturn:
        """SIGTERM unwinds as Ctrl-C does, past every `except Exception` and out of Ray's waits."""
        nonlocal received
        received = number
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)  # a second one would cut the clearing-up short
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    try:
        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        stopped = Stopped("stopped: run the same command to go on; it keeps what it had finished", received)
        code = _fail(str(stopped), stopped.exit_code)
    except Exception:
        traceback.print_exc()
        code = PatchtrailError.exit_code
    if code and os.environ.get("WORLD_SIZE", "1") != "1":  # or NCCL's destructors may wait for the other ranks
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code)


def _as_meant(argument: str) -> str:
    """An argument that names a file is that file, even `-dash.mp4`. A shell leaves the `~` of `--out=~/x` alone."""
    if argument.startswith("-") and "." in argument and os.path.isfile(argument):
        return f"./{argument}"
    flag, value = argument.split("=", 1) if argument.startswith("--") and "=" in argument else ("", argument)
    if value.startswith("~/") and not os.path.lexists(value):
        return f"{flag}{'=' * bool(flag)}{os.path.expanduser(value)}"
    return argument


def _fail(message: str, code: int) -> int:
    print(f"patchtrail: {printable(message)}", file=sys.stderr)
    return code
