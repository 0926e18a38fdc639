"""A MutatingAdmissionPolicy that rewrites requests."""

import pytest

from harness import ApiError, behaviour, limit_range, manifest, needs, pod, quota
from suites.admission.conftest import ADMISSION, POD_CREATES
from suites.quota.steps import expect_used
from suites.rewriting import needs_exact_requests

pytestmark = [pytest.mark.conformance, needs("cluster-wide"), needs_exact_requests]

POLICY = "MutatingAdmissionPolicy"
# `replace` fails unless the limit range's default is there already.
RAISE_CPU = '[JSONPatch{op: "replace", path: "/spec/containers/0/resources/requests/cpu", value: "600m"}]'


def api_version(cluster):
    """Before 1.36 it is served only where its beta has been turned on."""
    if cluster.follows("mutating-policies"):
        return ADMISSION
    try:
        return cluster.api.resource(POLICY, f"{ADMISSION}beta1").api_version
    except ApiError:
        return None


@behaviour("ADM-8")
def test_a_policy_rewrites_requests_after_defaults_and_before_quota_from_1_36(
    cluster, namespace, expect, only_here
):
    name, version = cluster.unique("raise-cpu"), api_version(cluster)
    spec = {
        "matchConstraints": {"resourceRules": [POD_CREATES], **only_here},
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": RAISE_CPU}}],
        "reinvocationPolicy": "Never",
    }
    if version is None:
        with expect.refused(404):
            cluster.create(manifest(ADMISSION, POLICY, name, spec=spec))
        return
    namespace.start(limit_range("defaults", default_request={"cpu": "200m"}))
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))

    cluster.create(manifest(version, POLICY, name, spec=spec))
    cluster.create(manifest(version, f"{POLICY}Binding", name, spec={"policyName": name}))

    def is_rewritten(*, dry_run=True):
        (container,) = namespace.create(pod("web", parked=True), dry_run=dry_run)["spec"]["containers"]
        expect.equal("the requests", container["resources"]["requests"], {"cpu": "600m"})

    expect.retrying("the policy is in force", is_rewritten, within=20)
    is_rewritten(dry_run=False)
    expect_used(expect, compute, {"requests.cpu": "600m"})
    with expect.refused(403, "exceeded quota", "requested: requests.cpu=600m"):
        namespace.create(pod("second", parked=True))
