"""Raising the workloads that are in distress, and letting the others back down (PS-48)."""

from collections.abc import Mapping

from harness.subjects.podscaler.cache.escalations import Escalations
from harness.subjects.podscaler.identity import BUILD_NAME, workload_of
from harness.subjects.podscaler.producer.prometheus import Series
from harness.subjects.podscaler.producer.queries import pod_labels_of
from harness.subjects.podscaler.resources import Resource


def escalation_key(series: Series) -> str:
    labels = pod_labels_of(series.labels)
    pod, container = series.labels.get("pod", ""), series.labels.get("container", "")
    return workload_of(labels, pod, container, is_build=BUILD_NAME in labels).escalation_key


def escalated(
    before: Escalations, distressed: Mapping[str, set[Resource]], *, highest: int, may_calm: bool
) -> Escalations:
    after: Escalations = {}
    for workload in before.keys() | distressed.keys():
        levels = before.get(workload, {})
        if workload in distressed:
            levels = levels | {name: min(levels.get(name, 0) + 1, highest) for name in distressed[workload]}
        elif may_calm:
            levels = {name: level - 1 for name, level in levels.items()}
        if remaining := {name: level for name, level in sorted(levels.items()) if level > 0}:
            after[workload] = remaining
    return after
