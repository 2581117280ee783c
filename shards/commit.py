"""Add a generation to a corpus, so that no kill and no rival build can leave half of one.

Nothing is locked. Each file that a build writes is named for its content, so two builds never put
different bytes under one name. They compete for one exclusive create, `generations/N/commit.json`,
which holds the next manifest. Whoever finds a commit that the manifest lacks copies it there.
"""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from .base.errors import PatchtrailError, StorageError, UsageError
from .base.settings import require_unchanged
from .corpus import CLAIM, MANIFEST, WORK, Corpus
from .format.records import STREAMS, Generation, Shard, Video, checksum
from .format.tables import shard_table, to_parquet, video_table
from .storage import stray_file
from .storage.store import Store, is_staging

log = logging.getLogger(__name__)

CATALOG = "videos.parquet"
REMOVING = "removing"
WRITTEN = re.compile(
    rf"{WORK}/(\d+)/.+"
    rf"|{REMOVING}/(\d+)/.+"
    r"|generations/(\d+)/(?:\w+-\w+\.parquet|.+\.partial)"
    rf"|(?:{'|'.join(STREAMS)})/g(\d+)-\d+-\w+\.(?:tar|idx|parquet|.+\.partial)"
)
"""The names that are written toward a generation, whose number is the group that matched."""


def begun(store: Store) -> Corpus | None:
    """The corpus that a build at `store` would continue, if one has been started."""
    if corpus := Corpus.find(store) or Corpus.find(store, CLAIM):
        return corpus
    unpublished = Corpus.find(store, commit_name(0))  # the manifest was lost
    return unpublished and unpublished.first(0)


def require_ours_or_empty(store: Store) -> None:
    if not begun(store) and (name := stray_file(store)) and not begun(store):  # a rival may have begun meanwhile
        raise UsageError(f"{store.url} holds {name} and is not a corpus: choose a new or empty --out")


def begin(store: Store, settings: Mapping[str, Any]) -> Corpus:
    """Open `store` for a build: claim it if it is empty, and finish what a killed build left."""
    corpus = begun(store)
    if corpus is None:
        require_ours_or_empty(store)
        store.create(CLAIM, _manifest(Corpus(store, dict(settings), ())))
        corpus = begun(store) or Corpus(store, dict(settings), ())
    require_unchanged(corpus.settings, settings, store.url)
    return publish_commits(corpus)


def commit(
    corpus: Corpus, shards: Sequence[Shard], videos: Sequence[Video], signatures: pa.Table | None = None, **facts: Any
) -> Corpus:
    """Make `shards`, already stored, the next generation. `facts` are the rest of its record."""
    store, number = corpus.store, len(corpus.generations)

    def stored(kind: str, table: pa.Table) -> str:
        content = to_parquet(table)
        name = f"generations/{number}/{kind}-{checksum(content)}.parquet"
        store.write(name, content)
        return name

    tables = stored("shards", shard_table(shards)), stored("videos", video_table(videos))
    facts["signatures_table"] = stored("signatures", signatures) if signatures else ""
    facts.setdefault("release", version("patchtrail"))
    grown = Corpus(store, corpus.settings, (*corpus.generations, Generation(number, *tables, **facts)))
    manifest, name = _manifest(grown), commit_name(number)
    # A create whose answer was lost, and which was then retried, finds its own file.
    if not store.create(name, manifest) and store.read(name) != manifest:
        require_no_rival(corpus)
    return publish_commits(corpus)


def require_no_rival(corpus: Corpus) -> None:
    """Fail, leaving nothing behind, if another build has taken the generation that ours was to be."""
    if Corpus.find(corpus.store, commit_name(len(corpus.generations))):
        publish_commits(corpus)
        raise PatchtrailError(
            f"another build committed to {corpus.store.url} first, or a removal did: run this command again"
        )


def with_later_commits(corpus: Corpus) -> Corpus:
    """Including any that a kill kept from the manifest. This writes nothing."""
    while later := Corpus.find(corpus.store, commit_name(len(corpus.generations))):
        corpus = later
    return corpus


def publish_commits(corpus: Corpus) -> Corpus:
    """Publish each commit that `corpus` lacks, and clear away the work that led to it."""
    store = corpus.store
    while (later := with_later_commits(corpus)) is not corpus:
        corpus = later
        store.write(CATALOG, to_parquet(corpus.videos()))
        store.write(MANIFEST, _manifest(corpus))
    if corpus.generations:
        _clear_up(corpus)
    return corpus


def _clear_up(corpus: Corpus) -> None:
    """The corpus is whole without this, so it neither waits for storage nor fails."""
    store = corpus.store.patient(False)
    try:
        names = [entry.name for entry in store.entries()]
        if CATALOG not in names:
            store.write(CATALOG, to_parquet(corpus.videos()))
        store.delete(leftovers(corpus, names))
    except StorageError as error:
        log.warning("the corpus is whole, but its work files are left for the next build to delete: %s", error)


def work_folder(corpus: Corpus) -> str:
    return f"{WORK}/{_next_build(corpus)}"


def _next_build(corpus: Corpus) -> int:
    """The number that the next build's work goes by. A removal leaves it as it is, and so costs that build nothing."""
    return max((each.number + 1 for each in corpus.generations if not each.removal), default=0)


def shard_name(corpus: Corpus, position: int, digest: str) -> str:
    """The name of a shard of the next generation. `digest` hashes all that decides its bytes."""
    return f"g{len(corpus.generations):04d}-{position:06d}-{digest[:12]}"


def leftovers(corpus: Corpus, names: list[str]) -> list[str]:
    """What was written toward committed generations and is no part of them. A user's own files are not."""
    keep = {name for shard in corpus.shards for name in (shard.path, shard.index_path, shard.table_path)}
    for generation in corpus.generations:
        keep |= {generation.shards_table, generation.videos_table}
    keep |= {generation.signatures_table for generation in corpus.live_generations}

    def is_left_over(name: str) -> bool:
        if written := WRITTEN.fullmatch(name):
            committed = _next_build(corpus) if name.startswith(WORK) else len(corpus.generations)
            return int(written[written.lastindex or 0]) < committed and name not in keep
        return is_staging(name) and "/" not in name

    return list(filter(is_left_over, names))


def commit_name(number: int) -> str:
    return f"generations/{number}/commit.json"


def _manifest(corpus: Corpus) -> bytes:
    generations = [asdict(generation) for generation in corpus.generations]
    manifest = {"format": corpus.format, "settings": corpus.settings, "generations": generations}
    return json.dumps(manifest, indent=2).encode() + b"\n"
