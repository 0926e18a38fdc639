"""Pods that a cordon does not keep off a node, so that the node never empties."""

from harness.findings import Finding
from harness.kube.nodes import CORDON_TAINT
from harness.kube.objects import Json, Ref, dig
from harness.kube.pods import node_of
from harness.model.node_filters import tolerates
from harness.rehearse import kinds
from harness.rehearse.explain.edits import patch, pod_edit
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.manifest import template_of
from harness.rehearse.simulation.view import View


def comes_back(view: View, pod: Json) -> bool:
    return tolerates(pod["spec"], CORDON_TAINT) or _is_pinned(view.workload(pod))


def explain_return(view: View, pod: Json) -> Finding:
    workload = view.workload(pod)
    if _is_pinned(workload):
        cause, fix = "nodeName takes it past the scheduler", "remove nodeName"
        edit = pod_edit(workload, "nodeName", to=None)
    else:
        cause = f"it tolerates the taint {CORDON_TAINT['key']}"
        fix = "tolerate only the taints that it needs, each by its key"
        written = dig(template_of(workload), "spec", "tolerations") or ()
        others = [each for each in written if not tolerates({"tolerations": [each]}, CORDON_TAINT)]
        edit = pod_edit(workload, "tolerations", to=others or None)
    return Explanation(
        f"Its evicted pod comes straight back to the cordoned {node_of(pod)}, since {cause}. "
        "The node never empties, and an upgrade that waits for that hangs.",
        fix,
        patches=(patch(fix, edit),),
    ).finding(kinds.DRAIN_BLOCKED, Ref.of(workload), returns=1)


def _is_pinned(workload: Json) -> bool:
    return workload["kind"] != "Pod" and bool(dig(template_of(workload), "spec", "nodeName"))
