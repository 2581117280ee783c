"""The commands as Python calls: `api.build(["videos"], out="corpus")`.

Arguments are positional, and flags are keywords. Each call returns what `--json` prints, as a dict or a list.
A wrong call raises `UsageError`, work that fails raises `PatchtrailError`, and Ctrl-C raises `KeyboardInterrupt`.

The command line is made from these signatures and docstrings. Heavy libraries are imported inside the calls, so that
`--help` is instant.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, Literal, TypeVar

from ..pipeline.settings import BuildSettings, Execution, InputOptions
from ..shards.base.errors import PatchtrailError, UsageError
from ..shards.storage import is_url, local_path, open_store
from ..shards.storage.store import Location
from ..shards.storage.web import is_web
from ..train.settings import DecoderName, TrainSettings
from .interface import text
from .interface.calls import CheckFailed, Result, Results, call
from .interface.config import of_corpus, of_run
from .interface.terminal import meter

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
    "predict",
    "remove",
    "report",
    "search",
    "train",
    "verify",
]

Settings = TypeVar("Settings", BuildSettings, InputOptions, Execution, TrainSettings)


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
    enlarge: bool = BuildSettings.enlarge,
    frame_rate: float = InputOptions.frame_rate,
    all_streams: bool = InputOptions.all_streams,
    ignore_mask: Location = InputOptions.ignore_mask,
    skip_near_copies: bool = InputOptions.skip_near_copies,
    skip_idle: bool = InputOptions.skip_idle,
    workers: int | None = Execution.workers,
    address: str | None = Execution.address,
    retry_failed: bool = Execution.retry_failed,
    readmit: Location = Execution.readmit,
    max_failed: float = Execution.max_failed,
) -> Result:
    """Mine videos into a corpus. Run it again to go on after a stop, or to add videos.

    Args:
        inputs: Files, folders, quoted globs, s3://, gs:// or https:// URLs, and .txt, .csv or .parquet lists.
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
        enlarge: Store a small box's view at --patch-size too. Otherwise it keeps its own size, and takes less room.
        frame_rate: Frames a second of footage that has no clock: folders of numbered pictures, and raw MJPEG.
        all_streams: Mine each of a file's video streams, and not only its main one.
        ignore_mask: A picture that is white where nothing may be tracked or stored; `none` to stop using one.
        skip_near_copies: Store no samples of a re-encoded, resized or trimmed copy of another video.
        skip_idle: Do not decode stretches in which nothing moves.
        workers: Videos read at once; by default one for each CPU. 0 does the work in this process, without Ray.
        address: Join this Ray cluster instead of starting one.
        retry_failed: Try again the videos that failed before.
        readmit: Take back this input, or those in this folder, though `remove` took it out.
        max_failed: Fail, after committing, if more than this share of the videos failed.

    Returns:
        The corpus's summary, as `inspect` gives it; or, for a dry run, the inputs and the estimate.
    """
    if is_web(str(ignore_mask)):
        raise UsageError("a corpus remembers its --ignore-mask, and an address may hold a secret: download the mask")
    if ignore_mask and not is_url(ignore_mask):
        ignore_mask = "" if ignore_mask == "none" else str(local_path(ignore_mask).absolute())
    settings, options = _settings(BuildSettings, locals()), _settings(InputOptions, locals())
    execution = _settings(Execution, locals())
    from ..pipeline.build import build, pending_inputs
    from ..pipeline.estimate import estimate
    from ..shards.summary import Summary

    names = _names(inputs, "videos, or folders or lists of them")
    if dry_run:
        jobs, passed_over = pending_inputs(names, out, settings, execution, options)
        listed = [{"source": item.source, "bytes": item.size, "problem": item.problem} for item, *_ in jobs]
        facts = {"inputs": listed, "passed_over": passed_over, **estimate(jobs, settings, skip_idle, meter)._asdict()}
        return Result(facts, text.estimate_text(facts))
    outcome = build(names, out, settings, execution, meter, options)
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
def inspect(corpus: Location, /, *, by: str = "") -> Result:
    """Summarise a corpus, and say how far any unfinished build of it has come.

    Args:
        corpus: A folder or a URL.
        by: Give the yield for each value of this column of videos.parquet.

    Returns:
        Its counts of videos, samples and drops, and its settings; and `building`, if a build is unfinished.
    """
    from ..pipeline.workspace.folder import unfinished_build
    from ..shards.commit import begun
    from ..shards.corpus import Corpus
    from ..shards.summary import Summary

    opened = begun(open_store(corpus)) or Corpus.open(corpus)
    summary, building = Summary.of(opened, by), unfinished_build(opened)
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
def remove(
    corpus: Location,
    /,
    *videos: Location | Iterable[Location],
    where: Mapping[str, Any] | None = None,
    dry_run: bool = False,
    yes: bool = False,
    workers: int | None = None,
    address: str | None = None,
) -> Result:
    """Take videos out of a corpus for good. Run it again to go on after a stop.

    Args:
        corpus: A folder or a URL.
        videos: Each is the `source` or the `video` of a row of videos.parquet.
        where: Also take the videos that match, each as COLUMN=VALUE; in Python, a dict of lists.
        dry_run: Show what would go, and change nothing.
        yes: Do not ask. This is needed where there is no terminal.
        workers: Shards rewritten at once; by default one for each CPU. 0 does the work in this process, without Ray.
        address: Join this Ray cluster instead of starting one.

    Returns:
        The `videos` that go, their `triplets` and `clips`, the `near_copies` of them that stay, and whether they were
        `removed`.
    """
    from .removal import remove

    return remove(corpus, list(map(str, videos)), where, dry_run, yes, Execution(workers=workers, address=address))


@call()
def link(
    encoder: Location,
    corpus: Location,
    /,
    *,
    out: Location,
    workers: int | None = None,
    address: str | None = None,
    network: str = "",
) -> Result:
    """Join a corpus's subjects across gaps by their codes, into a new corpus. Run it again to go on after a stop.

    Args:
        encoder: A run, an export, or timm:NAME.
        corpus: A folder or a URL. It is not changed, and no video is read.
        out: The new corpus: a folder or a URL.
        workers: Videos linked at once; by default one for each CPU. 0 does the work in this process, without Ray.
        address: Join this Ray cluster instead of starting one.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        The new corpus's summary, as `inspect` gives it.
    """
    from ..shards.summary import Summary
    from ..train.pretrained import open_encoder
    from .link import link

    summary = Summary.of(
        link(open_encoder(encoder, network), corpus, out, Execution(workers=workers, address=address), meter)
    )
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
    where: Mapping[str, Any] | None = None,
    balance: str = TrainSettings.balance,
    encoder: str = TrainSettings.encoder,
    init: Location = TrainSettings.init,
    freeze: bool = TrainSettings.freeze,
    freeze_first: float = TrainSettings.freeze_first,
    freeze_batch_norm: bool = TrainSettings.freeze_batch_norm,
    stay_close: float = TrainSettings.stay_close,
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
    probe: Location = TrainSettings.probe,
    log_every: int = TrainSettings.log_every,
    checkpoint_every: int = TrainSettings.checkpoint_every,
    decoder: DecoderName = TrainSettings.decoder,
    compile: bool = TrainSettings.compile,
    network: str = "",
) -> Result:
    """Train an encoder on a corpus, alone or under torchrun. Run it again to go on after a stop.

    Args:
        corpus: A folder or a URL.
        out: The run's folder. Required. Settings that are left out are those stored there.
        config: A TOML file of settings; those given beside it win.
        objective: A built-in one such as info-nce (`patchtrail objectives` lists them), or package.module:Class.
        set: The objective's constants, each as NAME=VALUE; in Python, a dict.
        where: Train only on the videos that match, each as COLUMN=VALUE of videos.parquet; in Python, a dict of lists.
            Values for one column are alternatives, and all columns must match.
        balance: Draw each value of this column equally often, such as `camera` or `video`.
        encoder: `small`, `small-grid`, `small-subject`, `pixels`, any timm model, or package.module:function.
            Weights start random.
        init: Start from these weights: timm:NAME, an export or an earlier run. It sets the architecture.
        freeze: Train only heads and output layers, and leave the encoder's batch statistics alone.
        freeze_first: Leave this share of the encoder's layers, from its input on, as they start.
        freeze_batch_norm: Leave the encoder's batch statistics as they start.
        stay_close: The weight of a loss that keeps the codes near those of the starting weights.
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
        probe: Score the encoder on this folder at the start and at each checkpoint, and keep the best as OUT/best.
            It holds `train` and `test`, or tracks, as for `eval`.
        log_every: Steps between lines of metrics.jsonl.
        checkpoint_every: Steps between checkpoints.
        decoder: What decodes the JPEGs. `auto` is DALI where it is installed.
        compile: Run the encoder through torch.compile.
        network: package.module:function, if the teacher is a network of your own.

    Returns:
        The `run`'s folder, its `steps`, whether this call `trained` any, and the last line of its `metrics`.
    """
    from ..shards.columns import as_where

    set, where = set or {}, as_where(where)
    settings = _settings(TrainSettings, locals())
    from ..train.launch import train
    from ..train.runs.metrics import read_metrics
    from .evaluation import probe_in

    run, trained, is_leader = train(
        corpus, out, settings, meter, probe_in(local_path(probe)) if probe else None, network
    )
    metrics = read_metrics(run.folder)
    facts = {"run": str(run.folder), "steps": steps, "trained": trained, "metrics": metrics[-1] if metrics else {}}
    ending = f"{run.folder} has {'' if trained else 'already '}finished its {steps} steps"
    return Result(facts, text.lines([ending] * is_leader))


@call()
def evaluate(
    *encoders: Location | Iterable[Location],
    train: Location | None = None,
    test: Location | None = None,
    tracks: Location | None = None,
    image_size: int | None = None,
    network: str = "",
) -> Result | Results:
    """Score encoders on labelled pictures and videos, or on marked tracks, beside baselines that need no training.

    Args:
        encoders: Each is a run, an export, or timm:NAME.
        train: The pictures or videos that the probes learn from, one subfolder a class.
        test: Those that they are scored on.
        tracks: Instead of those: videos that each have a MOTChallenge NAME.txt, or MOTChallenge's or CVAT's folders.
        image_size: Side of the pictures that every encoder sees. By default each sees its own size.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        The accuracies `knn` and `linear`, or for tracks the mean average precision `map`, each from 0 to 1, with their
        `intervals`; the same under `untrained`, `pixels` and, for tracks, `histograms`; and for a run with --init,
        under `start`, with a `verdict`. For several encoders, a list of those.
    """
    names = _names(encoders, "runs, exports or timm:NAME")
    if (train is None, test is None) != (tracks is not None,) * 2:
        raise UsageError("eval needs both --train and --test, or else --tracks alone")
    from ..train.pretrained import open_encoder
    from .evaluation import ClassTest, compare, identity_test

    opened = [(name, open_encoder(name, network).at_size(image_size)) for name in names]
    if train is None or test is None:
        return compare(opened, identity_test(local_path(tracks or ""), meter))
    return compare(opened, ClassTest(local_path(train), local_path(test), meter))


@call()
def embed(
    encoder: Location,
    /,
    *inputs: Location | Iterable[Location],
    out: Location,
    rate: float = 1.0,
    image_size: int | None = None,
    whole_frame: bool = False,
    network: str = "",
) -> Result:
    """Write the embeddings of pictures and videos, or of a corpus, to Parquet. Run it again to go on after a stop.

    Args:
        encoder: A run, an export, or timm:NAME.
        inputs: Pictures and videos, given as for `build`; or one corpus, which gives a row for each triplet's anchor.
        out: The Parquet file: a path or a URL.
        rate: Frames taken from each second of a video.
        image_size: Side of the pictures that the encoder sees, if not its own.
        whole_frame: Squeeze all of each picture into the square, and do not cut out its middle.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        `out`, and its number of `rows`.
    """
    names = _names(inputs, "pictures, videos or a corpus")
    from ..train.pretrained import open_encoder
    from .embed import embed

    rows = embed(open_encoder(encoder, network).at_size(image_size), names, out, rate, whole_frame, meter)
    return Result({"out": out, "rows": rows}, text.lines([f"Wrote {rows:,} embedding(s) to {out}"]))


@call()
def search(
    embeddings: Location,
    query: Location,
    /,
    *,
    time: str | float = "",
    box: str | Iterable[float] = "",
    top: int = 10,
    out: Location | None = None,
    encoder: Location | None = None,
    download: bool = False,
    network: str = "",
) -> Results:
    """Find where a thing was seen.

    Args:
        embeddings: A file that `embed` wrote: a path or a URL.
        query: A picture of the thing; or a video, with --time.
        time: When the thing is in that video, as 90 or 1:30.
        box: Where it is in the picture or the frame, as X,Y,WIDTH,HEIGHT. By default it fills it.
        top: How many matches. Those from a corpus are one for each subject.
        out: Also write a page of thumbnails here.
        encoder: The encoder that made the file, if it is no longer where the file says. Other weights are refused.
        download: Fetch thumbnails from the URLs that the file names.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        The matches, best first, each with its `source`, `time`, `box` and `score`.
    """
    from .search import Query, search

    asked = Query(str(query), str(time), box if isinstance(box, str) else ",".join(map(str, box)))
    return search(embeddings, asked, top, encoder, network, out, download)


@call()
def predict(
    run: Location,
    /,
    *inputs: Location | Iterable[Location],
    out: Location,
    rate: float = 1.0,
    whole_frame: bool = False,
    network: str = "",
) -> Result:
    """Label pictures and videos, or a corpus's anchors, into Parquet. Run it again to go on after a stop.

    Args:
        run: A run that was trained with --labelled, or its export.
        inputs: As for `embed`.
        out: The Parquet file: a path or a URL.
        rate: Frames taken from each second of a video.
        whole_frame: Squeeze all of each picture into the square, and do not cut out its middle.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        `out`, and its number of `rows`.
    """
    names = _names(inputs, "pictures, videos or a corpus")
    from ..train.pretrained import open_encoder
    from .embed import predict

    rows = predict(open_encoder(run, network), names, out, rate, whole_frame, meter)
    return Result({"out": out, "rows": rows}, text.lines([f"Wrote {rows:,} label(s) to {out}"]))


@call()
def export(encoder: Location, /, *, out: Location, onnx: bool = False, network: str = "") -> Result:
    """Write an encoder, and any classifier, so that timm or torch alone can load it.

    Args:
        encoder: A run, an export, or timm:NAME.
        out: The folder to write: a path or a URL.
        onnx: Also write encoder.onnx. This needs the extra `onnx`.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        `out`.
    """
    from ..train.downstream.export import export
    from ..train.pretrained import open_encoder

    export(open_encoder(encoder, network), out, onnx)
    return Result({"out": out}, text.lines([f"Wrote {out}; its README.md shows how to load the encoder."]))


@call()
def report(corpus_or_run: Location, /, *, out: Location, by: str = "", network: str = "") -> Result:
    """Write one self-contained HTML page about a corpus or a run.

    Args:
        corpus_or_run: A folder; or, for a corpus, a URL.
        out: The HTML file: a path or a URL.
        by: For a corpus, give the yield for each value of this column of videos.parquet.
        network: package.module:function, if the encoder is a network of your own. Nothing else is ever imported.

    Returns:
        `out`.
    """
    from .report import write_report

    write_report(corpus_or_run, out, network, by)
    return Result({"out": out}, text.lines([f"Wrote {out}"]))


def _settings(kind: type[Settings], arguments: Mapping[str, Any]) -> Settings:
    return kind(**{field.name: arguments[field.name] for field in fields(kind)})


def _names(inputs: tuple[object, ...], things: str) -> list[str]:
    """`call` has already opened out any lists among them."""
    if not inputs:
        raise UsageError(f"no inputs were given: name {things}")
    return list(map(str, inputs))
