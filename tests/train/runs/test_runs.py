"""Runs in one process."""

import re
import shutil
import tomllib

import pytest
import torch
from corpora import contents, damage, make_corpus
from encoders import embedded
from processes import ROOT
from runs import TINY, checkpoints, logged
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn
from wide_objectives import NAMES

from patchtrail.train.loop import learning_rate
from patchtrail.train.objectives import BUILT_IN
from patchtrail.train.objectives.non_contrastive.dino import Head
from patchtrail.train.objectives.parts.projection import Projection
from patchtrail.train.runs.metrics import read_metrics


def rewind(run, step):
    """Leave the run as if it had been killed just after logging the step after this checkpoint."""
    for path in checkpoints(run):
        if int(path.stem[5:]) > step:
            path.unlink()
    lines = (run / "metrics.jsonl").read_text().splitlines(keepends=True)
    (run / "metrics.jsonl").write_text("".join(lines[: step + 1]) + '{"step": 9')
    return "".join(lines[: step + 1])


@pytest.mark.parametrize(
    "objective", [name for name in (*BUILT_IN, *NAMES) if name not in ("distill", "q-learning")]
)  # they need more
def test_each_objective_goes_on_exactly_from_a_checkpoint(train, run, patchtrail, corpus, objective):
    assert re.search(r"decoder: \w+; device: ", train("--checkpoint-every", 2, objective=objective).ok().err)
    unbroken, weights = logged(run), checkpoints(run)[-1].read_bytes()
    earlier = rewind(run, 2)
    assert "resuming from step 2" in patchtrail("train", corpus, "--out", run).ok().err
    assert logged(run, "step") == [1, 2, 3, 4, 5, 6] and (run / "metrics.jsonl").read_text().startswith(earlier)
    assert logged(run) == unbroken and checkpoints(run)[-1].read_bytes() == weights


@pytest.mark.parametrize("objective", ["wang-gupta", "stavens-thrun", "mobahi", "info-nce"])
def test_the_loss_falls_without_collapse(train, run, objective):
    train("--batch-size", 16, objective=objective, steps=90).ok()
    assert sum(logged(run)[-20:]) / 20 < 0.85 * sum(logged(run)[:5]) / 5 and logged(run, "spread")[-1] > 0.05


def last_outputs(train, out, kind, objective, *constants):
    """What the student's head of that kind gave in the last five steps."""
    seen = []

    def note(module, _, output):
        if isinstance(module, kind) and output.requires_grad:
            seen.append(output.detach()[:, 0])

    with nn.modules.module.register_module_forward_hook(note):
        settings = (word for each in constants for word in ("--set", each))
        train("--out", out, "--batch-size", 16, "--learning-rate", 0.003, *settings, objective=objective, steps=60).ok()
    return torch.cat(seen[-5:])


def test_dino_collapses_to_one_prototype_only_without_its_centre(train, tmp_path):
    def prototypes_in_use(name, *constants):
        shares = (last_outputs(train, tmp_path / name, Head, "dino", "momentum=0.9", *constants) / 0.1).softmax(dim=1)
        return torch.special.entr(shares.mean(dim=0)).sum().exp()

    assert prototypes_in_use("usual") > 100 > 10 > prototypes_in_use("uncentred", "centre_momentum=1")
    assert logged(tmp_path / "usual", "spread")[-1] > 0.2


def test_lejepa_collapses_to_a_point_only_without_its_test(train, tmp_path):
    usual, untested = (
        last_outputs(train, tmp_path / name, Projection, "lejepa", *more).std(dim=0).mean()
        for name, more in {"usual": (), "untested": ["weight=0"]}.items()
    )
    assert usual > 0.3 and untested < 0.05 and logged(tmp_path / "usual", "spread")[-1] > 0.2


def test_a_student_learns_its_teachers_codes(train, run, patchtrail, corpus, tmp_path):
    train("--out", tmp_path / "teacher", "--encoder", "small-grid", steps=20).ok()
    taught, likeness = torch.tensor(embedded(patchtrail, tmp_path / "teacher", corpus, tmp_path)), []
    for rate in (0, 0.003):
        train(
            "--out",
            tmp_path / str(rate),
            "--set",
            f"teacher={tmp_path}/teacher",
            "--learning-rate",
            rate,
            objective="distill",
            steps=50,
        ).ok()
        codes = torch.tensor(embedded(patchtrail, tmp_path / str(rate), corpus, tmp_path))
        likeness.append(torch.cosine_similarity(codes - codes.mean(dim=0), taught - taught.mean(dim=0)).mean())
    assert abs(likeness[0]) < 0.1 and likeness[1] > 0.4


def test_a_run_holds_its_settings_events_and_last_checkpoints(train, run, tmp_path):
    (tmp_path / "c.toml").write_bytes(
        b"\xef\xbb\xbfsteps = 99\r\nlearning-rate = 0.01\r\ncheckpoint_every = 1\r\nflip = false\r\n"
    )
    train("--config", tmp_path / "c.toml").ok()
    config = tomllib.loads((run / "config.toml").read_text())
    assert config.items() >= {"format": 2, "steps": 6, "learning_rate": 0.01, "flip": False, "min_crop": 0.3}.items()
    assert [path.stem[-1] for path in checkpoints(run)] == ["4", "5", "6"]
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("loss")
    assert [event.value for event in events] == pytest.approx(logged(run))
    assert all(0 <= share <= 1 for share in logged(run, "data_wait"))


def test_the_rate_warms_up_and_then_falls_along_a_cosine():
    assert [learning_rate(step, 200, 1.0) for step in (0, 4, 9, 105, 199)] == pytest.approx(
        [0.1, 0.5, 1, 0.5, 0], abs=1e-3
    )


def test_a_finished_run_says_so_and_other_settings_or_data_are_refused(train, run, tmp_path):
    train().ok()
    before = contents(run)
    assert "already finished" in train().ok().out
    train("--seed", 1).refused("--seed 0, not 1")
    make_corpus(tmp_path / "other", [[16]])
    train(source=tmp_path / "other").refused("another corpus")
    assert contents(run) == before
    (run / "config.toml").write_text("format = 3")
    train().refused("format 3", "upgrade")


def test_a_run_keeps_to_its_generation_as_the_corpus_grows_and_moves(train, run, patchtrail, videos, tmp_path):
    build = ("--out", tmp_path / "a", "--workers", 0, "--patch-size", 16)
    patchtrail("build", videos / "0.mp4", *build).ok()
    train("--checkpoint-every", 3, source=tmp_path / "a").ok()
    unbroken = logged(run)
    rewind(run, 3)
    patchtrail("build", videos / "1.mp4", *build).ok()
    origin = tomllib.loads((run / "config.toml").read_text())["origin"]
    assert "choose another --out" in train(source=shutil.move(tmp_path / "a", tmp_path / "b")).ok().err
    assert logged(run) == unbroken and tomllib.loads((run / "config.toml").read_text())["origin"] == origin

    before = contents(run)
    result = train(source=shutil.copytree(tmp_path / "b", tmp_path / "c")).ok()
    assert "already finished" in result.out and "the corpus has grown" in result.err and contents(run) == before
    patchtrail("report", run, "--out", tmp_path / "r.html").ok()
    assert "fewer than two videos" in (tmp_path / "r.html").read_text()
    shutil.rmtree(tmp_path / "b")
    make_corpus(tmp_path / "b", [[16]])
    patchtrail("report", run, "--out", tmp_path / "r.html").ok()
    assert "no longer the corpus" in (tmp_path / "r.html").read_text()


def test_a_run_that_logged_no_step_takes_the_corpus_as_it_is_now(train, run, tmp_path, monkeypatch):
    raises = "def spill(self): return torch.empty(2**60, dtype=torch.uint8)"
    objective = users_objective(
        tmp_path, monkeypatch, "vast", "self.spill() if len(codes) > 8 else codes.mean()", raises
    )
    make_corpus(tmp_path / "c", [[16]])
    train("--batch-size", 16, objective=objective, source=tmp_path / "c").refused("out of memory", code=1)
    make_corpus(tmp_path / "c", [[16]])
    assert "has grown" not in train(objective=objective, source=tmp_path / "c").ok().err
    assert tomllib.loads((run / "config.toml").read_text())["origin"]["generations"] == 2


def test_a_run_knows_its_whole_corpus_and_not_only_the_last_generation(train, run, tmp_path):
    one, other = (make_corpus(tmp_path / str(size), [[size], []]) for size in (16, 17))
    assert one.generations[1].shards_table == other.generations[1].shards_table
    train("--checkpoint-every", 2, source=tmp_path / "16").ok()
    rewind(run, 2)
    train(source=tmp_path / "17").refused("another corpus")


def test_a_damaged_checkpoint_gives_way_to_the_one_before(train, run):
    train("--checkpoint-every", 2).ok()
    _, middle, last = checkpoints(run)
    whole = last.read_bytes()
    last.write_bytes(whole[:-999] + bytes([whole[-999] ^ 1]) + whole[-998:])
    middle.write_bytes(whole[:1000])
    err = train().ok().err
    assert err.count("is damaged") == 2 and "resuming from step 2" in err and last.read_bytes() == whole


def test_damaged_samples_are_named_and_counted_until_there_are_too_many(train, run, tmp_path):
    make_corpus(tmp_path / "c", [[24]])
    damage(tmp_path / "c", "s7")
    assert train(source=tmp_path / "c").ok().err.count("sample s7 ") == 1
    assert logged(run, "damaged")[-1] == 2
    shutil.rmtree(run)
    for number in range(8, 24):
        damage(tmp_path / "c", f"s{number}")
    train(source=tmp_path / "c").refused("damaged", "5%", "verify", code=1)


def test_a_corpus_that_goes_bad_late_stops_the_run_at_once_and_logs_no_loss(train, run, tmp_path):
    corpus = make_corpus(tmp_path / "c", [[24]])
    train("--checkpoint-every", 10, source=tmp_path / "c", steps=40).ok()
    rewind(run, 30)
    shard = tmp_path / "c" / corpus.shards[0].path
    shard.write_bytes(bytes(shard.stat().st_size))
    train(source=tmp_path / "c", steps=40).refused("16 of the last 16", code=1)
    assert logged(run, "step")[-1] == 31 and min(logged(run)) > 0


def test_zeros_that_a_power_cut_left_in_the_metrics_stop_nothing(train, run):
    train("--checkpoint-every", 2).ok()
    (run / "metrics.jsonl").write_text(rewind(run, 2) + "\0\0\0\n")
    train().ok()
    assert [line["step"] for line in read_metrics(run)] == [1, 2, 3, 4, 5, 6]


def users_objective(tmp_path, monkeypatch, name, body, attribute="pass"):
    monkeypatch.syspath_prepend(tmp_path)
    header = "import torch\nfrom patchtrail.train import Objective\nclass Mine(Objective):\n"
    (tmp_path / f"{name}.py").write_text(f"{header}  {attribute}\n  def forward(self, codes, samples): return {body}")
    return f"{name}:Mine"


def test_a_loss_that_is_not_finite_leaves_the_last_good_checkpoint(train, run, tmp_path, monkeypatch):
    objective = users_objective(tmp_path, monkeypatch, "blows_up", "codes.mean() / (samples.progress < 0.5)")
    train("--checkpoint-every", 2, objective=objective).refused("not finite", "step 4", "--learning-rate", code=1)
    assert [path.stem[-1] for path in checkpoints(run)] == ["2"] and logged(run, "step") == [1, 2, 3]


def test_no_checkpoint_follows_a_bad_loss_between_logged_steps(train, run, tmp_path, monkeypatch):
    objective = users_objective(tmp_path, monkeypatch, "endless", "codes.mean() + 1e300 * (samples.progress >= 0.5)")
    train("--checkpoint-every", 1, "--log-every", 99, objective=objective).refused("not finite", "step 4", code=1)
    assert [path.stem[-1] for path in checkpoints(run)] == ["1", "2", "3"]


def test_a_run_that_ran_out_of_memory_at_once_takes_a_smaller_batch(train, tmp_path, monkeypatch):
    raises = "def spill(self): raise torch.OutOfMemoryError"
    objective = users_objective(
        tmp_path, monkeypatch, "big", "self.spill() if len(codes) > 8 else codes.mean()", raises
    )
    train("--batch-size", 16, objective=objective).refused("out of memory", "--batch-size", code=1)
    train(objective=objective).ok()


@pytest.mark.parametrize(
    ("name", "body", "attribute", "cure"),
    [
        ("many", "codes.mean(dim=1)", "pass", ".mean()"),
        ("unaugmented", "codes.mean()", "augment = False", "Augment"),
        ("viewless", "codes.mean()", "stream = 'clips'", "set `views`"),
    ],
)
def test_a_mistake_in_an_objective_gets_one_line(train, tmp_path, monkeypatch, name, body, attribute, cure):
    train(objective=users_objective(tmp_path, monkeypatch, name, body, attribute)).refused(cure)


def test_an_objective_whose_heads_have_changed_is_refused(train, run, monkeypatch):
    train("--checkpoint-every", 2).ok()
    rewind(run, 2)
    monkeypatch.setattr(
        "patchtrail.train.objectives.contrastive.info_nce.Projection", lambda features: nn.Linear(features, 3)
    )
    train().refused("objective.head", "another --out")


def test_collapse_gets_a_warning_that_says_what_to_try(train, tmp_path, monkeypatch):
    objective = users_objective(tmp_path, monkeypatch, "collapses", "codes.mean()")
    assert (
        train("--learning-rate", 0.5, objective=objective, steps=40).ok().err.count("Try a lower --learning-rate") == 1
    )


def test_the_example_in_the_docs_trains_and_its_run_opens_without_it(train, run, tmp_path, monkeypatch, patchtrail):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/own-objective.md").read_text(), re.DOTALL)[1]
    (tmp_path / "arrow.py").write_text(example)
    monkeypatch.chdir(tmp_path)
    train(objective="arrow:ArrowOfTime").ok()
    assert len(logged(run)) == 6
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    (run / "config.toml").write_text((run / "config.toml").read_text().replace("arrow:", "trap:"))
    patchtrail("export", run, "--out", tmp_path / "export").ok()


def test_too_few_audible_clips_are_refused(train, tmp_path):
    make_corpus(tmp_path / "c", [[16]])
    train(objective="audio-visual", source=tmp_path / "c").refused("0 audible clips", "with sound")


@pytest.mark.cuda
def test_a_timm_encoder_trains_on_the_gpu(train, run):
    assert "device: cuda" in train("--encoder", "resnet18", "--image-size", 64).ok().err and len(logged(run)) == 6


def test_q_learning_is_refused_without_its_signals_and_resumes_with_them(train, patchtrail, videos, tmp_path, run):
    train(objective="q-learning").refused("action, reward", "NAME.signals.csv")
    video, corpus = shutil.copy(videos / "0.mp4", tmp_path), tmp_path / "played"
    (tmp_path / "0.signals.csv").write_text(
        "time,action,reward\n" + "".join(f"{n / 7},{n % 3},{n % 2}\n" for n in range(30))
    )
    patchtrail("build", video, "--out", corpus, "--workers", 0, "--clip-every-seconds", 0.1, "--clip-size", 16).ok()
    patchtrail(
        "train",
        corpus,
        "--out",
        run,
        "--objective",
        "q-learning",
        "--set",
        "target_every=3",
        *TINY,
        "--steps",
        6,
        "--checkpoint-every",
        2,
    ).ok()
    unbroken = logged(run)
    rewind(run, 2)
    assert patchtrail("train", corpus, "--out", run).ok() and logged(run) == unbroken and all(unbroken)
