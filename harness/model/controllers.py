"""The workload controllers' arithmetic: how many pods each wants, and whether it has a move to make."""

import math
from dataclasses import dataclass, field
from typing import Protocol

from harness.kube.nodes import is_unreachable
from harness.kube.objects import Json, annotations_of, condition_of, dig, is_terminating, labels_of, name_of
from harness.kube.placement import daemon_node
from harness.kube.pods import is_finished, is_ready, node_of
from harness.kube.quantity import share
from harness.model.jobs import completion_index, failed_indexes, job_failure
from harness.model.node_filters import Filter, node_failures, selects_node

_UNSUCCESSFUL = {"Pending", "Running", "Failed"}
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
DAEMON_GENERATION = "pod-template-generation"
STATEFUL_REVISION = "controller-revision-hash"
DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"


class Objects(Protocol):
    def all(self, kind: str, /) -> list[Json]: ...

    def children(self, owner: Json, /) -> list[Json]: ...


@dataclass
class WorkloadStatus:
    wanted: int
    pods: list[Json]  # neither finished nor terminating
    outdated: list[Json] = field(default_factory=list)  # those that a rollout has yet to replace
    lacking: list[tuple[Json, int]] = field(default_factory=list)  # a controller, and how many pods it lacks
    busy: bool = False  # it has some other move

    @property
    def ready(self) -> int:
        return sum(map(is_ready, self.pods))


def workload_status(objects: Objects, workload: Json) -> WorkloadStatus:
    status = _BY_KIND[workload["kind"]](objects, workload)
    if workload["kind"] != "Job" and not cannot_create_replica_set(workload):
        status.busy |= is_behind(workload)
    return status


def is_behind(obj: Json) -> bool:
    return bool((dig(obj, "status", "observedGeneration") or 0) < obj["metadata"]["generation"])


def surge_and_unavailability(workload: Json, wanted: int) -> tuple[int, int]:
    """How many pods a rolling update may add, and how many it may do without."""
    strategy = dig(workload, "spec", "strategy") or dig(workload, "spec", "updateStrategy")
    rolling = dig(strategy, "rollingUpdate") or {}
    surge = share(rolling.get("maxSurge", 0), wanted)
    rounded = math.floor if workload["kind"] == "Deployment" else math.ceil
    unavailable = share(rolling.get("maxUnavailable", 0), wanted, rounded)
    return surge, min(unavailable if surge or unavailable else 1, wanted)


def cannot_create_replica_set(workload: Json) -> bool:
    return condition_of(workload, "Progressing").get("reason") == "ReplicaSetCreateError"


def _live(objects: Objects, controller: Json) -> list[Json]:
    return [pod for pod in objects.children(controller) if not (is_terminating(pod) or is_finished(pod))]


def _count(obj: Json, key: str) -> int:
    return int(dig(obj, "status", key) or 0)


def _replica_set(objects: Objects, replica_set: Json) -> WorkloadStatus:
    status = WorkloadStatus(replica_set["spec"]["replicas"], _live(objects, replica_set))
    counts = _count(replica_set, "replicas"), _count(replica_set, "availableReplicas")
    status.busy = (
        is_behind(replica_set)
        or counts != (len(status.pods), status.ready)
        or len(status.pods) > status.wanted
    )
    if len(status.pods) < status.wanted:
        status.lacking.append((replica_set, status.wanted - len(status.pods)))
    return status


def _deployment(objects: Objects, deployment: Json) -> WorkloadStatus:
    spec, sets = deployment["spec"], objects.children(deployment)
    parts = [_replica_set(objects, each) for each in sets]
    status = WorkloadStatus(spec["replicas"], [pod for part in parts for pod in part.pods])
    status.lacking = [lack for part in parts for lack in part.lacking]
    status.busy = any(part.busy for part in parts)
    if cannot_create_replica_set(deployment):
        status.outdated = status.pods
        status.lacking.append((deployment, status.wanted))
        return status
    status.busy |= _count(deployment, "replicas") != len(status.pods)
    if spec.get("paused"):
        return status

    revision = dig(deployment, "metadata", "annotations", DEPLOYMENT_REVISION)
    revisions = [dig(each, "metadata", "annotations", DEPLOYMENT_REVISION) for each in sets]
    new = parts[revisions.index(revision)] if revision and revision in revisions else None
    old = [part for part in parts if part is not new]
    status.outdated = [pod for part in old for pod in part.pods]
    if spec["strategy"]["type"] == "Recreate":
        if any(is_terminating(pod) for each in sets for pod in objects.children(each)):
            return status
        status.busy |= new is None or new.wanted != status.wanted or any(part.wanted for part in old)
    else:
        status.busy |= new is None or _can_roll_on(deployment, new, old)
    status.busy |= new is not None and _count(deployment, "updatedReplicas") != len(new.pods)
    return status


def _can_roll_on(deployment: Json, new: WorkloadStatus, old: list[WorkloadStatus]) -> bool:
    wanted = deployment["spec"]["replicas"]
    surge, unavailable = surge_and_unavailability(deployment, wanted)
    old_wanted = sum(part.wanted for part in old)
    if new.wanted > wanted or (new.wanted < wanted and new.wanted + old_wanted < wanted + surge):
        return True
    return old_wanted > 0 and old_wanted + new.ready > wanted - unavailable


def ordinals(stateful_set: Json) -> dict[str, int]:
    """The names of the pods that it wants, each with its position."""
    first = dig(stateful_set, "spec", "ordinals", "start") or 0
    return {f"{name_of(stateful_set)}-{first + n}": n for n in range(stateful_set["spec"]["replicas"])}


def _stateful_set(objects: Objects, stateful_set: Json) -> WorkloadStatus:
    spec, positions = stateful_set["spec"], ordinals(stateful_set)
    status = WorkloadStatus(spec["replicas"], _live(objects, stateful_set))
    pods = {name_of(pod): pod for pod in status.pods}
    members = [pods.get(name) for name in positions]
    updating: list[Json] = []
    if spec["updateStrategy"]["type"] == "RollingUpdate":
        partition = dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0
        updating = [pod for pod in reversed(members[partition:]) if pod]
        revision = dig(stateful_set, "status", "updateRevision")
        status.outdated = [pod for pod in updating if labels_of(pod).get(STATEFUL_REVISION) != revision]
    if len(status.pods) < len(objects.children(stateful_set)):  # it goes on once that pod has gone
        return status

    in_order = spec["podManagementPolicy"] == "OrderedReady"
    for pod in members:
        if pod is None:
            status.lacking.append((stateful_set, members.count(None)))
            return status
        if in_order and not is_ready(pod):
            return status
    if surplus := [pod for name, pod in pods.items() if name not in positions]:
        status.busy = not in_order or _can_remove_last(surplus)
    elif status.outdated:
        status.busy = all(map(is_ready, updating[: updating.index(status.outdated[0])]))
    return status


def _can_remove_last(surplus: list[Json]) -> bool:
    """An unready pod is removed only if it is the first such."""
    *earlier, last = sorted(surplus, key=lambda pod: int(name_of(pod).rpartition("-")[2]))
    return is_ready(last) or all(map(is_ready, earlier))


def _daemon_set(objects: Objects, daemon_set: Json) -> WorkloadStatus:
    template = daemon_set["spec"]["template"]["spec"]
    nodes = {name_of(node): node for node in objects.all("Node")}
    places = {name for name, node in nodes.items() if _wants_daemon(template, node)}
    status = WorkloadStatus(len(places), _live(objects, daemon_set))
    status.busy = _count(daemon_set, "desiredNumberScheduled") != len(places)
    by_node: dict[str | None, list[Json]] = {place: [] for place in places}
    for pod in status.pods:
        place = daemon_node(pod)
        node = nodes.get(place or "")
        if place in places:
            by_node[place].append(pod)
        else:  # a lost node's pods are not the controller's to clear, and a NoSchedule taint removes nothing
            status.busy |= not _selects(template, node) if node else not node_of(pod)
    if len(status.pods) < len(objects.children(daemon_set)):
        return status

    bare = sum(not pods for pods in by_node.values())
    rolling = daemon_set["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    if rolling and _count(daemon_set, "updatedNumberScheduled") < len(places):
        generation = annotations_of(daemon_set).get(TEMPLATE_GENERATION)
        placed = [pod for pods in by_node.values() for pod in pods]
        status.outdated = [pod for pod in placed if labels_of(pod).get(DAEMON_GENERATION) != generation]
    if status.outdated:
        bare += _roll_daemons(daemon_set, status, list(by_node.values()))
    if bare:
        status.lacking.append((daemon_set, bare))
    return status


def _roll_daemons(daemon_set: Json, status: WorkloadStatus, by_node: list[list[Json]]) -> int:
    """Note whether an old pod is about to go, and return how many surge pods are due."""
    surge, unavailable = surge_and_unavailability(daemon_set, status.wanted)
    outdated = set(map(name_of, status.outdated))
    if not surge:
        down = sum(not any(map(is_ready, pods)) for pods in by_node)
        status.busy |= down < unavailable or not all(map(is_ready, status.outdated))
        return 0
    doubled = [pods for pods in by_node if len(pods) > 1]
    status.busy |= any(is_ready(pod) for pods in doubled for pod in pods if name_of(pod) not in outdated)
    return max(min(surge, len(outdated)) - len(doubled), 0)


def _wants_daemon(template: Json, node: Json) -> bool:
    """The controller gives its pods a toleration for a cordon."""
    return _selects(template, node) and all(
        one.filter is Filter.CORDON for one in node_failures(template, node)
    )


def _selects(template: Json, node: Json) -> bool:
    return template.get("nodeName", name_of(node)) == name_of(node) and selects_node(template, node)


def _job(objects: Objects, job: Json) -> WorkloadStatus:
    spec = job["spec"]
    pods, succeeded = _live(objects, job), _count(job, "succeeded")
    idle = spec.get("suspend") or job_failure(job)
    # With no number of completions, one success means that no further pod is made.
    left = spec["completions"] - succeeded if "completions" in spec else len(pods) if succeeded else math.inf
    wanted = 0 if idle else int(min(spec["parallelism"], left - len(failed_indexes(job))))
    status = WorkloadStatus(wanted, pods)
    ending = [  # a finished pod keeps its finalizer until it has been counted
        pod
        for pod in objects.children(job)
        if is_terminating(pod) or (is_finished(pod) and pod["metadata"].get("finalizers"))
    ]
    if wanted and ending and "backoffLimitPerIndex" in spec:
        kept = _kept_until_replaced(job, pods, ending)
        ending = [pod for pod in ending if pod not in kept]
    failed = {name_of(node) for node in objects.all("Node") if is_unreachable(node)} if ending else set()
    stranded = [pod for pod in ending if node_of(pod) in failed]
    awaited = len(stranded) if spec.get("podReplacementPolicy") == "Failed" else 0
    uncounted = not awaited and any(pod["metadata"].get("finalizers") for pod in stranded)
    status.busy = uncounted or len(ending) > len(stranded) or len(status.pods) > wanted
    if (missing := wanted - len(status.pods) - awaited) > 0:
        status.lacking.append((job, missing))
    return status


def _kept_until_replaced(job: Json, live: list[Json], ending: list[Json]) -> list[Json]:
    """With backoffLimitPerIndex, a failed pod holds its index's count of failures until another has it."""
    stopping = sum(not is_finished(pod) for pod in ending)
    seen = [_count(job, key) for key in ("active", "ready", "terminating")]
    if seen != [len(live), sum(map(is_ready, live)), stopping]:
        return []  # the controller may yet fail the index instead
    taken = failed_indexes(job) | set(map(completion_index, live))
    phases = {"Failed"} if job["spec"].get("podReplacementPolicy") == "Failed" else _UNSUCCESSFUL
    return [pod for pod in ending if pod["status"]["phase"] in phases and completion_index(pod) not in taken]


_BY_KIND = {
    "Deployment": _deployment,
    "ReplicaSet": _replica_set,
    "ReplicationController": _replica_set,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
}
