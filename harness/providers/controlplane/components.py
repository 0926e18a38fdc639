"""The command line and files of each control-plane component: our settings, with the profile's laid over."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.pki import Authority
from harness.providers.controlplane.identities import KUBELET_CLIENT, write_credential, write_kubeconfig
from harness.providers.profile import Profile
from harness.providers.registry import Home
from harness.providers.supervisor import Program
from harness.tools import pinned_prefix

SERVICE_RANGE = "10.96.0.0/16"
_API_SERVICE_ADDRESS = "10.96.0.1"
_API_SERVICE_NAMES = (
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
)

# etcd opens no port. It names its sockets like this, and only the owner of the home can reach them.
ETCD_SOCKET = "etcd-clients:0"
_ETCD_PEER_SOCKET = "etcd-peers:0"

_REQUESTS_PER_SECOND = 1000
# Start-up is mostly allocation, so collecting garbage less often trades a little memory for time.
_ENVIRONMENT = {"GOGC": "300"}


@dataclass(frozen=True, kw_only=True)
class ApiAddress:
    """Where the API server listens."""

    port: int
    host_port: int  # on the loopback of the host
    node_address: str | None = None  # at which real nodes reach it


@dataclass(frozen=True)
class Components:
    home: Home
    profile: Profile
    programs: Path  # the directory
    endpoint: ApiAddress
    authority: Authority

    def etcd(self) -> Program:
        clients, peers = f"unix://{ETCD_SOCKET}", f"unix://{_ETCD_PEER_SOCKET}"
        flags = {
            "data-dir": "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "enable-grpc-gateway": False,
            "unsafe-no-fsync": True,
            "heartbeat-interval": 50,  # a lone member still waits for one election
            "election-timeout": 250,
            "logger": "zap",
            "log-level": "warn",
        }
        return Program("etcd", [pinned_prefix("etcd") / "bin/etcd", *self.profile.etcd.arguments(flags)])

    def api_server(self) -> Program:
        node_address = self.endpoint.node_address
        hosts = [
            "127.0.0.1",
            "localhost",
            _API_SERVICE_ADDRESS,
            *_API_SERVICE_NAMES,
            *filter(None, [node_address]),
        ]
        pki = self.home.path / "pki"
        serving = write_credential(pki / "api-server", self.authority.issue("kube-apiserver", hosts=hosts))
        to_kubelets = write_credential(pki / "kubelet-client", self.authority.issue(KUBELET_CLIENT))
        proxy_authority = Authority.create("front-proxy")
        as_proxy = write_credential(pki / "front-proxy", proxy_authority.issue("front-proxy-client"))
        _, token_key = write_credential(pki / "service-accounts", Authority.create("service-accounts"))
        flags = {
            "etcd-servers": f"unix://{ETCD_SOCKET}",
            "bind-address": "0.0.0.0" if node_address else "127.0.0.1",
            "advertise-address": node_address or "127.0.0.1",
            "endpoint-reconciler-type": "master-count" if node_address else "none",
            "secure-port": self.endpoint.port,
            "permit-port-sharing": True,
            "permit-address-sharing": True,
            "tls-cert-file": serving[0],
            "tls-private-key-file": serving[1],
            "client-ca-file": pki / "ca.crt",
            "anonymous-auth": False,
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "allow-privileged": True,
            "service-cluster-ip-range": SERVICE_RANGE,
            "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
            "service-account-key-file": token_key,
            "service-account-signing-key-file": token_key,
            "kubelet-certificate-authority": pki / "ca.crt",
            "kubelet-client-certificate": to_kubelets[0],
            "kubelet-client-key": to_kubelets[1],
            "kubelet-preferred-address-types": "InternalIP",
            "requestheader-client-ca-file": self.home.write(
                "pki/front-proxy-ca.crt", proxy_authority.certificate
            ),
            "requestheader-allowed-names": "front-proxy-client",
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
            "proxy-client-cert-file": as_proxy[0],
            "proxy-client-key-file": as_proxy[1],
            "enable-aggregator-routing": True,
            "profiling": False,
        }
        if admission := self.profile.api_server.admission_configuration():
            flags["admission-control-config-file"] = self.home.write("admission.json", json.dumps(admission))
        return self._program("kube-apiserver", self.profile.api_server.arguments(flags))

    def scheduler(self) -> Program:
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {
                "kubeconfig": str(self.kubeconfig_for("kube-scheduler")),
                "qps": _REQUESTS_PER_SECOND,
                "burst": _REQUESTS_PER_SECOND,
            },
        }
        path = self.home.write("kube-scheduler.json", json.dumps(self.profile.scheduler.config(config)))
        return self._program(
            "kube-scheduler", self.profile.scheduler.arguments({"config": path, "secure-port": 0})
        )

    def controller_manager(self) -> Program:
        pki = self.home.path / "pki"
        flags = {
            "kubeconfig": self.kubeconfig_for("kube-controller-manager"),
            "secure-port": 0,
            "leader-elect": False,
            "use-service-account-credentials": True,
            "service-account-private-key-file": pki / "service-accounts.key",
            "root-ca-file": pki / "ca.crt",
            "kube-api-qps": _REQUESTS_PER_SECOND,
            "kube-api-burst": _REQUESTS_PER_SECOND,
            "flex-volume-plugin-dir": self.home.path / "volume-plugins",  # else it makes one in /usr
        }
        return self._program("kube-controller-manager", self.profile.controller_manager.arguments(flags))

    def kubeconfig_for(self, component: str) -> Path:
        return write_kubeconfig(
            self.home.path / f"pki/{component}.kubeconfig",
            cluster=self.home.name,
            server=f"https://127.0.0.1:{self.endpoint.port}",
            authority=self.authority,
            user=self.authority.issue(f"system:{component}"),
        )

    def _program(self, name: str, arguments: list[str]) -> Program:
        return Program(name, [self.programs / name, *arguments], _ENVIRONMENT)
