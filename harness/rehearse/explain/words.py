"""Phrases that several explanations share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from harness.findings import Finding, FindingKind
from harness.kube.objects import Json, Ref
from harness.kube.pods import priority_of
from harness.kube.quantity import format_quantity
from harness.kube.selectors import selector_terms
from harness.patches import Edit, Field, FieldPath, Patch
from harness.wording import listed

ITS_PODS = ""  # as the object of an edit: the pod spec of whichever workload the finding is about


class Explanation(NamedTuple):
    cause: str
    fix: str
    evidence: str = ""
    patches: tuple[Patch, ...] = ()
    cause_field: Field | None = None  # if it is not the first that the best patch edits

    def finding(self, kind: FindingKind, ref: Ref, lead: str = "", **figures: float) -> Finding:
        def aimed(edit: Edit) -> Edit:
            path = (*template_path(ref.kind), "spec", *edit.path)
            return Edit(str(ref), path, edit.value) if edit.object == ITS_PODS else edit

        patches = tuple(replace(each, edits=tuple(map(aimed, each.edits))) for each in self.patches)
        edited = (edit.field for patch in patches[:1] for edit in patch.edits)
        return Finding(
            kind,
            str(ref),
            f"{lead} {self.cause}".strip(),
            f"{sentence(self.fix)}.",
            self.evidence,
            figures=figures,
            patches=patches,
            cause_field=self.cause_field or next(edited, None),
        )


def template_path(kind: str) -> FieldPath:
    special: dict[str, FieldPath] = {"Pod": (), "CronJob": ("spec", "jobTemplate", "spec", "template")}
    return special.get(kind, ("spec", "template"))


def amounts(figures: Mapping[str, Fraction]) -> str:
    return listed(f"{resource} {format_quantity(amount, resource)}" for resource, amount in figures.items())


def rank(pod: Json) -> str:
    name = pod["spec"].get("priorityClassName")
    return f"priority {priority_of(pod)} ({f'PriorityClass {name}' if name else 'no class'})"


def some_of(count: int, whole: int) -> str:
    return "its only pod" if whole <= 1 == count else f"{count} of {max(count, whole)} pods"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}"


def selector_wording(selector: Json | None) -> str:
    return requirements_wording(selector_terms(selector))


def requirement_wording(requirement: Json) -> str:
    key, operator, values = requirement["key"], requirement["operator"], requirement.get("values")
    if operator == "In" and values and len(values) == 1:
        return f"{key}={values[0]}"
    return f"{key} {operator} ({', '.join(values)})" if values else f"{key} {operator}"


def requirements_wording(requirements: Iterable[Json]) -> str:
    return listed(map(requirement_wording, requirements))
