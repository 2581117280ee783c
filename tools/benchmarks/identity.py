"""The identity recipe against the same frame twice, and after each round of linking."""

from collections import defaultdict
from pathlib import Path

from ...shards.corpus import Corpus
from ...shards.format.tables import read_table
from .. import api
from ..evaluation.sequences import find_sequences
from ..text import table
from .controls import same_frame_copy
from .crowds import CrowdScores
from .studies import Scores, Trial, over_seeds, recipe_settings, run_trials, seeded


def study_identity(corpus: str, config: Path, marked: Path, test: Path, work: Path, rounds: int, seeds: int) -> str:
    """`marked` holds the corpus's own videos with their track files, which only judge its subjects."""
    settings = recipe_settings(config)
    corpora = {"tracked": corpus, "same frame": same_frame_copy(Corpus.open(corpus), work / "same-frame")}
    trials = [
        each
        for row, source in corpora.items()
        for each in seeded(Trial(row, source, settings, [test], "tracks"), seeds)
    ]
    rows: dict[str, list[Scores]] = run_trials(trials, work)
    subjects = {"tracked": _subjects([corpus], marked)}
    trials = trials[:seeds]
    for number in range(1, rounds + 1):  # each seed links with its own encoder
        row = f"linked {number}"
        for trial in trials:
            api.link(work / trial.name, trial.corpus, out=work / f"corpus-{number}-{trial.settings.seed}", workers=0)
        trials = [each._replace(row=row, corpus=str(work / f"corpus-{number}-{each.settings.seed}")) for each in trials]
        rows |= run_trials(trials, work)
        subjects[row] = _subjects([trial.corpus for trial in trials], marked)
    rows |= {name: [each[name] for each in rows["tracked"]] for name in ("untrained", "pixels", "histograms")}
    columns = ("median span", "subjects kept")
    return table(
        ["", "mAP", *columns],
        (
            [
                row,
                over_seeds(each["map"] for each in runs),
                *(subjects[row].cells()[name] if row in subjects else "" for name in columns),
            ]
            for row, runs in rows.items()
        ),
    )


def _subjects(corpora: list[str], marked: Path) -> CrowdScores:
    scores, sequences = CrowdScores(), {each.footage.name: each for each in find_sequences(marked)}
    for corpus in map(Corpus.open, corpora):
        triplets = defaultdict(list)
        for shard in corpus.shards_of("triplets"):
            for row in read_table(corpus.store, shard.table_path, shard.table_checksum).to_pylist():
                triplets[row["video"]].append(row)
        for row in corpus.videos().to_pylist():
            if sequence := sequences.get(Path(row["source"]).name):
                in_order = sorted(triplets[row["video"]], key=lambda each: each["track"])
                scores.add(in_order, sequence.truth, next(sequence.frames()).frame_rate)
    return scores
