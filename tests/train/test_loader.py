import gc
import io
import sys
import threading
from itertools import islice

import numpy as np
import pytest
import soundfile
import torch
from corpora import damage, make_corpus, rows_of, samples_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from processes import finished, wait_for
from runs import TINY, checkpoints

from patchtrail.shards.base.errors import UsageError
from patchtrail.train import Augment, Loader
from patchtrail.train.augment import DRAWS_PER_VIEW, MEAN, STD, draw_transforms

DECODERS = ["dali", "torchvision"] if sys.platform == "linux" else ["torchvision"]


def take(corpus, count=1, batch_size=8, image_size=24, **options):
    return list(islice(Loader(corpus, batch_size=batch_size, image_size=image_size, device="cpu", **options), count))


def levels(images):
    return (images.movedim(-3, -1) * torch.tensor(STD) + torch.tensor(MEAN)).numpy() * 255


@pytest.mark.parametrize("decoder", DECODERS)
def test_unaugmented_pictures_are_the_stored_ones(corpus, decoder):
    stored = {each["key"]: each for each in samples_of(corpus)}
    (batch,) = take(corpus, image_size=48, augment=False, decoder=decoder)
    assert batch.images.shape == (8, 3, 3, 48, 48) and batch.valid.all()
    for key, video, times, pictures in zip(batch.keys, batch.videos, batch.times, levels(batch.images)):
        sample = stored[key]
        assert (video, times.tolist()) == (
            sample["video"],
            [sample["times"][0], sample["times"][3], sample["negative_time"]],
        )
        assert batch.boxes[batch.keys.index(key)].tolist() == [*sample["boxes"][::3], sample["negative_box"]]
        for view, picture in zip(("anchor", "positive", "negative"), pictures):
            assert np.abs(picture - Image.open(io.BytesIO(sample[f"{view}.jpg"]))).mean() < 1.5


def test_the_far_view_and_the_subjects_are_the_stored_ones_and_only_a_name_loads_it(corpus):
    stored = {each["key"]: each for each in samples_of(corpus)}
    (batch,) = take(corpus, image_size=48, augment=False, views=("far", "negative"))
    for row, sample in enumerate(map(stored.get, batch.keys)):
        assert batch.subjects[row] == sample["subject"] and batch.view_subjects[row, 1] == sample["negative_subject"]
        assert batch.times[row, 0] == sample["far_time"] and batch.boxes[row, 0].tolist() == sample["far_box"]
        assert np.abs(levels(batch.images[row, 0]) - Image.open(io.BytesIO(sample["far.jpg"]))).mean() < 1.5
    assert [take(corpus, views=views)[0].images.shape[1] for views in (None, "all", ("all", "far"))] == [3, 4, 5]


@pytest.mark.parametrize("stream", ["triplets", "clips"])
@pytest.mark.parametrize("decoder", DECODERS)
def test_pixels_are_the_same_for_any_world_size_and_start(corpus, stream, decoder):
    options = {"stream": stream, "decoder": decoder, "batch_size": 12, "seed": 3}
    whole = take(corpus, 9, **options)[6:]
    for world in (2, 3):
        ranks = [take(corpus, 3, start_step=6, rank=rank, world_size=world, **options) for rank in range(world)]
        for step, *shares in zip(whole, *ranks):
            assert [key for share in shares for key in share.keys] == step.keys
            assert torch.equal(torch.cat([share.images for share in shares]), step.images)


def test_each_epoch_augments_anew_and_stays_between_black_and_white(tmp_path):
    make_corpus(tmp_path, [[8]])
    first, second = take(tmp_path, 2, start_step=10**6)
    again = second.images[[second.keys.index(key) for key in first.keys]]
    assert (first.images - again).abs().mean(dim=(2, 3, 4)).min() > 0.01
    assert levels(first.images).min() == pytest.approx(0, abs=0.01) and levels(first.images).max() == pytest.approx(255)


@pytest.mark.parametrize(("shared", "alike"), [(True, True), (False, False)])
def test_views_share_one_crop_flip_and_colour_when_asked(corpus, shared, alike):
    (batch,) = take(corpus, stream="clips", views=("f00", "f00"), augment=Augment(shared=shared))
    assert torch.equal(batch.images[:, 0], batch.images[:, 1]) == alike


@given(st.integers(1, 400), st.integers(1, 400), st.floats(0.01, 1), st.integers(0, 1000))
def test_crops_lie_inside_the_picture(width, height, min_crop, seed):
    draws = np.random.default_rng(seed).random((50, 2, DRAWS_PER_VIEW))
    x, y, across, down = draw_transforms(Augment(min_crop=min_crop), draws, np.tile([width, height], (50, 1))).crops.T
    assert min(x.min(), y.min(), across.min() - 1, down.min() - 1) >= 0
    assert (x + across).max() <= width and (y + down).max() <= height


@pytest.mark.parametrize("stream", ["triplets", "clips"])
def test_the_two_decoders_agree(corpus, stream):
    pytest.importorskip("nvidia.dali")
    dali, torchvision = (levels(take(corpus, stream=stream, decoder=decoder)[0].images) for decoder in DECODERS)
    assert np.abs(dali - torchvision).mean(axis=(2, 3, 4)).max() < 1.5


def test_a_damaged_sample_keeps_its_slot_and_is_masked(tmp_path):
    make_corpus(tmp_path, [[8]])
    (before,) = take(tmp_path)
    damage(tmp_path, "s2")
    (after,) = take(tmp_path)
    assert after.keys == before.keys and after.valid.tolist() == [key != "s2" for key in after.keys]
    assert torch.equal(after.images[after.valid], before.images[after.valid]) and after.images.isfinite().all()


def test_sound_comes_with_audible_clips(corpus):
    stored = {each["key"]: each for each in samples_of(corpus, "clips")}
    (batch,) = take(corpus, stream="clips", sound=True)
    for key, sound in zip(batch.keys, batch.sounds):
        assert batch.boxes[0].tolist() == [[0, 0, 85, 48]] * 8
        assert np.allclose(sound, soundfile.read(io.BytesIO(stored[key]["flac"]))[0]) and len(sound) == 12_800


def test_a_loader_can_keep_to_earlier_generations(tmp_path):
    make_corpus(tmp_path, [[8], [30]])
    assert {key for batch in take(tmp_path, 4, generations=1) for key in batch.keys} == {f"s{n}" for n in range(8)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"batch_size": 1000}, "fewer than a batch of 1000"),
        ({"batch_size": 10, "world_size": 4}, "4 ranks"),
        ({"rank": 2, "world_size": 2}, "rank 2"),
        ({"stream": "pairs"}, "triplets or clips"),
    ],
)
def test_a_wrong_call_is_refused_at_once(corpus, options, cause):
    with pytest.raises(UsageError, match=cause):
        Loader(corpus, **options)


def test_a_dropped_loader_frees_its_threads(corpus):
    take(corpus, 2)
    gc.collect()
    wait_for(lambda: not any(thread.name.startswith("feed") for thread in threading.enumerate()))


def test_a_live_loader_does_not_block_exit(corpus):
    script = (
        f"import patchtrail.train as t; it = iter(t.Loader('{corpus}', batch_size=4)); print(next(it).images.shape)"
    )
    assert "4, 3, 3, 112, 112" in finished(sys.executable, "-c", script)


def test_the_gpu_graph_can_be_made_without_a_gpu():
    pytest.importorskip("nvidia.dali")
    from patchtrail.train.data.dali_decoder import decodes_whole, make_pipeline

    graph = make_pipeline(
        8, 224, torch.device("cuda"), threads=1, whole=decodes_whole(torch.device("cuda"))
    ).serialize()
    assert b"mixed" in graph and b"gpu" in graph and b"Slice" not in graph


def test_the_gpus_way_of_cropping_gives_the_cpus_pictures(corpus, monkeypatch):
    pytest.importorskip("nvidia.dali")
    cropped = levels(take(corpus, stream="clips", decoder="dali")[0].images)
    monkeypatch.setattr("patchtrail.train.data.dali_decoder.decodes_whole", lambda device: True)
    apart = np.abs(levels(take(corpus, stream="clips", decoder="dali")[0].images) - cropped).mean(axis=(2, 3, 4))
    assert 0 < apart.max() < 1


@pytest.mark.cuda
@pytest.mark.parametrize("decoder", DECODERS)
def test_the_gpu_gives_the_cpus_pictures(corpus, decoder):
    images = next(iter(Loader(corpus, batch_size=8, image_size=24, decoder=decoder))).images
    assert images.is_cuda and np.abs(levels(images.cpu()) - levels(take(corpus)[0].images)).mean() < 3


def test_a_run_keeps_its_selection_when_the_list_is_edited(videos, tmp_path, patchtrail):
    def build(*cameras):
        rows = "".join(f"{videos}/{number}.mp4,{camera}\n" for number, camera in enumerate(cameras))
        (tmp_path / "l.csv").write_text(f"path,camera\n{rows}")
        patchtrail("build", tmp_path / "l.csv", "--out", tmp_path / "c", "--workers", 0, "--patch-size", 16).ok()

    build("north", "south", "east")
    chosen = "--where", "camera=north", "--where", "camera=east", "--balance", "camera"
    train = "train", tmp_path / "c", "--out", (run := tmp_path / "run")
    patchtrail(*train, "--objective", "wang-gupta", *TINY, "--steps", 4, "--checkpoint-every", 2, *chosen).ok()
    whole = checkpoints(run)[-1].read_bytes()
    checkpoints(run)[-1].unlink()
    build("south", "north", "west")
    assert "resuming from step 2" in (err := patchtrail(*train).ok().err) and "grown" not in err
    assert checkpoints(run)[-1].read_bytes() == whole
    patchtrail(*train, "--where", "camera=south").refused("--where")
    batch = next(iter(Loader(tmp_path / "c", batch_size=8, where={"camera": ["north"]}, device="cpu")))
    assert {video for views in batch.view_videos for video in views} == {rows_of(tmp_path / "c")["1.mp4"]["video"]}


@pytest.mark.parametrize("decoder", ["dali", "torchvision"])
def test_views_that_keep_their_own_sizes_load_as_enlarged_ones_do(videos, tmp_path, patchtrail, decoder):
    batches = {}
    for flag in ("--enlarge", "--no-enlarge"):
        patchtrail(
            "build",
            videos / "0.mp4",
            videos / "1.mp4",
            "--out",
            tmp_path / flag,
            "--workers",
            0,
            "--patch-size",
            44,
            flag,
        ).ok()
        count = len(samples := samples_of(tmp_path / flag))
        loader = Loader(
            tmp_path / flag,
            batch_size=count,
            image_size=16,
            views=("all", "far", "negative"),
            augment=False,
            decoder=decoder,
            device="cpu",
        )
        batch = next(iter(loader))
        batches[flag] = batch.images[np.argsort(batch.keys), :5]
    sides = [(Image.open(io.BytesIO(each["negative.jpg"])).width, each["negative_box"][2]) for each in samples]
    assert all(side == min(box, 44) for side, box in sides) and len({side for side, _ in sides}) > 2
    assert (batches["--enlarge"] - batches["--no-enlarge"]).abs().mean() < 0.06
    assert next(iter(Loader(tmp_path / flag, batch_size=count, decoder=decoder, device="cpu"))).valid.all()
