"""Find the videos that files, folders, globs, lists and URLs name."""

import fnmatch
import glob
import os
import re
import stat
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...shards.base.errors import DeniedError, MissingFileError, UnreadableError, UsageError
from ...shards.base.text import storable
from ...shards.storage import is_url, local_path, open_store
from ...shards.storage.bucket import BucketStore
from ...shards.storage.disk import disk_stamp
from .lists import LIST_SUFFIXES, read_list

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffixes in (
        "mp4 m4v mov qt 3gp 3g2 3gpp f4v insv mkv webm avi divx wmv asf flv ogv ogm rm rmvb wtv nut gif",
        "mpg mpeg mpe m1v m2v mpv m2p ps vob vro mod ts mts m2ts m2t tod trp mxf dv dif dav",
        "h264 264 avc h265 265 hevc h263 ivf obu y4m mjpg mjpeg",
    )
    for suffix in suffixes.split()
)
GLOB = re.compile(r"[*?\[]")


class Input(NamedTuple):
    location: str
    """An absolute path or a URL."""
    size: int = 0
    stamp: str = ""
    problem: str = ""
    """Why it cannot be opened at all."""

    @property
    def source(self) -> str:
        """The location as valid text, which a file's name need not be."""
        return storable(self.location)


class Found(NamedTuple):
    inputs: list[Input]
    """In order of location, each once."""
    passed_over: int
    missing: frozenset[str] = frozenset()
    """The sources of the inputs that have a problem."""
    folders: frozenset[str] = frozenset()
    globs: tuple[str, ...] = ()
    """With `folders`, where videos were looked for, whether or not any were found."""

    def has_gone(self, source: str) -> bool:
        """Whether a video is still asked for, and has vanished as if with its drive, and not as if it were deleted."""
        if source in self.missing:
            return True
        if is_url(source) or not folder_has_gone(source):
            return False
        if any(str(above) in self.folders or str(above) in self.missing for above in PurePosixPath(source).parents):
            return True
        return any(_matches(source.split("/"), each.split("/")) for each in self.globs)


def find_inputs(arguments: Iterable[str], suffixes: Collection[str] = VIDEO_SUFFIXES, avoid: str = "") -> Found:
    """`avoid` is a folder never to look into: the corpus, which may lie among the videos."""
    search = _Search(suffixes, avoid)
    arguments = list(arguments)
    for argument in arguments:
        if not is_url(argument):
            local_path(argument)  # refuses what can be no path
        if not search.add(argument, typed=True):
            raise UsageError(f"there is no file or folder {argument!r}: check the path")
    if not search.found:
        others = f", only {len(search.passed_over)} other file(s)" if search.passed_over else ""
        raise UsageError(
            f"no videos in {', '.join(arguments)}{others}: give files or folders of .mp4, .mov, .mkv and the like"
        )
    if len(search.denials) >= len(search.found):  # then the credentials are at fault, and no video is
        raise search.denials[0]
    inputs, passed_over = sorted(search.found.values()), len(search.passed_over - search.found.keys())
    missing = frozenset(item.source for item in inputs if item.problem)
    return Found(inputs, passed_over, missing, frozenset(search.folders), tuple(search.globs))


def folder_has_gone(path: str) -> bool:
    """Whether a file's folder is absent, or is empty as a mount point is without its drive."""
    try:
        with os.scandir(os.path.dirname(path)) as children:
            return not any(children)
    except OSError:
        return True


class _Search:
    def __init__(self, suffixes: Collection[str], avoid: str) -> None:
        self._suffixes, self._avoid = suffixes, avoid
        self._walked = {os.path.realpath(avoid)} if avoid else set()
        self.found: dict[str, Input] = {}
        self.passed_over: set[str] = set()
        self.folders: set[str] = set()
        self.globs: list[str] = []
        self.denials: list[Exception] = []
        self._reached: set[str] = set()

    def add(self, name: str, typed: bool) -> bool:
        """Take whatever `name` stands for, and say whether it stood for anything. It was `typed`, or in a list."""
        if is_url(name):
            return self._add_url(name, typed)
        path = _absolute(name if os.path.lexists(name) else os.path.expanduser(name))
        if not typed and path.name.startswith("."):
            self.passed_over.add(str(path))  # `find` lists them too
        elif os.path.isdir(path):
            self.folders.add(storable(str(path)))
            self._walk(path)
        elif os.path.lexists(path):
            if typed and path.suffix.lower() in LIST_SUFFIXES:
                self._add_list(str(path))
            else:
                self._take(path)
        elif _is_glob(name, typed):
            self.globs.append(storable(str(path)))
            matches = glob.glob(os.path.expanduser(name), recursive=True)
            for match in sorted(matches):
                self._consider(_absolute(match))
            return bool(matches)
        else:
            return False
        return True

    def _add_list(self, location: str) -> None:
        folder, _, name = location.rpartition("/")
        for entry in read_list(location, open_store(folder or "/").read(name), self._suffixes):
            # As written first, since a name may really hold spaces or quotes.
            tidy = entry.strip().strip("\"'")
            accents = (unicodedata.normalize(form, tidy) for form in ("NFD", "NFC"))  # macOS writes the first
            places = {
                name: name if is_url(name) or name.startswith(("/", "~/")) else f"{folder}/{name}"
                for name in (entry, tidy, *accents, tidy.replace("\\", "/"))
            }
            if not tidy.startswith("#") or os.path.lexists(places[entry]):
                self._add_listed(places.values(), places[tidy])

    def _add_listed(self, places: Iterable[str], meant: str) -> None:
        """Take the first of `places` that exists, or else record `meant` as a problem."""
        try:
            if any(self.add(place, typed=False) for place in places):
                return
            problem = "no such file"
        except (UsageError, UnreadableError) as error:
            problem = str(error)
            self.denials += [error] * isinstance(error, DeniedError)
        # A URL that we do not take may carry a password or a signature.
        place = re.sub(r"(?<=://)[^/]*@|\?.*", "", meant) if is_url(meant) else str(_absolute(meant))
        self.found[place] = Input(place, problem=problem)

    def _walk(self, folder: Path) -> None:
        real = os.path.realpath(folder)
        if real in self._walked:  # this also ends a loop of links
            return
        self._walked.add(real)
        try:
            children = sorted(folder.iterdir(), key=lambda child: (child.is_symlink(), child))
        except OSError as error:
            self.found[str(folder)] = Input(str(folder), problem=f"cannot list the folder: {error.strerror}")
            return
        for child in children:
            self._consider(child)

    def _consider(self, path: Path) -> None:
        if not path.name.startswith(".") and os.path.isdir(path):
            self._walk(path)
        elif self._wanted(path.name):
            self._take(path)
        else:
            self.passed_over.add(str(path))

    def _wanted(self, relative_name: str) -> bool:
        path = PurePosixPath(relative_name)
        return path.suffix.lower() in self._suffixes and not any(part.startswith(".") for part in path.parts)

    def _take(self, path: Path) -> None:
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                found = Input(str(path), problem="it is not a regular file")
            elif not os.access(path, os.R_OK):
                found = Input(str(path), problem="no permission to read it")
            else:
                found = Input(str(path), status.st_size, disk_stamp(status))
        except OSError as error:
            found = Input(str(path), problem=f"cannot open it: {error.strerror}")
        self.found[found.location] = found

    def _add_url(self, url: str, typed: bool) -> bool:
        store = BucketStore(url)
        bucket = store.url.removesuffix(store.prefix).rstrip("/")
        store = store.patient(bucket in self._reached)  # one that has never answered is reported at once
        self._reached.add(bucket)
        if store.prefix and not url.endswith("/") and self._add_object(store, typed):
            return True
        if self._add_below(store, None):
            return True
        if _is_glob(store.url, typed) and (magic := GLOB.search(store.url)):
            folder = store.url[: magic.start()].rpartition("/")[0]
            return self._add_below(BucketStore(folder), store.url[len(folder) + 1 :])
        return False

    def _add_object(self, store: BucketStore, typed: bool) -> bool:
        try:
            entry = store.entry("")
        except MissingFileError:
            return False
        if typed and store.url.lower().endswith(LIST_SUFFIXES):
            self._add_list(store.url)
        else:
            self.found[store.url] = Input(store.url, entry.size, entry.stamp)
        return True

    def _add_below(self, store: BucketStore, pattern: str | None) -> bool:
        matched = False
        for name, size, stamp in store.entries():
            url = f"{store.url}/{name}"
            if url.startswith(f"{self._avoid}/") or (pattern and not _matches(name.split("/"), pattern.split("/"))):
                continue
            matched = True
            if self._wanted(name):
                self.found[url] = Input(url, size, stamp)
            else:
                self.passed_over.add(url)
        return matched


def _is_glob(name: str, typed: bool) -> bool:
    """In a list, brackets are far likelier to be part of a missing file's name."""
    return GLOB.search(name) is not None if typed else "*" in name


def _absolute(name: str) -> Path:
    """Without `..`, which only the file system can resolve rightly; otherwise with links left as typed."""
    path = Path(name).absolute()
    if ".." not in path.parts:
        return path
    after = len(path.parts) - path.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*path.parts[:after])), *path.parts[after:])


def _matches(parts: list[str], patterns: list[str]) -> bool:
    """Whether a glob matches a key, or a folder above it."""
    if not patterns or not parts:
        return not patterns
    if patterns[0] == "**":
        return _matches(parts, patterns[1:]) or _matches(parts[1:], patterns)
    return fnmatch.fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])
