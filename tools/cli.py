"""The `patchtrail` command. Heavy libraries are imported inside the commands, so that --help is instant."""

import io
import json
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter

from ..pipeline.settings import BuildSettings, Execution
from ..shards.base.errors import STOP_SIGNALS, PatchtrailError, Stopped, UsageError
from ..train.settings import TrainSettings
from . import config, text
from .terminal import meter, printable, show_notices

Flat = Parameter(name="*")
Switch = Annotated[bool, Parameter(negative="")]
Json = Annotated[bool, Parameter(name="--json", negative="", help="Print JSON.")]
ConfigFile = Annotated[Path | None, Parameter(name="--config", help="A TOML file of settings; flags beat it.")]
DEFAULT_BUILD, DEFAULT_EXECUTION, DEFAULT_TRAIN = BuildSettings(), Execution(), TrainSettings()

app = App(
    name="patchtrail",
    help="From unlabelled video to a trained encoder.",
    result_action="return_value",
    default_parameter=Parameter(allow_repeating=True),
    suppress_keyboard_interrupt=False,
)
app.command("patchtrail.tools.benchmarks.commands:app", name="benchmark", help="Reproduce the figures in the docs.")


@app.command(sort_key=0)
def demo(*, out: Path = Path("patchtrail-demo")) -> None:
    """Render a few videos, build a corpus, train, and report on both.

    Args:
        out: The folder to work in.
    """
    from .demo import run_demo

    run_demo(out)


@app.command(sort_key=1, config=config.layered(config.of_corpus))
def build(
    *inputs: str,
    out: str,
    settings: Annotated[BuildSettings, Flat] = DEFAULT_BUILD,
    execution: Annotated[Execution, Flat] = DEFAULT_EXECUTION,
    dry_run: Switch = False,
    config_file: ConfigFile = None,
) -> None:
    """Mine videos into a corpus. Run it again to go on after a stop, or to add videos.

    Args:
        inputs: Files, folders, quoted globs, s3:// or gs:// URLs, and .txt, .csv or .parquet lists.
        out: The corpus: a folder or a URL.
        dry_run: List what would be read and estimate the cost, writing nothing.
    """
    from ..pipeline.build import build, pending_inputs
    from ..pipeline.estimate import estimate
    from ..shards.summary import Summary

    if not inputs:
        raise UsageError("no inputs were given: name videos, or folders or lists of them")
    if dry_run:
        items, passed_over = pending_inputs(inputs, out, settings, execution)
        for item in items:
            print(printable(item.source + (f": {item.problem}" if item.problem else "")))
        guess = estimate(items, settings, meter)
        print(text.estimate_text(guess, len(items), sum(item.size for item in items), passed_over))
        return
    outcome = build(inputs, out, settings, execution, meter)
    print(("" if outcome.grew else "Nothing new to read.\n") + text.summary_text(Summary.of(outcome.corpus)))
    if outcome.failed > execution.max_failed * outcome.inputs:
        raise PatchtrailError(
            f"{outcome.failed} of {outcome.inputs} videos failed, more than --max-failed {execution.max_failed}: "
            "mend them and add --retry-failed, or raise the limit"
        )


@app.command(sort_key=2)
def inspect(corpus: str, /, *, as_json: Json = False) -> None:
    """Summarise a corpus."""
    from ..shards.corpus import Corpus
    from ..shards.summary import Summary

    summary = Summary.of(Corpus.open(corpus))
    print(json.dumps(asdict(summary), indent=2) if as_json else text.summary_text(summary))


@app.command(sort_key=3)
def verify(corpus: str, /) -> None:
    """Check every file of a corpus, and name those that are damaged or missing."""
    from ..shards.corpus import Corpus
    from ..shards.verify import find_faults

    opened = Corpus.open(corpus)
    if faults := find_faults(opened, meter):
        print(*faults, sep="\n")
        raise PatchtrailError(f"{len(faults)} file(s) of {corpus} are damaged or missing: restore them from a copy")
    print(f"All {len(opened.shards)} shard(s) are whole.")


@app.command(sort_key=4, config=config.layered(config.of_run))
def train(
    corpus: str,
    /,
    *,
    out: str,
    settings: Annotated[TrainSettings, Flat] = DEFAULT_TRAIN,
    config_file: ConfigFile = None,
) -> None:
    """Train an encoder on a corpus, alone or under torchrun. Run it again to go on after a stop.

    Args:
        corpus: A folder or a URL.
        out: The run's folder.
    """
    from ..train.launch import train

    if ending := train(corpus, out, settings, meter):
        print(printable(ending))


@app.command(name="eval", sort_key=5)
def evaluate(run: str, /, *, train: Path, test: Path, as_json: Json = False) -> None:
    """Probe a run's encoder on labelled pictures, beside the untrained encoder and raw pixels.

    Args:
        train: The pictures that the probes learn from, one subfolder a class.
        test: The pictures that they are scored on.
    """
    from ..train.downstream.probes import evaluate
    from ..train.downstream.trained import Trained

    scores = evaluate(Trained(run), train, test)
    print(json.dumps(scores, indent=2) if as_json else text.scores_text(scores))


@app.command(sort_key=6)
def embed(run: str, /, *inputs: str, out: Path, rate: float = 1.0) -> None:
    """Write the embeddings of pictures and videos to Parquet.

    Args:
        inputs: Pictures and videos, given as for `build`.
        out: The Parquet file.
        rate: Frames taken from each second of a video.
    """
    from .embed import embed

    print(f"Wrote {embed(run, inputs, out, rate):,} embedding(s) to {out}")


@app.command(sort_key=7)
def export(run: str, /, *, out: Path) -> None:
    """Write a run's encoder so that timm or torch alone can load it.

    Args:
        out: The folder to write.
    """
    from ..train.downstream.export import export
    from ..train.downstream.trained import Trained

    export(Trained(run), out)
    print(f"Wrote {out}; its README.md shows how to load the encoder.")


@app.command(sort_key=8)
def report(corpus_or_run: str, /, *, out: Path) -> None:
    """Write one self-contained HTML page about a corpus or a run.

    Args:
        out: The HTML file.
    """
    from .report import write_report

    write_report(corpus_or_run, out)
    print(f"Wrote {out}")


@app.command(sort_key=9)
def prepare(source: Path, /, *, out: Path) -> None:
    """Turn COIL-100 or CIFAR-10, as downloaded, into the folders that the recipes use.

    Args:
        source: The archive, or a folder of COIL-100's pictures or of turntable videos.
        out: The folder to write.
    """
    from .prepare import prepare

    print(prepare(source, out))


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code. Whatever a user can mend is told in one line."""
    show_notices()
    try:
        app(list(map(_as_meant, arguments)), exit_on_error=False, print_error=False)
    except CycloptsError as error:
        return _fail(f"{' '.join(str(error).split())} See --help.", UsageError.exit_code)
    except PatchtrailError as error:
        return _fail(str(error), error.exit_code)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename or 'the system'}: {error.strerror or error}", PatchtrailError.exit_code)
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
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        stopped = Stopped("stopped: run the same command to go on; a build keeps what it had finished", received)
        sys.exit(_fail(str(stopped), stopped.exit_code))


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
