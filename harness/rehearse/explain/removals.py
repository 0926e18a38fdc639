"""Objects that a change removes, and that workloads which stay still need."""

from collections.abc import Iterator, Mapping, Sequence

from harness.findings import Finding
from harness.kube.objects import Json, Ref, dig
from harness.kube.placement import claim_names
from harness.kube.pods import containers_of
from harness.rehearse import kinds
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.manifest import WORKLOADS, Manifest, template_of
from harness.rehearse.stand_ins.inert import may_provide

_REFUSED = "so admission refuses its next pod"
_WAITS = "so its next pod cannot start"
_HARM = {
    "Namespace": (kinds.OUTAGE, "which deletes this workload and all else that is in it"),
    "ServiceAccount": (kinds.CREATE_REFUSED, _REFUSED),
    "RuntimeClass": (kinds.CREATE_REFUSED, _REFUSED),
    "PersistentVolumeClaim": (kinds.UNSCHEDULABLE, "so its next pod stays Pending, and the data may go"),
    "ConfigMap": (kinds.OUTAGE, _WAITS),
    "Secret": (kinds.OUTAGE, _WAITS),
}
_IN_EVERY_CLUSTER = ("default", "kube-system", "kube-public", "kube-root-ca.crt")


def explain_removals(
    removed: Sequence[Ref], staying: Sequence[Manifest], operators: Sequence[Manifest]
) -> Iterator[tuple[Finding, bool]]:
    """Each with whether it is certain. One of the `operators`' resources may now make what was written."""
    gone = {
        ref
        for ref in removed
        if ref.name not in _IN_EVERY_CLUSTER or ref.kind not in ("Namespace", "ServiceAccount", "ConfigMap")
    }
    for workload in _workloads(staying):
        for ref in sorted(gone.intersection(_needs(workload))):
            kind, harm = _HARM[ref.kind]
            certain = ref.kind == "Namespace" or not any(may_provide(each, ref) for each in operators)
            doubt = "" if certain else ", unless an operator now makes it"
            explanation = Explanation(
                f"The change removes {ref.kind} {ref.name}, which it still uses, {harm}{doubt}.",
                f"keep {ref.kind} {ref.name}, or, if something else now manages it, "
                "first mark it not to be pruned",
            )
            yield explanation.finding(kind, workload.ref, removed=1), certain


def explain_lost_keys(lost: Mapping[Ref, set[str]], staying: Sequence[Manifest]) -> Iterator[Finding]:
    for workload in _workloads(staying):
        for ref, named in _sources(workload):
            used = {each.get("key") for each in (named, *(named.get("items") or ()))}
            for key in sorted(lost.get(ref, set()) & used):
                what = f"the key {key} of {ref.kind} {ref.name}"
                yield Explanation(
                    f"The change removes {what}, which it still uses, {_WAITS}.", f"keep {what}"
                ).finding(kinds.OUTAGE, workload.ref, removed=1)


def _workloads(manifests: Sequence[Manifest]) -> Iterator[Manifest]:
    return (each for each in manifests if each.kind in WORKLOADS and not each.owner)


def _needs(workload: Manifest) -> Iterator[Ref]:
    spec, home = template_of(workload.body)["spec"], workload.ref.namespace
    yield Ref("", "Namespace", home)
    yield Ref("", "RuntimeClass", spec.get("runtimeClassName", ""))
    yield Ref(home, "ServiceAccount", spec.get("serviceAccountName") or spec.get("serviceAccount", ""))
    yield from (Ref(home, "PersistentVolumeClaim", name) for name in claim_names(spec))
    yield from (ref for ref, _ in _sources(workload))


def _sources(workload: Manifest) -> Iterator[tuple[Ref, Json]]:
    """Each ConfigMap and Secret that its pods cannot start without, and the field that names it."""
    spec, home = template_of(workload.body)["spec"], workload.ref.namespace
    sources: list[Json] = list(spec.get("volumes") or ())
    sources += [each for volume in sources for each in dig(volume, "projected", "sources") or ()]
    for container in containers_of(spec):
        sources += container.get("envFrom") or ()
        sources += [each.get("valueFrom") or {} for each in container.get("env") or ()]
    for source in sources:
        for kind, key in (("ConfigMap", "configMap"), ("Secret", "secret")):
            for named in filter(None, (source.get(key + ending) for ending in ("", "Ref", "KeyRef"))):
                if not named.get("optional"):
                    yield Ref(home, kind, named.get("name") or named.get("secretName", "")), named
