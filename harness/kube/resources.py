"""Where each kind lives in the API."""

from typing import NamedTuple
from urllib.parse import quote


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    def path(
        self, namespace: str | None = None, name: str | None = None, subresource: str | None = None
    ) -> str:
        parts = [group_path(self.api_version)]
        if namespace and self.namespaced:
            parts += ["namespaces", quote(namespace, safe="")]
        parts.append(self.plural)
        if name:
            parts.append(quote(name, safe=""))
        if subresource:
            parts.append(subresource)
        return "/".join(parts)


def group_path(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"


def _group(api_version: str, *, namespaced: str = "", cluster_wide: str = "") -> dict[str, Resource]:
    return {
        kind: Resource(api_version, kind, _plural(kind), kind in namespaced.split())
        for kind in f"{namespaced} {cluster_wide}".split()
    }


def _plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith("y"):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith("s") else f"{word}s"


# Other kinds are looked up by discovery, from an object's apiVersion.
WELL_KNOWN = (
    _group(
        "v1",
        namespaced="ConfigMap Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController "
        "ResourceQuota Secret Service ServiceAccount",
        cluster_wide="Namespace Node PersistentVolume",
    )
    | _group("apps/v1", namespaced="DaemonSet Deployment ReplicaSet StatefulSet")
    | _group("autoscaling/v2", namespaced="HorizontalPodAutoscaler")
    | _group("batch/v1", namespaced="CronJob Job")
    | _group("coordination.k8s.io/v1", namespaced="Lease")
    | _group("discovery.k8s.io/v1", namespaced="EndpointSlice")
    | _group("policy/v1", namespaced="PodDisruptionBudget")
    | _group("scheduling.k8s.io/v1", cluster_wide="PriorityClass")
    | _group("storage.k8s.io/v1", cluster_wide="StorageClass")
    | _group("node.k8s.io/v1", cluster_wide="RuntimeClass")
    | _group("apiextensions.k8s.io/v1", cluster_wide="CustomResourceDefinition")
    | _group(
        "rbac.authorization.k8s.io/v1",
        namespaced="Role RoleBinding",
        cluster_wide="ClusterRole ClusterRoleBinding",
    )
    | _group(
        "admissionregistration.k8s.io/v1",
        cluster_wide="MutatingWebhookConfiguration ValidatingWebhookConfiguration "
        "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    )
)

CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job")
EVERY_KIND = "*"  # where a write or a gap may have touched any kind
