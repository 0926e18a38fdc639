"""The flags that decide how a pod is sized."""

from __future__ import annotations

from dataclasses import dataclass

from harness.subjects.podscaler.flags import USAGE_BASIS, Flags, authoritative, max_reduction, skip_list
from harness.subjects.podscaler.resources import FIELDS, SIDES, Field, Resource, Side, amount


@dataclass(frozen=True, kw_only=True)
class Policy:
    caps: dict[Resource, int]
    buffer_percent: int
    mutates_limits: bool
    guarantees_qos: bool
    authoritative: frozenset[Field]
    max_reduction: dict[Field, float]
    decreases_to_peak: bool
    skipped_types: dict[Side, list[str]]
    skipped_classes: dict[Side, list[str]]
    escalation_factor: float
    percentage_measured: float
    measured_boost: float
    reserved_cores: int
    high_priority_cpu: int

    @classmethod
    def from_flags(cls, flags: Flags) -> Policy:
        return cls(
            caps={"cpu": flags["cpu-cap"] * 1000, "memory": amount("memory", flags["memory-cap"])},
            buffer_percent=flags["recommendation-buffer-percent"],
            mutates_limits=flags["mutate-resource-limits"],
            guarantees_qos=flags["authoritative-guaranteed-qos"],
            authoritative=frozenset(
                field
                for field in FIELDS
                if flags[authoritative(field)] or flags[f"authoritative-{field.resource}"]
            ),
            max_reduction={field: flags[max_reduction(field)] for field in FIELDS},
            decreases_to_peak=flags[USAGE_BASIS].strip() in ("peak", "max"),
            skipped_types={side: flags[skip_list("type", side)] for side in SIDES},
            skipped_classes={side: flags[skip_list("class", side)] for side in SIDES},
            escalation_factor=flags["failure-escalation-factor"],
            percentage_measured=flags["percentage-measured"],
            measured_boost=1 + flags["measured-pod-cpu-increase"] / 100,
            reserved_cores=flags["system-reserved-cpu"],
            high_priority_cpu=flags["cpu-priority-scheduling"] * 1000,
        )
