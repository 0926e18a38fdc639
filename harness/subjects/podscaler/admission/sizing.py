"""The steps that size one container (PS-32 to PS-42)."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission.pod import Container
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.cache.escalations import Levels
from harness.subjects.podscaler.cache.recommendation import Recommendation, buffered
from harness.subjects.podscaler.identity import Workload
from harness.subjects.podscaler.resources import (
    AMOUNT_PER_SAMPLE,
    CPU_LIMIT,
    CPU_REQUEST,
    FLOOR,
    MEMORY_LIMIT,
    MEMORY_REQUEST,
    Field,
    Resource,
    approximately,
    spelled,
)

_LARGEST_RATIO = 10  # between what is configured and what is recommended, either way
_DECREASE_HEADROOM = 1.2  # fixed: the buffer flag applies to increases alone
_SMALLEST_DECREASE = 0.05
_LARGEST_GROWTH = 2.0**63


class Underrequest(NamedTuple):
    """A field whose recommendation is over ten times its value (PS-49)."""

    workload: Workload
    resource: Resource
    configured: str
    determined: str
    measured: bool


@dataclass(slots=True, kw_only=True)
class Sizing:
    policy: Policy
    pod_name: str
    container: Container
    fields: Sequence[Field]  # those that may be changed
    workload: Workload
    measured: bool
    recommended: dict[Resource, Recommendation]
    levels: Levels
    report: Callable[[Underrequest], None]

    def apply(self) -> None:
        amounts = self.container.amounts
        # A field that is absent or zero is never filled in (PS-34).
        fields = [field for field in self.fields if amounts.get(field, 0) > 0]
        if self.recommended:
            self._follow_history(fields)
        for field in self.fields:
            if amounts.get(field, 0) > 0:
                self._raise_to_floor(field)
                amounts[field] = min(amounts[field], self.policy.caps[field.resource])

    def _follow_history(self, fields: list[Field]) -> None:
        known = [field for field in fields if field.resource in self.recommended]
        for field in fields:
            self._clean_up(field)
        for field in known:
            self._increase(field)
        self._widen_memory_limit()
        if self.levels:
            for field in fields:
                self._escalate(field)
        for field in known:
            if self._may_decrease(field):
                self._decrease(field)
        self._drop_cpu_limit()
        for request, limit in ((CPU_REQUEST, CPU_LIMIT), (MEMORY_REQUEST, MEMORY_LIMIT)):
            if request in self.fields:
                self._fit(request, limit)

    def _recommended(self, field: Field) -> int:
        recommendation = self.recommended[field.resource]
        return recommendation.request if field.side == "requests" else recommendation.limit

    def _clean_up(self, field: Field) -> None:
        """PS-32. An authoritative field comes within tenfold, whatever the bounds and skip lists say."""
        amounts, cap = self.container.amounts, self.policy.caps[field.resource]
        if amounts[field] > cap:
            self._clamp(field, cap)
        if field in self.policy.authoritative and field.resource in self.recommended:
            recommended = self._recommended(field)
            if amounts[field] > _LARGEST_RATIO * recommended:
                self._clamp(
                    field, _LARGEST_RATIO * recommended, recommended=spelled(field.resource, recommended)
                )
        self._raise_to_floor(field)

    def _raise_to_floor(self, field: Field) -> None:
        if field.resource == "memory" and self.container.amounts[field] < FLOOR["memory"]:
            self._clamp(field, FLOOR["memory"])

    def _clamp(self, field: Field, value: int, **members: str) -> None:
        members |= {"from": self.container.text(field), "to": spelled(field.resource, value)}
        log.warning(
            "Clamped a configured value.", **self._event("configured_resource_clamped", field), **members
        )
        self.container.amounts[field] = value

    def _increase(self, field: Field) -> None:
        """PS-33."""
        current = self.container.amounts[field]
        target = wanted = buffered(self._recommended(field), self.policy.buffer_percent)
        if wanted > _LARGEST_RATIO * current:
            target = min(_LARGEST_RATIO * current, self.policy.caps[field.resource])
            event = self._comparison("recommendation_increase_capped", field, wanted)
            event["capped_to"] = spelled(field.resource, target)
            log.write("warning", "The recommendation is over ten times the configured value.", event)
            configured, determined = self.container.text(field), spelled(field.resource, wanted)
            self.report(Underrequest(self.workload, field.resource, configured, determined, self.measured))
        self.container.amounts[field] = max(current, target)

    def _widen_memory_limit(self) -> None:
        """PS-35."""
        amounts = self.container.amounts
        if self.policy.mutates_limits and not self.policy.guarantees_qos and amounts.get(MEMORY_LIMIT):
            amounts[MEMORY_LIMIT] = max(amounts[MEMORY_LIMIT], 2 * amounts.get(MEMORY_REQUEST, 0))

    def _escalate(self, field: Field) -> None:
        """PS-36: the factor, once for each level."""
        if level := self.levels.get(field.resource):
            growth = _LARGEST_GROWTH
            with suppress(OverflowError):
                growth = min(growth, self.policy.escalation_factor**level)
            grown = approximately(field.resource, self.container.amounts[field]) * growth
            self.container.amounts[field] = int(grown * AMOUNT_PER_SAMPLE[field.resource])

    def _may_decrease(self, field: Field) -> bool:
        """PS-38, PS-39."""
        return not (
            self.measured
            or field.resource in self.levels
            or self.workload.type in self.policy.skipped_types[field.side]
            or self.workload.workload_class in self.policy.skipped_classes[field.side]
        )

    def _decrease(self, field: Field) -> None:
        """PS-37. Unless the field is authoritative, the decrease is only logged."""
        current, recommendation = self.container.amounts[field], self.recommended[field.resource]
        usage = max(recommendation) if self.policy.decreases_to_peak else recommendation.request
        wanted = int(usage * _DECREASE_HEADROOM)
        reduction = 1 - approximately(field.resource, wanted) / approximately(field.resource, current)
        bound = self.policy.max_reduction[field]
        if reduction < _SMALLEST_DECREASE:
            return
        bounded = int(current * (1 - bound)) if reduction > bound else wanted
        target = max(bounded, FLOOR[field.resource])
        if target >= current:
            return
        applied = field in self.policy.authoritative
        event = self._comparison(
            f"authoritative_decrease_{'applied' if applied else 'dry_run'}", field, wanted
        )
        event["set_to" if applied else "would_set"] = spelled(field.resource, target)
        event["reduction_pct"] = (1 - target / current) * 100
        event["reduction_capped"] = reduction > bound
        event["memory_floor_applied"] = field.resource == "memory" and target > bounded
        event["workloadClass"] = self.workload.workload_class
        log.write("info", "Decreased a value." if applied else "Would decrease a value.", event)
        if applied:
            self.container.amounts[field] = target

    def _drop_cpu_limit(self) -> None:
        """PS-40."""
        policy = self.policy
        if policy.mutates_limits and not policy.guarantees_qos and CPU_LIMIT not in policy.authoritative:
            self.container.amounts.pop(CPU_LIMIT, None)

    def _fit(self, request: Field, limit: Field) -> None:
        """PS-41: a request comes down to its limit, and in Guaranteed mode also goes up to it."""
        amounts = self.container.amounts
        if amounts.get(limit) and (self.policy.guarantees_qos or amounts.get(request, 0) > amounts[limit]):
            amounts[request] = amounts[limit]

    def _event(self, event: str, field: Field) -> dict[str, object]:
        # The original's logs have these two words the other way round from this code.
        return {"event": event, "name": self.pod_name, "field": field.resource, "resource": field.side[:-1]}

    def _comparison(self, event: str, field: Field, determined: int) -> dict[str, object]:
        members = self._event(event, field)
        members["workloadName"] = self.workload.name
        members["workloadType"] = self.workload.type
        members["configured"] = self.container.text(field)
        members["determined"] = spelled(field.resource, determined)
        return members
