"""Read one file over HTTP or HTTPS. Its query may be a signature, so no message ever holds that."""

import contextlib
import http.client
import re
import ssl
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from email.message import Message
from email.utils import parsedate_to_datetime
from time import sleep, time
from typing import IO, NamedTuple, TypeVar
from urllib.parse import parse_qsl, quote

import xxhash

from ..base.errors import UnreadableError
from .ranged_file import STEP_BYTES

ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 300
TIMEOUT_SECONDS = 30
SIGNING = re.compile(
    r"signature|token|secret|expir|policy|key-?(pair-?)?id|credential|authoriz|(^|[-_])(sig|auth)($|[-_])|^x-(amz|goog)-"
    r"|^s(e|i|p|r|s|t|v|dd|es|ip|pr|rt|k(e|s|t|v|oid|tid))$",  # Azure's
    re.IGNORECASE,
)
"""The names, in a query, of what signs it."""

Answer = TypeVar("Answer")


def is_web(location: str) -> bool:
    return location.lower().startswith(("https://", "http://"))


def without_secrets(url: str) -> str:
    """Without any password, query or fragment, but with its tag."""
    tag = re.search(r"#[0-9a-f]{8}$", url)
    return re.sub(r"(?s)(?<=://)[^/?#]*@|[?#].*", "", url) + (tag[0] if tag else "")


def public(location: str) -> str:
    """Any path or URL, as it may be shown and stored."""
    return without_secrets(location) if is_web(location) else location


def told_apart(urls: Iterable[str]) -> dict[str, str]:
    """Addresses that differ only in what their queries ask for, as with `?id=1`, each gain a tag: a hash of that."""
    asked = {
        url: sorted(pair for pair in parse_qsl(url.partition("?")[2]) if not SIGNING.search(pair[0])) for url in urls
    }
    kinds = Counter(bare for bare, _ in {(without_secrets(url), str(pairs)) for url, pairs in asked.items()})
    return {
        url: f"{url.partition('#')[0]}#{xxhash.xxh32_hexdigest(str(pairs).encode())}"
        if kinds[without_secrets(url)] > 1
        else url
        for url, pairs in asked.items()
    }


class WebFile(NamedTuple):
    url: str
    size: int
    """0 if the server does not say."""
    stamp: str
    has_ranges: bool

    def read_range(self, start: int, stop: int) -> bytes:
        def read(reply: http.client.HTTPResponse) -> bytes:
            if _described(self.url, reply) != self or not reply.headers["Content-Range"].startswith(f"bytes {start}-"):
                raise UnreadableError("it changed while it was read")
            if len(content := reply.read()) != stop - start:
                raise http.client.IncompleteRead(b"")
            return content

        stop = min(stop, self.size)
        return _ask(self.url, f"bytes={start}-{stop - 1}", read)

    def copy_to(self, file: IO[bytes]) -> None:
        def copy(reply: http.client.HTTPResponse) -> None:
            if _described(self.url, reply).stamp != self.stamp:
                raise UnreadableError("it changed while it was read")
            if reply.length is None and not reply.chunked:
                raise UnreadableError("the server does not say how long it is, so a broken download could not be told")
            file.seek(0)
            file.truncate()
            file.writelines(_body(reply))

        _ask(self.url, "", copy)


def find_on_web(url: str) -> WebFile:
    """By asking for one byte, since an address that is signed for GET refuses HEAD."""
    return _ask(url, "bytes=0-0", lambda reply: _described(url, reply))


def _described(url: str, reply: http.client.HTTPResponse) -> WebFile:
    ranged = (
        re.fullmatch(r"bytes \d+-\d+/(\d+)", reply.headers.get("Content-Range", "")) if reply.status == 206 else None
    )
    size = int(ranged[1]) if ranged else reply.length if reply.status == 200 and reply.length else 0
    version = reply.headers.get("ETag") or reply.headers.get("Last-Modified") or ""
    return WebFile(url, size, f"{size}-{version}".replace('"', ""), bool(ranged))


def _body(reply: http.client.HTTPResponse) -> Iterator[bytes]:
    while piece := reply.read(STEP_BYTES):
        yield piece
    if reply.length:
        raise http.client.IncompleteRead(b"")


def _ask(url: str, wanted: str, read: Callable[[http.client.HTTPResponse], Answer]) -> Answer:
    """Raises `UnreadableError`, once what may pass has been tried a few times."""
    if re.match(r"[^/]*//[^/?#]*@", url):
        raise UnreadableError("an address with a password in it is not supported: use a signed one")
    headers = {"User-Agent": "patchtrail"} | ({"Range": wanted} if wanted else {})
    cause, pause = "", 0.0
    for attempt in range(ATTEMPTS):
        sleep(pause)
        pause = FIRST_PAUSE_SECONDS * 2**attempt
        try:
            request = urllib.request.Request(quote(url, safe="%/:=&?~#+!$,;'@()*[]|"), headers=headers)
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
                return read(reply)
        except urllib.error.HTTPError as error:
            error.close()
            cause = f"the server answers {error.code} {http.client.responses.get(error.code, '')}".strip()
            pause = max(pause, _retry_after(error.headers))
            if error.code == 416:
                raise UnreadableError("the file is empty") from None
            if (error.code < 500 and error.code not in (408, 429)) or pause > LONGEST_PAUSE_SECONDS:
                raise UnreadableError(cause) from None
        except (ValueError, http.client.InvalidURL):
            raise UnreadableError("it is not a valid address") from None
        except urllib.error.URLError as error:
            if isinstance(error.reason, ssl.SSLCertVerificationError):
                cure = "SSL_CERT_FILE names a file of others to trust"
                raise UnreadableError(
                    f"its certificate is not trusted ({error.reason.verify_message}); {cure}"
                ) from None
            cause = "the server cannot be reached"
        except (http.client.HTTPException, ConnectionError, TimeoutError, ssl.SSLError):
            cause = "the server's answer was cut short"
    raise UnreadableError(f"{cause} ({ATTEMPTS} attempts)")


def _retry_after(headers: Message) -> float:
    written = headers.get("Retry-After", "0").strip()
    with contextlib.suppress(ValueError):
        return int(written) if written.isdigit() else parsedate_to_datetime(written).timestamp() - time()
    return 0
