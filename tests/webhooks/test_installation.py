"""Installing a webhook, and what the suite says of one that does nothing."""

import os
import shlex
import signal
import subprocess
import sys
from unittest.mock import Mock

import psutil
import pytest

from harness import HarnessError, Inconclusive, SetupFailed, needs, webhooks
from harness.bundled import SUITES
from harness.polling import wait_until
from harness.subjects.podscaler import install
from harness.subjects.podscaler.deploy.image import own_image
from harness.webhooks.installation import _read
from suites.webhook import pod_scaler
from suites.webhook.subject import Subject
from tests.docs.manual import block

live, slow = pytest.mark.live, pytest.mark.slow
CERT_MANAGER = """---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: scaler, namespace: scaler-system}
spec: {secretName: scaler-tls}
"""


def write_project(folder):
    image = own_image()
    manifests = pod_scaler.MANIFESTS.read_text().replace("kube-harness.test/pod-scaler", image.name)
    (folder / "deploy").mkdir()
    (folder / "deploy/sizer.yaml").write_text(manifests + CERT_MANAGER)
    (folder / "sample.yaml").write_text(pod_scaler.SAMPLE.read_text().replace("1Gi", "1Ki"))
    (folder / "sizer.tar").symlink_to(image.archive)


def run_suite(folder, *options):
    command = [sys.executable, "-m", "pytest", SUITES / "webhook", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@live
@needs("local-images")
def test_the_manual_s_example(cluster, expect, tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(block("test-a-webhook.md", "python"), names := {})

    names["test_pods_are_sized_and_survive_an_outage"](cluster, expect)

    assert cluster.api.list("MutatingWebhookConfiguration") == []


@live
@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        (pod_scaler.SAMPLE, "sample: scaled", "sample: other", "do not take in this pod"),
        (pod_scaler.SAMPLE, "name: hungry", "name: unknown", "it left every request alone"),
        (pod_scaler.MANIFESTS, "path: /pods", "path: /typo", "with the status 404"),
        (
            pod_scaler.MANIFESTS,
            "sideEffects",
            "matchConditions: [{name: x, expression: 'false'}]\n    sideEffects",
            "does not call the webhook",
        ),
    ],
    ids=["not selected", "not rewritten", "failure ignored", "never called"],
)
def test_a_webhook_that_does_nothing_is_not_tested(
    cluster, expect, tmp_path, monkeypatch, file, old, new, reason
):
    for one in (pod_scaler.SAMPLE, pod_scaler.MANIFESTS):
        text = one.read_text().replace("1Ki", "1Gi").replace("scaler-system", cluster.namespace().name)
        (tmp_path / one.name).write_text(text.replace(old, new) if one == file else text)
    retrying = expect.retrying
    monkeypatch.setattr(
        expect, "retrying", lambda expected, check, within: retrying(expected, check, within=1)
    )

    with webhooks.run(cluster, tmp_path / "deploy.yaml", pod_scaler.command(tmp_path)) as webhook:
        sample = webhooks.sample(cluster, tmp_path / "sample.yaml")
        with pytest.raises(Inconclusive, match=reason):
            Subject(webhook, sample, expect)


def test_objects_with_no_namespace_go_where_the_configuration_calls(tmp_path):
    text = pod_scaler.MANIFESTS.read_text().replace(", namespace: scaler-system}", "}")
    cluster = Mock(**{"api.version_text": "1.34"})
    cluster.namespace().name = "made-for-the-test"
    path = tmp_path / "deploy.yaml"
    path.write_text(text + "---\n", encoding="utf-8-sig", newline="\r\n")

    for written in (path, pod_scaler.MANIFESTS):
        assert [one.ref.namespace for one in _read(cluster, written)] == [
            "scaler-system",
            "scaler-system",
            "",
        ]


@live
def test_what_is_wrong_with_the_input_is_named(cluster, tmp_path):
    def run(manifests, command):
        with webhooks.run(cluster, manifests, command):
            pass

    with pytest.raises(HarnessError, match=r"must say where \{port} goes"):
        run(pod_scaler.MANIFESTS, "true")
    with pytest.raises(HarnessError, match="holds no webhook configuration"):
        run(pod_scaler.SAMPLE, "true {port}")
    with pytest.raises(SetupFailed, match="exited with 7\nno such flag"):
        run(pod_scaler.MANIFESTS, "sh -c 'echo no such flag; exit 7' {port}")
    with pytest.raises(HarnessError, match="there is no MutatingWebhookConfiguration 'typo'"):
        webhooks.find(cluster, "typo")
    (tmp_path / "two.yaml").write_text(
        f"{pod_scaler.SAMPLE.read_text()}---\n{pod_scaler.MANIFESTS.read_text()}"
    )
    with pytest.raises(HarnessError, match="it has Pod hungry, Deployment scaler"):
        webhooks.sample(cluster, tmp_path / "two.yaml")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--webhook-manifests=.", "needs --webhook-sample"),
        ("--webhook-sample=.", "needs --webhook-manifests or --webhook-name"),
        ("--webhook-sample= --webhook-manifests=", "is empty"),
        ("--webhook-sample=. --webhook-manifests=. --webhook-name=x", "cannot be used with"),
        ("--webhook-sample=typo.yaml --webhook-name=x", "there is no typo.yaml"),
    ],
)
def test_options_that_name_no_one_webhook_are_refused(pytester, options, complaint):
    with pytest.raises(pytest.UsageError, match=complaint):
        pytester.parseconfigure("-p", "no:locust", *shlex.split(options))


def test_the_program_ends_with_a_run_that_is_killed(tmp_path):
    script = f"""
import pathlib, sys, time
from harness.webhooks.certificates import TLS_FILES, Certificates
from harness.webhooks.program import HOST, Program
command = [sys.executable, "-c", "import socket, time; s = socket.create_server(('127.0.0.1', {{port}})); time.sleep(99)"]
program = Program(command, pathlib.Path({str(tmp_path)!r}), Certificates([HOST], TLS_FILES), "none")
program.start()
print("started", flush=True)
time.sleep(99)
"""  # noqa: E501
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "started\n"
        children = psutil.Process(run.pid).children(recursive=True)
        os.kill(run.pid, signal.SIGKILL)

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    wait_until(lambda: all(map(has_ended, children)), "the program to end")


@live
@slow
@needs("local-images")
def test_the_suite_finds_pods_that_are_locked_out_and_lets_them_back(running_cluster, cluster, tmp_path):
    write_project(tmp_path)
    path = tmp_path / "deploy/sizer.yaml"
    path.write_text(
        path.read_text().replace("Ignore", "Fail").replace("namespaceSelector", "# namespaceSelector")
    )
    options = [
        "--webhook-name=scaler.kube-harness.test",
        "--webhook-sample=sample.yaml",
        "--cluster-disposable",
    ]

    with webhooks.install(cluster, path, images=[tmp_path / "sizer.tar"]) as webhook:
        result = run_suite(tmp_path, *options, f"--cluster-kubeconfig={running_cluster.kubeconfig}")

        assert "6 of 7 behaviours held" in result.stdout, result.stdout
        assert "WH-7: Once every replica" in result.stdout
        assert webhook.configurations()[0]["webhooks"][0]["failurePolicy"] == "Fail"
        assert webhook.workloads()[0]["status"]["readyReplicas"] == 1


@live
@slow
@needs("local-images")
def test_on_a_shared_cluster_the_installed_pod_scaler_is_not_stopped(
    pytestconfig, running_cluster, cluster, tmp_path
):
    scaler = install(pytestconfig, cluster)
    write_project(tmp_path)
    sample = tmp_path / "sample.yaml"
    sample.write_text(
        sample.read_text().replace("kube-harness.test/sample: scaled", 'ci.openshift.io/scale-pods: "true"')
    )
    options = [f"--webhook-name={scaler.webhook['metadata']['name']}", "--webhook-sample=sample.yaml"]

    result = run_suite(tmp_path, *options, f"--cluster-kubeconfig={running_cluster.kubeconfig}")

    assert (result.returncode, "5 passed, 2 skipped" in result.stdout) == (0, True), result.stdout
    assert cluster.api.refresh(scaler.deployment)["metadata"]["generation"] == 1
