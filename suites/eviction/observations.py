"""Conditions and readings that only the eviction tests need."""

from harness import Condition, Observation, containing, has
from suites.objects import (
    condition_of,
    dig,
    disruption_of,
    is_finished,
    merged,
    name_of,
    namespace_of,
    revision_of,
)

from .settings import SHORTAGES, seconds_between


def bound(manifest, node):
    """Past the scheduler, so that only the kubelet has a say."""
    return merged(manifest, {"spec": {"nodeName": name_of(node)}})


def under_pressure(node, resource, **fields):
    return has(
        node, status={"conditions": [{"type": SHORTAGES[resource].condition, "status": "True", **fields}]}
    )


def relieved(node, resource):
    return has(node, status={"conditions": [{"type": SHORTAGES[resource].condition, "status": "False"}]})


def tainted(node, resource):
    return has(node, spec={"taints": [{"key": SHORTAGES[resource].taint, "effect": "NoSchedule"}]})


def last_transition(state, node, resource):
    return condition_of(state.current(node), SHORTAGES[resource].condition)["lastTransitionTime"]


def evicted(pod, *saying):
    """Ended by the kubelet. Stress pods exit with 143, so they cannot pass for having succeeded."""
    fields = has(pod, status={"phase": "Failed", "reason": "Evicted"})
    for words in saying:
        fields &= has(pod, status={"message": containing(words)})

    def observe(state):
        seen = state.last_seen(pod) or pod
        holds = fields.observe(state).holds
        saw = ": ".join(filter(None, [_phase(seen), dig(seen, "status", "message")]))
        return Observation(
            holds, f"{name_of(pod)} is {saw}", not holds and seen["status"]["phase"] == "Failed"
        )

    return Condition(
        " ".join([f"{name_of(pod)} is evicted", *(f'"{words}"' for words in saying)]), observe, (pod,)
    )


def _phase(pod):
    status = pod["status"]
    causes = filter(None, [status.get("reason"), disruption_of(pod)])
    return " ".join([status["phase"], *(f"({cause})" for cause in causes)])


def admitted(pod):
    """The kubelet has taken the pod on, though it may evict it later."""

    def observe(state):
        seen = state.last_seen(pod) or pod
        holds = bool(dig(seen, "status", "containerStatuses"))
        saw = dig(seen, "status", "message") or _phase(seen)
        return Observation(holds, f"{name_of(pod)}: {saw}", "The node had condition" in saw)

    return Condition(f"the kubelet admits {name_of(pod)}", observe, (pod,))


def eviction_events(state, pod):
    """Those of every pod in this one's namespace, in the order of the kubelet's decisions."""
    events = [one for one in state.all("Event", namespace_of(pod)) if one.get("reason") == "Evicted"]
    return sorted(events, key=revision_of)


def killed_by_kernel(pod):
    statuses = dig(pod, "status", "containerStatuses") or ()
    ends = [
        dig(status, state, "terminated", "reason") for status in statuses for state in ("state", "lastState")
    ]
    # A victim whose container was removed is given a restart that never happened.
    restarted = not is_finished(pod) and any(status["restartCount"] for status in statuses)
    return "OOMKilled" in ends or (restarted and not disruption_of(pod))


def time_of_death(state, pod):
    """The kubelet may remove a victim's container before it has read when that ended."""
    pod = state.last_seen(pod)
    finished = dig(pod["status"]["containerStatuses"][0], "state", "terminated", "finishedAt")
    return finished or condition_of(pod, "Ready")["lastTransitionTime"]


def time_of_eviction(state, pod):
    return state.events(pod, "Evicted")[0]["firstTimestamp"]


def time_to_die(state, pod):
    """Seconds from the kubelet's decision until the container had ended, by the node's own clock."""
    return seconds_between(time_of_eviction(state, pod), time_of_death(state, pod))


def expect_logged(cluster, expect, pod, *saying):
    """Wait for the words to appear in the pod's log, and give the log."""
    __tracebackhide__ = True

    def read():
        log = cluster.api.logs(pod)
        assert all(words in log for words in saying), f"the log is {log!r}"
        return log

    return expect.retrying(f"{name_of(pod)} logs {' and '.join(saying)}", read, within=30)
