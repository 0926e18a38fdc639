"""The kinds of finding that a rehearsal reports. A test holds docs/how-to/rehearse.md to these."""

from harness.findings import FindingKind

PREEMPTED = FindingKind("preempted", "A workload lost pods to preemption")
UNSCHEDULABLE = FindingKind("unschedulable", "A workload's pods stay Pending")
CREATE_REFUSED = FindingKind("create-refused", "Admission refuses an object, or a workload's pods")
CREATE_DELAYED = FindingKind("create-delayed", "Replacements wait while terminating pods hold the quota")
ROLLOUT_STUCK = FindingKind("rollout-stuck", "A workload's rollout cannot finish")
DRAIN_BLOCKED = FindingKind("drain-blocked", "A workload's pods can never be evicted")
BUDGET_BROKEN = FindingKind(
    "budget-broken", "A budget's healthy pods fell below its minimum, if only briefly"
)
BUDGET_INEFFECTIVE = FindingKind("budget-ineffective", "A budget selects no pod")
PRIORITY_INVERTED = FindingKind("priority-inverted", "A workload's pods rank below their own replacements")
OUTAGE = FindingKind("outage", "A workload was left with no Ready pod")
POD_LOST = FindingKind("pod-lost", "A pod that has no controller was removed")
JOB_FAILED = FindingKind("job-failed", "Disruptions used up a Job's `backoffLimit`")
WEBHOOK_DEADLOCK = FindingKind("webhook-deadlock", "A fail-closed webhook covers the pods that serve it")
QUOTA_OVERSHOT = FindingKind(
    "quota-overshot", "A quota's usage passed its limit, by a race in its controller"
)
SPREAD_BROKEN = FindingKind("spread-broken", "A rollout ended beyond a hard topology spread's `maxSkew`")
REPLICAS_RESET = FindingKind("replicas-reset", "An apply cuts an autoscaled workload back")
EVICTED = FindingKind("evicted", "The kubelet would evict a workload's pods")
NOT_REPLACED = FindingKind("not-replaced", "A workload's pods stay on a failed node")
GRACE_TOO_LONG = FindingKind("grace-too-long", "A pod may take longer to stop than an upgrade allows")

KINDS = {str(kind): kind for kind in list(globals().values()) if isinstance(kind, FindingKind)}
