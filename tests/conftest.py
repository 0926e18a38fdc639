import pytest
from hypothesis import settings

from harness.tools.cache import cache_directory

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

CACHE = cache_directory()


@pytest.fixture
def pytester(pytester, monkeypatch):
    """pytester moves HOME, so every cluster under it would fetch its programs again."""
    monkeypatch.setenv("KUBE_HARNESS_CACHE", str(CACHE.parent))
    return pytester
