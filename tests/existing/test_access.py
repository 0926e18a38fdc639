"""Credentials, contexts and permissions."""

import json
import sys

import pytest

from harness import providers
from harness.capability import Capability
from harness.errors import HarnessError, Unsupported
from harness.kube import Api
from harness.kube.builders import manifest

pytestmark = pytest.mark.live

RBAC = "rbac.authorization.k8s.io"
ONE_POD = 'def test_one_pod(namespace):\n    namespace.start(pod("one"))'


@pytest.fixture
def token_for(admin):
    """The token of a new user who may do what these rules say."""

    def token_for(*rules):
        name = f"user-{len(admin.list('ServiceAccount', 'default'))}"
        account = manifest("v1", "ServiceAccount", name)
        account["metadata"]["namespace"] = "default"
        binding = {
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}],
        }
        admin.create(account)
        admin.create(manifest(f"{RBAC}/v1", "ClusterRole", name, rules=list(rules)))
        admin.create(manifest(f"{RBAC}/v1", "ClusterRoleBinding", name, **binding))
        path = f"/api/v1/namespaces/default/serviceaccounts/{name}/token"
        return admin.request("POST", path, body={"spec": {}})["status"]["token"]

    return token_for


def may(*verbs, on="*"):
    return {"apiGroups": ["*"], "resources": on.split(), "verbs": list(verbs)}


def plugin(script):
    command = {"command": sys.executable, "args": ["-c", script], "interactiveMode": "Never"}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **command}}


def printing(token, **status):
    kind = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    return f"print({json.dumps({**kind, 'status': {'token': token, **status}})!r})"


def connect(kubeconfig, **wishes):
    return providers.start(providers.ClusterRequest(kubeconfig=kubeconfig, **wishes))


@pytest.mark.slow
def test_exec_credentials_work_and_reach_no_report(run_tests, kubeconfig_for, token_for, tmp_path):
    token = token_for(may("*"))

    result = run_tests(ONE_POD, kubeconfig=kubeconfig_for(plugin(printing(token))))

    assert "1 passed" in result.stdout, result.stdout
    written = [path.read_text() for path in (tmp_path / "reports").rglob("*") if path.is_file()]
    assert written
    assert not any(token in text for text in [result.stdout, *written])


def test_exec_credentials_are_renewed_when_they_expire(kubeconfig_for, token_for, tmp_path):
    calls = tmp_path / "calls"
    short_lived = printing(token_for(), expirationTimestamp="2001-01-01T00:00:00Z")
    api = Api(kubeconfig_for(plugin(f"open({str(calls)!r}, 'a').write('x'); {short_lived}")))
    before = len(calls.read_text())

    api.request("GET", "/api")

    assert len(calls.read_text()) > before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ([], 'cannot create resource "namespaces"'),
        (
            [may("get", "list", "watch"), may("*", on="namespaces priorityclasses")],
            'cannot create resource "pods"',
        ),
        ([may("get", "list", "watch", "create")], 'cannot delete resource "namespaces"'),
    ],
    ids=["nothing", "no pods", "no deleting"],
)
def test_a_missing_permission_is_a_skip_that_names_the_verb(
    run_tests, kubeconfig_for, token_for, inventory, rules, reason
):
    kubeconfig = kubeconfig_for({"token": token_for(*rules)})
    before = inventory()

    result = run_tests(ONE_POD, kubeconfig=kubeconfig)

    assert (result.returncode, reason in result.stdout) == (3, True), result.stdout  # nothing was tested
    assert "1 skipped" in result.stdout
    assert inventory() == before


def test_an_unknown_context_is_one_message_and_status_2(run_tests):
    result = run_tests(f"{ONE_POD}\ntest_another = test_one_pod", "--cluster-context=staging")

    assert result.returncode == 2, result.stdout
    assert result.stdout.count("has no context 'staging'; it has: ") == 1, result.stdout


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"token": "no-longer-valid"}, "they may have expired, so log in again"),
        ({}, "they may have expired, so log in again"),
        (plugin("raise SystemExit('session expired')"), "gave no credentials; log in again"),
    ],
    ids=["token", "none", "plugin"],
)
def test_credentials_that_no_longer_work_are_refused(kubeconfig_for, user, message):
    with pytest.raises(HarnessError, match=message):
        connect(kubeconfig_for(user))


@pytest.mark.parametrize(
    ("wishes", "message"),
    [({"version": "1.3"}, "this cluster runs Kubernetes"), ({"profile": "default"}, "cannot be applied")],
)
def test_a_wish_that_cannot_be_met_is_refused(theirs, wishes, message):
    with pytest.raises(HarnessError, match=message):
        connect(theirs.kubeconfig, **wishes)


def test_the_users_own_kubeconfig_is_never_used_unless_named(theirs, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(theirs.kubeconfig))

    with pytest.raises(HarnessError, match="needs --cluster-kubeconfig"):
        connect(None, provider="existing")


def test_a_cluster_not_known_to_hold_the_stress_image_must_be_given_one(kubeconfig_for, token_for):
    sees_no_nodes = kubeconfig_for({"token": token_for()})

    with pytest.raises(Unsupported, match="--cluster-stress-image"):
        _ = connect(sees_no_nodes).stress_image
    given = connect(sees_no_nodes, stress_image="mine.test/stress:1")
    assert (given.stress_image, given.lacks(Capability.KUBELET)) == ("mine.test/stress:1", None)


@pytest.mark.slow
def test_a_stress_image_that_is_not_to_be_had_ends_the_run(theirs, run_tests):
    if theirs.simulated:
        pytest.skip("simulated nodes fetch no image")

    result = run_tests(f"{ONE_POD}\ntest_another = test_one_pod", "--cluster-stress-image=No:Such:Name")

    assert result.returncode == 2, result.stdout
    assert result.stdout.count("the nodes cannot pull No:Such:Name") == 1, result.stdout
