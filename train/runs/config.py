"""A run's folder: its settings, and what it must stay true to when it goes on."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import tomli_w

from ...shards.base.errors import UsageError
from ...shards.base.settings import require_unchanged
from ...shards.storage import is_url, read_if_present, stray_file
from ...shards.storage.disk import DiskStore
from ...shards.storage.store import Location
from ..encoders.output_layer import OutputLayer
from ..settings import FREE_TO_CHANGE, TrainSettings
from . import checkpoints
from .metrics import read_metrics
from .upgrade import FORMAT, upgrade_config

CONFIG = "config.toml"


@dataclass(frozen=True)
class Origin:
    """The data that a run began with."""

    corpus: str
    generations: int
    shards_table: str
    """The name, and so the checksum, of the last of those generations' list of shards."""
    classes: list[str] = field(default_factory=list)
    labels_checksum: str = ""


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: TrainSettings
    origin: Origin
    output_layer: OutputLayer | None = None

    @classmethod
    def open(cls, location: Location) -> Self:
        if run := cls.find(location):
            return run
        raise UsageError(f"{location} is not a run (it has no {CONFIG}): give the --out of a `patchtrail train`")

    @classmethod
    def find(cls, location: Location) -> Self | None:
        if is_url(location):
            raise UsageError("a run is a folder, not a URL: put it on a disk or a shared volume")
        folder = Path(location).expanduser().absolute()
        content = read_if_present(DiskStore(folder), CONFIG)
        if content is None:
            return None
        try:
            config = upgrade_config(tomllib.loads(content.decode()), str(folder))
            origin, layers = Origin(**config.pop("origin")), config.pop("output_layer", None)
            return cls(folder, TrainSettings(**config), origin, layers and OutputLayer(layers))
        except UsageError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{folder / CONFIG} is damaged or is not patchtrail's ({error!r}): restore it, or name another folder"
            ) from error

    def require_continuable(self) -> None:
        """Refuse a folder that holds something else, or a run that was begun otherwise."""
        stored = self.find(self.folder)
        if stored is None:
            if name := stray_file(DiskStore(self.folder)):
                raise UsageError(f"{self.folder} holds {name} and is not a run: choose a new or empty --out")
            return
        begun = (self.folder / checkpoints.FOLDER).exists() or read_metrics(self.folder)
        if not begun and stored.settings.objective == self.settings.objective:
            return  # as after a batch too large for the GPU. Another objective would inherit this one's defaults
        fixed = {name: value for name, value in asdict(self.settings).items() if name not in (*FREE_TO_CHANGE, "set")}
        require_unchanged(asdict(stored.settings), fixed, str(self.folder))
        for name, value in _storable(self.settings.set).items():
            if stored.settings.set.get(name, value) != value:  # one that is not stored has its default
                raise UsageError(
                    f"{self.folder} was begun with --set {name}={stored.settings.set[name]}, not {value}: "
                    "keep its settings, or choose another --out"
                )
        if stored.origin.shards_table != self.origin.shards_table:
            raise UsageError(
                f"{self.folder} was begun on another corpus, {stored.origin.corpus}: give that, or choose another --out"
            )
        if stored.origin.labels_checksum != self.origin.labels_checksum:
            raise UsageError(
                f"{self.folder} was begun with other labelled pictures: give those, or choose another --out"
            )

    def save(self) -> None:
        config = {"format": FORMAT, **asdict(self.settings), "origin": asdict(self.origin)}
        config["set"] = _storable(self.settings.set)
        config |= {"output_layer": self.output_layer.layers} if self.output_layer else {}
        DiskStore(self.folder).write(CONFIG, tomli_w.dumps(config).encode())


def _storable(constants: Mapping[str, Any]) -> dict[str, Any]:
    """TOML has no null."""
    return {name: "none" if value is None else value for name, value in constants.items()}
