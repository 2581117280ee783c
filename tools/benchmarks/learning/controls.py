"""Does tracking earn its keep? Train on a corpus, and on two copies whose positives owe nothing to it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from statistics import mean

from ....pipeline.inputs.fetching import open_input
from ....pipeline.inputs.input import Input
from ....pipeline.video.decode import open_decoder
from ....shards import commit
from ....shards.base.errors import UsageError
from ....shards.corpus import Corpus, read_samples
from ....shards.format.records import Sample
from ....shards.format.tables import video_records
from ....shards.format.writer import write_shard
from ....shards.storage import open_store
from ...evaluation import find_test
from ...evaluation.marks import Coder, mark_mainly
from ...interface.terminal import meter
from ...interface.text import table
from .trials import Trial, by_row, over_seeds, recipe_settings, seeded, train_all


def study_controls(location: str, config: Path, probes: list[Path], work: Path, steps: int | None, seeds: int) -> str:
    corpus, settings = Corpus.open(location), recipe_settings(config)
    settings, tests = replace(settings, steps=steps or settings.steps), [find_test(each, meter) for each in probes]
    corpora = {
        "tracked": location,
        "same frame": same_frame_copy(corpus, work / "same-frame"),
        "same box": with_positives(corpus, work / "same-box", lambda: untracked_positives(corpus)),
    }
    trials = [trial for row, each in corpora.items() for trial in seeded(Trial(row, each, settings), seeds)]
    coders = {name: Coder.of(each) for name, each in train_all(trials, work).items()}
    marked = [mark_mainly(test, coders) for test in tests]
    rows = {row: [[marks[name].score for name in names] for marks in marked] for row, names in by_row(trials).items()}
    cells = [[row, *map(over_seeds, scores)] for row, scores in rows.items()]
    for control in ("same frame", "same box"):
        gains = (100 * (mean(ours) - mean(theirs)) for ours, theirs in zip(rows["tracked"], rows[control]))
        cells.append([f"tracked minus {control}", *(f"{gain:+.1f} points" for gain in gains)])
    return table(["pairs", *(probe.name for probe in probes)], cells)


def same_frame_copy(corpus: Corpus, out: Path) -> str:
    return with_positives(corpus, out, lambda: lambda sample: sample.members["anchor.jpg"])


def with_positives(corpus: Corpus, out: Path, make_chooser: Callable[[], Callable[[Sample], bytes]]) -> str:
    """A copy of the triplets, in the same order, with another picture as both the positive and the far view."""
    copy = commit.begin(open_store(out), corpus.settings)
    if not copy.generations:
        positive, shards = make_chooser(), []
        for position, shard in enumerate(corpus.shards_of("triplets")):
            samples = read_samples(corpus.store, shard)
            changed = (
                each._replace(members=each.members | dict.fromkeys(("positive.jpg", "far.jpg"), positive(each)))
                for each in samples
            )
            shards.append(
                write_shard(copy.store, "triplets", commit.shard_name(copy, position, shard.checksum), changed)
            )
        facts = {
            name: getattr(corpus.generations[-1], name)
            for name in ("release", "libraries", "passed_over", "own_negatives")
        }
        commit.commit(copy, shards, video_records(corpus.videos()), **facts)
    return str(out)


def untracked_positives(corpus: Corpus) -> Callable[[Sample], bytes]:
    """Cut each anchor's box from its source video, at the positive's time."""
    wanted: dict[tuple[str, float], list[dict]] = defaultdict(list)
    for shard in corpus.shards_of("triplets"):
        for row in corpus.triplet_table(shard).to_pylist():
            wanted[row["video"], row["times"][-1]].append(row)
    cut: dict[str, bytes] = {}
    for video in video_records(corpus.videos()):
        if not video.triplets:
            continue
        suffix, step = PurePosixPath(video.source).suffix, corpus.settings["clip_step_seconds"]
        with open_input(Input(video.source)) as source, open_decoder(source.open(), suffix, step) as decoder:
            if (found := source.hashes(keep=True).file) != video.video:
                raise UsageError(f"{video.source} has changed since the corpus was built: restore it, or build anew")
            for frame in decoder.frames():
                for row in wanted.get((found, round(frame.time, 6)), ()):
                    cut[row["key"]] = frame.picture.jpeg(tuple(row["boxes"][0]), tuple(row["size"]))
    return lambda sample: cut[sample.key]
