"""The PromQL that the producer sends (PS-17, PS-18, PS-48)."""

import re
from collections.abc import Mapping, Sequence

from harness.subjects.podscaler import identity as label
from harness.subjects.podscaler.cache.usage import METRICS
from harness.subjects.podscaler.resources import Resource


def series_label(pod_label: str) -> str:
    """What kube-state-metrics calls a pod's label."""
    return "label_" + re.sub(r"[^a-zA-Z0-9]", "_", pod_label)


_CONTAINERS = '{container!="POD",container!=""}'
_SAMPLES: dict[Resource, str] = {
    "cpu": f"rate({METRICS['cpu']}{_CONTAINERS}[3m])",
    "memory": f"{METRICS['memory']}{_CONTAINERS}",
}
_BY_CI = f'{series_label(label.CREATED_BY_CI)}="true"'
_BY_PROW = f'{series_label(label.CREATED_BY_PROW)}="true",{series_label(label.PROW_JOB)}!=""'
_SELECTORS = {
    # The original says `org` here and `io` at admission. Fixing that would change what a cache holds.
    "prowjobs": f'{_BY_PROW},label_ci_openshift_org_rehearse=""',
    "pods": f'{_BY_CI},{series_label(label.STEP)}=""',
    "steps": f'{_BY_CI},{series_label(label.STEP)}!=""',
}
_SOURCE = (label.ORG, label.REPO, label.BRANCH, label.VARIANT, label.TARGET)
_PROW_SOURCE = (label.PROW_CONTEXT, label.PROW_ORG, label.PROW_REPO, label.PROW_BRANCH)
_CARRIED = {
    "prowjobs": (label.CREATED_BY_PROW, *_PROW_SOURCE, label.PROW_JOB, label.PROW_TYPE, label.MEASURED),
    "pods": (*_SOURCE, label.BUILD_NAME, label.RELEASE, label.APP, label.MEASURED),
    "steps": (*_SOURCE, label.STEP, label.MEASURED),
}
_POD_LABELS = {series_label(name): name for names in _CARRIED.values() for name in names}


def usage_query(family: str, resource: Resource) -> str:
    return _joined(_per_container(_SAMPLES[resource]), [_SELECTORS[family]], _CARRIED[family])


def is_same_query(one: str, other: str) -> bool:
    """Release 0.1 spaced its queries otherwise."""
    return "".join(one.split()) == "".join(other.split())


def distress_query(resource: Resource, throttle_threshold: float) -> str:
    """The containers that were killed for memory, or are throttled for CPU."""
    killed = _per_container('kube_pod_container_status_last_terminated_reason{reason="OOMKilled"}')
    throttled, periods = (
        _per_container(f"rate(container_cpu_cfs_{name}_total{_CONTAINERS}[1h])")
        for name in ("throttled_periods", "periods")
    )
    signal = (
        f"({killed} > 0)" if resource == "memory" else f"({throttled} / {periods} >= {throttle_threshold})"
    )
    return _joined(signal, [_BY_CI, _BY_PROW], (label.BUILD_NAME, label.PROW_JOB, label.STEP))


def pod_labels_of(series: Mapping[str, str]) -> dict[str, str]:
    return {_POD_LABELS[name]: value for name, value in series.items() if name in _POD_LABELS and value}


def _per_container(expression: str) -> str:
    return f"sum by {_listed(['namespace', 'pod', 'container'])} ({expression})"


def _listed(names: Sequence[str]) -> str:
    return "(\n    " + ",\n    ".join(names) + "\n  )"


def _joined(values: str, selectors: Sequence[str], carried: Sequence[str]) -> str:
    """The spacing is part of the cache's format: at any other, the original fetches everything again."""
    labels = list(map(series_label, carried))
    pods = " or ".join(f"kube_pod_labels{{{selector}}}" for selector in selectors)
    join = f"\n  * on(namespace,pod) \n  group_left{_listed(labels)}"
    return f"{values}{join} max by {_listed(['namespace', 'pod', *labels])} ({pods})"
