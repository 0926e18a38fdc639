"""What keeps a scenario harmless, and its verdicts fair, on a cluster that somebody else runs."""

import json
from dataclasses import replace

from harness.capability import Capability
from harness.cluster.scenario import Scenario
from harness.errors import HarnessError, Unsupported
from harness.expect.condition import Condition, Observation
from harness.expect.pods import pods_of
from harness.history.state import State
from harness.kube.objects import Json, condition_of, dig, name_of, namespace_of

_FIELDS_THAT_LET_A_POD_PREEMPT = ("priorityClassName", "schedulerName", "nodeName", "$patch")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName")


class UnusableImage(HarnessError):
    """No later test would fare better, so this ends the run."""


def guard_change(scenario: Scenario, obj: Json, change: Json | None = None) -> None:
    """Skip rather than touch a stranger's object, or undo what made one of our own harmless."""
    is_ours = (namespace_of(obj) or "").startswith(scenario.unique(""))
    if not is_ours or any(f'"{field}"' in json.dumps(change) for field in _FIELDS_THAT_LET_A_POD_PREEMPT):
        scenario.require(Capability.CLUSTER_WIDE)


def unless_hindered(started: Condition, obj: Json, scenario: Scenario) -> Condition:
    """The same condition, but a lack of capacity or of the image is not held against the cluster."""

    def observe(state: State) -> Observation:
        for pod in pods_of(state, obj):
            _refuse_unusable_image(pod, scenario)
            placement = condition_of(pod, "PodScheduled")
            if scenario.is_shared and placement.get("reason") == "Unschedulable":
                raise Unsupported(
                    f"the cluster has no capacity for {name_of(pod)}: {placement.get('message')}"
                )
        return started.observe(state)

    return replace(started, observe=observe)


def _refuse_unusable_image(pod: Json, scenario: Scenario) -> None:
    for status in dig(pod, "status", "containerStatuses") or ():
        waiting = dig(status, "state", "waiting") or {}
        if waiting.get("reason") in _PULL_FAILURES and status["image"] == scenario.running.stress_image:
            raise UnusableImage(f"the nodes cannot pull {status['image']}: {waiting.get('message')}")
