"""Phrases that several explanations share."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from harness.kube.objects import Json
from harness.kube.pods import priority_of
from harness.kube.quantity import format_quantity
from harness.rehearse.findings import Finding, Ref, listed

HIGHEST_USER_PRIORITY = 1_000_000_000


class Explanation(NamedTuple):
    cause: str
    mend: str
    evidence: str = ""

    def finding(self, kind: str, ref: Ref, lead: str = "") -> Finding:
        mend = f"{self.mend[0].upper()}{self.mend[1:]}."
        return Finding(kind, str(ref), f"{lead} {self.cause}".strip(), mend, self.evidence)


def amounts(figures: Mapping[str, Fraction]) -> str:
    return listed(f"{resource} {format_quantity(amount, resource)}" for resource, amount in figures.items())


def rank(pod: Json) -> str:
    name = pod["spec"].get("priorityClassName")
    return f"priority {priority_of(pod)} ({f'PriorityClass {name}' if name else 'no class'})"


def some_of(count: int, whole: int) -> str:
    return "its only pod" if whole <= 1 == count else f"{count} of {max(count, whole)} pods"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}"
