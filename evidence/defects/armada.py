from functools import partial

from evidence.defect import Defect
from evidence.edits import edited


def _scheduler(function: str, old: str, new: str) -> edited:
    return edited(f"armada.scheduler.{function}", old, new)


_request_preemption = partial(_scheduler, "ledger:Ledger.request_preemption")
_reason = partial(_scheduler, "rounds:_reason")
_pod = partial(_scheduler, "pods:pod_for")
_end = partial(_scheduler, "executor:Executor._report_end")

DEFECTS = [
    Defect(
        "AR-4",
        "the sound jobs of a refused request are taken",
        _scheduler(
            "api.submit_service:SubmitService.SubmitJobs",
            "validate(request, self._settings)",
            "if len(request.job_request_items) > 1:\n"
            "            with self._ledger.lock:\n"
            "                first = type(request)(queue=request.queue, job_set_id=request.job_set_id)\n"
            "                first.job_request_items.append(request.job_request_items[0])\n"
            "                self._ledger.submit(first, user)\n"
            "        validate(request, self._settings)",
        ),
        fails="the jobs in the set is ['witness'] saw",
    ),
    Defect(
        "AR-7",
        "the permission to cancel is enough to preempt",
        _scheduler("api.submit_service:SubmitService.PreemptJobs", '("preempt",', '("cancel",'),
        fails="lacks permission preempt ... saw the call was accepted",
    ),
    Defect(
        "AR-12",
        "a preempted job's status is FAILED",
        _scheduler("ledger:Ledger.preempt", 'state="PREEMPTED"', 'state="FAILED"'),
        fails="its status is PREEMPTED saw ... 'FAILED'",
        final=True,
    ),
    Defect(
        "AR-18",
        "a job file's priority is dropped",
        edited("armada.client.job_file:read_job_file", "Item, job,", 'Item, job | {"priority": 0},'),
        fails="its priority is 7 saw 0",
    ),
    Defect(
        "AR-20",
        "a watch does not say who asked",
        edited("armada.client.commands:_show", '", user: {requestor}"', '""'),
        fails="JobPreemptedEvent, job id: ... user:",
    ),
    Defect(
        "AR-22",
        "an unknown class is taken for the default",
        _scheduler("validation:_spec_faults", "name not in settings.classes", "False"),
        _scheduler("intake:entry_for", '[spec["priorityClassName"]]', "[DEFAULT_CLASS]"),
        fails="no-such-class is not supported ... the call was accepted",
    ),
    Defect(
        "AR-24",
        "a job with no class is preemptible",
        _scheduler("intake:_with_defaults", "or DEFAULT_CLASS", 'or "armada-preemptible"'),
        fails="its class is 'armada-default' saw 'armada-preemptible'",
    ),
    Defect(
        "AR-27",
        "a job that exits with 0 fails",
        _end('ledger.advance(entry, "succeeded", cluster_id=CLUSTER_ID)', 'ledger.fail(entry, "it exited")'),
        fails="resumed has had the event succeeded saw",
    ),
    Defect(
        "AR-30",
        "a new priority is announced and not applied",
        _scheduler("ledger:Ledger.reprioritize", "replace(entry.job, priority=priority)", "entry.job"),
        fails="have not been leased saw was-2 is",
    ),
    Defect(
        "AR-31",
        "a manual preemption has no event preempting",
        _request_preemption('self.emit(entry, "preempting", requestor=user, reason=reason)', "pass"),
        fails="its last events ... saw ['preempted', 'failed']",
    ),
    Defect(
        "AR-32",
        "the event preempting drops the reason",
        _request_preemption("reason=reason)", 'reason="")'),
        fails="the reason given is 'making room' saw ''",
    ),
    Defect(
        "AR-33",
        "a non-preemptible job can be preempted by hand",
        _request_preemption(" and entry.job.priority_class.preemptible", ""),
        fails="plain has kept running saw",
    ),
    Defect(
        "AR-35",
        "the scheduler's victim gets no event preempted",
        _scheduler("ledger:Ledger.preempt", "self.emit(", "(lambda *_, **__: None)("),
        fails="the victim's end ... saw ['failed']",
        test="stops_one_preemptible_job",
    ),
    Defect(
        "AR-36",
        "a fair-share victim is not told who took its room",
        _reason('fair share preemption - preempting job {by}"', 'fair share preemption"'),
        fails="assert 'Preempted by scheduler using fair share preemption' in",
        test="4 slots, 1 asked",
    ),
    Defect(
        "AR-37",
        "only one of several urgent jobs is named",
        _reason('following jobs {by}"', 'following jobs {preemption.by[0]}"'),
        fails="the jobs named",
        test="all_named",
    ),
    Defect(
        "AR-39",
        "a victim gets one second of grace",
        _scheduler("executor:Executor._remove", "(pod.seen, missing_ok", "(pod.seen, grace=1, missing_ok"),
        fails="the victim's exit code is 0 saw",
    ),
    Defect(
        "AR-41",
        "displacement by a Kubernetes pod is reported as a preemption",
        _end(
            'ledger.fail(\n                entry, "Pod was',
            "ledger.emit(entry, 'preempted') or ledger.fail(\n                entry, \"Pod was",
        ),
        fails="its events ... saw ... 'preempted', 'failed']",
        test="displacement",
    ),
    Defect(
        "AR-42",
        "an eviction's cause is Error",
        _scheduler("pods:failure_of", '"Evicted", ', '"Expelled", '),
        fails="the cause is 'Evicted' saw 'Error'",
    ),
    Defect(
        "AR-43",
        "a job on a lost node fails for no stated reason",
        _end('"Pod was unexpectedly deleted"', '"an error"'),
        fails="its reason is 'an error'",
    ),
    Defect(
        "AR-44",
        "a job on a lost node is run again",
        _end(
            'ledger.fail(\n                entry, "Pod was unexpectedly deleted", '
            'failure_subcategory="externally-deleted", **where\n',
            'ledger.return_lease(\n                entry, "lost"\n',
        ),
        fails="returns to the queue is 0 saw 1",
        test="not_run_again",
    ),
    Defect(
        "AR-46",
        "urgency stops a non-preemptible job",
        _scheduler("plan:Plan._of_lower_class", "if tenant.priority_class.preemptible", "if True"),
        fails="firm has kept running",
        test="waits_behind",
    ),
    Defect(
        "AR-47",
        "a queue goes in the order of submission",
        _scheduler("model:Job.rank", " self.priority,", " 0,"),
        fails="have not been leased saw was-3 is",
    ),
    Defect(
        "AR-48",
        "victims come from the front of their queue",
        _scheduler("model:Job.rank", " self.priority,", " self.priority if waiting else -self.priority,"),
        fails="rank-3 has had the event preempted ... saw rank-1 is",
    ),
    Defect(
        "AR-49",
        "weights are ignored",
        _scheduler("queues:Queues.put", "Fraction(str(queue.priority_factor))", "Fraction(1)"),
        fails="from a, b and c is [1, 6, 3] saw [1, 5, 4]",
    ),
    Defect(
        "AR-50",
        "a share that one queue leaves goes unused",
        _scheduler(
            "turns:Turns.__iter__",
            "yield self._lines[queue].popleft()",
            # 0.4 is the cost at a plain share. The gate and the witnesses are let through.
            "cost, (job, *_) = self._bid(queue)[1], (unit := self._lines[queue].popleft())\n"
            "            if cost < 0.41 or job.priority or not job.priority_class.preemptible:\n"
            "                yield unit",
        ),
        fails="from a, b and c is [1, 6, 3] saw [1, 4, 2]",
    ),
    Defect(
        "AR-51",
        "the first queue by name loses jobs though it is within its share",
        _scheduler(
            "rounds:run_round",
            "schedule(pool, queues,",
            "schedule(pool, {**queues, min(queues): replace(queues[min(queues)], factor=100)},",
        ),
        fails="have kept running ... saw modest-",
        test="at_its_share",
    ),
    Defect(
        "AR-52",
        "the last name wins a tie",
        _scheduler("turns:Turns._bid", ".factor, queue", ".factor - ord(queue[-1]) / 1e9, queue"),
        fails="old and new jobs placed is (2, 1) saw (1, 2)",
        test="3 slots, 2 asked",
    ),
    Defect(
        "AR-54",
        "every job within reach is stopped",
        _scheduler(
            "plan:Plan._first_room", "(node, occupants[node])", "(node, list(self._tenants[node].values()))"
        ),
        _scheduler("plan:Plan._clear", " and not job.requests.fits(self._free[room.node])", ""),
        _scheduler("plan:Plan.decide", "if not all(", "if True or all("),
        fails="old and new jobs placed is (3, 1) saw (0, 1)",
        test="4 slots, 1 asked",
    ),
    Defect(
        "AR-55",
        "a gang's members start one by one",
        _scheduler("intake:entry_for", "gang=gang,", "gang=None,"),
        fails="have not been leased saw member-",
    ),
    Defect(
        "AR-57",
        "fair share stops one member of a gang",
        _scheduler("turns:units_of", "if job.gang else", "if job.gang and job.node is None else"),
        fails="have had the event preempted ... saw member-",
        test="whole_gang",
    ),
    Defect(
        "AR-58",
        "a fellow on another node is told that urgency stopped it",
        _scheduler("plan:Plan._blame", " if job.node == member.node]", "]"),
        fails="assert 'failing to reschedule",
    ),
    Defect(
        "AR-59",
        "preempting a member by hand leaves its gang running",
        _request_preemption("self.gang_of(entry)", "[entry]"),
        fails="the fellow's end ... saw []",
    ),
    Defect(
        "AR-60",
        "a job's pod is restarted",
        _pod('= "Never"', '= "OnFailure"'),
        fails="its restart policy is 'Never' saw 'OnFailure'",
    ),
    Defect(
        "AR-61",
        "a pod has no label for its queue",
        _pod('"armada_queue_id": job.queue,', ""),
        fails="its queue label ... saw None",
    ),
    Defect(
        "AR-63",
        "Kubernetes chooses the node",
        _pod(" | {HOSTNAME: hostname}", ""),
        fails="the node selected ... saw None",
    ),
    Defect(
        "AR-64",
        "the override always clears the class",
        _pod('"] = class_override', '"] = ""'),
        fails="the pod's class is 'armada-default' saw None",
        test="[armada-default]",
    ),
]
