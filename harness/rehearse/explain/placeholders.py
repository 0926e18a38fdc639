"""Pods that hold spare capacity. To lose it is what they are for."""

from dataclasses import replace

from harness.findings import Finding
from harness.kube.objects import Ref
from harness.model.priority import is_placeholder
from harness.rehearse import kinds
from harness.rehearse.simulation.survey import survey
from harness.rehearse.simulation.view import View


def by_design(view: View, finding: Finding) -> Finding | None:
    """The warning that takes the finding's place. A placeholder that no node would ever take is a fault."""
    if finding.kind not in (kinds.PREEMPTED, kinds.UNSCHEDULABLE):
        return None
    waiting = [(Ref.of(view.workload(pod)), pod) for pod in view.unbound.values()]
    pods = view.step_events.departed if finding.kind == kinds.PREEMPTED else waiting
    pod = next((pod for ref, pod in pods if str(ref) == finding.object), None)
    if not (pod and is_placeholder(pod)) or (
        finding.kind == kinds.UNSCHEDULABLE and survey(view, pod).hopeless
    ):
        return None
    cause = f"{finding.cause} These are placeholders, which are meant to give way."
    return replace(finding, cause=cause, fix="None is needed.", patches=(), cause_field=None)
