"""Custom resources that plainly make no pods."""

from harness.kube.objects import Ref, dig
from harness.rehearse.inputs.kinds import group_of
from harness.rehearse.inputs.manifest import Manifest

# By group, since other projects use the same kinds: a Gateway of the Gateway API does make pods.
_INERT = {
    "argoproj.io": "AppProject",
    "bitnami.com": "SealedSecret",
    "cert-manager.io": "Certificate CertificateRequest ClusterIssuer Issuer",
    "cilium.io": "CiliumClusterwideNetworkPolicy CiliumNetworkPolicy",
    "cloud.google.com": "BackendConfig",
    "configuration.konghq.com": "KongClusterPlugin KongConsumer KongIngress KongPlugin",
    "elbv2.k8s.aws": "IngressClassParams TargetGroupBinding",
    "external-secrets.io": "ClusterExternalSecret ClusterSecretStore ExternalSecret PushSecret SecretStore",
    "externaldns.k8s.io": "DNSEndpoint",
    "gateway.networking.k8s.io": "BackendTLSPolicy GRPCRoute HTTPRoute ReferenceGrant TCPRoute TLSRoute "
    "UDPRoute",
    "getambassador.io": "Host Mapping",
    "grafana.integreatly.org": "GrafanaDashboard GrafanaDatasource GrafanaFolder",
    "kafka.strimzi.io": "KafkaConnector KafkaRebalance KafkaTopic KafkaUser",
    "keda.sh": "ClusterTriggerAuthentication TriggerAuthentication",
    "monitoring.coreos.com": "AlertmanagerConfig PodMonitor Probe PrometheusRule ScrapeConfig ServiceMonitor",
    "monitoring.googleapis.com": "ClusterPodMonitoring PodMonitoring Rules",
    "networking.gke.io": "FrontendConfig GCPBackendPolicy HealthCheckPolicy ManagedCertificate",
    "networking.istio.io": "DestinationRule EnvoyFilter Gateway ServiceEntry Sidecar VirtualService",
    "operator.victoriametrics.com": "VMPodScrape VMRule VMServiceScrape",
    "postgresql.cnpg.io": "Backup Database Publication ScheduledBackup Subscription",
    "projectcalico.org": "GlobalNetworkPolicy NetworkPolicy",
    "projectcontour.io": "HTTPProxy",
    "route.openshift.io": "Route",
    "secrets-store.csi.x-k8s.io": "SecretProviderClass",
    "secrets.hashicorp.com": "VaultAuth VaultConnection",
    "security.istio.io": "AuthorizationPolicy PeerAuthentication RequestAuthentication",
    "snapshot.storage.k8s.io": "VolumeSnapshot VolumeSnapshotClass",
    "telemetry.istio.io": "Telemetry",
    "traefik.containo.us": "IngressRoute IngressRouteTCP Middleware TLSOption",
    "traefik.io": "IngressRoute IngressRouteTCP Middleware ServersTransport TLSOption TraefikService",
}
# These change or refuse the pods of others.
_MEDDLING = {
    "autoscaling.k8s.io": "VerticalPodAutoscaler",
    "keda.sh": "ScaledObject",
    "kyverno.io": "ClusterPolicy Policy",
}
# The Secret that one of these makes is deleted with it.
_OWNING_A_SECRET = {"bitnami.com": "SealedSecret", "external-secrets.io": "ExternalSecret"}
_MAKING_SECRETS = {
    "cert-manager.io": "Certificate",
    "external-secrets.io": "ClusterExternalSecret",
    "kafka.strimzi.io": "KafkaUser",
    "secrets-store.csi.x-k8s.io": "SecretProviderClass",
}


def may_affect_pods(resource: Manifest) -> bool:
    """Whether it could make, resize or refuse pods. What is not known, may."""
    return not _is_in(_INERT, resource)


def may_make_pods(resource: Manifest) -> bool:
    return may_affect_pods(resource) and not _is_in(_MEDDLING, resource)


def defines_inert(definition: Manifest) -> bool:
    """Whether a CustomResourceDefinition is of a kind that cannot affect pods."""
    group, kind = dig(definition.spec, "group"), dig(definition.spec, "names", "kind")
    return kind in _INERT.get(str(group), "").split()


def may_provide(resource: Manifest, needed: Ref) -> bool:
    """Whether its operator could make an object that pods use."""
    if _is_in(_OWNING_A_SECRET, resource):
        return needed == _secret_of(resource)
    if resource.kind == "HelmRelease":
        return needed.namespace in ("", dig(resource.spec, "targetNamespace") or resource.ref.namespace)
    return may_affect_pods(resource) or (needed.kind == "Secret" and _is_in(_MAKING_SECRETS, resource))


def owned_secret(resource: Manifest) -> Ref | None:
    """The Secret that is deleted with it."""
    owns = dig(resource.spec, "target", "creationPolicy") in (None, "Owner")
    return _secret_of(resource) if owns and _is_in(_OWNING_A_SECRET, resource) else None


def _secret_of(resource: Manifest) -> Ref:
    name = dig(resource.spec, "target", "name") or resource.ref.name
    return Ref(resource.ref.namespace, "Secret", str(name))


def _is_in(table: dict[str, str], resource: Manifest) -> bool:
    return resource.kind in table.get(group_of(str(resource.body.get("apiVersion"))), "").split()
