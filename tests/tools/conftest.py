import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    directory = tmp_path / "cache"
    directory.mkdir()
    monkeypatch.setenv("KUBE_HARNESS_CACHE", str(directory))
    return directory
