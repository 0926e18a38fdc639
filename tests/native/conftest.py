import pytest

from harness import providers
from harness.providers import lifecycle, native, registry


@pytest.fixture
def state(tmp_path, monkeypatch):
    """A registry of the test's own, emptied afterwards whatever happened."""
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path / "state"))
    yield tmp_path / "state"
    for home in registry.homes():
        lifecycle.remove(home)


@pytest.fixture(scope="session")
def native_machine():
    if obstacle := native.obstacle():
        pytest.skip(f"the native provider cannot run here: {obstacle}")


@pytest.fixture
def start_with(native_machine, state, tmp_path):
    """Start a one-node cluster from the default profile and these further lines."""

    def start(lines="", nodes="{count: 1}", **request):
        profile = tmp_path / "profile.yaml"
        profile.write_text(
            f"version: 1\nextends: default\nnodes: {{$patch: replace, worker: {nodes}}}\n{lines}\n"
        )
        return providers.start(providers.ClusterRequest(provider="native", profile=str(profile), **request))

    return start
