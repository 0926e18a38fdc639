"""What happens to a pod, in order."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from harness.kube import Json
from harness.subjects.podscaler import goflags, log
from harness.subjects.podscaler.admission import measured
from harness.subjects.podscaler.admission.history import History
from harness.subjects.podscaler.admission.pod import Pod
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.admission.rehearsal import REHEARSAL, rehearsed_labels
from harness.subjects.podscaler.admission.sizing import Sizing, Underrequest
from harness.subjects.podscaler.admission.validity import keep_valid
from harness.subjects.podscaler.identity import (
    BRANCH,
    BUILD_NAME,
    CREATED_BY_CI,
    ORG,
    REPO,
    TARGET,
    VARIANT,
    key_of,
    workload_of,
)
from harness.subjects.podscaler.resources import CPU_REQUEST, FIELDS, MEMORY_LIMIT, MEMORY_REQUEST

OPT_OUT = "ci-workload-autoscaler.openshift.io/scale"
HIGH_PRIORITY = "high-priority-nonpreempting"

_LOOKUP_TIMEOUT = 3.0  # the API server waits for 5 s


class Denied(Exception):
    pass


class Surroundings(Protocol):
    smallest_nodes: Mapping[str, int]  # whole cores, by workload class

    async def build_labels(self, namespace: str, name: str) -> Mapping[str, str]:
        """Raises OSError."""


@dataclass(frozen=True)
class Scaler:
    policy: Policy
    history: History
    surroundings: Surroundings
    report: Callable[[Underrequest], None]

    async def patch(self, pod: Pod) -> list[Json]:
        if not _wants_scaling(pod):
            return []
        try:
            if BUILD_NAME in pod.annotations:
                await self._take_build_labels(pod)
            if REHEARSAL in pod.labels:
                pod.labels |= await asyncio.to_thread(rehearsed_labels, pod)
        except (OSError, ValueError) as error:
            log.warning("Could not identify a pod; leaving it alone.", name=pod.name, error=log.cause(error))
            return []
        self._resize(pod)
        return pod.patch()

    async def _take_build_labels(self, pod: Pod) -> None:
        """PS-10. The Build itself is never changed, and its own opt-out does not count (PS-9)."""
        async with asyncio.timeout(_LOOKUP_TIMEOUT):
            labels = await self.surroundings.build_labels(pod.namespace, pod.annotations[BUILD_NAME])
        for name in (ORG, REPO, BRANCH, VARIANT, TARGET):
            if name in labels and name not in pod.labels:
                pod.labels |= {name: labels[name], CREATED_BY_CI: "true"}

    def _resize(self, pod: Pod) -> None:
        policy = self.policy
        is_measured = measured.choose(pod, policy)
        is_boosted = is_measured and measured.is_boosted(pod)
        for container in pod.all_containers:
            workload = workload_of(
                pod.labels, pod.name, container.name, is_build=BUILD_NAME in pod.annotations
            )
            Sizing(
                policy=policy,
                pod_name=pod.name,
                container=container,
                fields=(MEMORY_REQUEST, MEMORY_LIMIT) if is_boosted else FIELDS,
                workload=workload,
                measured=is_measured,
                recommended=self.history.recommendations(key_of(pod.labels, pod.name, container.name)),
                levels=self.history.levels(workload),
                report=self.report,
            ).apply()
        if is_boosted:
            measured.cap_boosted(pod, policy)
        elif is_measured:
            measured.boost(pod, policy, self.surroundings.smallest_nodes)
        keep_valid(pod)
        if max(c.amounts.get(CPU_REQUEST, 0) for c in pod.all_containers) >= policy.high_priority_cpu:
            pod.set_priority_class(HIGH_PRIORITY)  # PS-47


def _wants_scaling(pod: Pod) -> bool:
    """PS-7, PS-8."""
    try:
        return goflags.boolean(pod.annotations.get(OPT_OUT, "true"))
    except ValueError:
        raise Denied(f"the annotation {OPT_OUT} must be true or false") from None
