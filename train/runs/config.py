"""A run's folder: its settings, and what it must stay true to when it goes on."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import tomli_w

from ...shards.base.errors import UsageError
from ...shards.base.settings import require_unchanged
from ...shards.base.text import storable
from ...shards.base.values import from_stored, is_a
from ...shards.corpus import Corpus
from ...shards.storage import is_url, local_path, read_if_present
from ...shards.storage.disk import DiskStore
from ...shards.storage.store import Location
from ..encoders import Architecture
from ..encoders.output_layer import OutputLayer
from ..settings import FREE_TO_CHANGE, TrainSettings
from . import checkpoints
from .metrics import has_metrics
from .upgrade import FORMAT, upgrade_config

CONFIG = "config.toml"


@dataclass(frozen=True)
class Origin:
    """The data that a run began with. It never changes once a step is logged."""

    corpus: str
    generations: int
    shards_table: str
    """The name, and so the checksum, of the last of those generations' list of shards."""
    corpus_checksum: str = ""
    """Of all those generations; empty if it is not known."""
    classes: list[str] = field(default_factory=list)
    labels_checksum: str = ""

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        last = corpus.generations[-1]
        return cls(storable(corpus.store.url), len(corpus.generations), last.shards_table, corpus.checksum)

    def predates_removal(self, corpus: Corpus) -> bool:
        return any(generation.removal for generation in corpus.generations[self.generations :])

    def within(self, corpus: Corpus) -> Corpus | None:
        """The part of `corpus` that the run trains on; None if it is another corpus, or videos have left it."""
        part = corpus.first(self.generations)
        same = len(part.generations) == self.generations > 0 and part.generations[-1].shards_table == self.shards_table
        return (
            part if same and not self.predates_removal(corpus) and self.corpus_checksum in ("", part.checksum) else None
        )


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: TrainSettings
    origin: Origin
    output_layer: OutputLayer | None = None
    corpus_moved_to: str = ""
    """Where the corpus was last read, if that is not where it was at first."""
    inherited: Architecture | None = None
    """That of the encoder which it started from, if any."""
    copies: dict[str, str] = field(default_factory=dict)
    """The checksum of each encoder that it holds a copy of, by the copy's name."""

    @classmethod
    def find(cls, location: Location) -> Self | None:
        if is_url(location):
            raise UsageError("a run is a folder, not a URL: put it on a disk or a shared volume")
        folder = local_path(location).absolute()
        content = read_if_present(DiskStore(folder), CONFIG)
        if content is None:
            return None
        try:
            config = upgrade_config(tomllib.loads(content.decode("utf-8-sig")), str(folder))
        except UsageError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(folder, repr(error)) from error
        try:
            origin, moved_to = from_stored(Origin, config.pop("origin")), str(config.pop("corpus_moved_to", ""))
            layers = config.pop("output_layer", None)
            output_layer = from_stored(OutputLayer, {"layers": layers}) if layers else None
            inherited = from_stored(Architecture, config.pop("inherited")) if "inherited" in config else None
            if not is_a(copies := config.pop("copies", {}), dict[str, str]):
                raise TypeError("copies should be a table of text")
            if absent := [
                each.name for each in fields(TrainSettings) if each.name not in config and each.default is not None
            ]:
                raise TypeError(f"it lacks {absent[0]}")
            return cls(folder, from_stored(TrainSettings, config), origin, output_layer, moved_to, inherited, copies)
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(folder, str(error)) from error

    @property
    def begun(self) -> bool:
        """Until it is, its settings may change, as after a batch too large for the GPU."""
        return (self.folder / checkpoints.FOLDER).exists() or has_metrics(self.folder)

    @property
    def architecture(self) -> Architecture:
        return self.inherited or Architecture(self.settings.encoder, self.settings.image_size)

    @property
    def corpus(self) -> str:
        return self.corpus_moved_to or self.origin.corpus

    def require_same_settings(self, settings: TrainSettings) -> None:
        """Even before it has begun, another objective would inherit this one's defaults."""
        fixed = {name: value for name, value in asdict(settings).items() if name not in (*FREE_TO_CHANGE, "set")}
        if self.begun or settings.objective != self.settings.objective:
            require_unchanged(asdict(self.settings), fixed, str(self.folder))
        for name, value in _storable(settings.set).items() if self.begun else ():
            if self.settings.set.get(name, value) != value:  # one that is not stored has its default
                raise UsageError(
                    f"{self.folder} was begun with --set {name}={self.settings.set[name]}, not {value}: "
                    "keep its settings, or choose another --out"
                )

    def save(self) -> None:
        settings = {name: value for name, value in asdict(self.settings).items() if value is not None}
        config = {"format": FORMAT, **settings, "origin": asdict(self.origin)}
        config["set"] = _storable(self.settings.set)
        config |= {"output_layer": self.output_layer.layers} if self.output_layer else {}
        config |= {"corpus_moved_to": self.corpus_moved_to} if self.corpus_moved_to else {}
        config |= {"inherited": asdict(self.inherited)} if self.inherited else {}
        config |= {"copies": self.copies} if self.copies else {}
        DiskStore(self.folder).write(CONFIG, tomli_w.dumps(config).encode())


def _damaged(folder: Path, cause: str) -> UsageError:
    return UsageError(
        f"{folder / CONFIG} is damaged or is not patchtrail's ({cause}): restore it, or name another folder"
    )


def _storable(constants: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no null."""
    return {name: "none" if value is None else value for name, value in constants.items()}
