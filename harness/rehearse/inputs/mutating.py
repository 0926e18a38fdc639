"""MutatingAdmissionPolicies, which are off by default until 1.36. Their three versions have one schema."""

from collections.abc import Iterable

from harness.model.versions import Rule, holds
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle

POLICY = "MutatingAdmissionPolicy"
BINDING = "MutatingAdmissionPolicyBinding"

_GROUP = "admissionregistration.k8s.io"
_VERSIONS = {
    f"{_GROUP}/v1": Rule.MUTATING_POLICIES,
    f"{_GROUP}/v1beta1": Rule.MUTATING_POLICIES_BETA,
    f"{_GROUP}/v1alpha1": Rule.MUTATING_POLICIES_ALPHA,
}


def served_version(minor: int) -> str | None:
    return next((version for version, rule in _VERSIONS.items() if holds(rule, (1, minor))), None)


def enabling_flags(flags: dict[str, str], minor: int) -> dict[str, str]:
    """The API server's flags that must change. A profile's own gates stay, and one that names this wins."""
    version, gates = served_version(minor), flags.get("feature-gates", "")
    if not version or version.endswith("/v1") or POLICY in gates:
        return {}
    added = {"feature-gates": f"{POLICY}=true", "runtime-config": f"{version}=true"}
    return {name: ",".join(filter(None, [flags.get(name), value])) for name, value in added.items()}


def convert(bundles: Iterable[Bundle], minor: int, report: Report) -> None:
    for manifest in (each for bundle in bundles for each in bundle.of(POLICY, BINDING)):
        version, served = manifest.body["apiVersion"], served_version(minor)
        if served and version in _VERSIONS and version != served:
            manifest.body["apiVersion"] = served
            report.assume(f"A {POLICY} of {version} is played as {served}, which has the same fields.")
