"""The status that a kubelet would report for a pod whose containers are in given states."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from harness.kube.objects import Json, condition_of, dig, has_condition


class Container(NamedTuple):
    ready: bool = True
    exit_code: int | None = None
    crash_looping: bool = False


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def disruption_patch(reason: str) -> Json:
    """Marks a pod for removal. The disruption controller would clear an undated mark at once, as stale."""
    mark = {"type": "DisruptionTarget", "status": "True", "reason": reason}
    return {"status": {"conditions": [mark | {"lastTransitionTime": timestamp(time.time())}]}}


def collection_patch(*, unready_since: float) -> Json:
    """Fails a pod whose node has gone. No kubelet is left to give its containers exit codes."""
    unready = {"type": "Ready", "status": "False", "lastTransitionTime": timestamp(unready_since)}
    marks = disruption_patch("DeletionByPodGC")["status"]["conditions"]
    return {"status": {"phase": "Failed", "conditions": [*marks, unready]}}


def gates_open(pod: Json) -> bool:
    gates = pod["spec"].get("readinessGates") or ()
    return all(has_condition(pod, gate["conditionType"]) for gate in gates)


def status_patch(pod: Json, containers: Mapping[str, Container], now: float) -> Json:
    """A strategic merge patch, which leaves the conditions that others wrote. It fits this pod's uid only."""
    stamp = timestamp(now)
    started = dig(pod, "status", "startTime") or stamp
    phase = _phase(containers)
    all_ready = all(container.ready for container in containers.values())
    conditions = {
        "PodScheduled": True,
        "Initialized": True,
        "PodReadyToStartContainers": phase == "Running",
        "ContainersReady": all_ready,
        "Ready": all_ready and gates_open(pod),
    }

    def statuses(group: str) -> list[Json]:
        return [
            _container_status(spec, containers.get(spec["name"]) or _initialiser(spec, phase), started, stamp)
            for spec in pod["spec"].get(group) or ()
        ]

    return {
        "metadata": {"uid": pod["metadata"]["uid"]},
        "status": {
            "phase": phase,
            "startTime": started,
            "conditions": [
                {"type": kind, "status": str(holds), "lastTransitionTime": stamp}
                for kind, holds in conditions.items()
                if condition_of(pod, kind).get("status") != str(holds)
            ],
            "initContainerStatuses": statuses("initContainers"),
            "containerStatuses": statuses("containers"),
        },
    }


def _phase(containers: Mapping[str, Container]) -> str:
    if any(container.exit_code is None for container in containers.values()):
        return "Running"
    return "Failed" if any(container.exit_code for container in containers.values()) else "Succeeded"


def _initialiser(spec: Json, phase: str) -> Container:
    """A sidecar runs as long as its pod; any other init container is done at once."""
    if spec.get("restartPolicy") == "Always" and phase == "Running":
        return Container()
    return Container(ready=phase == "Running", exit_code=0)


def _container_status(spec: Json, container: Container, started: str, now: str) -> Json:
    state: Json
    if container.crash_looping:
        state = {"waiting": {"reason": "CrashLoopBackOff"}}
    elif container.exit_code is None:
        state = {"running": {"startedAt": started}}
    else:
        reason = "Error" if container.exit_code else "Completed"
        ending = {"exitCode": container.exit_code, "reason": reason, "startedAt": started, "finishedAt": now}
        state = {"terminated": ending}
    return {
        "name": spec["name"],
        "image": spec.get("image", ""),
        "imageID": "",
        "ready": container.ready,
        "started": "running" in state,
        "restartCount": 0,
        "state": state,
    }
