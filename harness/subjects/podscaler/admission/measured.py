"""Measured pods run apart and with more CPU, to show what they use when free to (PS-43 to PS-46)."""

import random
from collections.abc import Mapping
from functools import reduce
from operator import add

from harness.subjects.podscaler.admission.pod import Pod
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.identity import MEASURED, WORKLOAD_CLASS
from harness.subjects.podscaler.resources import CPU_LIMIT, CPU_REQUEST, approximately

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
    boosted = [container.amounts for container in pod.containers if CPU_REQUEST in container.amounts]
    # `sum` rounds otherwise from Python 3.12 on.
    total = reduce(add, (approximately("cpu", amounts[CPU_REQUEST]) for amounts in boosted), 0.0)
    # A ceiling of nothing would take the requests away altogether (PS-60).
    if total <= 0 or ceiling <= 0:
        return
    share = min(1, ceiling / (total * policy.measured_boost))

    def grown(amount: int) -> int:
        return int(approximately("cpu", amount) * policy.measured_boost * share * 1000)

    for amounts in boosted:
        if amounts[CPU_REQUEST] > 0:
            amounts[CPU_REQUEST] = max(1, grown(amounts[CPU_REQUEST]))
        if CPU_LIMIT in amounts:
            amounts[CPU_LIMIT] = max(amounts[CPU_REQUEST], grown(amounts[CPU_LIMIT]))


def cap_boosted(pod: Pod, policy: Policy) -> None:
    """A boosted pod keeps its CPU, up to the most that a boost could have given it."""
    highest = int(policy.caps["cpu"] * policy.measured_boost)
    for container in pod.all_containers:
        for field in container.amounts.keys() & {CPU_REQUEST, CPU_LIMIT}:
            container.amounts[field] = min(container.amounts[field], highest)
