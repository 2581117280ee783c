"""Credentials are found as the clouds' command lines find them. Every server here is on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pytest

from patchtrail.shards.base.errors import DeniedError, StorageError
from patchtrail.shards.storage import open_store

KEY = "a b+c%20.mp4"


@pytest.fixture
def home(bucket, tmp_path, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".aws").mkdir()
    return tmp_path


def test_a_profile_gives_its_keys_and_its_region(bucket, proxy, home, monkeypatch):
    (home / ".aws/credentials").write_text("[work]\naws_access_key_id = from-profile\naws_secret_access_key = s")
    (home / ".aws/config").write_text("[profile work]\nregion = eu-north-1")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert open_store(f"{bucket}/videos").read(KEY)
    assert "Credential=from-profile/" in proxy.authorisations[-1] and "/eu-north-1/" in proxy.authorisations[-1]
    monkeypatch.setenv("AWS_PROFILE", "play")
    with pytest.raises(StorageError, match=r"profile \(play\) could not be found"):
        open_store(f"{bucket}/videos").read(KEY)


def test_temporary_credentials_come_from_a_process_and_a_lapsed_sso_session_is_named(bucket, proxy, home, monkeypatch):
    answer = {"Version": 1, "AccessKeyId": "from-process", "SecretAccessKey": "s", "Expiration": "2999-01-01T00:00:00Z"}
    (home / "answer.json").write_text(json.dumps(answer))
    sso = "sso_start_url = http://127.0.0.1:9\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = r"
    (home / ".aws/config").write_text(f"[default]\ncredential_process = cat {home}/answer.json\n[profile sso]\n{sso}")
    assert open_store(f"{bucket}/videos").read(KEY) and "Credential=from-process/" in proxy.authorisations[-1]
    monkeypatch.setenv("AWS_PROFILE", "sso")
    with pytest.raises(StorageError, match="SSO"):
        open_store(f"{bucket}/videos").read(KEY)


def test_the_buckets_own_region_is_found(bucket, proxy):
    proxy.region = "ap-south-1"
    assert open_store(f"{bucket}/videos").read(KEY) and "/ap-south-1/" in proxy.authorisations[-1]


def test_with_no_credentials_a_public_object_opens_and_a_private_one_says_why(bucket, proxy, home):
    keys = {"aws_access_key_id": "k", "aws_secret_access_key": "s", "region_name": "us-east-1"}
    boto3.Session(**keys).client("s3").put_object(Bucket=bucket[5:], Key="open", Body=b"to all", ACL="public-read")
    assert open_store(bucket).read("open") == b"to all" and proxy.authorisations[-1] == ""
    with pytest.raises(DeniedError, match="no credentials were found"):
        open_store(f"{bucket}/videos").read(KEY)


class TokenExchange(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps(
            {"access_token": "exchanged" if b"from-the-pod" in asked else "", "expires_in": 3600}
        ).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_googles_external_accounts_are_exchanged_for_a_token(bucket, proxy, tmp_path, monkeypatch):
    """Google's XML interface is S3's, so the same server stands in for it."""
    boto3.client("s3").put_object(Bucket=bucket[5:], Key="videos/a//b", Body=b"")
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenExchange) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        (tmp_path / "token").write_text("from-the-pod")
        account = {
            "type": "external_account",
            "audience": "test",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"http://127.0.0.1:{server.server_port}/token",
            "credential_source": {"file": str(tmp_path / "token")},
        }
        (tmp_path / "account.json").write_text(json.dumps(account))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "test")
        monkeypatch.setenv("GOOGLE_BASE_URL", os.environ["AWS_ENDPOINT_URL"])
        proxy.authorisations.clear()
        store = open_store(f"gs://{bucket[5:]}/videos")
        assert len(list(store.entries())) == 3 and store.entry(KEY).size > 0
        server.shutdown()
    assert set(proxy.authorisations) == {"Bearer exchanged"}
