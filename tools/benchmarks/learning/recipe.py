"""A recipe over several seeds, beside the untrained encoder and pixels."""

from dataclasses import replace
from pathlib import Path

from ...evaluation import mark_with_baselines
from ...evaluation.classes import ClassTest
from ...interface.terminal import meter
from ...interface.text import table
from .trials import Trial, by_row, over_seeds, recipe_settings, seeded, train_all


def study_recipe(corpus: str, config: Path, probe: Path, work: Path, labelled: bool, seeds: int) -> str:
    test = ClassTest(probe / "train", probe / "test", meter)
    settings = replace(recipe_settings(config), labelled=str(probe / "train") if labelled else "")
    trials = seeded(Trial("recipe", corpus, settings), seeds)
    if labelled:
        trials += seeded(Trial("labels only", corpus, replace(settings, objective_weight=0.0)), seeds)
    encoders, names = train_all(trials, work), by_row(trials)
    marked = dict(zip(encoders, mark_with_baselines(list(encoders.values()), test)))
    rows = {row: [marked[name]["trained"] for name in own] for row, own in names.items()}
    rows |= {row: [marked[name][row] for name in names["recipe"]] for row in ("untrained", "pixels")}
    measures = list(rows["recipe"][0])
    return table(
        ["", *measures],
        (
            [row, *(over_seeds(each[name].score for each in runs) if name in runs[0] else "" for name in measures)]
            for row, runs in rows.items()
        ),
    )
