import shutil

import pytest
import webdataset
from corpora import samples_of
from torch.utils.data import DataLoader

from patchtrail.shards import open_webdataset
from patchtrail.shards.base.errors import UsageError


@pytest.mark.parametrize(("stream", "member"), [("triplets", "anchor.jpg"), ("clips", "flac")])
def test_it_gives_the_committed_samples_and_no_others(corpus, tmp_path, stream, member):
    copy = shutil.copytree(corpus, tmp_path / "a {1..2} #b?c")
    shutil.copy(next(copy.glob(f"{stream}/*.tar")), copy / stream / "g0001-000000-uncommitted.tar")
    dataset = open_webdataset(copy, stream)
    assert type(dataset) is webdataset.WebDataset
    assert [(each["__key__"], each[member]) for each in dataset] == [
        (each["key"], each[member]) for each in samples_of(corpus, stream)
    ]


def test_workers_share_out_its_shards_and_decode_them(corpus):
    dataset = open_webdataset(corpus, shardshuffle=4).decode("pil")
    read = list(DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context="spawn"))
    assert sorted(each["__key__"] for each in read) == sorted(each["key"] for each in samples_of(corpus))
    assert {each["negative.jpg"].size for each in read} == {(48, 48)}


def test_a_wrong_stream_gets_the_choices(corpus):
    with pytest.raises(UsageError, match="triplets or clips"):
        open_webdataset(corpus, "pairs")
