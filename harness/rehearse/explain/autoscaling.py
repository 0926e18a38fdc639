"""Applies that undo an autoscaler's work."""

from harness.findings import Finding
from harness.kube.objects import Ref
from harness.patches import Edit
from harness.rehearse import kinds
from harness.rehearse.explain.edits import patch
from harness.rehearse.explain.words import Explanation
from harness.rehearse.simulation.store import Reset
from harness.wording import counted


def explain_reset(ref: Ref, reset: Reset) -> Finding:
    fix = "remove replicas, and leave it to the autoscaler"
    return Explanation(
        f"Its manifest has replicas: {reset.written}, so the apply cuts it back from "
        f"{counted(reset.running, 'pod')} until its HorizontalPodAutoscaler "
        f"(minReplicas {reset.floor}) reacts.",
        f"{fix}; with client-side apply, first remove it with `kubectl apply edit-last-applied`, "
        "or that one apply resets it to 1",
        patches=(patch(fix, Edit(str(ref), ("spec", "replicas"), None)),),
    ).finding(kinds.REPLICAS_RESET, ref, pods=reset.running - reset.written)
