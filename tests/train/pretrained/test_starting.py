"""Runs that start from weights, and encoders of every origin."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from encoders import MEAN, STD, embedded, hub_folder
from PIL import Image
from processes import BIN, ROOT, free_port, started
from runs import checkpoints, logged

from patchtrail.train import Loader
from patchtrail.train.augment import MEAN as IMAGENET_MEAN
from patchtrail.train.augment import STD as IMAGENET_STD

QUICK = ("--batch-size", 8, "--steps", 4, "--log-every", 1, "--checkpoint-every", 2)


@pytest.fixture
def start(patchtrail, corpus, tmp_path):
    def run(init, *arguments, out="run", objective="info-nce"):
        return patchtrail(
            "train", corpus, "--out", tmp_path / out, "--objective", objective, "--init", init, *QUICK, *arguments
        )

    return run


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)).save(tmp_path / "p.png")
    return tmp_path / "p.png"


def by_hand(network, picture, mean=MEAN, std=STD):
    pixels = (np.array(Image.open(picture)) / 255 - mean) / std
    return network(torch.tensor(pixels).float().permute(2, 0, 1)[None]).detach().numpy()


def weights_of(run, place=-1):
    tensors = safetensors.torch.load_file(checkpoints(run)[place])
    return {name.removeprefix("encoder."): each for name, each in tensors.items() if name.startswith("encoder.")}


def test_a_models_own_mean_and_deviation_hold_from_the_folder_through_a_run_to_its_export(
    start, patchtrail, tmp_path, picture
):
    expected = by_hand(hub_folder(tmp_path / "hub"), picture)
    assert "trains nothing that is kept" in start(tmp_path / "hub", "--freeze").ok().err
    patchtrail("export", tmp_path / "run", "--out", tmp_path / "export").ok()
    for name in ("hub", "run", "export"):
        assert np.allclose(embedded(patchtrail, tmp_path / name, picture, tmp_path), expected, atol=1e-5)
    assert json.loads((tmp_path / "export/preprocessing.json").read_text())["std"] == STD


def test_training_sees_the_models_own_normalisation(start, corpus, tmp_path):
    network = hub_folder(tmp_path / "hub")
    start(tmp_path / "hub", "--freeze", "--steps", 1, objective="wide_objectives:Centring").ok()
    batch = next(iter(Loader(corpus, batch_size=8, image_size=32, views=("anchor", "positive"), device="cpu")))
    pixels = batch.images.flatten(end_dim=1).movedim(1, 3) * torch.tensor(IMAGENET_STD) + torch.tensor(IMAGENET_MEAN)
    codes = network(((pixels - torch.tensor(MEAN)) / torch.tensor(STD)).movedim(3, 1))
    assert logged(tmp_path / "run") == pytest.approx(
        [float(codes.var())], rel=1e-2 if torch.cuda.is_available() else 1e-4
    )


def test_a_run_resumes_and_opens_without_its_start_and_its_teacher(start, patchtrail, corpus, labelled, tmp_path):
    hub_folder(tmp_path / "hub"), hub_folder(tmp_path / "teacher", "test_vit", 48, img_size=48)
    options, run = ("--set", f"teacher={tmp_path}/teacher", "--stay-close", 1), tmp_path / "run"
    start(tmp_path / "hub", *options, objective="distill").ok()
    unbroken = checkpoints(run)[-1].read_bytes()
    shutil.rmtree(tmp_path / "hub"), shutil.rmtree(tmp_path / "teacher")
    for lost in (1, 2):
        for path in checkpoints(run)[-lost:]:
            path.unlink()
        start(tmp_path / "hub", *options, objective="distill").ok()
        assert checkpoints(run)[-1].read_bytes() == unbroken
    assert "| start " in patchtrail("eval", run, "--train", labelled / "train", "--test", labelled / "test").ok().out
    (run / "copies/init/model.safetensors").write_bytes(safetensors.torch.save(weights_of(run)))
    patchtrail("train", corpus, "--out", run).refused("copies/init is missing or damaged")


def test_an_earlier_run_gives_its_architecture_size_and_weights(train, start, patchtrail, tmp_path, picture):
    train("--monochrome").ok()
    start(tmp_path / "run", "--freeze", out="same").ok()
    start(tmp_path / "run", "--freeze", "--image-size", 64, out="larger").ok()
    for flags, later in [((), "same"), (("--image-size", 64), "larger")]:
        assert np.array_equal(
            embedded(patchtrail, tmp_path / "run", picture, tmp_path, *flags),
            embedded(patchtrail, tmp_path / later, picture, tmp_path),
        )
    start(tmp_path / "run", "--encoder", "resnet18", out="other").refused("is a small, and not a resnet18")
    start(tmp_path / "same").refused("was begun with", "--init")


def test_a_vit_takes_another_size_as_timm_would_resample_it(start, patchtrail, tmp_path, picture):
    network = hub_folder(tmp_path / "hub", "test_vit", 64, img_size=64)
    network.set_input_size((32, 32))
    start(tmp_path / "hub", "--freeze", "--image-size", 32).ok()
    for name in ("hub", "run"):
        assert np.allclose(
            embedded(patchtrail, tmp_path / name, picture, tmp_path, "--image-size", 32),
            by_hand(network, picture),
            atol=1e-5,
        )


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        ((), {"conv1.0.weight", "bn1.running_mean", "layer4.0.conv1.weight", "layer4.0.bn1.running_mean"}),
        (("--freeze", "--set", "whiten=1"), set()),
        (("--freeze-first", 0.5), {"layer4.0.conv1.weight", "layer4.0.bn1.running_mean"}),
        (("--freeze-batch-norm",), {"conv1.0.weight", "layer4.0.conv1.weight"}),
    ],
)
def test_what_is_frozen_stays_as_it_starts(start, tmp_path, flags, changed):
    before = hub_folder(tmp_path / "hub").state_dict()
    assert "warning" not in start(tmp_path / "hub", *flags).ok().err
    after, names = (
        weights_of(tmp_path / "run"),
        ("conv1.0.weight", "bn1.running_mean", "layer4.0.conv1.weight", "layer4.0.bn1.running_mean"),
    )
    assert {name for name in names if not torch.equal(before[name], after[name])} == changed


def test_staying_close_keeps_the_codes_near_the_starting_ones(start, patchtrail, videos, tmp_path):
    hub_folder(tmp_path / "hub")
    before, turns = torch.tensor(embedded(patchtrail, tmp_path / "hub", videos, tmp_path)), []
    for weight in (0, 100):
        options = "--freeze-batch-norm", "--stay-close", weight, "--steps", 30, "--learning-rate", 0.003
        start(tmp_path / "hub", *options, out=str(weight)).ok()
        after = torch.tensor(embedded(patchtrail, tmp_path / str(weight), videos, tmp_path))
        turns.append(1 - torch.cosine_similarity(before, after).mean())
    assert turns[1] < turns[0] / 4


def test_a_users_network_is_imported_only_where_they_name_it(train, start, run, patchtrail, corpus, picture, tmp_path):
    train("--encoder", "own_network:make").ok()
    patchtrail("export", run, "--out", tmp_path / "export", "--network", "own_network:make").ok()
    del sys.modules["own_network"]
    for encoder in (run, tmp_path / "export"):
        patchtrail("embed", encoder, picture, "--out", tmp_path / "e.parquet").refused("--network own_network:make")
        patchtrail("embed", encoder, picture, "--out", tmp_path / "e.parquet", "--network", "a:b").refused("--network")
        start(encoder, out="later").refused("own_network:make")
    patchtrail("train", corpus, "--out", run).refused("--encoder own_network:make")
    patchtrail("report", run, "--out", tmp_path / "r.html").ok()
    assert "own_network" not in sys.modules
    start(run, "--encoder", "own_network:make", "--freeze", out="later").ok()
    network = sys.modules["own_network"].make().eval()
    network.load_state_dict(weights_of(run))
    found = embedded(
        patchtrail, tmp_path / "later", picture, tmp_path, "--network", "own_network:make", "--image-size", 32
    )
    assert np.allclose(found, by_hand(network, picture, IMAGENET_MEAN, IMAGENET_STD), atol=1e-5)


def test_a_download_that_only_a_stored_run_names_is_not_fetched(train, run, patchtrail, corpus, monkeypatch):
    train().ok()
    config = run / "config.toml"
    config.write_text(config.read_text().replace('init = ""', 'init = "timm:resnet50.a1_in1k"'))
    monkeypatch.setattr(timm, "create_model", lambda *arguments, **options: pytest.fail("it was fetched"))
    patchtrail("train", corpus, "--out", run).refused("is missing or damaged")


def test_the_name_of_published_weights_as_an_encoder_warns(train):
    assert "--init timm:test_resnet.r160_in1k" in train("--encoder", "test_resnet.r160_in1k", steps=1).ok().err


def test_a_damaged_or_newer_export_is_refused(train, run, patchtrail, picture, tmp_path):
    train(steps=1).ok()
    patchtrail("export", run, "--out", out := tmp_path / "export").ok()
    description = (out / "encoder.json").read_text()
    harms = {
        '"format": 2': "upgrade patchtrail",
        '"format": 1, "architecture": "small-grid", "a"': "do not fit",
        "[": "damaged",
    }
    for harm, cause in harms.items():
        (out / "encoder.json").write_text(
            description.replace('"format": 1,\n  "architecture"' if "grid" in harm else '"format": 1', harm)
        )
        patchtrail("embed", out, picture, "--out", tmp_path / "e.parquet").refused(cause)


@pytest.mark.parametrize("encoder", ["small", "small-grid", "test_resnet"])
def test_an_export_of_the_first_release_opens(train, run, patchtrail, picture, tmp_path, encoder):
    train("--encoder", encoder, steps=1).ok()
    patchtrail("export", run, "--out", tmp_path / "export").ok()
    (tmp_path / "export/encoder.json").unlink()  # that release wrote the other files as they are now
    assert np.array_equal(*(embedded(patchtrail, each, picture, tmp_path) for each in (run, tmp_path / "export")))


def test_with_no_network_the_message_says_how_to_give_a_folder(tmp_path):
    offline = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    with started(
        BIN / "patchtrail", "export", "timm:resnet18.a1_in1k", "--out", tmp_path / "e", env=offline
    ) as process:
        err = process.communicate(timeout=200)[1]
    assert process.returncode == 1 and err.count("\n") == 1 and "--out FOLDER" in err, err


def test_a_download_gives_timms_own_codes(download, patchtrail, picture, tmp_path):
    network = timm.create_model(download.removeprefix("timm:"), pretrained=True, num_classes=0).eval()
    found = embedded(patchtrail, download, picture, tmp_path, "--image-size", 32)
    assert np.allclose(found, by_hand(network, picture, IMAGENET_MEAN, IMAGENET_STD), atol=1e-3)


def test_the_recipe_runs_on_two_ranks_with_a_probe_as_on_one(download, patchtrail, corpus, labelled, tmp_path):
    options = "--config", ROOT / "recipes/adapt.toml", "--image-size", 32, *QUICK, "--steps", 2
    patchtrail("train", corpus, "--out", tmp_path / "one", *options).ok()
    torchrun = BIN / "torchrun", "--master-addr", "127.0.0.1", "--master-port", free_port(), "--nproc-per-node", 2
    command = (
        "--no-python",
        BIN / "patchtrail",
        "train",
        corpus,
        "--out",
        tmp_path / "two",
        *options,
        "--probe",
        labelled,
    )
    with started(*torchrun, *command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}) as process:
        err = process.communicate(timeout=300)[1]
    assert process.returncode == 0, err
    lines = [json.loads(line) for line in (tmp_path / "two/metrics.jsonl").read_text().splitlines()]
    assert [line["loss"] for line in lines[1:]] == pytest.approx(logged(tmp_path / "one"), rel=2e-2)
    assert ["probe_knn" in line for line in lines] == [True, False, True]


def test_a_network_of_your_own_teaches_only_when_it_is_named(train, tmp_path):
    train("--encoder", "own_network:make", steps=1).ok()
    student = "--objective", "distill", "--set", f"teacher={tmp_path}/run", "--out", tmp_path / "student"
    for _ in range(2):  # from the run, and then from the student's copy of it
        train(*student).refused("--network own_network:make")
        train(*student, "--network", "own_network:make").ok()
