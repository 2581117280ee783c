"""The least of S3 that a loader needs, on loopback, with a delay on each request: a stand-in for a network."""

import contextlib
import multiprocessing
import re
import time
from collections.abc import Iterator
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

from ....shards.storage.disk import DiskStore

BUCKET = "corpus"


@contextlib.contextmanager
def serving(folder: Path, delay_seconds: float) -> Iterator[dict[str, str]]:
    """Serve `folder` as the bucket `BUCKET` from another process. Gives the environment that reaches it."""
    context = multiprocessing.get_context("spawn")
    ports = context.Queue()
    process = context.Process(target=_serve, args=(folder, delay_seconds, ports), daemon=True)
    process.start()
    try:
        yield {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports.get(timeout=60)}",
            "AWS_ACCESS_KEY_ID": "benchmark",
            "AWS_SECRET_ACCESS_KEY": "benchmark",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    finally:
        process.kill()
        process.join()


def _serve(folder: Path, delay_seconds: float, ports: Any) -> None:
    sizes = {entry.name: entry.size for entry in DiskStore(folder).entries()}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            time.sleep(delay_seconds)
            url = urlsplit(self.path)
            name = unquote(url.path).removeprefix(f"/{BUCKET}").strip("/")
            if "list-type" in url.query:
                self._list(parse_qs(url.query).get("prefix", [""])[0])
            elif name in sizes:
                self._send(name)
            else:
                self._head(404, 0)

        def _list(self, prefix: str) -> None:
            entry = "<Contents><Key>{}</Key><Size>{}</Size><LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
            entries = "".join(
                entry.format(escape(name), size) for name, size in sizes.items() if name.startswith(prefix)
            )
            body = f"<ListBucketResult>{entries}</ListBucketResult>".encode()
            self._head(200, len(body))
            self.wfile.write(body)

        def _send(self, name: str) -> None:
            asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            first, last = (int(asked[1]), min(int(asked[2]), sizes[name] - 1)) if asked else (0, sizes[name] - 1)
            self._head(206 if asked else 200, last + 1 - first, f"bytes {first}-{last}/{sizes[name]}")
            with (folder / name).open("rb") as file:
                self.connection.sendfile(file, first, last + 1 - first)

        def _head(self, status: int, length: int, content_range: str = "") -> None:
            self.send_response_only(status)
            headers = {
                "Content-Length": length,
                "Content-Range": content_range,
                "ETag": '"0"',
                "Last-Modified": formatdate(0, usegmt=True),
            }
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, request: Any, client_address: Any) -> None:
            """A loader that is dropped hangs up in mid-reply."""

    server = Server(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()
