"""The scheduler's filters, in words."""

from typing import assert_never

from harness.kube.objects import Json, Ref, dig, namespace_of
from harness.model.node_filters import Filter, FilterFailure, volume_terms
from harness.rehearse.explain.words import (
    Explanation,
    requirement_wording,
    requirements_wording,
    selector_wording,
)
from harness.rehearse.simulation.view import View
from harness.wording import listed

_RELAX = "set whenUnsatisfiable: ScheduleAnyway"


def explain_failure(view: View, pod: Json, failure: FilterFailure) -> Explanation:
    """The cause follows a list of nodes, as in `On worker-1 and worker-2: cordoned`."""
    rule, key = failure.rule, failure.rule.get("topologyKey")
    who = listed(
        sorted(Ref.of(view.workload(one)).seen_from(namespace_of(pod) or "") for one in failure.pods)
    )
    match failure.filter:
        case Filter.NODE_AFFINITY:
            unmet = (f"label {requirement_wording(one)}" for one in rule["matchExpressions"])
            needs = listed(unmet) or "match for its node affinity"
            cause, fix = f"no {needs}, which the pod selects", f"add a node with {needs}, or select otherwise"
        case Filter.TAINT:
            text = "=".join(filter(None, [rule["key"], rule.get("value")])) + f":{rule['effect']}"
            cause, fix = f"tainted {text}, which the pod does not tolerate", f"add a toleration for {text}"
        case Filter.VOLUME:
            term, claim = volume_terms(rule)[0], dig(rule, "spec", "claimRef", "name")
            where = requirements_wording(term.get("matchExpressions") or term["matchFields"])
            cause = f"out of reach of PersistentVolumeClaim {claim}, whose volume needs {where}"
            fix = f"keep a spare node with {where}"
        case Filter.CORDON:
            cause, fix = "cordoned", "add a node like the cordoned one before draining it"
        case Filter.HOST_PORT:
            cause, fix = f"host port {rule['hostPort']} is taken by {who}", "add a node, or drop the hostPort"
        case Filter.ANTI_AFFINITY:
            cause = f"barred by its required pod anti-affinity to {who}, by {key}"
            fix = f"add a node with a new {key} for each pod, or make the anti-affinity preferred"
        case Filter.EXISTING_ANTI_AFFINITY:
            cause, fix = f"barred by the required pod anti-affinity of {who}", "add a node"
        case Filter.AFFINITY:
            wanted = selector_wording(rule.get("labelSelector"))
            cause = f"no pod with {wanted} in the same {key}, as its required pod affinity demands"
            fix = f"run a pod with {wanted} where there is capacity, or make the affinity preferred"
        case Filter.TOPOLOGY_LABEL:
            cause = f"no label {key}, which its topology spread needs"
            fix = f"label the nodes with {key}, or {_RELAX}"
        case Filter.MAX_SKEW:
            emptiest = listed(failure.emptiest) or "a missing domain"
            cause = (
                f"over the maxSkew of {rule['maxSkew']} of its topology spread by {key}, "
                f"since {emptiest} has {failure.fewest}"
            )
            fix = f"add capacity in {emptiest}, or {_RELAX}"
        case _:
            assert_never(failure.filter)
    return Explanation(cause, fix)
