"""A recipe that starts from a download, against that download and against the same frame twice."""

from pathlib import Path

from ...shards.corpus import Corpus
from ...train.pretrained import open_encoder
from ..evaluation import find_test
from ..evaluation.marks import Coder
from ..terminal import meter
from ..text import table
from .controls import same_frame_copy
from .studies import Trial, over_seeds, recipe_settings, run_trials, seeded


def study_adapting(corpus: str, config: Path, probe: Path, work: Path, seeds: int) -> str:
    settings, test = recipe_settings(config), find_test(probe, meter)
    corpora = {"adapted": corpus, "same frame": same_frame_copy(Corpus.open(corpus), work / "same-frame")}
    trials = [each for row, source in corpora.items() for each in seeded(Trial(row, source, settings, []), seeds)]
    run_trials(trials, work)
    encoders = {trial.name: open_encoder(work / trial.name) for trial in trials}
    encoders["download"] = open_encoder(settings.init).at_size(settings.image_size)
    marked = test.mark({name: Coder(each.preprocessing, each.encoder.encode) for name, each in encoders.items()})
    marks = {name: next(iter(each.values())) for name, each in marked.items()}
    start, rows = marks["download"], []
    for row in corpora:
        own = [marks[trial.name] for trial in trials if trial.row == row]
        gains = over_seeds((100 * (each.score - start.score) for each in own), "+.1f")
        rows.append(
            [row, over_seeds(each.score for each in own), gains, ", ".join(each.against(start) for each in own)]
        )
    return table(
        ["", "score", "points over the download", "verdicts"], [*rows, ["download", f"{start.score:.1%}", "", ""]]
    )
