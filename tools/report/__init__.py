"""One self-contained HTML page about a corpus or a run."""

from ...shards.base.errors import UsageError
from ...shards.corpus import Corpus
from ...shards.storage import is_url, open_store
from ...shards.storage.store import Location
from ...train.runs.config import Run
from .pages import Page


def write_report(location: Location, out: Location, network: str = "", by: str = "") -> None:
    page = Page(out)
    if not is_url(location) and (run := Run.find(location)):
        from .run_page import describe

        page.write("run.html", **describe(run, network))
    elif corpus := Corpus.find(open_store(location)):
        from .corpus_page import describe

        page.write("corpus.html", **describe(corpus, by))
    else:
        raise UsageError(f"{location} is neither a corpus nor a run: give the --out of a finished build or a train")
