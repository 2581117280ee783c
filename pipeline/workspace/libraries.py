"""The libraries whose version can change a shard's bytes."""

import contextlib
import functools
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from importlib.metadata import PackageNotFoundError, version

log = logging.getLogger(__name__)

OPENCV_BUILDS = ("opencv-python-headless", "opencv-python", "opencv-contrib-python-headless", "opencv-contrib-python")
LIBRARIES = ("av", *OPENCV_BUILDS, "numpy", "pyarrow", "soundfile")


@functools.cache
def installed() -> dict[str, str]:
    """The version of each that this process has."""
    versions = {}
    for name in LIBRARIES:
        with contextlib.suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def used(workers: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """Every version that a generation was made with, the driver's last. Warns if that is more than one of any."""
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    for each in (*workers, installed()):
        for name, numbers in each.items():
            versions[name] |= dict.fromkeys(numbers.split(", "))
    for name, numbers in versions.items():
        if len(numbers) > 1:
            log.warning(
                "this build has used %s %s: its samples may differ slightly from one version's",
                name,
                " and ".join(numbers),
            )
    return {name: ", ".join(numbers) for name, numbers in versions.items()}
