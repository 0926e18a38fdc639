"""Input for a later Kubernetes, put to a real API server."""

from contextlib import closing
from pathlib import Path

import pytest

from harness import providers
from harness.documents import parse_documents
from harness.errors import HarnessError
from harness.kube import Api
from harness.kube.resources import group_path
from harness.providers.profile import Profile
from harness.rehearse.findings import Report
from harness.rehearse.inputs import newer
from harness.rehearse.inputs.intake import bundle_of
from harness.rehearse.inputs.kinds import SINCE, api_versions
from harness.rehearse.inputs.validation import validate
from tests.rehearse.checks import live
from tests.rehearse.inputs.samples import WEB

pytestmark = live

POD, CONTAINER = WEB + "      ", WEB + "          "
SET = WEB.replace("Deployment", "StatefulSet") + "  "
POLICY = "{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: a}}"
AUTOSCALER = """{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec:
  {minReplicas: 0, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"""


@pytest.fixture(scope="module")
def api(control_plane_can_run):
    request = providers.ClusterRequest(provider="sim", profile=Profile(name="bare", path=Path()))
    cluster = providers.start(request)
    with closing(Api(cluster.kubeconfig)) as api:
        yield api
    cluster.down()


def validated(api, text, taints=()):
    report = Report()
    bundle = bundle_of(parse_documents(text, "f"), "default", report)
    newer.convert([bundle], taints, api.version[1], report)
    (manifest,) = bundle.built_in
    if validate(api, manifest, report):
        api.create(manifest.body, dry_run=True)
    return manifest, report


def test_charts_are_told_what_the_server_serves(api):
    groups = api.request("GET", "/apis")["groups"]
    versions = ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]
    kinds = {
        f"{version}/{resource['kind']}"
        for version in versions
        for resource in api.request("GET", group_path(version))["resources"]
        if "/" not in resource["name"]
    }
    assert set(api_versions(api.version_text)) == {*versions, *kinds}


@pytest.mark.parametrize(
    "text",
    [
        CONTAINER + "restartPolicy: Never\n          restartPolicyRules: [{action: RestartAllContainers}]",
        CONTAINER + "env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: p, key: A}}}]",
        CONTAINER + "readinessProbe: {httpGet: {port: 80, protocol: HTTP2}}",
        CONTAINER
        + "volumeMounts: [{name: v, mountPath: /v}]\n      volumes: [{name: v, image: {reference: a}}]",
        POD
        + "volumes: [{name: v, emptyDir: {mode: 448}}, {name: s, secret: {secretName: s, defaultUser: 1}}]",
    ],
)
def test_what_decides_nothing_is_left_out(api, text):
    manifest, report = validated(api, text)
    assert (manifest.not_covered, report.skipped) == ([], {})
    assert "needs a later Kubernetes" in report.assumptions[0]


@pytest.mark.parametrize(
    "text",
    [
        POD + "schedulingGroup: {podGroupName: gang}",
        POD + "workloadRef: {name: w, podGroup: gang}",
        POD + "evictionResponders: [{name: example.com/a}]",
        SET + "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}",
        SET + "updateStrategy: {type: Recreate}",
        AUTOSCALER,
        "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: a}, "
        "spec: {extendedResourceName: example.com/gpu}}",
        "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: "
        "{spec: {containers: [{name: a, image: a}], schedulingGroup: {podGroupName: gang}}}}",
        *(
            f"{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}}}"
            for (version, kind), since in SINCE.items()
            if since > 34
        ),
    ],
)
def test_what_may_decide_is_listed_as_not_covered(api, text):
    (reason,) = validated(api, text)[1].skipped.values()
    assert reason.endswith("not covered")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (POD + "schedulingGruop: {}", "unknown field spec.template.spec.schedulingGruop"),
        (
            POD + "schedulingGroup: {}\n      toleration: []",
            "f:20: .*unknown field spec.template.spec.toleration",
        ),
        (WEB + "  schedulingGroup: {}", "unknown field spec.schedulingGroup"),
        (POD + "tolerations: [{key: a, operator: Gte, value: '1'}]", "Unsupported value"),
        (POLICY % "MutatingAdmisionPolicy", "did you mean MutatingAdmissionPolicy"),
    ],
)
def test_a_misspelling_is_still_refused(api, text, message):
    with pytest.raises(HarnessError, match=message):
        validated(api, text)


@pytest.mark.parametrize(("operator", "values"), [("Gt", ["950", "1000"]), ("Lt", ["80"])])
def test_a_comparing_toleration_tolerates_the_same_taints(api, operator, values):
    taints = [{"key": "sla", "value": value} for value in ("80", "900", "1000", "950", "high")]
    text = POD + f"tolerations: [{{key: sla, operator: {operator}, value: '900'}}]"
    manifest, _ = validated(api, text, [*taints, {"key": "other", "value": "999"}])
    tolerations = manifest.spec["template"]["spec"]["tolerations"]
    assert tolerations == [{"key": "sla", "operator": "Equal", "value": value} for value in values]
