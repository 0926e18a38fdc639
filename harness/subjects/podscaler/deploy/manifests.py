"""The objects of an installation, as production has them (PS-1 to PS-3, PS-6, PS-47)."""

import base64
from collections.abc import Mapping, Sequence

from harness.kube import Json
from harness.kube.builders import manifest
from harness.kube.nodes import HOSTNAME
from harness.pki import Credential
from harness.tools import fingerprint

NAME = "pod-scaler-consumer-admission"
WEBHOOK_NAME = "pod-scaling.ci.openshift.io"
SCALED = {"ci.openshift.io/scale-pods": "true"}
REPLICAS = 2
SETTINGS = "kube-harness.test/settings"  # tells new pods from old in a history, which holds no arguments

PRODUCTION_FLAGS = (
    "--cpu-cap=10",
    "--memory-cap=20Gi",
    "--mutate-resource-limits=true",
    "--percentage-measured=10",
    "--measured-pod-cpu-increase=50",
    "--authoritative-cpu-request=false",
    "--authoritative-cpu-limit=false",
    "--authoritative-memory-request=false",
    "--authoritative-memory-limit=false",
    "--authoritative-cpu-request-max-reduction-percent=0.50",
    "--authoritative-cpu-limit-max-reduction-percent=0.50",
    "--authoritative-memory-request-max-reduction-percent=0.50",
    "--authoritative-memory-limit-max-reduction-percent=0.50",
    "--pod-scaler-authoritative-decrease-usage-basis=peak",
)

_LABELS = {"app": NAME}
_RBAC = "rbac.authorization.k8s.io"
_PORT, _HEALTH_PORT, _METRICS_PORT = 8080, 8081, 9090
_ARGUMENTS = (
    "--mode=consumer.admission",
    f"--port={_PORT}",
    "--serving-cert-dir=/secrets",
    "--cache-dir=/cache",
    "--report-credentials-file=/secrets/reports",
)
_OWN_ARGUMENTS = ("--bind-address=0.0.0.0",)
# Unless told otherwise, the original reports to OpenShift's live service. This is the pod's own loopback.
_ORIGINAL_ARGUMENTS = ("--report-address=http://127.0.0.1:9",)


def service_account(name: str) -> Json:
    return manifest("v1", "ServiceAccount", name)


def permissions(name: str, account: Json, rules: list[Json]) -> list[Json]:
    """A ClusterRole, and its binding to a service account that has been stored."""
    subject = {"kind": "ServiceAccount", **{key: account["metadata"][key] for key in ("name", "namespace")}}
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name}
    return [
        manifest(f"{_RBAC}/v1", "ClusterRole", name, rules=rules),
        manifest(f"{_RBAC}/v1", "ClusterRoleBinding", name, roleRef=role, subjects=[subject]),
    ]


def webhook_rules() -> list[Json]:
    return [
        {"apiGroups": ["build.openshift.io"], "resources": ["builds"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]},
    ]


def priority_class() -> Json:
    name = "high-priority-nonpreempting"
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=10**9, preemptionPolicy="Never")


def secret(serving: Credential) -> Json:
    files = {"tls.crt": serving.certificate, "tls.key": serving.key, "reports": "nobody:nothing"}
    return manifest("v1", "Secret", NAME, type="kubernetes.io/tls", stringData=files)


def service() -> Json:
    ports = [{"name": "https", "port": 443, "targetPort": _PORT}]
    return manifest("v1", "Service", NAME, labels=_LABELS, spec={"selector": _LABELS, "ports": ports})


def cache_map(files: Mapping[str, str]) -> Json:
    """Named after its content, so that a new cache means new pods."""
    name = f"cache-{fingerprint(*(part for file in sorted(files.items()) for part in file))}"
    data = {_map_key(path): text for path, text in files.items()}
    return manifest("v1", "ConfigMap", name, immutable=True, data=data)


def _map_key(path: str) -> str:
    return path.replace("/", "--")


def deployment(image: str, flags: Sequence[str], cache: Mapping[str, str], *, is_ours: bool) -> Json:
    files = [{"key": _map_key(path), "path": path} for path in sorted(cache)]
    spread = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway"}
    arguments = [*_ARGUMENTS, *(_OWN_ARGUMENTS if is_ours else _ORIGINAL_ARGUMENTS), *flags]
    cache_name = cache_map(cache)["metadata"]["name"]
    annotations = {
        "ci-workload-autoscaler.openshift.io/scale": "false",
        SETTINGS: fingerprint(image, cache_name, *arguments),
    }
    template = {
        "metadata": {"labels": _LABELS, "annotations": annotations},
        "spec": {
            "serviceAccountName": NAME,
            "terminationGracePeriodSeconds": 10,
            "topologySpreadConstraints": [
                spread | {"labelSelector": {"matchLabels": _LABELS}, "matchLabelKeys": ["pod-template-hash"]}
            ],
            "containers": [_container(image, arguments)],
            "volumes": [
                {"name": "secrets", "secret": {"secretName": NAME}},
                {"name": "cache", "configMap": {"name": cache_name, "items": files}},
            ],
        },
    }
    spec = {
        "replicas": REPLICAS,
        "selector": {"matchLabels": _LABELS},
        "strategy": {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}},
        "revisionHistoryLimit": 0,
        "template": template,
    }
    return manifest("apps/v1", "Deployment", NAME, labels=_LABELS, spec=spec)


def _container(image: str, arguments: list[str]) -> Json:
    def probe(path: str, period: int, failures: int) -> Json:
        timing = {"periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures}
        return {"httpGet": {"path": path, "port": _HEALTH_PORT}, **timing}

    ports = {"https": _PORT, "health": _HEALTH_PORT, "metrics": _METRICS_PORT}
    return {
        "name": "pod-scaler",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "args": arguments,
        "ports": [{"name": name, "containerPort": port} for name, port in ports.items()],
        "resources": {"requests": {"cpu": "200m", "memory": "64Mi"}},
        "readinessProbe": probe("/healthz/ready", period=1, failures=3),
        "livenessProbe": probe("/healthz", period=10, failures=12),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [
            {"name": name, "mountPath": f"/{name}", "readOnly": True} for name in ("secrets", "cache")
        ],
        "securityContext": {
            "runAsUser": 65532,
            "runAsNonRoot": True,
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def webhook_configuration(
    name: str, namespace: str, authority: str, *, selected: Mapping[str, str], failure_policy: str
) -> Json:
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "scope": "Namespaced"}
    webhook = {
        "name": name,
        "admissionReviewVersions": ["v1"],
        "clientConfig": {
            "service": {"namespace": namespace, "name": NAME, "path": "/pods", "port": 443},
            "caBundle": base64.b64encode(authority.encode()).decode(),
        },
        "namespaceSelector": {"matchLabels": dict(selected)},
        "rules": [pods | {"operations": ["CREATE"]}],
        "failurePolicy": failure_policy,
        "timeoutSeconds": 5,
        "sideEffects": "None",
    }
    return manifest(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[webhook]
    )
