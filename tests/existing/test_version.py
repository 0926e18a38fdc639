import pytest

pytestmark = pytest.mark.live

FAILING = "def test_one(cluster):\n    assert not cluster.follows('empty-budget-selector')"


def test_a_failure_on_an_untested_version_comes_with_a_notice(run_tests):
    result = run_tests(f"import harness.kube\nharness.kube.Api.version = (1, 38)\n{FAILING}")

    assert result.returncode == 1
    assert "kube-harness has not been tested on Kubernetes 1.38" in result.stdout
