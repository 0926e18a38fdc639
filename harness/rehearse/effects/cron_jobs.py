"""Firing CronJobs, and naming them in place of their Jobs."""

import copy

from harness.findings import Finding
from harness.kube import Json
from harness.kube.objects import Ref, dig, name_of
from harness.kube.pods import total
from harness.model.jobs import job_failure
from harness.rehearse import kinds
from harness.rehearse.context import StepContext
from harness.rehearse.inputs import adaptation
from harness.rehearse.inputs.manifest import Bundle, Manifest
from harness.rehearse.simulation.survey import survey

_FIRST_MINUTE = 29_000_000  # the controller names a Job after its CronJob and the minute


def fire(context: StepContext, only: Json | None) -> None:
    """A suspended CronJob fires only if it is named."""
    manifests, fired = context._loader.store.manifests, context._judge.fired
    cron_jobs = [
        manifest
        for ref, manifest in sorted(manifests.items())
        if ref.kind == "CronJob" and (only is None or ref == Ref.of(only))
    ]
    jobs = {}
    for cron_job in cron_jobs:
        if only is None and dig(cron_job.document.value, "spec", "suspend"):
            context.assume(f"{cron_job.ref} is suspended, so it fires only if it is named.")
        elif cron_job.spec.get("concurrencyPolicy", "Allow") != "Allow" and _is_running(context, cron_job):
            context.assume(f"{cron_job.ref} is running already, and its concurrencyPolicy allows one Job.")
        else:
            job = _job_of(cron_job, _FIRST_MINUTE + len(fired))
            jobs[job], fired[job.ref] = cron_job, cron_job.ref
    if not jobs:
        context._idle("no CronJob can fire" if cron_jobs else "there is no CronJob")
        return
    context._judge.reviews.append(lambda finding: _unless_queued(context, finding))
    bundle = Bundle(built_in=list(jobs))
    adaptation.adapt(bundle, context._report)
    context._loader.load(bundle, restoring=False)


def _is_running(context: StepContext, cron_job: Manifest) -> bool:
    dumped = (ref for ref, each in context._loader.store.manifests.items() if each.owner_ref == cron_job.ref)
    ours = (job for job, maker in context._judge.fired.items() if maker == cron_job.ref)
    return any(job and not job_failure(job) for job in map(context._view.get, (*dumped, *ours)))


def _job_of(cron_job: Manifest, minute: int) -> Manifest:
    template = copy.deepcopy(cron_job.spec["jobTemplate"])
    identity = {"namespace": cron_job.ref.namespace, "name": f"{cron_job.ref.name}-{minute}"}
    metadata = (template.get("metadata") or {}) | identity
    body = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]}
    return Manifest(body, cron_job.document, Ref.of(body))


def _unless_queued(context: StepContext, finding: Finding) -> Finding | None:
    """A fired pod that fits once other Jobs have ended only waits its turn."""
    view = context._view
    job = next((ref for ref in context._judge.fired if str(ref) == finding.object), None)
    pending = [pod for pod in view.unbound.values() if Ref.of(view.workload(pod)) == job]
    if finding.kind != kinds.UNSCHEDULABLE or not pending:
        return finding
    for node, lacking in survey(view, pending[0]).insufficient:
        passing = (pod for pod in view.pods_on[name_of(node)].values() if view.workload(pod)["kind"] == "Job")
        freed = total(map(view.requests, passing))
        if all(freed.get(resource, 0) >= amount for resource, amount in lacking.items()):
            context.warn(finding.during("Until other Jobs end"))
            return None
    return finding
