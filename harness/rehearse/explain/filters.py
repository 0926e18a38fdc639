"""The scheduler's filters, in words and patches."""

import difflib
from typing import assert_never

from harness.kube.nodes import HOSTNAME, mirrors_a_condition
from harness.kube.objects import Json, Ref, dig, labels_of, namespace_of
from harness.kube.placement import REQUIRED, pod_terms
from harness.model.node_filters import Filter, FilterFailure, volume_terms
from harness.patches import Patch
from harness.rehearse.explain.edits import more_nodes, patch, pod_edit
from harness.rehearse.explain.spread import RELAX, explain_skew, rule_edit
from harness.rehearse.explain.words import (
    Explanation,
    requirement_wording,
    requirements_wording,
    selector_wording,
)
from harness.rehearse.inputs.manifest import template_of
from harness.rehearse.simulation.view import View
from harness.wording import listed

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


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
            if mirrors_a_condition(rule):
                fix = "keep a spare node like the one that is out"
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
            fix = f"label the nodes with {key}, or {RELAX}"
        case Filter.MAX_SKEW:
            cause, fix, *_ = explain_skew(view, pod, failure, 1)
        case _:
            assert_never(failure.filter)
    return Explanation(cause, fix)


def patches_for(view: View, pods: list[Json], node: Json, failure: FilterFailure) -> tuple[Patch, ...]:
    """What would get the pods past this failure on this node. Whatever weakens a rule comes last."""
    pod, rule, workload = pods[0], failure.rule, view.workload(pods[0])

    def nodes(labels: dict[str, str] | None = None, *, apart: bool = False) -> Patch:
        return more_nodes(view, pod, node, len(pods), labels, apart=apart)

    match failure.filter:
        case Filter.NODE_AFFINITY:
            labels = _labels_meeting(rule)
            return (*_respelt(view, pod, labels), *([nodes(labels)] if labels else ()))
        case Filter.TAINT if not mirrors_a_condition(rule):
            toleration = {key: rule[key] for key in ("key", "value", "effect") if rule.get(key)}
            change = pod_edit(workload, "tolerations", "-", to=toleration)
            return (patch(f"tolerate the taint {rule['key']}", change),)
        case Filter.VOLUME:
            return (nodes(labels),) if (labels := _labels_meeting(volume_terms(rule)[0])) else ()
        case Filter.TAINT | Filter.CORDON | Filter.EXISTING_ANTI_AFFINITY:
            return (nodes(),)
        case Filter.HOST_PORT:
            return (nodes(apart=True),)
        case Filter.ANTI_AFFINITY:
            added = [nodes(apart=True)] if rule["topologyKey"] == HOSTNAME else []
            return (*added, _preferring(workload, pod, "podAntiAffinity", rule))
        case Filter.AFFINITY:
            return (_preferring(workload, pod, "podAffinity", rule),)
        case Filter.TOPOLOGY_LABEL:
            return (patch(RELAX, rule_edit(view, pod, rule, "whenUnsatisfiable", "ScheduleAnyway")),)
        case Filter.MAX_SKEW:
            return explain_skew(view, pod, failure, len(pods)).patches
        case _:
            assert_never(failure.filter)


def _labels_meeting(term: Json) -> dict[str, str]:
    rules = (rule for rule in term.get("matchExpressions") or () if rule["key"] != HOSTNAME)
    return {rule["key"]: rule["values"][0] for rule in rules if rule["operator"] == "In"}


def _respelt(view: View, pod: Json, unmet: dict[str, str]) -> list[Patch]:
    """For a nodeSelector that is a slip away from a label that nodes have."""
    known = {f"{key}={value}" for node in view.all("Node") for key, value in labels_of(node).items()}
    workload, patches = view.workload(pod), []
    for key in sorted(unmet.keys() & (pod["spec"].get("nodeSelector") or {}).keys()):
        for label in difflib.get_close_matches(f"{key}={unmet[key]}", sorted(known), n=1, cutoff=0.85):
            meant, _, value = label.partition("=")
            changes = {key: None, meant: value}
            edits = (pod_edit(workload, "nodeSelector", each, to=to) for each, to in changes.items())
            patches += [patch(f"select {label}", *edits)] * (value != unmet[key] or meant != key)
    return patches


def _preferring(workload: Json, pod: Json, sense: str, term: Json) -> Patch:
    terms = pod_terms(pod["spec"], sense)
    position = [terms.index(term)] if len(terms) > 1 else []
    written = pod_terms(template_of(workload)["spec"], sense)  # the server adds to the terms of a pod
    term = written[terms.index(term)] if len(written) == len(terms) else term
    return patch(
        f"make the {sense} preferred, which no longer guarantees it",
        pod_edit(workload, "affinity", sense, REQUIRED, *position, to=None),
        pod_edit(
            workload,
            "affinity",
            sense,
            _PREFERRED,
            "-",
            to={"weight": 100, "podAffinityTerm": term},
        ),
    )
