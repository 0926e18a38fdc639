"""Measured pods run apart and with more CPU, to show what they use when free to (PS-43 to PS-46)."""

import random
from collections.abc import Mapping

from harness.subjects.podscaler.admission.pod import Pod
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.identity import MEASURED, WORKLOAD_CLASS
from harness.subjects.podscaler.resources import CPU_LIMIT, CPU_REQUEST

_HIGHEST_CEILING = 10
_AWAY_FROM_UNMEASURED = {
    "labelSelector": {"matchExpressions": [{"key": MEASURED, "operator": "In", "values": ["false"]}]},
    "namespaceSelector": {},
    "topologyKey": "kubernetes.io/hostname",
}


def choose(pod: Pod, policy: Policy) -> bool:
    """Decide whether the pod is measured, and label it so."""
    if not policy.percentage_measured:
        return False
    if MEASURED in pod.labels:
        measured = pod.labels[MEASURED] == "true"
    else:
        measured = random.random() * 100 < policy.percentage_measured
    pod.labels[MEASURED] = "true" if measured else "false"
    return measured


def is_boosted(pod: Pod) -> bool:
    """The anti-affinity term comes with the boost, so it marks a pod that has been here before (PS-59)."""
    return _AWAY_FROM_UNMEASURED in pod.anti_affinity_terms()


def boost(pod: Pod, policy: Policy, smallest_nodes: Mapping[str, int]) -> None:
    pod.add_anti_affinity(_AWAY_FROM_UNMEASURED)
    ceiling = _HIGHEST_CEILING
    if (cores := smallest_nodes.get(pod.labels.get(WORKLOAD_CLASS, ""))) is not None:
        ceiling = min(ceiling, cores - policy.reserved_cores)
    boosted = [container.amounts for container in pod.containers if container.amounts.get(CPU_REQUEST, 0) > 0]
    # A ceiling of nothing would take the requests away altogether (PS-60).
    if not boosted or ceiling <= 0:
        return
    growth = policy.measured_boost
    share = min(1, ceiling * 1000 / (sum(amounts[CPU_REQUEST] for amounts in boosted) * growth))
    for amounts in boosted:
        amounts[CPU_REQUEST] = max(1, int(amounts[CPU_REQUEST] * growth * share))
        if CPU_LIMIT in amounts:
            amounts[CPU_LIMIT] = max(amounts[CPU_REQUEST], int(amounts[CPU_LIMIT] * growth * share))


def cap_boosted(pod: Pod, policy: Policy) -> None:
    """A boosted pod keeps its CPU, up to the most that a boost could have given it."""
    highest = int(policy.caps["cpu"] * policy.measured_boost)
    for container in pod.all_containers:
        for field in container.amounts.keys() & {CPU_REQUEST, CPU_LIMIT}:
            container.amounts[field] = min(container.amounts[field], highest)
