"""What `-n auto` means where each worker starts a kind cluster."""

from collections.abc import Generator

import pytest

from harness.bundled import SUITES
from harness.errors import HarnessError
from harness.plugin._session import expects_clusters
from harness.plugin._spellings import options


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> Generator[None, int, int]:
    wish = yield
    ours = expects_clusters(config) or config.pluginmanager.has_plugin(str(SUITES / "conftest.py"))
    option = options(config)
    if wish < 2 or not ours or option.cluster_kubeconfig:
        return wish
    from harness.providers.choice import choose
    from harness.providers.kind.engine import find_engine
    from harness.providers.kind.sizing import clusters_that_fit
    from harness.providers.profile import load_profile

    try:
        profile = load_profile(option.cluster_profile)
        if choose(option.cluster_provider, profile, own_binaries=bool(option.cluster_binaries))[0] != "kind":
            return wish
        fit = min(wish, clusters_that_fit(find_engine(), profile))
    except HarnessError:
        return 0  # so that the run reports it once, and not from each worker
    return fit if fit > 1 else 0
