"""What is left to do once kind has finished: the parts of a profile that its configuration cannot say."""

from collections.abc import Callable

from harness.errors import HarnessError
from harness.kube.api import Api
from harness.kube.nodes import mirrors_a_condition, taints_of
from harness.kube.objects import Json, controller_of, dig, has_condition, is_terminating, labels_of, name_of
from harness.polling import UNHURRIED, wait_until
from harness.providers.existing import HOLDS_STRESS_IMAGE
from harness.providers.kind.engine import Engine
from harness.providers.profile import Profile

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def await_registration(api: Api, count: int, look_for_crashes: Callable[[], None]) -> None:
    """kubeadm is done with a node a moment before its kubelet registers it."""

    def absent() -> list[str]:
        missing = count - len(api.list("Node"))
        return [f"{missing} of {count} nodes"] if missing > 0 else []

    _await_none(absent, "the nodes to register", look_for_crashes)


def containers_by_node(api: Api) -> dict[str, str]:
    """kind gives each node the provider id kind://ENGINE/CLUSTER/CONTAINER."""
    return {name_of(node): node["spec"]["providerID"].rpartition("/")[2] for node in api.list("Node")}


def control_planes(api: Api) -> list[str]:
    return [name_of(node) for node in api.list("Node") if _CONTROL_PLANE in labels_of(node)]


def confine_memory(engine: Engine, profile: Profile, containers: dict[str, str]) -> str | None:
    """Hold each worker to the memory that it claims. The answer is why that could not be done."""
    if profile.kind_configuration is not None:
        return f"the nodes of a plain kind configuration ({profile.name}) claim all of the host's memory"
    if engine.rootless:
        return f"rootless {engine.program} cannot give a node a memory size of its own"
    try:
        for node in profile.nodes:
            limits = (f"--memory={node.memory}", f"--memory-swap={node.memory}")
            engine.run("update", *limits, containers[node.name])
    except HarnessError as error:
        return f"the nodes' memory cannot be limited: {error}"
    return None


def finish_profile(api: Api, profile: Profile, stress_image: str) -> None:
    for node in profile.nodes:
        # Done here because a kubelet may not give itself labels such as node-role.kubernetes.io/worker.
        marks = {"labels": dict(node.labels), "annotations": {HOLDS_STRESS_IMAGE: stress_image}}
        api.patch(api.get("Node", node.name), {"metadata": marks})
    for argument in profile.kube_proxy.arguments():
        change = {"op": "add", "path": "/spec/template/spec/containers/0/command/-", "value": argument}
        api.patch(api.get("DaemonSet", "kube-proxy", "kube-system"), [change], style="json")
    _keep_add_ons_off_workers(api)


def _keep_add_ons_off_workers(api: Api) -> None:
    """On a worker, CoreDNS and the storage provisioner would take room and be evicted along with our pods."""
    placement = {
        "nodeSelector": {_CONTROL_PLANE: ""},
        "tolerations": [{"key": _CONTROL_PLANE, "operator": "Exists"}],
    }
    for add_on in api.list("Deployment"):
        pods = [pod for pod in api.list("Pod") if name_of(pod).startswith(f"{name_of(add_on)}-")]
        placed = [pod for pod in pods if pod["spec"].get("nodeName") in control_planes(api)]
        if len(placed) < add_on["spec"]["replicas"]:  # they usually land there before a worker joins
            api.patch(add_on, {"spec": {"template": {"spec": placement}}})


def await_readiness(api: Api, profile: Profile, look_for_crashes: Callable[[], None]) -> None:
    workers = {node.name for node in profile.nodes}

    def latecomers() -> list[str]:
        nodes = [node for node in api.list("Node") if not _takes_pods(node)]
        pods = [pod for pod in api.list("Pod") if not _has_settled(pod, workers)]
        return [name_of(obj) for obj in nodes + pods]

    _await_none(latecomers, "nodes and pods to be ready", look_for_crashes)


def _await_none(late: Callable[[], list[str]], what: str, look_for_crashes: Callable[[], None]) -> None:
    wait_until(
        lambda: not late(), what, look_for_crashes, lambda: f"; late: {', '.join(late())}", pace=UNHURRIED
    )


def _takes_pods(node: Json) -> bool:
    return has_condition(node, "Ready") and not any(map(mirrors_a_condition, taints_of(node)))


def _has_settled(pod: Json, workers: set[str]) -> bool:
    if dig(controller_of(pod), "kind") == "ReplicaSet" and pod["spec"].get("nodeName") in workers:
        return False  # an add-on that has yet to move
    return has_condition(pod, "Ready") or is_terminating(pod)
