from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest

from harness import Expect, HarnessError, Unsupported, webhooks

from . import pod_scaler
from .subject import Subject


def given(config, name):
    return getattr(config.option, f"kube_harness_webhook_{name}")


def pytest_collection_modifyitems(config, items):
    """Whoever names a webhook wants this suite, and not the others beside it."""
    if given(config, "sample"):
        others = [item for item in items if item.path.parent != Path(__file__).parent]
        config.hook.pytest_deselected(items=others)
        items[:] = [item for item in items if item not in others]


def open_webhook(config, cluster, scratch):
    if name := given(config, "name"):
        return nullcontext(webhooks.find(cluster, name))
    if not (manifests := given(config, "manifests")):
        return webhooks.run(cluster, pod_scaler.MANIFESTS, pod_scaler.command(scratch))
    tls = {"tls_files": files} if (files := given(config, "tls_files")) else {}
    if command := given(config, "command"):
        return webhooks.run(cluster, manifests, command, **tls)
    return webhooks.install(cluster, manifests, images=given(config, "image") or (), **tls)


@pytest.fixture(scope="package")
def sample_path(pytestconfig):
    return given(pytestconfig, "sample") or pod_scaler.SAMPLE


@pytest.fixture(scope="package")
def webhook(pytestconfig, shared_cluster, tmp_path_factory, sample_path):
    """One that leaves the sample alone is waited for once, and then every test is inconclusive."""
    with shared_cluster("webhook") as cluster, ExitStack() as stack:
        try:
            opened = stack.enter_context(
                open_webhook(pytestconfig, cluster, tmp_path_factory.mktemp("cache"))
            )
            with shared_cluster("webhook-sample") as trial:
                Subject(opened, webhooks.sample(trial, sample_path), Expect(trial.recorder))
        except HarnessError as error:
            if isinstance(error, Unsupported) or getattr(error, "missing_permission", None):
                raise
            pytest.exit(f"kube-harness: {error}", 2)
        yield opened


@pytest.fixture
def subject(webhook, cluster, expect, sample_path):
    return Subject(webhook, webhooks.sample(cluster, sample_path), expect)
