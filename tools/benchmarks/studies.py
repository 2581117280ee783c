"""Train many runs and tabulate what they learnt."""

import itertools
import json
import multiprocessing
import os
import statistics
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import torch

from ...shards.base.cpus import available_cpus
from ...shards.base.progress import silent
from ...shards.storage.disk import DiskStore
from ...train.launch import train
from ...train.loader import Loader
from ...train.objectives import FAMILIES
from ...train.objectives.parts.statistics import straightness
from ...train.pretrained import inherited_settings, open_encoder
from ...train.pretrained.trained import Trained
from ...train.runs.metrics import read_metrics
from ...train.settings import TrainSettings
from ..config import read_config
from ..evaluation import ClassTest, compare, identity_test
from ..evaluation.marks import Coder
from ..terminal import meter
from ..text import table

COMPARED = ("linearize", "straighten", "slow-features")
"""These get three seeds, since two open questions turn on the differences between them."""
IN_THE_TABLE = (*FAMILIES["contrastive"], "dino", "lejepa", "mobahi", "slow-autoencoder", "lstm-autoencoder", *COMPARED)
"""Those that train a whole encoder from the video alone."""
MOTION_CLIPS = 128

Scores = dict[str, Any]


class Trial(NamedTuple):
    row: str
    """Trials that differ only in their seed share a row."""
    corpus: str
    settings: TrainSettings
    probes: Sequence[Path]
    measures: str = "knn"
    """`knn` alone; `eval`, all that the command gives; `motion`, k-NN and how codes move; or `tracks`, identity."""

    @property
    def name(self) -> str:
        return f"{self.row.replace(' ', '-')}-{self.settings.seed}"


def recipe_settings(config: Path) -> TrainSettings:
    settings = read_config(config, get_type_hints(TrainSettings))
    return TrainSettings(**(inherited_settings(settings["init"]) if "init" in settings else {}) | settings)


def seeded(trial: Trial, seeds: int) -> list[Trial]:
    return [trial._replace(settings=replace(trial.settings, seed=seed)) for seed in range(seeds)]


def run_trials(trials: list[Trial], work: Path) -> dict[str, list[Scores]]:
    """Scores by row. Without a GPU, trials run side by side on one core each."""
    rows: dict[str, list[Scores]] = {}
    jobs = 1 if torch.cuda.is_available() else min(available_cpus(), len(trials))
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _share_cpus, (jobs,))
    with pool, meter("Runs", len(trials)) as advance:
        for trial, scores in zip(trials, pool.map(_run_trial, trials, itertools.repeat(work))):
            rows.setdefault(trial.row, []).append(scores)
            advance("")
    return rows


def over_seeds(values: Iterable[float], form: str = ".1%") -> str:
    """The mean, and the range if there is more than one."""
    values = list(values)
    return f"{statistics.mean(values):{form}}" + (
        f" ({min(values):{form}} to {max(values):{form}})" * (len(values) > 1)
    )


def study_recipe(corpus: str, config: Path, probe: Path, work: Path, labelled: bool, seeds: int) -> str:
    settings = replace(recipe_settings(config), labelled=str(probe / "train") if labelled else "")
    trials = seeded(Trial("recipe", corpus, settings, [probe], "eval"), seeds)
    if labelled:
        trials += seeded(Trial("labels only", corpus, replace(settings, objective_weight=0.0), [probe], "eval"), seeds)
    rows = run_trials(trials, work)
    rows |= {baseline: [scores[baseline] for scores in rows["recipe"]] for baseline in ("untrained", "pixels")}
    columns = [name for name in ("knn", "linear", "classifier") if name in rows["recipe"][0]]
    return table(
        ["", *columns],
        (
            [row, *(over_seeds(each[name] for each in runs) if name in runs[0] else "" for name in columns)]
            for row, runs in rows.items()
        ),
    )


def study_objectives(
    corpus: str, names: Sequence[str], folders: list[Path], work: Path, steps: int, batch_size: int
) -> str:
    budget = TrainSettings(encoder="small", image_size=32, steps=steps, batch_size=batch_size, learning_rate=2e-3)
    untrained = replace(budget, objective="info-nce", steps=1, learning_rate=0.0)
    trials = [Trial("untrained", corpus, untrained, folders, "motion")]
    for name in names or IN_THE_TABLE:
        trials += seeded(
            Trial(name, corpus, replace(budget, objective=name), folders, "motion"), 3 if name in COMPARED else 1
        )
    columns = {folder.name: ".1%" for folder in folders} | {"slowness": ".4f", "straightness": ".2f"}
    return table(
        ["objective", *columns, "seconds a step"],
        (
            [
                row,
                *(over_seeds((each[name] for each in runs), form) for name, form in columns.items()),
                f"{statistics.mean(each['seconds'] for each in runs):.2f}" * (row != "untrained"),
            ]
            for row, runs in run_trials(trials, work).items()
        ),
    )


def _share_cpus(jobs: int) -> None:
    torch.set_num_threads(max(available_cpus() // jobs, 1))
    os.environ["LOCAL_WORLD_SIZE"] = str(jobs)  # the loader shares out its threads by this


def _run_trial(trial: Trial, work: Path) -> Scores:
    name = trial.name
    train(trial.corpus, work / name, trial.settings)  # refuses if the stored run had other settings
    stored = work / name / f"scores-{'-'.join(folder.name for folder in trial.probes)}.json"
    if not stored.exists():
        DiskStore(stored.parent).write(stored.name, json.dumps(_scores(trial, open_encoder(work / name))).encode())
    return json.loads(stored.read_text())


def _scores(trial: Trial, trained: Trained) -> Any:
    if trial.measures == "tracks":
        return compare([("", trained)], identity_test(trial.probes[0], silent))
    if trial.measures == "eval":
        return compare([("", trained)], ClassTest(trial.probes[0] / "train", trial.probes[0] / "test", silent))
    scores, coder = {}, Coder(trained.preprocessing, trained.encoder.encode)
    for folder in trial.probes:
        scores[folder.name] = (
            ClassTest(folder / "train", folder / "test", silent, ("knn",)).mark({"": coder})[""]["knn"].score
        )
    if trial.measures == "motion":
        loader = Loader(trial.corpus, "clips", MOTION_CLIPS, trial.settings.image_size, augment=False, device="cpu")
        clips = next(iter(loader)).images
        paths = torch.stack([trained.encoder.network.cpu()(clip) for clip in clips])
        scores |= {"slowness": slowness(paths), "straightness": float(straightness(paths))}
        speeds = [line["samples_per_second"] for line in read_metrics(Path(trained.name))]
        scores["seconds"] = trial.settings.batch_size / statistics.median(speeds)
    return scores


def slowness(paths: torch.Tensor) -> float:
    """The mean squared step, over that between unrelated frames: 0 is still, and 1 is no coherence at all."""
    return float(paths.diff(dim=1).square().mean() / (2 * paths.flatten(end_dim=1).var(dim=0).mean()))
