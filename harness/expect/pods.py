"""Conditions on pods. Each takes a pod, a workload (meaning all its pods), or `one_of` several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from harness.expect.condition import Condition, Observation
from harness.expect.failure import pod_status
from harness.expect.scheduling import scheduler_timeout, scheduler_verdict
from harness.expect.workloads import replicas_of, unfinished_rollout
from harness.history.state import State
from harness.kube.objects import (
    Json,
    dig,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from harness.kube.pods import PREEMPTION, disruption_of, is_finished, is_ready, node_of, preemption_nominee
from harness.kube.selectors import selects

_STRAGGLER_SECONDS = 5  # a preemptor can be bound while the scheduler is still deleting its last victim


@dataclass(frozen=True)
class OneOf:
    objects: tuple[Json, ...]


Pods = Json | OneOf


def one_of(first: Json, *more: Json) -> OneOf:
    """At least one of these pods, or of these workloads' pods."""
    return OneOf((first, *more))


def pods_of(state: State, obj: Json, *, deleted_too: bool = False) -> list[Json]:
    """The pod itself, or the pods that a workload selects."""
    if obj["kind"] == "Pod":
        seen = state.last_seen(obj) if deleted_too else state.current(obj)
        return [seen] if seen else []
    selector = obj["spec"]["selector"]
    if obj["kind"] in ("ReplicationController", "Service"):
        selector = {"matchLabels": selector}
    pods = state.all("Pod", namespace_of(obj), deleted_too=deleted_too)
    return [pod for pod in pods if selects(selector, labels_of(pod))]


def running(pods: Pods) -> Condition:
    """Ready, and not being deleted. For a workload: all the pods that it asks for, and its rollout done."""
    if isinstance(pods, dict) and pods["kind"] != "Pod":
        return _rolled_out(pods)

    def observe(state: State, pod: Json) -> Observation:
        saw = " ".join(
            filter(None, [pod_status(pod), scheduler_verdict(pod) and f"({scheduler_verdict(pod)})"])
        )
        if state.current(pod) is None:  # one that vanished during a gap was last seen Ready
            return Observation(False, f"gone, and was last {saw}" if is_ready(pod) else saw, impossible=True)
        return Observation(is_ready(pod), saw, _is_leaving(state, pod), scheduler_timeout(state, pod))

    return _each(pods, "is running", observe)


def ready_pods(workload: Json, *, at_least: int | None = None) -> Condition:
    """So many of a workload's pods, old or new, are Ready and staying; by default, as many as it asks for.
    Use it under `throughout` when the block edits the workload.
    """

    def observe(state: State) -> Observation:
        wanted = replicas_of(state.last_seen(workload) or workload) if at_least is None else at_least
        pods = pods_of(state, workload)
        count = sum(map(is_ready, pods))
        refusals = [timeout for pod in pods if (timeout := scheduler_timeout(state, pod))]
        asked = replicas_of(state.last_seen(workload) or workload) or 0
        blocked = bool(refusals) and asked - len(refusals) < (wanted or 0)
        holds = wanted is not None and count >= wanted
        return Observation(holds, f"{count} of {wanted} Ready", patience=max(refusals) if blocked else None)

    how_many = "all" if at_least is None else f"at least {at_least} of"
    return Condition(f"{how_many} the pods of {name_of(workload)} are Ready", observe, (workload,))


def _rolled_out(workload: Json) -> Condition:
    ready = ready_pods(workload)

    def observe(state: State) -> Observation:
        seen = ready.observe(state)
        latest = state.last_seen(workload) or workload
        if seen.holds and (unfinished := unfinished_rollout(latest, ready_too=True)):
            return Observation(False, f"{seen.saw}, but {unfinished}")
        return seen

    return replace(ready, observe=observe)


def scheduled(pods: Pods, *, on: Json | None = None) -> Condition:
    """Bound to a node. For a workload: all its pods exist, are up to date and are bound."""

    def observe(state: State, pod: Json) -> Observation:
        if node := node_of(pod):
            holds = on is None or node == name_of(on)
            return Observation(holds, f"bound to {node}", not holds, deleted=state.current(pod) is None)
        return Observation(False, pod_status(pod), _is_leaving(state, pod), scheduler_timeout(state, pod))

    bound = _each(pods, f"is bound to {name_of(on) if on else 'a node'}", observe)
    return _with_every_pod(bound, pods) if isinstance(pods, dict) and pods["kind"] != "Pod" else bound


def _with_every_pod(condition: Condition, workload: Json) -> Condition:
    """A controller makes its pods one after another, and the first must not speak for the rest."""

    def observe(state: State) -> Observation:
        seen = condition.observe(state)
        if not seen.holds:
            return seen
        latest = state.last_seen(workload) or workload
        wanted, ends = replicas_of(latest), workload["kind"] == "Job"
        made = sum(ends or not _is_leaving(state, pod) for pod in pods_of(state, workload))
        if wanted is None or made < wanted:
            return Observation(False, f"only {made} of {wanted} pods exist")
        unfinished = unfinished_rollout(latest, ready_too=False)
        return Observation(False, unfinished) if unfinished else seen

    return replace(condition, observe=observe)


def unschedulable(pods: Pods, *saying: str) -> Condition:
    """The scheduler has tried the pod, found no node, and nominated none."""

    def observe(state: State, pod: Json) -> Observation:
        verdict = scheduler_verdict(pod)
        if not verdict:
            return Observation(False, pod_status(pod), bool(node_of(pod)) or _is_leaving(state, pod))
        holds = all(words in verdict for words in saying)
        timeout, deleted = scheduler_timeout(state, pod), state.current(pod) is None
        return Observation(holds, f"unschedulable ({verdict})", patience=timeout, deleted=deleted)

    return _each(pods, " ".join(["is unschedulable", *(f'"{words}"' for words in saying)]), observe)


def nominated(pods: Pods, *, to: Json) -> Condition:
    """Unbound, and promised that node by preemption. A nomination to another ends the wait."""

    def observe(state: State, pod: Json) -> Observation:
        nominee = preemption_nominee(pod)
        holds = not node_of(pod) and nominee == name_of(to)
        elsewhere = not holds and bool(node_of(pod) or nominee)
        timeout, deleted = scheduler_timeout(state, pod), state.current(pod) is None
        binding = not (nominee or node_of(pod)) and dig(pod, "status", "nominatedNodeName")
        saw = f"being bound to {binding}, with no preemption" if binding else pod_status(pod)
        return Observation(holds, saw, elsewhere, timeout, deleted)

    return _each(pods, f"is nominated to {name_of(to)}", observe)


def untouched(first: Json, *more: Json) -> Condition:
    """Still there: not deleted, disrupted or finished. For a workload: every pod that it has had."""

    def observe(state: State, pod: Json) -> Observation:
        harmed = _is_leaving(state, pod) or bool(disruption_of(pod))
        return Observation(not harmed, pod_status(pod), impossible=harmed)

    condition = _each(first, "is untouched", observe)
    return condition & untouched(*more) if more else condition


def disrupted(pods: Pods, reason: str) -> Condition:
    """Marked `DisruptionTarget` for that reason, such as `EvictionByEvictionAPI`, and on its way out."""

    def observe(state: State, pod: Json) -> Observation:
        holds = disruption_of(pod) == reason and _is_leaving(state, pod)
        return Observation(holds, pod_status(pod), impossible=not holds and state.current(pod) is None)

    return _each(pods, f"is disrupted ({reason})", observe)


def preempted(pods: Pods, *, by: Json | None = None) -> Condition:
    """Deleted by the scheduler, which with `by` has named that pod or one of that workload's as the cause."""

    def observe(state: State, pod: Json) -> Observation:
        preemptors = pods_of(state, by, deleted_too=True) if by else []
        if disruption_of(pod) != PREEMPTION or not is_terminating(pod):
            timeout = max(filter(None, (scheduler_timeout(state, one) for one in preemptors)), default=None)
            if by and by["kind"] == "Pod" and any(map(node_of, preemptors)):
                return Observation(
                    False, f"{pod_status(pod)}, though {name_of(by)} is bound", patience=_STRAGGLER_SECONDS
                )
            return Observation(False, pod_status(pod), state.current(pod) is None, timeout)
        messages = [event.get("message", "") for event in state.events(pod, "Preempted")]
        named = by is None or any(uid_of(one) in state.preemptors.get(uid_of(pod), ()) for one in preemptors)
        return Observation(named, "; ".join(messages) or "preempted, with no event to name the cause")

    return _each(pods, f"is preempted by {name_of(by)}" if by else "is preempted", observe, also_about=by)


def preempts(pod: Json, *victims: Json) -> Condition:
    """The pod is bound, and these pods, with no others of their namespaces, were preempted first."""
    wanted = set(map(uid_of, victims))
    namespaces = {namespace_of(one) for one in (pod, *victims)}
    placed = scheduled(pod)

    def observe(state: State) -> Observation:
        gone = [
            one
            for namespace in namespaces
            for one in state.all("Pod", namespace, deleted_too=True)
            if disruption_of(one) == PREEMPTION and state.disrupted_since(one, pod)
        ]
        seen = placed.observe(state)
        uids = set(map(uid_of, gone))
        saw = f"{seen.saw}, having preempted {_names(gone)}"
        if not uids <= wanted or (seen.holds and uids != wanted):
            return Observation(False, saw, impossible=True)
        return seen._replace(saw=saw)

    return Condition(f"{name_of(pod)} is bound, having preempted {_names(victims)}", observe, (pod, *victims))


def _each(
    pods: Pods, predicate: str, observe: Callable[[State, Json], Observation], also_about: Json | None = None
) -> Condition:
    any_will_do = isinstance(pods, OneOf)
    objects = pods.objects if isinstance(pods, OneOf) else (pods,)
    fixed = all(obj["kind"] == "Pod" for obj in objects)  # a workload may yet make another pod
    for obj in objects:
        if "uid" not in obj["metadata"]:
            raise TypeError(f"{name_of(obj)} is only a manifest: pass what `create` or `start` returned")

    def observe_all(state: State) -> Observation:
        members = [pod for obj in objects for pod in pods_of(state, obj, deleted_too=True)]
        if not members:
            return Observation(False, f"no pod of {_names(objects)}")
        sights = [(name_of(pod), observe(state, pod)) for pod in members]
        holds = (any if any_will_do else all)(seen.holds for _, seen in sights)
        telling = [(name, seen) for name, seen in sights if seen.holds == holds]
        hopeless = [seen.impossible for _, seen in telling]
        impossible = not holds and (fixed and all(hopeless) if any_will_do else any(hopeless))
        timeout = max(filter(None, (seen.patience for _, seen in telling)), default=None)
        if any_will_do and not all(seen.impossible or seen.patience for _, seen in telling):
            timeout = None
        saw = "; ".join(f"{name} is {seen.saw}" for name, seen in telling[:3])
        return Observation(holds, saw, impossible, timeout, all(seen.deleted for _, seen in telling))

    subject = (
        f"one of {_names(objects)}"
        if any_will_do
        else _names(objects)
        if fixed
        else f"every pod of {_names(objects)}"
    )
    return Condition(f"{subject} {predicate}", observe_all, objects + ((also_about,) if also_about else ()))


def _is_leaving(state: State, pod: Json) -> bool:
    return is_terminating(pod) or is_finished(pod) or state.current(pod) is None


def _names(objects: Sequence[Json]) -> str:
    return ", ".join(sorted(map(name_of, objects))) or "nobody"
