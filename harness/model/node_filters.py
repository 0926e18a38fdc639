"""Why the scheduler turns a node down, and the filters that look at the node alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from harness.kube.nodes import CORDON_TAINT, taints_of
from harness.kube.objects import Json, dig, labels_of, name_of
from harness.kube.placement import node_terms
from harness.kube.quantity import Amounts, parse_amounts
from harness.kube.selectors import requirement_holds, selector_terms


class Filter(Enum):
    """Each with what the `rule` of its failure is."""

    NODE_AFFINITY = auto()  # a term of the requirements that are unmet, `nodeSelector` included
    TAINT = auto()  # the taint
    VOLUME = auto()  # the PersistentVolume
    CORDON = auto()  # the cordon's taint
    HOST_PORT = auto()  # the pod's port
    ANTI_AFFINITY = auto()  # the pod's term
    EXISTING_ANTI_AFFINITY = auto()  # the other pods' term
    AFFINITY = auto()  # the pod's term
    TOPOLOGY_LABEL = auto()  # the spread constraint
    MAX_SKEW = auto()  # the spread constraint


class FilterFailure(NamedTuple):
    filter: Filter
    rule: Json
    pods: Sequence[Json] = ()  # those in the way
    emptiest: Sequence[str] = ()  # the domains that a skew is measured from; none if below `minDomains`
    fewest: int = 0  # the matching pods in each of those


def node_failures(spec: Json, node: Json, volumes: Iterable[Json] = ()) -> Iterator[FilterFailure]:
    """What no change among the pods would cure. `volumes` are those bound to the pod's claims."""
    if not selects_node(spec, node):
        first = node_terms(spec)[0] if not _any_holds(node_terms(spec), node) else {}
        unmet = [*_unmet(_selector_term(spec), node), *_unmet(first, node)]
        yield FilterFailure(Filter.NODE_AFFINITY, {"matchExpressions": unmet})
    barring = barring_taints(spec, node)
    yield from (FilterFailure(Filter.TAINT, one) for one in barring if one["key"] != CORDON_TAINT["key"])
    for volume in volumes:
        if not _any_holds(volume_terms(volume), node):
            yield FilterFailure(Filter.VOLUME, volume)
    tainted = any(one["key"] == CORDON_TAINT["key"] for one in barring)  # the taint lags behind the field
    if tainted or (dig(node, "spec", "unschedulable") and not tolerates(spec, CORDON_TAINT)):
        yield FilterFailure(Filter.CORDON, CORDON_TAINT)


def accepts(node: Json, pod: Json) -> bool:
    return not any(node_failures(pod["spec"], node))


def insufficient(node: Json, requests: Amounts, requested: Amounts) -> Amounts:
    """How much of each resource the node lacks for these requests, on top of what is `requested` there."""
    allocatable = parse_amounts(dig(node, "status", "allocatable"))
    gaps = {
        key: one + requested.get(key, 0) - allocatable.get(key, 0) for key, one in requests.items() if one
    }
    return {key: gap for key, gap in gaps.items() if gap > 0}


def selects_node(spec: Json, node: Json) -> bool:
    return not _unmet(_selector_term(spec), node) and _any_holds(node_terms(spec), node)


def tolerates(spec: Json, taint: Json) -> bool:
    return any(
        toleration.get("effect") in (None, "", taint["effect"])
        and toleration.get("key") in (None, "", taint["key"])
        and tolerates_value(toleration, taint.get("value", ""))
        for toleration in spec.get("tolerations") or ()
    )


def taint_number(value: object) -> int | None:
    """What the operators Gt and Lt compare: a whole number of 64 bits, with no leading zero."""
    if isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,18}", value):
        return int(value) if -(2**63) <= int(value) < 2**63 else None
    return None


def tolerates_value(toleration: Json, value: object) -> bool:
    operator = toleration.get("operator")
    if operator not in ("Gt", "Lt"):
        return operator == "Exists" or bool(toleration.get("value", "") == value)
    bound, number = taint_number(toleration.get("value")), taint_number(value)
    return (
        bound is not None and number is not None and (number > bound if operator == "Gt" else number < bound)
    )


def tolerated_for(spec: Json, taint: Json) -> int | None:
    """Seconds until a NoExecute taint evicts the pod; None if never. The first toleration to match counts."""
    for toleration in spec.get("tolerations") or ():
        if tolerates({"tolerations": [toleration]}, taint):
            seconds = toleration.get("tolerationSeconds")
            return None if seconds is None else max(seconds, 0)
    return 0


def barring_taints(spec: Json, node: Json) -> list[Json]:
    hard = (taint for taint in taints_of(node) if taint["effect"] != "PreferNoSchedule")
    return [taint for taint in hard if not tolerates(spec, taint)]


def volume_terms(volume: Json) -> list[Json]:
    return dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms") or []


def _selector_term(spec: Json) -> Json:
    return {"matchExpressions": selector_terms({"matchLabels": spec.get("nodeSelector")})}


def _any_holds(terms: list[Json], node: Json) -> bool:
    """With no terms every node will do, but an empty term matches none."""
    return not terms or any(any(term.values()) and not _unmet(term, node) for term in terms)


def _unmet(term: Json, node: Json) -> list[Json]:
    subjects = {"matchExpressions": labels_of(node), "matchFields": {"metadata.name": name_of(node)}}
    return [
        one
        for key, values in subjects.items()
        for one in term.get(key) or ()
        if not requirement_holds(one, values)
    ]
