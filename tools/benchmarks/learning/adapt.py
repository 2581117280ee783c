"""A recipe that starts from a download, against that download and against the same frame twice."""

from pathlib import Path

from ....shards.corpus import Corpus
from ....train.pretrained import open_encoder
from ...evaluation import find_test
from ...evaluation.marks import Coder, mark_mainly
from ...interface.terminal import meter
from ...interface.text import table
from .controls import same_frame_copy
from .trials import Trial, by_row, over_seeds, recipe_settings, seeded, train_all


def study_adapting(corpus: str, config: Path, probe: Path, work: Path, seeds: int) -> str:
    settings, test = recipe_settings(config), find_test(probe, meter)
    corpora = {"adapted": corpus, "same frame": same_frame_copy(Corpus.open(corpus), work / "same-frame")}
    trials = [each for row, source in corpora.items() for each in seeded(Trial(row, source, settings), seeds)]
    encoders = train_all(trials, work) | {"download": open_encoder(settings.init).at_size(settings.image_size)}
    marks = mark_mainly(test, {name: Coder.of(each) for name, each in encoders.items()})
    start, rows = marks["download"], []
    for row, names in by_row(trials).items():
        own = [marks[name] for name in names]
        gains = over_seeds((100 * (each.score - start.score) for each in own), "+.1f")
        rows.append(
            [row, over_seeds(each.score for each in own), gains, ", ".join(each.against(start) for each in own)]
        )
    return table(
        ["", "score", "points over the download", "verdicts"], [*rows, ["download", f"{start.score:.1%}", "", ""]]
    )
