"""Webhooks that must approve their own pods, or that have lost them. None is called."""

from collections.abc import Callable, Iterator, Mapping

from harness.findings import Finding
from harness.kube.objects import Json, Ref, dig, labels_of
from harness.kube.selectors import selects
from harness.model.webhooks import NAME_LABEL, sees_pod_creation, selects_labels
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.explain.edits import edit, patch
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.manifest import WORKLOADS, Manifest, template_labels
from harness.wording import listed


def explain_deadlocks(
    written: Mapping[Ref, Manifest],
    workloads: Mapping[Ref, Mapping[str, str]],
    matches: Callable[[Json, Manifest], bool],
) -> Iterator[Finding]:
    """`matches` says whether a webhook's matchConditions hold for a workload's next pod."""
    for configuration in (manifest for ref, manifest in written.items() if ref.kind in WEBHOOKS):
        for webhook in filter(_guards_pod_creation, configuration.body.get("webhooks", ())):
            home, service = _service_of(webhook).namespace, written.get(_service_of(webhook))
            if not service or not service.spec.get("selector"):
                continue
            covered = sorted(
                {
                    ref.namespace
                    for ref in workloads
                    if selects(
                        webhook.get("namespaceSelector", {}), _namespace_labels(written, ref.namespace)
                    )
                }
            )
            for ref, labels in workloads.items():
                serves = ref.namespace == home and selects({"matchLabels": service.spec["selector"]}, labels)
                selected = home in covered and selects_labels(webhook, labels)
                if serves and selected and matches(webhook, written[ref]):
                    yield Explanation(
                        f"It serves the webhook {webhook['name']} of {configuration.kind} "
                        f"{configuration.ref.name}, which has failurePolicy Fail and covers its own pods. "
                        "Once they are all down none can be created, "
                        f"and neither can any other covered pod in Namespace {listed(covered)}.",
                        f"exclude Namespace {home} in that webhook's namespaceSelector",
                        patches=(_excluding(configuration, webhook, home),),
                    ).finding(kinds.WEBHOOK_DEADLOCK, ref, namespaces=len(covered))


def explain_unserved(
    before: Mapping[Ref, Manifest],
    written: Mapping[Ref, Manifest],
    workloads: Mapping[Ref, Mapping[str, str]],
    matches: Callable[[Json, Manifest], bool],
) -> Iterator[tuple[Finding, Ref]]:
    """Each with the Service that has no pod any more."""
    for configuration in (manifest for ref, manifest in written.items() if ref.kind in WEBHOOKS):
        for webhook in filter(_guards_pod_creation, configuration.body.get("webhooks", ())):
            if _is_served(webhook, written) or not _is_served(webhook, before):
                continue
            for ref, labels in workloads.items():
                if (
                    selects(webhook.get("namespaceSelector", {}), _namespace_labels(written, ref.namespace))
                    and selects_labels(webhook, labels)
                    and matches(webhook, written[ref])
                ):
                    why = Explanation(
                        f"The change leaves no pod behind the webhook {webhook['name']}, which has "
                        "failurePolicy Fail, so admission refuses its next pod.",
                        f"remove {configuration.kind} {configuration.ref.name} too, or keep what serves it",
                    )
                    yield why.finding(kinds.CREATE_REFUSED, ref, removed=1), _service_of(webhook)


def _service_of(webhook: Json) -> Ref:
    target = dig(webhook, "clientConfig", "service") or {}
    return Ref(target.get("namespace", ""), "Service", target.get("name", ""))


def _is_served(webhook: Json, written: Mapping[Ref, Manifest]) -> bool:
    home, service = _service_of(webhook).namespace, written.get(_service_of(webhook))
    selector = {"matchLabels": service.spec["selector"]} if service and service.spec.get("selector") else None
    return any(
        each.spec.get("replicas") != 0 and selects(selector, template_labels(each.body))
        for ref, each in written.items()
        if ref.kind in WORKLOADS and ref.namespace == home and not each.owner
    )


def _namespace_labels(written: Mapping[Ref, Manifest], name: str) -> dict[str, str]:
    manifest = written.get(Ref("", "Namespace", name))
    return (labels_of(manifest.body) if manifest else {}) | {NAME_LABEL: name}


def _excluding(configuration: Manifest, webhook: Json, namespace: str) -> Patch:
    term = {"key": NAME_LABEL, "operator": "NotIn", "values": [namespace]}
    path = "webhooks", webhook["name"], "namespaceSelector", "matchExpressions", "-"
    return patch(
        f"exclude Namespace {namespace} from {webhook['name']}", edit(configuration.body, *path, to=term)
    )


def _guards_pod_creation(webhook: Json) -> bool:
    return webhook.get("failurePolicy", "Fail") == "Fail" and sees_pod_creation(webhook)
