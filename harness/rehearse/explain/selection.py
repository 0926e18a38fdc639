"""Budgets that select nothing."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.kube.objects import Json, Ref, dig, name_of
from harness.kube.selectors import requirement_holds, selector_terms, selects
from harness.rehearse.explain.words import Explanation, requirement_wording, selector_wording
from harness.rehearse.inputs.manifest import Manifest
from harness.rehearse.stand_ins.inert import may_make_pods
from harness.wording import listed

Labels = Mapping[str, str]

_NEAR = 0.5  # of a selector's terms


def operator_behind(
    budget: Manifest, custom: Sequence[Manifest], workloads: Mapping[Ref, Labels]
) -> str | None:
    """The custom resource whose operator would probably make the pods that this budget selects."""
    if budget.owner:
        return f"{budget.owner['kind']} {budget.owner['name']}"
    namespace, selector = budget.ref.namespace, budget.spec.get("selector")
    makers = [each for each in custom if each.ref.namespace == namespace and may_make_pods(each)]
    if not (makers and selector_terms(selector)):
        return None
    values = {value for term in selector_terms(selector) for value in term.get("values") or ()}
    carriers = [each for each in makers if any(selects(selector, labels) for labels in _mappings(each.body))]
    namesakes = [each for each in makers if each.ref.name in values]
    neighbours = (labels for ref, labels in workloads.items() if ref.namespace == namespace)
    is_a_slip = any(_likeness(selector, labels) >= _NEAR for labels in neighbours)
    likely = carriers or namesakes or ([] if is_a_slip else makers)
    return likely[0].ref.seen_from(namespace) if likely else None


def explain_empty_selection(budget: Json, workloads: Mapping[Ref, Labels]) -> Explanation:
    own, selector = Ref.of(budget), dig(budget, "spec", "selector")
    if selector is None:
        cause = (
            "It has no selector (or an empty one in policy/v1beta1), "
            "so it selects no pod and protects nothing."
        )
        return Explanation(cause, "give it the selector of the workload that it should protect")
    cause = (
        f"Its selector ({selector_wording(selector) or 'empty'}) matches no pod in Namespace {own.namespace}."
    )
    if selector_terms(selector) and (
        elsewhere := [ref for ref, labels in workloads.items() if selects(selector, labels)]
    ):
        cause += (
            f" It would match {elsewhere[0].seen_from(own.namespace)}, "
            "but a budget covers only its own namespace."
        )
        return Explanation(cause, f"move the budget to Namespace {elsewhere[0].namespace}")
    neighbours = sorted(ref for ref in workloads if ref.namespace == own.namespace)
    if not neighbours:
        return Explanation(
            f"{cause} No workload is there.", "add its workload to the input, or delete the budget"
        )

    def nearness(ref: Ref) -> tuple[float, float]:
        return _likeness(selector, workloads[ref]), _similarity(ref.name, name_of(budget))

    nearest = max(neighbours, key=nearness)
    labels = workloads[nearest]
    unmet = [term for term in selector_terms(selector) if not requirement_holds(term, labels)]
    differences = listed(
        f"have {term['key']}={labels[term['key']]}, not {requirement_wording(term)}"
        if term["key"] in labels
        else f"lack {requirement_wording(term)}"
        for term in unmet
    )
    title = nearest.seen_from(own.namespace)
    cause += f" The closest is {title}, which is unprotected: its pods {differences}."
    if len(unmet) == len(selector_terms(selector)) and not any(term["key"] in labels for term in unmet):
        return Explanation(
            cause, f"select the labels that those pods have: {selector_wording({'matchLabels': labels})}"
        )
    edits = (
        f"select {term['key']}={labels[term['key']]}"
        if term["key"] in labels
        else f"drop {term['key']} from the selector"
        for term in unmet
    )
    return Explanation(cause, listed(edits))


def _likeness(selector: Json | None, labels: Labels) -> float:
    """The share of terms that hold, where a misspelt value counts for most of one."""

    def score(term: Json) -> float:
        if requirement_holds(term, labels):
            return 1
        near = max(
            (_similarity(value, labels.get(term["key"], "")) for value in term.get("values") or ()), default=0
        )
        return near if near >= 0.6 else 0

    scores = list(map(score, selector_terms(selector)))
    return sum(scores) / len(scores) if scores else 0


def _similarity(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()


def _mappings(value: Any) -> Iterator[Labels]:
    """Each map of text to text in a custom resource, since any may be the labels of its pods."""
    if isinstance(value, dict):
        yield {key: inner for key, inner in value.items() if isinstance(inner, str)}
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _mappings(inner)
