import gc
import io
import sys
import threading
from itertools import islice

import numpy as np
import pytest
import soundfile
import torch
from corpora import damage, make_corpus, samples_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from processes import finished, wait_for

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
