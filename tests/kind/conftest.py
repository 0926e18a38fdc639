import os

import pytest


@pytest.fixture(scope="session")
def contained_engine():
    """These tests stop containers and fail pulls, so they keep away from a developer's own engine."""
    if "ENGINE_DIRECTORY" not in os.environ:
        pytest.skip("needs the contained engine: .ci/with-docker pytest tests/kind")
