"""Builds and readers against a real S3 server on loopback, through a proxy that can misbehave."""

import http.client
import logging
import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest
from corpora import contents, samples_of, shard_bytes
from moto.server import ThreadedMotoServer
from torch.utils.data import DataLoader

from patchtrail.shards import open_webdataset
from patchtrail.shards.storage import open_store

SMALL = ("--workers", 0, "--patch-size", 32, "--clip-size", 32)


class Proxy(BaseHTTPRequestHandler):
    """`server.mischief(method, path)` may answer with a status to send instead, or with "cut"."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        mischief = self.server.mischief(self.command, self.path)
        if isinstance(mischief, int):  # as real servers do, it quotes the key
            status, content = mischief, f"<Error>{self.headers['Authorization']}</Error>".encode()
            headers = [("Content-Length", len(content))]
        else:
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            status, headers, content = reply.status, reply.getheaders(), reply.read()
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if mischief == "cut" else content)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = forward


@pytest.fixture(scope="module")
def moto():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def proxy(moto, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.upstream, server.mischief = moto, lambda method, path: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.fixture
def bucket(moto, proxy, videos):
    name = uuid.uuid4().hex
    connection = http.client.HTTPConnection("127.0.0.1", moto)
    connection.request("PUT", f"/{name}")
    assert connection.getresponse().status == 200
    for number, key in enumerate(["a b+c%20.mp4", "deep/動画[1]#2.MP4"]):
        open_store(f"s3://{name}/videos").write(key, (videos / f"{number}.mp4").read_bytes())
    return f"s3://{name}"


@pytest.fixture(scope="module")
def on_disk(videos, tmp_path_factory, patchtrail):
    out = tmp_path_factory.mktemp("on-disk")
    patchtrail("build", videos / "0.mp4", videos / "1.mp4", "--out", out, *SMALL).ok()
    return shard_bytes(out)


def stored(url):
    return {name: open_store(url).read(name) for name, _, _ in open_store(url).entries()}


def shards_at(url):
    return {name: content for name, content in stored(url).items() if name.startswith(("triplets", "clips"))}


def test_a_corpus_in_a_bucket_is_built_inspected_verified_and_trained_on(bucket, on_disk, patchtrail, tmp_path):
    patchtrail("build", f"{bucket}/videos", "--out", f"{bucket}/corpus", *SMALL).ok()
    assert shards_at(f"{bucket}/corpus") == on_disk
    assert "2 ok" in patchtrail("inspect", f"{bucket}/corpus/").ok().out
    patchtrail("verify", f"{bucket}/corpus").ok()
    tiny = ("--objective", "info-nce", "--encoder", "small", "--image-size", 16, "--batch-size", 4, "--steps", 2)
    patchtrail("train", f"{bucket}/corpus", "--out", tmp_path, *tiny).ok()
    assert "Nothing new" in patchtrail("build", f"{bucket}/videos", "--out", f"{bucket}/corpus", *SMALL).ok().out
    everything = b"".join(stored(f"{bucket}/corpus").values()) + (tmp_path / "config.toml").read_bytes()
    assert b"test-secret" not in everything and b"test-key-id" not in everything


@pytest.mark.parametrize("workers", [0, 1])
def test_webdataset_reads_a_corpus_in_a_bucket(bucket, corpus, workers):
    for name, content in contents(corpus).items():
        open_store(f"{bucket}/corpus").write(name, content)
    read = DataLoader(
        open_webdataset(f"{bucket}/corpus", "clips"), batch_size=None, num_workers=workers, timeout=30 * workers
    )
    assert [each["f03.jpg"] for each in read] == [each["f03.jpg"] for each in samples_of(corpus, "clips")]


def test_objects_globs_and_lists_name_videos_past_the_thousandth_key(bucket, patchtrail, tmp_path):
    store = open_store(f"{bucket}/videos")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: store.write(f"b{number}.json", b""), range(1005)))
    store.write("list.txt", "deep/動画[1]#2.MP4\r\n".encode())

    def listed(name):
        return patchtrail("build", f"{bucket}/{name}", "--out", tmp_path, "--dry-run").ok().out

    assert "2 video(s)" in (whole := listed("videos")) and "1,006 other" in whole
    for name in ("videos/**/*.MP4", "videos/deep/動画[1]#2.MP4", "videos/list.txt"):
        assert listed(name).splitlines()[0] == f"{bucket}/videos/deep/動画[1]#2.MP4"


def test_a_server_that_fails_now_and_then_or_cuts_downloads_changes_nothing(bucket, proxy, on_disk, patchtrail):
    requests, cut = count(), set()

    def mischief(method, path):
        if next(requests) % 7 == 3:
            return 503
        if method == "GET" and path.lower().endswith((".mp4", ".arrow")) and path not in cut:
            cut.add(path)
            return "cut"

    proxy.mischief = mischief
    assert "2 ok" in patchtrail("build", f"{bucket}/videos", "--out", f"{bucket}/corpus", *SMALL).ok().out
    assert len(cut) > 2 and shards_at(f"{bucket}/corpus") == on_disk


@pytest.mark.parametrize(
    ("method", "suffix", "status"), [("PUT", ".tar", 403), ("GET", ".mp4", 403), ("PUT", ".arrow", 400)]
)
def test_a_refused_request_fails_the_build_and_blames_no_video(
    bucket, proxy, on_disk, patchtrail, method, suffix, status
):
    command = ("build", f"{bucket}/videos", "--out", f"{bucket}/corpus", *SMALL)
    proxy.mischief = lambda asked, path: status if asked == method and suffix in path else None
    result = patchtrail(*command)
    result.refused("access denied" if status == 403 else "400", suffix, code=1)
    assert os.environ["AWS_ACCESS_KEY_ID"] not in result.err
    assert "manifest.json" not in stored(f"{bucket}/corpus")
    proxy.mischief = lambda method, path: None
    assert "2 ok" in patchtrail(*command).ok().out
    assert shards_at(f"{bucket}/corpus") == on_disk


def test_a_missing_bucket_is_named(proxy, videos, patchtrail):
    patchtrail("build", videos, "--out", "s3://absent/corpus", *SMALL).refused("s3://absent", "does not exist", code=1)


def test_credentials_in_a_url_are_refused_without_being_repeated(patchtrail):
    result = patchtrail("inspect", "s3://key:hunter2@bucket/corpus")
    result.refused("environment")
    assert "hunter2" not in result.err


def test_only_one_exclusive_create_wins(bucket, tmp_path):
    for store in (open_store(bucket), open_store(tmp_path)):
        assert [store.create("a/b", content) for content in (b"first", b"second")] == [True, False]
        assert store.read("a/b") == b"first"
        assert [bytes(store.read_range("a/b", start, 99)) for start in (3, 5)] == [b"st", b""]
