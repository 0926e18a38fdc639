"""Where each workload stands, and whether its controller still has a move to make.

This follows the controllers' own arithmetic, but only to know when to stop waiting for them.
"""

import math
from dataclasses import dataclass, field

from harness.kube import placement
from harness.kube.nodes import CORDON_TAINT
from harness.kube.objects import Json, condition_of, dig, is_terminating, labels_of, name_of
from harness.kube.pods import is_finished, is_ready, node_of
from harness.kube.quantity import share
from harness.rehearse.findings import Ref
from harness.rehearse.simulation.view import View

DAEMON_GENERATION = "pod-template-generation"
STATEFUL_REVISION = "controller-revision-hash"
DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"


@dataclass
class Standing:
    wanted: int
    pods: list[Json]  # neither finished nor terminating
    outdated: list[Json] = field(default_factory=list)  # those that a rollout has yet to replace
    lacking: list[tuple[Json, int]] = field(default_factory=list)  # a controller, and how many pods it lacks
    busy: bool = False  # it has some other move

    @property
    def ready(self) -> int:
        return sum(map(is_ready, self.pods))


def standing_of(view: View, workload: Json) -> Standing:
    standing = _BY_KIND[workload["kind"]](view, workload)
    if workload["kind"] != "Job" and not cannot_create_replica_set(workload):
        standing.busy |= is_behind(workload)
    return standing


def is_behind(obj: Json) -> bool:
    return bool((dig(obj, "status", "observedGeneration") or 0) < obj["metadata"]["generation"])


def leeway(workload: Json, wanted: int) -> tuple[int, int]:
    """How many pods a rolling update may add, and how many it may do without."""
    strategy = dig(workload, "spec", "strategy") or dig(workload, "spec", "updateStrategy")
    rolling = dig(strategy, "rollingUpdate") or {}
    surge = share(rolling.get("maxSurge", 0), wanted)
    rounded = math.floor if workload["kind"] == "Deployment" else math.ceil
    unavailable = share(rolling.get("maxUnavailable", 0), wanted, rounded)
    return surge, min(unavailable if surge or unavailable else 1, wanted)


def cannot_create_replica_set(workload: Json) -> bool:
    return condition_of(workload, "Progressing").get("reason") == "ReplicaSetCreateError"


def _live(view: View, controller: Json) -> list[Json]:
    return [pod for pod in view.children(controller) if not (is_terminating(pod) or is_finished(pod))]


def _status(obj: Json, key: str) -> int:
    return int(dig(obj, "status", key) or 0)


def _replica_set(view: View, replica_set: Json) -> Standing:
    standing = Standing(replica_set["spec"]["replicas"], _live(view, replica_set))
    counts = _status(replica_set, "replicas"), _status(replica_set, "availableReplicas")
    standing.busy = (
        is_behind(replica_set)
        or counts != (len(standing.pods), standing.ready)
        or len(standing.pods) > standing.wanted
    )
    if len(standing.pods) < standing.wanted:
        standing.lacking.append((replica_set, standing.wanted - len(standing.pods)))
    return standing


def _deployment(view: View, deployment: Json) -> Standing:
    spec, sets = deployment["spec"], view.children(deployment)
    parts = [_replica_set(view, each) for each in sets]
    standing = Standing(spec["replicas"], [pod for part in parts for pod in part.pods])
    standing.lacking = [lack for part in parts for lack in part.lacking]
    standing.busy = any(part.busy for part in parts)
    if cannot_create_replica_set(deployment):
        standing.outdated = standing.pods
        standing.lacking.append((deployment, standing.wanted))
        return standing
    standing.busy |= _status(deployment, "replicas") != len(standing.pods)
    if spec.get("paused"):
        return standing

    revision = dig(deployment, "metadata", "annotations", DEPLOYMENT_REVISION)
    revisions = [dig(each, "metadata", "annotations", DEPLOYMENT_REVISION) for each in sets]
    new = parts[revisions.index(revision)] if revision and revision in revisions else None
    old = [part for part in parts if part is not new]
    standing.outdated = [pod for part in old for pod in part.pods]
    if spec["strategy"]["type"] == "Recreate":
        if any(is_terminating(pod) for each in sets for pod in view.children(each)):
            return standing
        standing.busy |= new is None or new.wanted != standing.wanted or any(part.wanted for part in old)
    else:
        standing.busy |= new is None or _can_roll_on(deployment, new, old)
    standing.busy |= new is not None and _status(deployment, "updatedReplicas") != len(new.pods)
    return standing


def _can_roll_on(deployment: Json, new: Standing, old: list[Standing]) -> bool:
    wanted = deployment["spec"]["replicas"]
    surge, unavailable = leeway(deployment, wanted)
    old_wanted = sum(part.wanted for part in old)
    if new.wanted > wanted or (new.wanted < wanted and new.wanted + old_wanted < wanted + surge):
        return True
    return old_wanted > 0 and old_wanted + new.ready > wanted - unavailable


def ordinals(stateful_set: Json) -> dict[str, int]:
    """The names of the pods that it wants, each with its position."""
    first = dig(stateful_set, "spec", "ordinals", "start") or 0
    return {f"{name_of(stateful_set)}-{first + n}": n for n in range(stateful_set["spec"]["replicas"])}


def _stateful_set(view: View, stateful_set: Json) -> Standing:
    spec, positions = stateful_set["spec"], ordinals(stateful_set)
    standing = Standing(spec["replicas"], _live(view, stateful_set))
    pods = {name_of(pod): pod for pod in standing.pods}
    members = [pods.get(name) for name in positions]
    updating: list[Json] = []
    if spec["updateStrategy"]["type"] == "RollingUpdate":
        partition = dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0
        updating = [pod for pod in reversed(members[partition:]) if pod]
        revision = dig(stateful_set, "status", "updateRevision")
        standing.outdated = [pod for pod in updating if labels_of(pod).get(STATEFUL_REVISION) != revision]
    if len(standing.pods) < len(view.children(stateful_set)):  # it goes on once that pod has gone
        return standing

    in_order = spec["podManagementPolicy"] == "OrderedReady"
    for pod in members:
        if pod is None:
            standing.lacking.append((stateful_set, members.count(None)))
            return standing
        if in_order and not is_ready(pod):
            return standing
    if surplus := [pod for name, pod in pods.items() if name not in positions]:
        standing.busy = not in_order or _can_remove_last(surplus)
    elif standing.outdated:
        standing.busy = all(map(is_ready, updating[: updating.index(standing.outdated[0])]))
    return standing


def _can_remove_last(surplus: list[Json]) -> bool:
    """An unready pod is removed only if it is the first such."""
    *earlier, last = sorted(surplus, key=lambda pod: int(name_of(pod).rpartition("-")[2]))
    return is_ready(last) or all(map(is_ready, earlier))


def _daemon_set(view: View, daemon_set: Json) -> Standing:
    template = daemon_set["spec"]["template"]["spec"]
    places = {name_of(node) for node in view.all("Node") if _wants_daemon(template, node)}
    standing = Standing(len(places), _live(view, daemon_set))
    standing.busy = _status(daemon_set, "desiredNumberScheduled") != len(places)
    by_node: dict[str | None, list[Json]] = {place: [] for place in places}
    for pod in standing.pods:
        place = placement.daemon_node(pod)
        node = view.node(place or "")
        if place in places:
            by_node[place].append(pod)
        else:  # the kubelets' turn clears a lost node, and a NoSchedule taint removes nothing
            standing.busy |= not placement.selects_node(template, node) if node else not node_of(pod)
    if len(standing.pods) < len(view.children(daemon_set)):
        return standing

    bare = sum(not pods for pods in by_node.values())
    rolling = daemon_set["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    if rolling and _status(daemon_set, "updatedNumberScheduled") < len(places):
        generation = view.template_generations.get(Ref.of(daemon_set))
        placed = [pod for pods in by_node.values() for pod in pods]
        standing.outdated = [pod for pod in placed if labels_of(pod).get(DAEMON_GENERATION) != generation]
    if standing.outdated:
        bare += _roll_daemons(daemon_set, standing, list(by_node.values()))
    if bare:
        standing.lacking.append((daemon_set, bare))
    return standing


def _roll_daemons(daemon_set: Json, standing: Standing, by_node: list[list[Json]]) -> int:
    """Note whether an old pod is about to go, and return how many surge pods are due."""
    surge, unavailable = leeway(daemon_set, standing.wanted)
    outdated = set(map(name_of, standing.outdated))
    if not surge:
        down = sum(not any(map(is_ready, pods)) for pods in by_node)
        standing.busy |= down < unavailable or not all(map(is_ready, standing.outdated))
        return 0
    doubled = [pods for pods in by_node if len(pods) > 1]
    standing.busy |= any(is_ready(pod) for pods in doubled for pod in pods if name_of(pod) not in outdated)
    return max(min(surge, len(outdated)) - len(doubled), 0)


def _wants_daemon(template: Json, node: Json) -> bool:
    barring = placement.barring_taints(template, node)
    return placement.selects_node(template, node) and all(
        taint["key"] == CORDON_TAINT["key"] for taint in barring
    )


def job_failure(job: Json) -> Json | None:
    conditions = (condition_of(job, kind) for kind in ("Failed", "FailureTarget"))
    return next((condition for condition in conditions if condition.get("status") == "True"), None)


def _job(view: View, job: Json) -> Standing:
    spec = job["spec"]
    idle = spec.get("suspend") or job_failure(job)
    wanted = 0 if idle else min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
    standing = Standing(wanted, _live(view, job))
    uncounted = len(view.children(job)) > len(standing.pods)
    standing.busy = uncounted or len(standing.pods) > wanted
    if len(standing.pods) < wanted:
        standing.lacking.append((job, wanted - len(standing.pods)))
    return standing


_BY_KIND = {
    "Deployment": _deployment,
    "ReplicaSet": _replica_set,
    "ReplicationController": _replica_set,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "Job": _job,
}
