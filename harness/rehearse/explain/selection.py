"""Budgets that select nothing."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from harness.kube.objects import Json, Ref, dig, name_of
from harness.kube.selectors import requirement_holds, selector_terms, selects
from harness.patches import Patch
from harness.rehearse.explain.edits import edit, patch
from harness.rehearse.explain.words import Explanation, requirement_wording, selector_wording
from harness.rehearse.inputs.manifest import Manifest
from harness.rehearse.stand_ins.inert import may_make_pods
from harness.wording import listed

Labels = Mapping[str, str]

_RELEASE_LABEL = re.compile("version|chart")  # it changes with each release, so no budget should select it
_NEAR = 0.5  # of a selector's terms


def operator_behind(
    budget: Manifest,
    custom: Sequence[Manifest],
    workloads: Mapping[Ref, Labels],
    played: Iterable[Manifest] = (),
    bystanders: Sequence[Manifest] = (),
) -> str | None:
    """The custom resource whose operator would probably make the pods that this budget selects.

    `bystanders` were there while it still selected a workload of the input, so only their labels excuse it.
    """
    if budget.owner:
        return f"{budget.owner['kind']} {budget.owner['name']}"
    namespace, selector = budget.ref.namespace, budget.spec.get("selector")
    if budget.maker:
        return budget.maker.ref.seen_from(namespace)
    for each in played:  # a stand-in's pods lack the labels that an operator moves from pod to pod
        if each.maker and each.ref.namespace == namespace and each.ref in workloads:
            terms = [
                term for term in selector_terms(selector) if term["key"] not in each.maker.unplayed_labels
            ]
            if terms != selector_terms(selector) and selects(
                {"matchExpressions": terms}, workloads[each.ref]
            ):
                return each.maker.ref.seen_from(namespace)
    makers = [each for each in custom if each.ref.namespace == namespace and may_make_pods(each)]
    if not (makers and selector_terms(selector)):
        return None
    values = {value for term in selector_terms(selector) for value in term.get("values") or ()}
    carriers = [each for each in makers if any(selects(selector, labels) for labels in _mappings(each.body))]
    namesakes = [each for each in makers if each.ref.name in values]
    neighbours = (labels for ref, labels in workloads.items() if ref.namespace == namespace)
    is_a_slip = any(_likeness(selector, labels) >= _NEAR for labels in neighbours)
    others = [each for each in makers if all(each.body != one.body for one in bystanders)]
    likely = carriers or namesakes or ([] if is_a_slip else others)
    return likely[0].ref.seen_from(namespace) if likely else None


def explain_empty_selection(budget: Json, workloads: Mapping[Ref, Labels]) -> Explanation:
    return _empty_selection(budget, workloads)._replace(patches=tuple(_reaimed(budget, workloads)))


def _reaimed(budget: Json, workloads: Mapping[Ref, Labels]) -> Iterator[Patch]:
    selector = dig(budget, "spec", "selector")
    terms = selector_terms(selector)
    for ref in [ref for ref, labels in workloads.items() if terms and selects(selector, labels)][:1]:
        yield patch(
            f"move it to Namespace {ref.namespace}", edit(budget, "metadata", "namespace", to=ref.namespace)
        )
    if nearest := _nearest(budget, workloads):
        labels = workloads[nearest]
        chosen = {term["key"]: labels[term["key"]] for term in terms if term["key"] in labels}
        others = (
            each for ref, each in workloads.items() if ref != nearest and ref.namespace == nearest.namespace
        )
        if not chosen or any(chosen.items() <= each.items() for each in others):
            chosen = {key: value for key, value in labels.items() if not _RELEASE_LABEL.search(key)}
        if chosen:
            summary = f"select the pods of {nearest.seen_from(nearest.namespace)}"
            yield patch(summary, edit(budget, "spec", "selector", to={"matchLabels": chosen}))


def _nearest(budget: Json, workloads: Mapping[Ref, Labels]) -> Ref | None:
    def nearness(ref: Ref) -> tuple[float, float]:
        return _likeness(dig(budget, "spec", "selector"), workloads[ref]), _similarity(
            ref.name, name_of(budget)
        )

    return max(
        sorted(ref for ref in workloads if ref.namespace == Ref.of(budget).namespace),
        key=nearness,
        default=None,
    )


def _empty_selection(budget: Json, workloads: Mapping[Ref, Labels]) -> Explanation:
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
    if not (nearest := _nearest(budget, workloads)):
        return Explanation(
            f"{cause} No workload is there.", "add its workload to the input, or delete the budget"
        )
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
