"""How each provider upgrades nodes, as data: how many at once, in what order, and how long it waits."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from harness.errors import HarnessError
from harness.kube.nodes import HOSTNAME, in_order, mirrors_a_condition, taints_of, zone_of
from harness.kube.objects import Json, labels_of, name_of
from harness.kube.quantity import share

_POOL_LABELS = (
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "karpenter.sh/nodepool",
)
_ROLE = "node-role.kubernetes.io/"
_UNITS = {"s": 1, "m": 60, "h": 3600}
REPLACEMENT = "-new"  # ends the name of a node that an upgrade adds


class OnTimeout(StrEnum):
    FORCE = "force"
    FAIL = "fail"
    STALL = "stall"


@dataclass(frozen=True, kw_only=True)
class Strategy:
    provider: str
    max_surge: int | str  # a percentage of the pool rounds up
    max_unavailable: int | str  # and this one down
    timeout: int | None  # seconds that one node's drain may take
    on_timeout: OnTimeout
    order: Literal["name", "zone", "one zone at a time", "across zones"] = "name"
    in_place: bool = False  # each node returns, and the surge is removed at the end
    spare_per_zone: int = 0  # nodes added first, beyond the surge
    cordons_pool: bool = False
    checks_first: bool = False  # it passes over blocked nodes, and heeds do-not-disrupt
    critical_last: bool = False


STRATEGIES = {
    "gke": Strategy(
        provider="GKE",
        max_surge=1,
        max_unavailable=0,
        timeout=3600,
        on_timeout=OnTimeout.FORCE,
        order="one zone at a time",
    ),
    "eks": Strategy(
        provider="EKS",
        max_surge=0,
        max_unavailable=1,
        timeout=900,
        on_timeout=OnTimeout.FAIL,
        order="across zones",
        spare_per_zone=2,
        cordons_pool=True,
    ),
    "aks": Strategy(
        provider="AKS", max_surge=1, max_unavailable=0, timeout=1800, on_timeout=OnTimeout.FAIL, in_place=True
    ),
    "openshift": Strategy(
        provider="OpenShift",
        max_surge=0,
        max_unavailable=1,
        timeout=None,
        on_timeout=OnTimeout.STALL,
        order="zone",
        in_place=True,
    ),
    "karpenter": Strategy(
        provider="Karpenter",
        max_surge="10%",
        max_unavailable=0,
        timeout=None,
        on_timeout=OnTimeout.STALL,
        checks_first=True,
        critical_last=True,
    ),
}

_AMOUNT = r"[0-9]{1,4}|(100|[0-9]{1,2})%", "a count or a percentage"
_SETTINGS = {
    "max-surge": _AMOUNT,
    "max-unavailable": _AMOUNT,
    "spare-per-zone": (r"[0-9]{1,4}", "a count"),
    "timeout": (r"[1-9][0-9]{0,5}[smh]", "a time such as 90s, 30m or 2h"),
    "on-timeout": ("|".join(OnTimeout), "force, fail or stall"),
}


def parse_strategy(text: str) -> Strategy:
    name, *settings = (part.strip() for part in text.split(","))
    if name.lower() not in STRATEGIES:
        raise HarnessError(f"the provider must be one of {', '.join(STRATEGIES)}")
    changes: dict[str, Any] = {}
    for key, _, value in (setting.partition("=") for setting in settings if setting):
        if key not in _SETTINGS:
            raise HarnessError(f"{key} is not one of the settings {', '.join(_SETTINGS)}")
        if not re.fullmatch(_SETTINGS[key][0], value):
            raise HarnessError(f"{key} must be {_SETTINGS[key][1]}")
        changes[key.replace("-", "_")] = _value(key, value)
    strategy = replace(STRATEGIES[name.lower()], **changes)
    if not share(strategy.max_surge, 100) and not share(strategy.max_unavailable, 100):
        raise HarnessError("max-surge and max-unavailable cannot both be 0")
    if strategy.on_timeout is OnTimeout.STALL and "timeout" in changes:
        raise HarnessError("a timeout needs on-timeout=force or on-timeout=fail")
    if strategy.on_timeout is not OnTimeout.STALL and not strategy.timeout:
        raise HarnessError(f"{strategy.provider} has no time limit of its own, so give one: timeout=1h")
    return strategy


def _value(key: str, text: str) -> object:
    if key == "timeout":
        return int(text[:-1]) * _UNITS[text[-1]]
    if key == "on-timeout":
        return OnTimeout(text)
    return text if text.endswith("%") else int(text)


class Batch(NamedTuple):
    add: Sequence[Json]  # a new node like each of these joins first
    drain: Sequence[Json]


def pools_of(nodes: Sequence[Json]) -> list[list[Json]]:
    pools: defaultdict[object, list[Json]] = defaultdict(list)
    for node in in_order(nodes):
        pools[_pool_of(node)].append(node)
    return list(pools.values())


def _pool_of(node: Json) -> object:
    """By the provider's label. Without one, by role, taints, CPUs, and a name such as --nodes gives."""
    labels = labels_of(node)
    if named := [(key, labels[key]) for key in _POOL_LABELS if key in labels]:
        return named[0]
    stem = re.fullmatch(rf"([a-z0-9-]*[a-z][a-z0-9]*)-[0-9]+({REPLACEMENT})*", name_of(node))
    return (
        stem and stem[1],
        frozenset(key for key in labels if key.startswith(_ROLE)),
        frozenset((each["key"], each.get("value")) for each in _own_taints(node)),
        node["status"]["allocatable"].get("cpu"),
    )


def batches_of(strategy: Strategy, pool: Sequence[Json]) -> Iterator[Batch]:
    surge = share(strategy.max_surge, len(pool))
    width = max(surge + share(strategy.max_unavailable, len(pool), math.floor), 1)
    spare = strategy.spare_per_zone * len(set(map(zone_of, pool)))
    lead = max(spare, width) if spare else surge
    for run in _runs(strategy, pool):
        added = 0
        for start in range(0, len(run), width):
            due = lead if strategy.in_place else start + lead
            yield Batch(run[added:due], run[start : start + width])
            added = max(due, start + width)  # a node that no new one preceded is replaced once it is gone


def _runs(strategy: Strategy, pool: Sequence[Json]) -> list[list[Json]]:
    """The nodes in order. No batch takes from two runs."""
    by_zone = sorted(pool, key=zone_of)
    if strategy.order == "one zone at a time":
        return [[n for n in pool if zone_of(n) == zone] for zone in dict.fromkeys(map(zone_of, by_zone))]
    if strategy.order == "across zones":
        seen: Counter[str] = Counter()
        turn = {}
        for node in by_zone:
            seen[zone_of(node)] += 1
            turn[name_of(node)] = seen[zone_of(node)]
        return [sorted(by_zone, key=lambda node: turn[name_of(node)])]
    return [by_zone if strategy.order == "zone" else list(pool)]


def successor_of(node: Json, name: str) -> tuple[dict[str, str], list[Json]]:
    """The labels and taints of a new node of the same pool and zone."""
    labels = {
        key: name if value == name_of(node) else value
        for key, value in labels_of(node).items()
        if not key.startswith("kube-harness.test/barrier")
    }
    return labels | {HOSTNAME: name}, _own_taints(node)


def _own_taints(node: Json) -> list[Json]:
    return [taint for taint in taints_of(node) if not mirrors_a_condition(taint)]
