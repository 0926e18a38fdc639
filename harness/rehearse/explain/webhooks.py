"""Webhooks that must approve the very pods that serve them. None is called, so this reads manifests."""

from collections.abc import Callable, Iterator, Mapping

from harness.findings import Finding
from harness.kube.objects import Json, Ref, dig, labels_of
from harness.kube.selectors import selects
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.explain.edits import edit, patch
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.manifest import Manifest
from harness.wording import listed

_NAME_LABEL = "kubernetes.io/metadata.name"


def explain_deadlocks(
    written: Mapping[Ref, Manifest],
    workloads: Mapping[Ref, Mapping[str, str]],
    matches: Callable[[Json, Manifest], bool],
) -> Iterator[Finding]:
    """`matches` says whether a webhook's matchConditions hold for a workload's next pod."""

    def namespace_labels(name: str) -> dict[str, str]:
        manifest = written.get(Ref("", "Namespace", name))
        return (labels_of(manifest.body) if manifest else {}) | {_NAME_LABEL: name}

    for configuration in (manifest for ref, manifest in written.items() if ref.kind in WEBHOOKS):
        for webhook in filter(_guards_pod_creation, configuration.body.get("webhooks", ())):
            target = dig(webhook, "clientConfig", "service") or {}
            home = target.get("namespace", "")
            service = written.get(Ref(home, "Service", target.get("name", "")))
            if not service or not service.spec.get("selector"):
                continue
            covered = sorted(
                {
                    ref.namespace
                    for ref in workloads
                    if selects(webhook.get("namespaceSelector", {}), namespace_labels(ref.namespace))
                }
            )
            for ref, labels in workloads.items():
                serves = ref.namespace == home and selects({"matchLabels": service.spec["selector"]}, labels)
                selected = home in covered and selects(webhook.get("objectSelector", {}), labels)
                if serves and selected and matches(webhook, written[ref]):
                    yield Explanation(
                        f"It serves the webhook {webhook['name']} of {configuration.kind} "
                        f"{configuration.ref.name}, which has failurePolicy Fail and covers its own pods. "
                        "Once they are all down none can be created, "
                        f"and neither can any other covered pod in Namespace {listed(covered)}.",
                        f"exclude Namespace {home} in that webhook's namespaceSelector",
                        patches=(_excluding(configuration, webhook, home),),
                    ).finding(kinds.WEBHOOK_DEADLOCK, ref, namespaces=len(covered))


def _excluding(configuration: Manifest, webhook: Json, namespace: str) -> Patch:
    term = {"key": _NAME_LABEL, "operator": "NotIn", "values": [namespace]}
    path = "webhooks", webhook["name"], "namespaceSelector", "matchExpressions", "-"
    return patch(
        f"exclude Namespace {namespace} from {webhook['name']}", edit(configuration.body, *path, to=term)
    )


def _guards_pod_creation(webhook: Json) -> bool:
    wanted = {"operations": {"CREATE", "*"}, "apiGroups": {"", "*"}, "resources": {"pods", "*", "*/*"}}
    return webhook.get("failurePolicy", "Fail") == "Fail" and any(
        rule.get("scope") != "Cluster"
        and all(values & set(rule.get(key, ())) for key, values in wanted.items())
        for rule in webhook.get("rules", ())
    )
