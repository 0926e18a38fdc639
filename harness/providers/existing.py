"""A cluster that somebody else runs, named by a kubeconfig. See docs/how-to/test-a-cluster.md."""

from contextlib import closing
from functools import cached_property
from pathlib import Path

import yaml

from harness.capability import Capability
from harness.errors import HarnessError, Unsupported
from harness.kube.api import Api
from harness.kube.nodes import lists_image
from harness.kube.objects import Json, annotations_of
from harness.kube.stress import STRESS_IMAGE
from harness.kube.transport import ApiError, ignoring
from harness.providers.base import ClusterRequest, RunningCluster

# An annotation on the nodes of our own clusters, because a kubelet takes half a minute to list a new image.
HOLDS_STRESS_IMAGE = "kube-harness.test/stress-image"

_SIMULATED = ("kube-harness.test/simulated", "kwok.x-k8s.io/node")  # annotations
_PRESSURES = (Capability.MEMORY_PRESSURE, Capability.DISK_PRESSURE, Capability.PID_PRESSURE)
_OUT_OF_REACH = {
    Capability.LOCAL_IMAGES: "the harness cannot put an image on the nodes of an existing cluster",
    Capability.CALLBACKS: "the API server of an existing cluster cannot call this machine",
    Capability.CLUSTER_NETWORK: "the pod network of an existing cluster cannot be entered from here",
    Capability.COMPONENT_CONTROL: "the harness does not run the control plane of an existing cluster",
    Capability.NODE_CONTROL: "the harness does not run the nodes of an existing cluster",
}
_NO_STRESS_IMAGE = (
    "this cluster's nodes have no stress image: push the one from `kube-harness image stress` "
    "to a registry, and name it with --cluster-stress-image"
)


class ExistingCluster(RunningCluster):
    provider = "existing"

    def __init__(self, request: ClusterRequest, kubeconfig: Path, context: str, nodes: list[Json]) -> None:
        self.kubeconfig = kubeconfig
        self.name = self.context = context
        self.simulated = any(annotations_of(node).keys() & _SIMULATED for node in nodes)
        self._disposable = request.disposable
        self._given_image = request.stress_image
        self._preloaded = any(map(_holds_stress_image, nodes))

    @cached_property
    def stress_image(self) -> str:  # type: ignore[override]
        if self._given_image or self._preloaded or self.simulated:
            return self._given_image or STRESS_IMAGE
        raise Unsupported(_NO_STRESS_IMAGE)

    def lacks(self, capability: Capability) -> str | None:
        if capability in _OUT_OF_REACH:
            return _OUT_OF_REACH[capability]
        if capability in (Capability.CLUSTER_WIDE, *_PRESSURES) and not self._disposable:
            return "this could disturb other people's pods; if there are none, pass --cluster-disposable"
        if capability is Capability.CLUSTER_WIDE:
            return None
        if self.simulated:
            return "this cluster has simulated nodes"
        if capability is Capability.NEGATIVE_OOM_SCORE and self._preloaded:
            return "these nodes are nested in another machine, which may not let them lower an OOM score"
        return None if self._given_image or self._preloaded else _NO_STRESS_IMAGE

    def down(self) -> None:
        """The cluster is not ours, and each scenario has removed its own objects."""


def start(request: ClusterRequest) -> ExistingCluster:
    if request.kubeconfig is None:
        raise HarnessError(
            "the existing provider needs --cluster-kubeconfig FILE; it never falls back on ~/.kube/config"
        )
    if request.profile or request.node_image:
        raise HarnessError("a profile or a node image cannot be applied to an existing cluster: leave it out")
    kubeconfig = request.kubeconfig.absolute()
    with closing(Api(kubeconfig, request.context)) as api:
        # Settled now, so that a `kubectl config use-context` cannot send the run or its undoing elsewhere.
        context = request.context or str(yaml.safe_load(kubeconfig.read_bytes())["current-context"])
        _check_credentials(api, f"context {context!r} of {kubeconfig}")
        _check_version(api, request.version)
        return ExistingCluster(request, kubeconfig, context, _visible_nodes(api))


def _check_credentials(api: Api, whose: str) -> None:
    try:
        api.request("GET", "/api")  # open to every user, but unlike /version not to a stranger
    except ApiError as error:
        if error.status == 401 or '"system:anonymous"' in error.message:
            raise HarnessError(
                f"the cluster refuses the credentials of {whose}; they may have expired, so log in again"
            ) from None
        raise HarnessError(f"{whose} does not lead to a working API server: {error}") from None
    except ValueError:
        raise HarnessError(f"{whose} leads to a server that is not a Kubernetes API server") from None


def _check_version(api: Api, wanted: str | None) -> None:
    running = api.version_text
    if wanted and not f"{wanted.removeprefix('v')}.".startswith(f"{running}."):
        raise HarnessError(f"this cluster runs Kubernetes {running}, not {wanted}: leave the version out")


def _visible_nodes(api: Api) -> list[Json]:
    with ignoring(forbidden=True):
        return api.list("Node")
    return []


def _holds_stress_image(node: Json) -> bool:
    return lists_image(node, STRESS_IMAGE) or annotations_of(node).get(HOLDS_STRESS_IMAGE) == STRESS_IMAGE
