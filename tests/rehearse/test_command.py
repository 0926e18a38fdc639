"""The command from end to end."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from harness import providers
from harness.documents import parse_documents
from harness.errors import HarnessError, Inconclusive
from harness.history import open_history
from harness.kube import Api
from harness.providers.profile import Profile
from harness.rehearse.findings import Report
from harness.rehearse.inputs.intake import bundle_of
from harness.rehearse.inputs.validation import validate
from harness.rehearse.simulation import settling
from tests.rehearse.checks import live
from tests.rehearse.manifests import Scene, claims, obj, write

pytestmark = live

SECRET = "hunter2-in-the-environment"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: first, image: web}
      - name: second
        image: web
        env:
        - {name: A, value: a}
        - {name: B, value: b}
"""


def command(*words, **options):
    run = [sys.executable, "-m", "harness", "rehearse", *map(str, words), "--format", "json"]
    finished = subprocess.run(run, capture_output=True, timeout=600, **options)
    assert finished.stdout, finished.stderr.decode()
    return finished.returncode, json.loads(finished.stdout)


def callers(port):
    """Objects that would make an API server call this port."""
    client = {"url": f"https://127.0.0.1:{port}/"}
    rule = {"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"]}
    hook = {"name": "all.example.invalid", "rules": [rule], "clientConfig": client}
    hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"]}
    service = {"namespace": "shop", "name": "local", "port": port}
    extension = {
        "group": "example.invalid",
        "version": "v1",
        "service": service,
        "insecureSkipTLSVerify": True,
    }
    extension |= {"groupPriorityMinimum": 1, "versionPriority": 1}
    return [
        obj("MutatingWebhookConfiguration", "mutate", webhooks=[hook]),
        obj("ValidatingWebhookConfiguration", "validate", webhooks=[hook]),
        obj("Service", "local", "shop", spec={"type": "ExternalName", "externalName": "localhost"}),
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": "v1.example.invalid"},
            "spec": extension,
        },
    ]


def test_healthy_manifests_from_powershell_pass_and_call_nobody(tmp_path):
    container = {"name": "main", "image": "web", "env": [{"name": "PASSWORD", "value": SECRET}]}
    shop = Scene("shop", 0).deployment(
        "web", 3, pod={"containers": [container], "serviceAccountName": "absent"}
    )
    shop.budget("web", "web", maxUnavailable=1).stateful_set("db", 2, **claims()).daemon_set("agent")
    shop.budget("operated", "queue", minAvailable=1)
    operated = {
        "apiVersion": "example.invalid/v1",
        "kind": "Queue",
        "metadata": {"name": "queue", "namespace": "shop"},
    }
    with socket.create_server(("127.0.0.1", 0)) as listener:
        path = write(tmp_path / "in.yaml", shop, [operated], callers(listener.getsockname()[1]))
        piped = path.read_text().replace("\n", "\r\n").encode("utf-16")
        status, report = command(
            "-", "--rollout", "all", "--drain", "all", "--output", tmp_path / "out", input=piped
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    assert (status, report["findings"], report["warnings"]) == (0, [], [])
    skipped = {each["object"].rpartition("/")[2] for each in report["skipped"]}
    assert skipped == {"mutate", "validate", "v1.example.invalid", "queue", "operated"}
    records = list(open_history(tmp_path / "out/history.jsonl"))
    assert any(record.kind == "eviction" for record in records)
    assert not any(record.type == "gap" for record in records)
    assert "shop" in (tmp_path / "out/timeline.html").read_text()
    assert not any(SECRET in kept.read_text() for kept in (tmp_path / "out").iterdir())


@pytest.fixture(scope="module")
def api(control_plane_can_run):
    cluster = providers.start(
        providers.ClusterRequest(provider="sim", profile=Profile(name="bare", path=Path()))
    )
    with closing(Api(cluster.kubeconfig)) as api:
        yield api
    cluster.down()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("env:", "envs:", "f:14: Deployment web: unknown field spec.template.spec.containers.1.envs"),
        ("replicas", "Replicas", "f:5: Deployment web: unknown field spec.Replicas"),
        (
            "replicas: 2",
            "replicas: two",
            "f:5: Deployment web: spec.replicas must be of type int32, not string",
        ),
        ("value: b", "value: 8080", "f:16: .*put it in quotes"),
        ("{labels: {app: web}}", "{labels: {app: other}}", "f:8: .*does not match"),
        ("name: second", "name: first", "f:12: .*Duplicate value"),
        ("Deployment", "Deploymnet", "f:2: apps/v1 has no kind Deploymnet; did you mean Deployment?"),
    ],
)
def test_what_the_api_server_refuses_is_traced_to_its_line(api, right, wrong, message):
    (manifest,) = bundle_of(
        parse_documents(DEPLOYMENT.replace(right, wrong), "f"), "default", Report()
    ).built_in
    with pytest.raises(HarnessError, match=message):
        validate(api, manifest, Report())


@pytest.mark.slow
def test_a_cluster_that_cannot_settle_is_inconclusive(rehearse, tmp_path, monkeypatch):
    monkeypatch.setattr(settling, "TIMEOUT_SECONDS", 10)
    profile = tmp_path / "profile.yaml"
    profile.write_text(
        "{version: 1, extends: default, controllerManager: {flags: {controllers: ['*', -deployment]}}}"
    )
    with pytest.raises(Inconclusive, match="the controller of shop/Deployment/web"):
        rehearse(write(tmp_path / "in.yaml", Scene("shop").deployment("web", 1)), "--profile", profile)
