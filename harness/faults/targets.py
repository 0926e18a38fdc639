"""Choosing what a fault strikes."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.errors import HarnessError, Inconclusive
from harness.kube.objects import Json, is_terminating, name_of
from harness.kube.pods import is_finished


def choose(
    cluster: Cluster,
    selector: str,
    *,
    in_namespace: Namespace | str | None = None,
    kind: str = "Pod",
    percent: float = 100,
    seed: int = 1,
) -> list[Json]:
    """Targets for a fault: a percentage, rounded up, of the live pods, workloads or nodes that a label
    selector such as `app=web` matches. A seed always takes the same of the same names. No match is
    inconclusive.
    """
    if not 0 < percent <= 100:
        raise HarnessError(f"`percent` must be above 0 and at most 100, not {percent}")
    namespace = in_namespace.name if isinstance(in_namespace, Namespace) else in_namespace
    if cluster.api.resource(kind).namespaced != bool(namespace):
        raise TypeError(f"to choose a {kind}, {'leave out' if namespace else 'give'} `in_namespace`")
    if not (namespace or "").startswith(cluster.unique("")):
        cluster.require(Capability.CLUSTER_WIDE)
    found = sorted(filter(is_live, cluster.api.list(kind, namespace, labels=selector)), key=name_of)
    if not found:
        raise Inconclusive(f"the fault has no target: no live {kind} matches {selector!r}")
    return sorted(share_of(found, percent, seed), key=name_of)


def share_of(found: Sequence[Json], percent: float, seed: int) -> list[Json]:
    return random.Random(seed).sample(found, math.ceil(len(found) * Fraction(str(percent)) / 100))


def is_live(obj: Json) -> bool:
    return not (is_terminating(obj) or is_finished(obj))


def of_kind(fault: str, targets: Sequence[Json], *kinds: str) -> Sequence[Json]:
    if other := next((one for one in targets if one["kind"] not in kinds), None):
        raise TypeError(f"{fault} takes a {' or '.join(kinds)}, not a {other['kind']}")
    return targets
