"""Every command as a Python call: `api.build(["videos"], out="corpus")`.

Arguments are positional, and flags are keywords. Each call returns what `--json` prints, as a dict. A wrong call
raises `UsageError`, work that fails raises `PatchtrailError`, and Ctrl-C raises `KeyboardInterrupt`.

The command line is made from these signatures and docstrings. Heavy libraries are imported inside the calls, so that
`--help` is instant.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, Literal, TypeVar

from ..pipeline.settings import BuildSettings, Execution
from ..shards.base.errors import PatchtrailError, UsageError
from ..shards.storage import local_path, open_store
from ..shards.storage.store import Location
from ..train.settings import DecoderName, TrainSettings
from . import text
from .calls import CheckFailed, Result, call
from .config import of_corpus, of_run
from .terminal import meter

__all__ = [
    "PatchtrailError",
    "UsageError",
    "build",
    "embed",
    "evaluate",
    "export",
    "inspect",
    "link",
    "objectives",
    "report",
    "train",
    "verify",
]

Settings = TypeVar("Settings", BuildSettings, Execution, TrainSettings)


@call(of_corpus)
def build(
    *inputs: Location | Iterable[Location],
    out: Location,
    config: Location | None = None,
    dry_run: bool = False,
    seed: int = BuildSettings.seed,
    subjects: Literal["moving", "any"] = BuildSettings.subjects,
    views: int = BuildSettings.views,
    track_seconds: float = BuildSettings.track_seconds,
    patch_size: int = BuildSettings.patch_size,
    triplets_per_minute: int = BuildSettings.triplets_per_minute,
    clip_frames: int = BuildSettings.clip_frames,
    clip_step_seconds: float = BuildSettings.clip_step_seconds,
    clip_every_seconds: float = BuildSettings.clip_every_seconds,
    clip_size: int = BuildSettings.clip_size,
    shard_mb: float = BuildSettings.shard_mb,
    workers: int | None = Execution.workers,
    address: str | None = Execution.address,
    retry_failed: bool = Execution.retry_failed,
    max_failed: float = Execution.max_failed,
) -> Result:
    """Mine videos into a corpus. Run it again to go on after a stop, or to add videos.

    Args:
        inputs: Files, folders, quoted globs, s3:// or gs:// URLs, and .txt, .csv or .parquet lists.
        out: The corpus: a folder or a URL. Required. Settings that are left out are those stored there.
        config: A TOML file of settings; those given beside it win.
        dry_run: List what would be read and estimate the cost, writing nothing.
        seed: Seeds the shuffle and the choice of negatives.
        subjects: Track only what moves against the camera, or still things too (for walking and driving footage).
        views: Views stored along each track, from anchor to positive.
        track_seconds: Time from a track's first view to its last.
        patch_size: Side of each stored view, in pixels.
        triplets_per_minute: The most triplets taken from a minute of one video; 0 takes none.
        clip_frames: Frames in a clip; 0 takes no clips.
        clip_step_seconds: A clip's frames are the whole number of video frames apart that is nearest to this.
        clip_every_seconds: Time from one clip's start to the next.
        clip_size: The longest that a clip frame's short side may be, in pixels.
        shard_mb: The size to aim at for each tar, in megabytes.
        workers: Videos read at once; by default one for each CPU. 0 does the work in this process, without Ray.
        address: Join this Ray cluster instead of starting one.
        retry_failed: Try again the videos that failed before.
        max_failed: Fail, after committing, if more than this share of the videos failed.

    Returns:
        The corpus's summary, as `inspect` gives it; or, for a dry run, the inputs and the estimate.
    """
    settings, execution = _settings(BuildSettings, locals()), _settings(Execution, locals())
    from ..pipeline.build import build, pending_inputs
    from ..pipeline.estimate import estimate
    from ..shards.summary import Summary

    names = _names(inputs, "videos")
    if dry_run:
        items, passed_over, *_ = pending_inputs(names, out, settings, execution)
        listed = [{"source": item.source, "bytes": item.size, "problem": item.problem} for item in items]
        facts = {"inputs": listed, "passed_over": passed_over, **estimate(items, settings, meter)._asdict()}
        return Result(facts, text.estimate_text(facts))
    outcome = build(names, out, settings, execution, meter)
    facts = Summary.of(outcome.corpus)
    summary = Result(asdict(facts), ("" if outcome.grew else "Nothing new to read.\n") + text.summary_text(facts))
    if outcome.failed > max_failed * outcome.inputs:
        raise CheckFailed(
            f"{outcome.failed} of {outcome.inputs} videos failed, more than --max-failed {max_failed}: "
            "mend them and add --retry-failed, or raise the limit",
            summary,
        )
    return summary


@call()
def inspect(corpus: Location, /) -> Result:
    """Summarise a corpus, and say how far any unfinished build of it has come.

    Args:
        corpus: A folder or a URL.

    Returns:
        Its counts of videos, samples and drops, and its settings; and `building`, if a build is unfinished.
    """
    from ..pipeline.workers.workspace import unfinished_build
    from ..shards.commit import begun
    from ..shards.corpus import Corpus
    from ..shards.summary import Summary

    opened = begun(open_store(corpus)) or Corpus.open(corpus)
    summary, building = Summary.of(opened), unfinished_build(opened)
    facts = asdict(summary) | ({"building": building._asdict()} if building else {})
    return Result(facts, text.summary_text(summary, building))


@call()
def verify(corpus: Location, /) -> Result:
    """Check every file of a corpus, and name those that are damaged or missing.

    Args:
        corpus: A folder or a URL.

    Returns:
        `corpus`, and an empty list of `faults`. Any fault raises an error, whose `result` lists them all.
    """
    from ..shards.corpus import Corpus
    from ..shards.verify import find_faults

    opened = Corpus.open(corpus)
    faults = find_faults(opened, meter)
    facts = {"corpus": opened.store.url, "faults": faults}
    if faults:
        cause = f"{len(faults)} file(s) of {corpus} are damaged or missing"
        raise CheckFailed(f"{cause}: restore them from a copy", Result(facts, text.lines(faults)))
    return Result(facts, f"All {len(opened.shards)} shard(s) are whole.")


@call()
def link(
    encoder: Location, corpus: Location, /, *, out: Location, workers: int | None = None, address: str | None = None
) -> Result:
    """Join a corpus's subjects across gaps by their codes, into a new corpus. Run it again to go on after a stop.

    Args:
        encoder: A run's folder.
        corpus: A folder or a URL. It is not changed, and no video is read.
        out: The new corpus: a folder or a URL.
        workers: Videos linked at once; by default one for each CPU. 0 does the work in this process, without Ray.
        address: Join this Ray cluster instead of starting one.

    Returns:
        The new corpus's summary, as `inspect` gives it.
    """
    from ..shards.summary import Summary
    from .link import link

    summary = Summary.of(link(encoder, corpus, out, Execution(workers=workers, address=address), meter))
    return Result(asdict(summary), text.summary_text(summary))


@call()
def objectives(name: str = "", /) -> Result:
    """List the objectives by family, or show one with its constants.

    Args:
        name: A built-in objective, or package.module:Class.

    Returns:
        Each family's objectives with a line on each; or, for a name, its stream and its constants.
    """
    from .objectives import describe_all, describe_one

    return describe_one(name) if name else describe_all()


@call(of_run)
def train(
    corpus: Location,
    /,
    *,
    out: Location,
    config: Location | None = None,
    objective: str = TrainSettings.objective,
    set: Mapping[str, Any] | None = None,
    encoder: str = TrainSettings.encoder,
    image_size: int = TrainSettings.image_size,
    batch_size: int = TrainSettings.batch_size,
    steps: int = TrainSettings.steps,
    seed: int = TrainSettings.seed,
    learning_rate: float = TrainSettings.learning_rate,
    weight_decay: float = TrainSettings.weight_decay,
    min_crop: float | None = TrainSettings.min_crop,
    colour_jitter: float | None = TrainSettings.colour_jitter,
    grey_chance: float | None = TrainSettings.grey_chance,
    flip: bool = TrainSettings.flip,
    monochrome: bool = TrainSettings.monochrome,
    labelled: Location = TrainSettings.labelled,
    objective_weight: float = TrainSettings.objective_weight,
    sync_batch_norm: bool = TrainSettings.sync_batch_norm,
    log_every: int = TrainSettings.log_every,
    checkpoint_every: int = TrainSettings.checkpoint_every,
    decoder: DecoderName = TrainSettings.decoder,
    compile: bool = TrainSettings.compile,
) -> Result:
    """Train an encoder on a corpus, alone or under torchrun. Run it again to go on after a stop.

    Args:
        corpus: A folder or a URL.
        out: The run's folder. Required. Settings that are left out are those stored there.
        config: A TOML file of settings; those given beside it win.
        objective: A built-in one such as info-nce (`patchtrail objectives` lists them), or package.module:Class.
        set: The objective's constants, each as NAME=VALUE; in Python, a dict.
        encoder: `small`, `small-grid`, `small-subject`, or the name of any timm model. Weights start random.
        image_size: Side of the pictures that the encoder sees, in pixels.
        batch_size: Samples in a step, over all ranks together.
        steps: Length of the run.
        seed: Seeds the weights, the sample order and the augmentation.
        learning_rate: AdamW's rate at the end of the warm-up.
        weight_decay: AdamW's decay, for all but biases and norms.
        min_crop: The least share of a picture that a random crop keeps. The objective has a default.
        colour_jitter: Strength of the colour jitter; 0 is none. The objective has a default.
        grey_chance: The share of pictures that are made grey. The objective has a default.
        flip: Mirror half of the pictures.
        monochrome: Show the encoder only grey pictures, in training and afterwards.
        labelled: A folder of labelled pictures, one subfolder a class. Adds a classifier and its loss.
        objective_weight: The objective's weight beside the classifier's loss; 0 trains on the labels alone.
        sync_batch_norm: Give a timm encoder's batch normalisation every rank's pictures, so that results do not
            depend on the number of ranks. Each such layer then costs an exchange.
        log_every: Steps between lines of metrics.jsonl.
        checkpoint_every: Steps between checkpoints.
        decoder: What decodes the JPEGs. `auto` is DALI where it is installed.
        compile: Run the encoder through torch.compile.

    Returns:
        The `run`'s folder, its `steps`, whether this call `trained` any, and the last line of its `metrics`.
    """
    set = set or {}
    settings = _settings(TrainSettings, locals())
    from ..train.launch import train
    from ..train.runs.metrics import read_metrics

    run, trained, is_leader = train(corpus, out, settings, meter)
    metrics = read_metrics(run.folder)
    facts = {"run": str(run.folder), "steps": steps, "trained": trained, "metrics": metrics[-1] if metrics else {}}
    ending = f"{run.folder} has {'' if trained else 'already '}finished its {steps} steps"
    return Result(facts, text.lines([ending] * is_leader))


@call()
def evaluate(
    run: Location, /, *, train: Location | None = None, test: Location | None = None, tracks: Location | None = None
) -> Result:
    """Score a run's encoder on labelled pictures or on marked tracks, beside baselines that need no training.

    Args:
        run: The run's folder.
        train: The pictures that the probes learn from, one subfolder a class.
        test: The pictures that they are scored on.
        tracks: Instead of those: videos that each have a MOTChallenge NAME.txt, or MOTChallenge's or CVAT's folders.

    Returns:
        The accuracies `knn` and `linear`, or for tracks the mean average precision `map`, each from 0 to 1; and the
        same under `untrained`, `pixels` and, for tracks, `histograms`.
    """
    if tracks is None and train is not None and test is not None:
        from ..train.downstream.probes import evaluate
        from ..train.downstream.trained import Trained

        scores = evaluate(Trained(run), local_path(train), local_path(test))
    elif tracks is not None and train is None and test is None:
        from ..train.downstream.trained import Trained
        from .identity.scoring import score_identity

        scores = score_identity(Trained(run), local_path(tracks), meter)
    else:
        raise UsageError("eval needs both --train and --test, or else --tracks alone")
    return Result({"encoder": run, **scores}, text.scores_text(scores))


@call()
def embed(run: Location, /, *inputs: Location | Iterable[Location], out: Location, rate: float = 1.0) -> Result:
    """Write the embeddings of pictures and videos to Parquet. Run it again to go on after a stop.

    Args:
        run: The run's folder.
        inputs: Pictures and videos, given as for `build`.
        out: The Parquet file: a path or a URL.
        rate: Frames taken from each second of a video.

    Returns:
        `out`, and its number of `rows`.
    """
    from .embed import embed

    rows = embed(run, _names(inputs, "pictures or videos"), out, rate, meter)
    return Result({"out": out, "rows": rows}, text.lines([f"Wrote {rows:,} embedding(s) to {out}"]))


@call()
def export(run: Location, /, *, out: Location) -> Result:
    """Write a run's encoder so that timm or torch alone can load it.

    Args:
        run: The run's folder.
        out: The folder to write: a path or a URL.

    Returns:
        `out`.
    """
    from ..train.downstream.export import export
    from ..train.downstream.trained import Trained

    export(Trained(run), out)
    return Result({"out": out}, text.lines([f"Wrote {out}; its README.md shows how to load the encoder."]))


@call()
def report(corpus_or_run: Location, /, *, out: Location) -> Result:
    """Write one self-contained HTML page about a corpus or a run.

    Args:
        corpus_or_run: A folder; or, for a corpus, a URL.
        out: The HTML file: a path or a URL.

    Returns:
        `out`.
    """
    from .report import write_report

    write_report(corpus_or_run, out)
    return Result({"out": out}, text.lines([f"Wrote {out}"]))


def _settings(kind: type[Settings], arguments: Mapping[str, Any]) -> Settings:
    return kind(**{field.name: arguments[field.name] for field in fields(kind)})


def _names(inputs: tuple[object, ...], things: str) -> list[str]:
    """`call` has already opened out any lists among them."""
    if not inputs:
        raise UsageError(f"no inputs were given: name {things}, or folders or lists of them")
    return list(map(str, inputs))
