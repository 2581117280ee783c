"""Show a page in a real browser."""

import os
import re

from PIL import Image
from processes import finished, program

HOSTILE = "<img src=x onerror=document.body.remove()>&amp;"
AS_TEXT = "&lt;img src=x onerror=document.body.remove()&gt;&amp;amp;"


def shown(page):
    """The page's DOM once loaded, and how many colours a screenshot of it has."""
    quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    quiet += " --disable-component-update --disable-sync"
    options = [*quiet.split(), "--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    shot = page.with_suffix(".png")
    browser = program("chromium", "chromium-browser", "google-chrome")
    dom = finished(
        browser,
        "--headless",
        *options,
        f"--user-data-dir={page}.profile",
        f"--screenshot={shot}",
        "--window-size=1200,1200",
        "--dump-dom",
        page.as_uri(),
    )
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)"', dom))
    assert page.stat().st_size < 1_000_000
    return dom, len(Image.open(shot).getcolors(2**24))
