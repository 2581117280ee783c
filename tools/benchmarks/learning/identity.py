"""The identity recipe against the same frame twice, and after each round of linking."""

from collections import defaultdict
from pathlib import Path

from ....shards.corpus import Corpus
from ... import api
from ...evaluation import identity_test, mark_with_baselines
from ...evaluation.sequences import find_sequences
from ...interface.terminal import meter
from ...interface.text import table
from ..building.crowds import CrowdScores
from .controls import same_frame_copy
from .trials import Trial, by_row, over_seeds, recipe_settings, seeded, train_all


def study_identity(corpus: str, config: Path, marked: Path, test: Path, work: Path, rounds: int, seeds: int) -> str:
    """`marked` holds the corpus's own videos with their track files, which only judge its subjects."""
    settings, scoring = recipe_settings(config), identity_test(test, meter)
    corpora = {"tracked": corpus, "same frame": same_frame_copy(Corpus.open(corpus), work / "same-frame")}
    trials = [each for row, source in corpora.items() for each in seeded(Trial(row, source, settings), seeds)]
    encoders, latest = train_all(trials, work), trials[:seeds]
    subjects = {"tracked": _subjects([corpus], marked)}
    for number in range(1, rounds + 1):  # each seed links with its own encoder
        row, earlier = f"linked {number}", latest
        latest = [Trial(row, str(work / f"corpus-{number}-{each.settings.seed}"), each.settings) for each in earlier]
        for before, after in zip(earlier, latest):
            api.link(work / before.name, before.corpus, out=after.corpus, workers=0)
        encoders |= train_all(latest, work)
        subjects[row], trials = _subjects([trial.corpus for trial in latest], marked), trials + latest
    found, names = dict(zip(encoders, mark_with_baselines(list(encoders.values()), scoring))), by_row(trials)
    rows = {row: [found[name]["trained"] for name in own] for row, own in names.items()}
    rows |= {row: [found[name][row] for name in names["tracked"]] for row in ("untrained", "pixels", "histograms")}
    columns = ("median span", "subjects kept")
    return table(
        ["", "mAP", *columns],
        (
            [
                row,
                over_seeds(each["map"].score for each in runs),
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
            for row in corpus.triplet_table(shard).to_pylist():
                triplets[row["video"]].append(row)
        for row in corpus.videos().to_pylist():
            if sequence := sequences.get(Path(row["source"]).name):
                in_order = sorted(triplets[row["video"]], key=lambda each: each["track"])
                scores.add(in_order, sequence.truth, next(sequence.frames()).frame_rate)
    return scores
