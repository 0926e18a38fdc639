"""The kinds of finding that a rehearsal reports. The comment above each gives its figures, for the manual."""

from harness.findings import FindingKind

# `pods` lost
PREEMPTED = FindingKind("preempted", "A workload lost pods to preemption")
# `pods` waiting, and what they request of each scarce resource
UNSCHEDULABLE = FindingKind("unschedulable", "A workload's pods stay Pending")
# `pods` or `objects` refused; the shortfall of a quota; one for each other reason
CREATE_REFUSED = FindingKind("create-refused", "Admission refuses an object, or a workload's pods")
# `seconds` of grace
CREATE_DELAYED = FindingKind("create-delayed", "Replacements wait while terminating pods hold the quota")
# `pods` not updated
ROLLOUT_STUCK = FindingKind("rollout-stuck", "A workload's rollout cannot finish")
# `budgets` over a pod; healthy `pods` lacking; `returns` to a cordoned node
DRAIN_BLOCKED = FindingKind("drain-blocked", "A workload's pods can never be evicted")
# `pods` below the minimum
BUDGET_BROKEN = FindingKind(
    "budget-broken", "A budget's healthy pods fell below its minimum, if only briefly"
)
# `budgets`
BUDGET_INEFFECTIVE = FindingKind("budget-ineffective", "A budget selects no pod")
# `pods` that rank lower
PRIORITY_INVERTED = FindingKind("priority-inverted", "A workload's pods rank below their own replacements")
# One for each cause: `disruptions` (with `evictions`, in a drain), `rollouts`, `removed`
OUTAGE = FindingKind("outage", "A workload was left with no Ready pod")
# `pods`
POD_LOST = FindingKind("pod-lost", "A pod that has no controller was removed")
# `jobs`
JOB_FAILED = FindingKind(
    "job-failed", "Disruptions fail a Job, by its back-off limits or its `podFailurePolicy`"
)
# `namespaces` covered
WEBHOOK_DEADLOCK = FindingKind("webhook-deadlock", "A fail-closed webhook covers the pods that serve it")
# The excess, by resource
QUOTA_OVERSHOT = FindingKind(
    "quota-overshot", "A quota's usage passed its limit, by a race in its controller"
)
# `pods` of skew too many
SPREAD_BROKEN = FindingKind("spread-broken", "A rollout ended beyond a hard topology spread's `maxSkew`")
# `pods` removed
REPLICAS_RESET = FindingKind("replicas-reset", "An apply cuts an autoscaled workload back")
# `pods`
EVICTED = FindingKind("evicted", "The kubelet would evict a workload's pods, or in a live rehearsal did")
# `pods`
NOT_REPLACED = FindingKind("not-replaced", "A workload's pods stay on a failed node")
# `seconds` of grace
GRACE_TOO_LONG = FindingKind("grace-too-long", "A pod may take longer to stop than an upgrade allows")
# One for each cause: `disruptions`, `unprobed_starts`, `lasting`. The counts are in `live_steps`
REQUESTS_LOST = FindingKind("requests-lost", "Live: requests failed during a step")
# `containers`
CRASHED = FindingKind("crashed", "Live: a container ended that should have run on, or failed")
# `containers`
OOM_KILLED = FindingKind("oom-killed", "Live: a container was killed for lack of memory")

KINDS = {str(kind): kind for kind in list(globals().values()) if isinstance(kind, FindingKind)}
