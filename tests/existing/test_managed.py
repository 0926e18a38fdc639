"""The bundled suites on an API server with a managed cluster's habits: a healthy one passes."""

import base64
import json
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
import yaml

from harness import ApiError, manifest, parse_quantity, pod, providers
from harness.cluster.system_classes import ADAPTATION, is_guarded
from harness.cluster.webhook_server import serve_webhook
from harness.kube import Api
from harness.polling import wait_until
from harness.providers import native

pytestmark = pytest.mark.live

LEAST = {"cpu": "50m", "memory": "52Mi", "ephemeral-storage": "10Mi"}


@contextmanager
def like_gke(provider):
    profile = str(Path(__file__).with_name("gke.yaml"))
    with ExitStack() as stack:
        running = providers.start(providers.ClusterRequest(provider=provider, profile=profile))
        stack.callback(running.down)
        yield running, stack.enter_context(closing(Api(running.kubeconfig)))


@pytest.fixture(scope="module")
def gke():
    with like_gke("sim") as both:
        yield both


@contextmanager
def mutating(running, api, change):
    """`change` is given each new pod and ConfigMap, and may return a JSON patch."""

    def answer(request):
        if request["object"]["metadata"].get("name") == "is-it-called":
            return {"allowed": False}
        patch = base64.b64encode(json.dumps(change(request["object"]) or []).encode()).decode()
        return {"allowed": True, "patchType": "JSONPatch", "patch": patch}

    def is_called():
        try:
            api.create(config_map("is-it-called", "default"), dry_run=True)
        except ApiError as error:
            return "denied" in error.message

    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["pods", "configmaps"],
    }
    with serve_webhook(running.listen(), answer) as client:
        hook = {"name": "managed.example.com", "clientConfig": client, "rules": [rule]}
        hook |= {"sideEffects": "NoneOnDryRun", "admissionReviewVersions": ["v1"]}
        kind = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
        made = api.create(manifest(*kind, "managed", webhooks=[hook]))
        try:
            wait_until(is_called, "the webhook to be called")
            yield
        finally:
            api.delete(made)
            wait_until(lambda: not is_called_or_failing(api), "the webhook to be forgotten")


def is_called_or_failing(api):
    try:
        api.create(config_map("is-it-called", "default"), dry_run=True)
    except ApiError:
        return True


def config_map(name, namespace):
    return manifest("v1", "ConfigMap", name) | {"metadata": {"name": name, "namespace": namespace}}


def like_autopilot(obj):
    """Fill in missing requests, raise small ones, and keep limits at or above them."""
    patch = []
    for index, container in enumerate(obj.get("spec", {}).get("containers", ())):
        requests, limits = (dict(container["resources"].get(side, {})) for side in ("requests", "limits"))
        for name, least in LEAST.items():
            requests[name] = max(requests.get(name, "0"), least, key=parse_quantity)
            limits[name] = max(limits.get(name, "0"), requests[name], key=parse_quantity)
        value = {"requests": requests, "limits": limits}
        patch.append({"op": "add", "path": f"/spec/containers/{index}/resources", "value": value})
    return patch


@pytest.fixture
def conform(harness, tmp_path):
    def conform(running, *arguments):
        """The report of a run that exits with 0, and each behaviour's outcome."""
        existing = (f"--cluster-kubeconfig={running.kubeconfig}", "--cluster-disposable")
        suites = Path(__file__).parents[2] / "suites"
        result = harness("pytest", suites, "-p", "no:locust", "-m", "conformance", *existing, *arguments)
        print(result.stdout)
        assert result.returncode == 0
        report = yaml.safe_load((tmp_path / "reports/conformance.yaml").read_text())
        tests = [
            test for area in report["areas"] for test in area.get("tests", ()) if test["outcome"] != "notRun"
        ]
        return report, {behaviour: test for test in tests for behaviour in test.get("behaviours", ())}

    return conform


def test_the_system_classes_get_a_covering_quota_and_added_objects_are_allowed_for(gke, conform):
    running, api = gke
    critical = pod("bare", priority="system-node-critical", parked=True)
    wait_until(lambda: api.list("ServiceAccount", "default"), "a service account")
    with pytest.raises(ApiError, match="insufficient quota to match these scopes"):
        api.request("POST", "/api/v1/namespaces/default/pods", body=critical)

    def add_more(obj):
        """As OpenShift does, at the worst moment: after QUO-12 has taken its first count."""
        if (obj["kind"], obj["metadata"].get("name")) == ("ConfigMap", "settings"):
            more = config_map("service-ca", obj["metadata"]["namespace"])
            api.create(more)
            api.create(more | {"kind": "Secret"})

    with mutating(running, api, add_more):
        report, tests = conform(
            running, "--behaviour=PRI-13,QUO-22,PRE-6,EVI-28,QUO-7,QUO-12", "--cluster-strict"
        )

    assert [test["outcome"] for test in tests.values()] == ["passed"] * 6
    assert report["cluster"]["adaptations"] == [ADAPTATION]
    assert report["result"] == "partial"
    assert str(running.kubeconfig) not in json.dumps(report)


def test_where_requests_are_rewritten_only_the_tests_of_amounts_are_skipped(gke, conform):
    with mutating(*gke, like_autopilot):
        _, tests = conform(gke[0], "--behaviour=EVI-1,QUO-7,LIM-2,QUO-21")

    assert tests.pop("QUO-21")["outcome"] == "passed"
    assert len(tests) == 3
    assert all("a pod with none was given requests.cpu=50m" in test["reason"] for test in tests.values())


@pytest.mark.parametrize(
    "refusals",
    [
        {"system-cluster-critical": "insufficient quota to match these scopes"},
        dict.fromkeys(["system-cluster-critical", "system-node-critical"], "no PriorityClass with name"),
    ],
    ids=["limited-critical-class", "no classes"],
)
def test_no_other_refusal_is_taken_for_the_guard(refusals):
    def create(probe):
        if message := refusals.get(probe["spec"]["priorityClassName"]):
            raise ApiError(403, {"message": message})

    assert not is_guarded(create)


@pytest.mark.slow
@pytest.mark.parametrize("change", [lambda _: None, like_autopilot], ids=["standard", "autopilot"])
def test_the_whole_suite_passes(conform, change):
    with like_gke("sim" if native.obstacle() else "native") as (running, api), mutating(running, api, change):
        report, _ = conform(running)

    assert report["statistics"]["notRun"] == 0
    assert not any("uncollectedFiles" in area for area in report["areas"])
