"""One self-contained HTML page about a corpus or a run."""

import base64
import io
from pathlib import Path

import jinja2
from PIL import Image

from ...shards.corpus import Corpus
from ...shards.errors import UsageError
from ...shards.storage import DiskStore, is_url, open_store
from ...train.run import Run
from ..text import in_bytes, in_hours


def write_report(location: str, out: Path) -> None:
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out} exists and is not a web page: give --out a name that ends in .html")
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
    pages.filters.update(inline=_inline, in_bytes=in_bytes, in_hours=in_hours, grouped="{:,}".format)
    DiskStore(out.parent).write(out.name, pages.get_template(template).render(facts).encode(errors="replace"))


def _inline(picture: Image.Image) -> str:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
