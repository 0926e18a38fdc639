import pytest

from harness.providers import controlplane


@pytest.fixture(scope="module")
def control_plane_can_run():
    if obstacle := controlplane.obstacle():
        pytest.skip(f"the sim provider cannot run here: {obstacle}")
