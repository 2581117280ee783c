"""One self-contained HTML page about a corpus or a run."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image
from rich import filesize

from ...shards.base.errors import MissingFileError, UsageError
from ...shards.base.text import printable
from ...shards.corpus import Corpus
from ...shards.storage import is_url, open_parent, open_store
from ...shards.storage.store import Location, Store
from ...train.runs.config import Run
from ..text import in_hours


def write_report(location: Location, out: Location) -> None:
    store, name = open_parent(out)
    if not _may_replace(store, name):
        raise UsageError(f"{out} exists and is not one of these reports: choose another --out")
    if not is_url(location) and (run := Run.find(location)):
        from .run_page import describe

        template, facts = "run.html", describe(run)
    elif corpus := Corpus.find(open_store(location)):
        from .corpus_page import describe

        template, facts = "corpus.html", describe(corpus)
    else:
        raise UsageError(f"{location} is neither a corpus nor a run: give the --out of a finished build or a train")
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
    )
    pages.filters.update(inline=_inline, in_bytes=filesize.decimal, in_hours=in_hours, grouped="{:,}".format)
    store.patient().write(name, pages.get_template(template).render(facts).encode(errors="replace"))


def _may_replace(store: Store, name: str) -> bool:
    """Nothing; one of these reports; or an empty file, such as `mktemp` makes."""
    try:
        head = bytes(store.read_range(name, 0, 4096))
    except MissingFileError:
        return True
    return not head or "· patchtrail</title>".encode() in head


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) else value


def _inline(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
