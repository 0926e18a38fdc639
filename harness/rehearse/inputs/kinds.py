"""The built-in kinds at their stable versions, from the registrations in k8s.io/api up to 1.37."""

import difflib
import re

from harness.model.versions import parse_version

# KIND:N is served from Kubernetes 1.N.
_SERVED = {
    "v1": "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume "
    "PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration "
    "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy:36 "
    "MutatingAdmissionPolicyBinding:36",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "authentication.k8s.io/v1": "SelfSubjectReview TokenReview",
    "authorization.k8s.io/v1": "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview "
    "SubjectAccessReview",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "autoscaling/v1": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "certificates.k8s.io/v1": "CertificateSigningRequest ClusterTrustBundle:37 PodCertificateRequest:37",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "events.k8s.io/v1": "Event",
    "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy IPAddress:33 ServiceCIDR:33",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "resource.k8s.io/v1": "DeviceClass:34 ResourceClaim:34 ResourceClaimTemplate:34 ResourceSlice:34 "
    "DeviceTaintRule:37",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment "
    "VolumeAttributesClass:34",
    "storagemigration.k8s.io/v1": "StorageVersionMigration:37",
}
# The minor version of Kubernetes that first serves each apiVersion and kind; 0 for all that we run.
SINCE = {
    (version, entry.partition(":")[0]): int(entry.partition(":")[2] or 0)
    for version, entries in _SERVED.items()
    for entry in entries.split()
}
KINDS = {kind for _, kind in SINCE}
_GROUPS = {version.rpartition("/")[0] for version in _SERVED} | {"extensions"}
_ALIKE = 0.85


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def is_custom(api_version: str) -> bool:
    """The group of a custom resource must have a dot."""
    return group_of(api_version) not in _GROUPS and "." in group_of(api_version)


def api_versions(kubernetes: str) -> list[str]:
    """What a chart may ask for: each group/version, and each group/version/Kind."""
    served = [pair for pair, since in SINCE.items() if since <= parse_version(kubernetes)[1]]
    return sorted({name for version, kind in served for name in (version, f"{version}/{kind}")})


def meant_version(api_version: str, kind: str) -> str | None:
    """The right apiVersion, if this is a built-in kind under a misspelt group and no operator's namesake."""
    group, right = group_of(api_version), [version for version, each in SINCE if each == kind]
    if not right or group in ("extensions", *map(group_of, right)):
        return None
    reserved = not is_custom(api_version) or f".{group}".endswith((".k8s.io", ".kubernetes.io"))
    stem = re.sub(r"(\.(k8s?|kubernetes|io|com|v\d+))+$", "", group)
    alike = stem in ("core", *map(group_of, right)) or difflib.get_close_matches(
        group, [name for each in map(group_of, right) for name in (each, f"{each}.k8s.io")], cutoff=_ALIKE
    )
    return right[0] if reserved or alike else None
