"""One self-contained HTML page about a corpus or a run."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image
from rich import filesize

from ...shards.base.errors import UsageError
from ...shards.corpus import Corpus
from ...shards.storage import is_url, open_store
from ...shards.storage.disk import DiskStore
from ...shards.storage.store import Location
from ...train.runs.config import Run
from ..text import in_hours


def write_report(location: Location, out: Path) -> None:
    if out.exists() and not _is_report(out):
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
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters.update(inline=_inline, in_bytes=filesize.decimal, in_hours=in_hours, grouped="{:,}".format)
    DiskStore(out.parent).write(out.name, pages.get_template(template).render(facts).encode(errors="replace"))


def _is_report(path: Path) -> bool:
    """Or an empty file, such as `mktemp` makes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    return not head or "· patchtrail</title>".encode() in head


def _inline(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
