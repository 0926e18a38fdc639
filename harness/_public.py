"""The public names. They are kept from one release to the next; every other module is private."""

from harness.checkers import Checker
from harness.clock import scaled
from harness.cluster import Cluster, Namespace
from harness.errors import HarnessError, Inconclusive, SetupFailed, Unsupported
from harness.expect import Condition, Expect, Observation
from harness.expect.objects import containing, event, gone, has, that
from harness.expect.pods import (
    disrupted,
    nominated,
    one_of,
    preempted,
    preempts,
    ready_pods,
    running,
    scheduled,
    unschedulable,
    untouched,
)
from harness.findings import Finding, FindingKind
from harness.history import State
from harness.install.manifests import apply
from harness.kube import ApiError
from harness.kube.builders import (
    HIGH,
    LOW,
    MEDIUM,
    budget,
    container,
    deployment,
    limit_range,
    manifest,
    pod,
    quota,
    replica_set,
)
from harness.kube.quantity import parse_quantity
from harness.kube.stress import (
    burn_cpu,
    exit_after,
    fail_readiness,
    fill_disk,
    fill_inodes,
    grow_memory,
    hold_memory,
    ignore_sigterm,
    pause,
    ready_after,
    serve_http,
    show,
    spawn_processes,
    trap_sigterm,
    work,
)
from harness.markers import behaviour, needs
from harness.model.prediction import predict_preemption
from harness.providers.choice import choose_provider
from harness.rehearse.context import StepContext
from harness.rehearse.steps.step import Step

__all__ = [
    "HIGH",
    "LOW",
    "MEDIUM",
    "ApiError",
    "Checker",
    "Cluster",
    "Condition",
    "Expect",
    "Finding",
    "FindingKind",
    "HarnessError",
    "Inconclusive",
    "Namespace",
    "Observation",
    "SetupFailed",
    "State",
    "Step",
    "StepContext",
    "Unsupported",
    "apply",
    "behaviour",
    "budget",
    "burn_cpu",
    "choose_provider",
    "container",
    "containing",
    "deployment",
    "disrupted",
    "event",
    "exit_after",
    "fail_readiness",
    "fill_disk",
    "fill_inodes",
    "gone",
    "grow_memory",
    "has",
    "hold_memory",
    "ignore_sigterm",
    "limit_range",
    "manifest",
    "needs",
    "nominated",
    "one_of",
    "parse_quantity",
    "pause",
    "pod",
    "predict_preemption",
    "preempted",
    "preempts",
    "quota",
    "ready_after",
    "ready_pods",
    "replica_set",
    "running",
    "scaled",
    "scheduled",
    "serve_http",
    "show",
    "spawn_processes",
    "that",
    "trap_sigterm",
    "unschedulable",
    "untouched",
    "work",
]
