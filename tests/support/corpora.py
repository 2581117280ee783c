"""Synthetic corpora, and ways to look into any corpus that use none of our readers."""

import io
import json
import tarfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from patchtrail.pipeline.settings import BuildSettings
from patchtrail.shards import commit
from patchtrail.shards.format.records import Sample, Video, checksum
from patchtrail.shards.format.writer import write_shard
from patchtrail.shards.storage import open_store

VIEWS = ("anchor", "mid1", "mid2", "positive", "negative")

SMALL = "--patch-size", 16, "--clip-size", 16


def jpeg(rgb):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=95)
    return file.getvalue()


def triplet(number, video, pictures=True):
    """As format 1 stored it. Without `pictures`, each member's bytes just say which member they are."""
    rng = np.random.default_rng(number)
    members = {
        f"{view}.jpg": jpeg(rng.integers(256, size=(3, 3, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1))
        if pictures
        else f"s{number} {view}".encode()
        for view in VIEWS
    }
    fields = {"video": video, "times": [number, number + 0.3, number + 0.7, number + 1], "size": [24, 24]}
    fields |= {"track": number, "negative_track": 0}
    fields |= {"boxes": [[number, view, 24, 24] for view in range(4)], "negative_box": [0, 0, 9, 9]}
    return Sample(f"s{number}", fields | {"negative_video": "0" * 32, "negative_time": -1.0}, members)


def make_corpus(folder, generations, pictures=True):
    """`generations` lists each one's shard sizes. Samples are s0, s1 and so on, dealt among 50 videos."""
    corpus, number = commit.begin(open_store(folder), asdict(BuildSettings())), 0
    for sizes in generations:
        shards = []
        for position, size in enumerate(sizes):
            samples = [triplet(n, checksum(b"%d" % (n % 50)), pictures) for n in range(number, number + size)]
            shards.append(write_shard(corpus.store, "triplets", commit.shard_name(corpus, position, "0"), samples))
            number += size
        rows = [Video(f"source{number}", "ok", "0" * 32, triplets=sum(sizes))]
        corpus = commit.commit(corpus, shards, rows, release="", libraries={}, passed_over=0, own_negatives=False)
    return corpus


def samples_of(folder, stream="triplets"):
    """Each sample's json, with its key and its members' bytes added."""
    samples = {}
    for path in sorted(Path(folder, stream).glob("*.tar")):
        with tarfile.open(path) as tar:
            for member in tar:
                key, _, name = member.name.partition(".")
                content = tar.extractfile(member).read()
                samples.setdefault(key, {"key": key}).update(json.loads(content) if name == "json" else {name: content})
    return list(samples.values())


def rows_of(folder):
    """The catalog, by file name."""
    return {Path(row["source"]).name: row for row in pq.read_table(Path(folder, "videos.parquet")).to_pylist()}


def contents(folder, pattern="**/*"):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file()}


def shard_bytes(folder):
    return contents(folder, "triplets/*") | contents(folder, "clips/*")


def damage(folder, key, member="anchor.jpg"):
    """Flip one bit in the middle of a member."""
    for path in Path(folder).glob("*/*.tar"):
        with tarfile.open(path) as tar:
            found = [each for each in tar if each.name == f"{key}.{member}"]
        for each in found:
            content = bytearray(path.read_bytes())
            content[each.offset_data + each.size // 2] ^= 1
            path.write_bytes(content)
