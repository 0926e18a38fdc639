import shutil

import pytest

from harness import HarnessError, choose_provider
from suites.rewriting import skip_if_requests_are_rewritten

MOST_CLUSTERS = 4  # most of a test is waiting, so this does not depend on the cores


def pytest_xdist_auto_num_workers(config):
    """Each worker has a cluster of its own. For kind, the plugin lowers this to what the engine can hold."""
    option = config.option
    if option.kube_harness_cluster_kubeconfig or option.kube_harness_cluster_keep:
        return 0
    try:
        choose_provider(option.kube_harness_cluster_provider, option.kube_harness_cluster_profile)
    except HarnessError:
        return 0  # so that the run reports it once, and not from each worker
    return MOST_CLUSTERS


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """Unless told otherwise, these suites write Allure results, in place of the last run's."""
    option = config.option
    if option.collectonly or option.help or option.allure_report_dir:
        return
    reports = config.invocation_params.dir / option.kube_harness_cluster_reports
    option.allure_report_dir = str(reports / "allure-results")
    if not hasattr(config, "workerinput"):
        shutil.rmtree(reports / "allure-results", ignore_errors=True)
        # An old page must not pass for this run's.
        (reports / "allure" / "index.html").unlink(missing_ok=True)


@pytest.fixture
def exact_requests(running_cluster, namespace):
    """On a cluster of the harness's own nothing else is installed, so there a rewritten pod is a failure."""
    if running_cluster.provider == "existing":
        skip_if_requests_are_rewritten(namespace)
