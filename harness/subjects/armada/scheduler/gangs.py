"""Reading and checking the annotations that make a gang."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from harness.subjects.armada.scheduler.model import Gang
from harness.subjects.armada.scheduler.refusal import RequestRefused

FAIL_FAST = "armadaproject.io/failFast"
_ID = "armadaproject.io/gangId"
_SIZE = "armadaproject.io/gangCardinality"
_UNIFORMITY = "armadaproject.io/gangNodeUniformityLabel"


def gang_of(annotations: Mapping[str, str]) -> Gang | None:
    if _ID not in annotations:
        return None
    if not annotations[_ID]:
        raise _invalid("gang id is empty")
    if _SIZE not in annotations:
        raise _invalid(f"annotation {_SIZE} is missing")
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", annotations[_SIZE]):
        raise _invalid(f"gang cardinality is not parseable: {annotations[_SIZE]!r}")
    size = int(annotations[_SIZE])
    if size <= 0:
        raise _invalid(f"gang cardinality {size} is non-positive")
    return Gang(annotations[_ID], size, annotations.get(_UNIFORMITY, "")) if size > 1 else None


def check_gangs(items: Iterable[Any]) -> None:
    """The members in one request must agree with each other."""
    firsts: dict[str, dict[str, object]] = {}
    for item in items:
        if gang := gang_of(item.annotations):
            spec = item.pod_specs[0] if item.pod_specs else item.pod_spec
            traits = {
                "gang cardinality": gang.size,
                "PriorityClassName": spec.priorityClassName,
                "nodeUniformityLabel": gang.uniform_label,
            }
            for trait, first in firsts.setdefault(gang.id, traits).items():
                if traits[trait] != first:
                    raise _invalid(f"inconsistent {trait} in gang {gang.id}: {first!r} and {traits[trait]!r}")
            if item.annotations.get(FAIL_FAST, "true") != "true":
                raise _invalid("gang jobs may not set fail fast flag to false")


def _invalid(problem: str) -> RequestRefused:
    return RequestRefused(f"invalid gang information: {problem}")
