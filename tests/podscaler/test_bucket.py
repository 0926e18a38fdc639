"""The cache in a bucket of a local emulator."""

import json
import socket

import pytest

from harness.errors import HarnessError
from tests.podscaler.support import MEMORY_FILE, free_ports, serving
from tests.podscaler.test_producer import RUN, Prometheus

pytest.importorskip("google.cloud.storage", reason="the gcs extra is not installed")
emulator = pytest.importorskip("gcp_storage_emulator.server", reason="gcp-storage-emulator is not installed")

from harness.subjects.podscaler.cache.bucket import Bucket  # noqa: E402
from harness.subjects.podscaler.command import main  # noqa: E402


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Stop, and own up to, any look-up of another host."""

    def resolve(host, *rest, **options):
        if host != "127.0.0.1":
            strangers.append(host)
            raise OSError(f"{host} is not loopback")
        return real(host, *rest, **options)

    real, strangers = socket.getaddrinfo, []
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    yield
    assert not strangers


@pytest.fixture
def bucket(monkeypatch):
    (port,) = free_ports(1)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
    server = emulator.create_server("127.0.0.1", port, in_memory=True, default_bucket="usage")
    server.start()
    yield Bucket("usage", "")
    server.stop()


def test_the_producer_writes_to_a_bucket_and_a_reader_sees_each_change(bucket):
    with pytest.raises(FileNotFoundError):
        bucket.revision(MEMORY_FILE)

    with serving(Prometheus([RUN])) as address:
        assert (
            main(["--mode=producer", "--produce-once", "--cache-bucket=usage", f"--prometheus-url={address}"])
            == 0
        )

    assert list(json.loads(bucket.read(MEMORY_FILE))["data"].values()) == ["AAEUCQBk"]
    revision = bucket.revision(MEMORY_FILE)
    assert bucket.revision(MEMORY_FILE) == revision
    bucket.write(MEMORY_FILE, b"{}")
    assert bucket.revision(MEMORY_FILE) != revision


def test_credentials_of_another_kind_are_refused(tmp_path):
    (tmp_path / "key.json").write_text('{"type": "external_account"}')
    with pytest.raises(HarnessError, match="not a service account's key"):
        Bucket("usage", str(tmp_path / "key.json"))
