"""Which rule holds in which version of Kubernetes. A rule that is not here holds in all that we support."""

import re
from enum import StrEnum

Version = tuple[int, int]  # major and minor

SUPPORTED = ("1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37")
TESTED = ("1.31", "1.32", "1.33", "1.34", "1.36")  # the suites have run on these; the rest were only read
DEFAULT: Version = (1, 34)


class Rule(StrEnum):
    """As Kubernetes comes, with no feature gate changed."""

    since: Version

    def __new__(cls, name: str, minor: int = 0) -> "Rule":
        rule = str.__new__(cls, name)
        rule._value_, rule.since = name, (1, minor)
        return rule

    # The API server knows a pod's own `resources`, though it drops them.
    POD_LEVEL_FIELD = "pod-level-field", 32
    # A soft eviction gives a pod its own grace period, where that is under the kubelet's cap.
    OWN_EVICTION_GRACE = "own-eviction-grace", 32
    # The scheduler has the gate SchedulerAsyncPreemption.
    ASYNC_PREEMPTION_GATE = "async-preemption-gate", 32
    # A node's change sends a waiting pod round again even if the node has too few resources for it.
    QUEUEING_HINTS = "queueing-hints", 32
    MUTATING_POLICIES_ALPHA = "mutating-policies-alpha", 32
    # A sleep of no seconds, any printable name of a variable and `_` in a search domain are all accepted.
    RELAXED_VALIDATION = "relaxed-validation", 33
    # A pod that requests nothing gets no score for balance.
    BEST_EFFORT_NOT_BALANCED = "best-effort-not-balanced", 33
    IN_PLACE_RESIZE = "in-place-resize", 33
    # A quota may be scoped by VolumeAttributesClass.
    VOLUME_ATTRIBUTES_SCOPE = "volume-attributes-scope", 33
    VOLUME_ATTRIBUTES_CLASSES = "volume-attributes-classes", 34
    POD_LEVEL_RESOURCES = "pod-level-resources", 34
    RESOURCE_CLAIMS = "resource-claims", 34
    MUTATING_POLICIES_BETA = "mutating-policies-beta", 34
    # The scheduler reserves a sidecar's host ports.
    SIDECAR_HOST_PORTS = "sidecar-host-ports", 34
    # A pod whose volumes are being bound is nominated to its node, as a preemptor is.
    NOMINATED_WHILE_BINDING = "nominated-while-binding", 35
    # A victim that is terminating is left alone. If all are, lower pods keep their nominations for now.
    LEAVING_VICTIMS_SKIPPED = "leaving-victims-skipped", 35
    # Restart rules of every action, variables from files and image volumes are all accepted.
    CONTAINER_EXTRAS = "container-extras", 36
    # A node is scored by how much a pod improves its balance, and not by the balance itself.
    BALANCE_BY_CHANGE = "balance-by-change", 36
    MUTATING_POLICIES = "mutating-policies", 36
    # A resize beyond the node is refused. Before, it is stored, and the kubelet marks it Infeasible.
    RESIZE_CHECKED_AT_ADMISSION = "resize-checked-at-admission", 36
    # A victim that is still being bound goes back to the queue, with an event and no DisruptionTarget.
    UNBOUND_VICTIMS_REQUEUED = "unbound-victims-requeued", 36
    # A DeviceClass may supply an extended resource that a node does not list.
    EXTENDED_RESOURCES_FROM_DEVICES = "extended-resources-from-devices", 36
    # A feature gate may let a deferred resize preempt.
    RESIZE_MAY_PREEMPT = "resize-may-preempt", 37
    # The scheduler honours a budget whose selector is empty, and budgets over pods with no label.
    EMPTY_BUDGET_SELECTOR = "empty-budget-selector", 38
    # A spread constraint whose selector is empty counts every pod, not none.
    EMPTY_SPREAD_SELECTOR = "empty-spread-selector", 38


def holds(rule: Rule, version: Version) -> bool:
    return version >= rule.since


def parse_version(text: object) -> Version:
    """From a history's `1.34`. One that names no version is judged as the default."""
    found = re.search(r"(\d{1,4})\.(\d{1,4})", str(text))
    return (int(found[1]), int(found[2])) if found else DEFAULT


def minor_version(text: object) -> str:
    """`1.33`, of `v1.33.5-eks-113cf36`."""
    return "{}.{}".format(*parse_version(text))


def untested_notice(version: str) -> str | None:
    if version in TESTED:
        return None
    basis = "its rules were read, not run" if version in SUPPORTED else "its rules are not all known"
    return (
        f"kube-harness has not been tested on Kubernetes {version} ({basis}), "
        "so a failure may be a changed rule and not a broken cluster."
    )
