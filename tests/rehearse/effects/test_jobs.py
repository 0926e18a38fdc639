"""What a disruption does to a Job, as its own limits and rules decide. Each scene loses or drains a node."""

import pytest

from harness.errors import HarnessError
from harness.kube.objects import merged
from harness.model.jobs import COMPLETION_INDEX, INDEX_FAILURES
from harness.rehearse import run
from harness.rehearse.plan import parse_plan
from harness.rehearse.snapshot import outline
from tests.rehearse.checks import assert_found, live
from tests.rehearse.manifests import HOSTNAME, Scene, apart, obj, write

pytestmark = live

FIRST_NODE = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["shop-1"]}]}
PREFERRED = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": FIRST_NODE}]}
ON_THE_FIRST = {"affinity": {"nodeAffinity": PREFERRED}}
DISRUPTED = {"onPodConditions": [{"type": "DisruptionTarget"}]}
SIGNALLED = {"onExitCodes": {"operator": "In", "values": [137, 143]}}


def rehearse(folder, scene, *steps):
    report = run.rehearse(parse_plan([str(write(folder / "in.yaml", scene)), *steps]))
    assert not report.unsettled
    return report


def policy(action, on=DISRUPTED):
    return {"podFailurePolicy": {"rules": [on | {"action": action}]}}


def test_a_jobs_policy_decides_what_a_lost_node_does_to_it(tmp_path):
    scene = Scene("shop").job("ignores", pod=ON_THE_FIRST, backoffLimit=0, **policy("Ignore"))
    scene.job("fails", pod=ON_THE_FIRST, **policy("FailJob"))
    scene.job("counts", pod=ON_THE_FIRST, backoffLimit=0, **policy("Count"))
    # Nobody is left to report an exit code, so a rule on one never matches.
    scene.job("expects-a-signal", pod=ON_THE_FIRST, backoffLimit=0, **policy("Ignore", SIGNALLED))
    scene.job("fears-a-signal", pod=ON_THE_FIRST, **policy("FailJob", SIGNALLED))
    report = rehearse(tmp_path, scene, "--lose", "shop-1", "--verify-fixes")

    failed = {
        "job-failed Job/fails": ["podFailurePolicy fails"],
        "job-failed Job/counts": ["backoffLimit is 0"],
        "job-failed Job/expects-a-signal": ["backoffLimit is 0"],
    }
    assert_found(report.findings, "shop", failed)
    assert [each.patches[0].verified for each in report.findings] == [True, True, True]


def test_a_sidecar_is_stopped_like_any_container_and_the_report_says_how(tmp_path):
    proxy = {"name": "proxy", "image": "example.invalid/proxy:1", "restartPolicy": "Always"}
    rule = {"onExitCodes": SIGNALLED["onExitCodes"] | {"containerName": "proxy"}}
    scene = Scene("shop").job(
        "meshed", pod=ON_THE_FIRST | {"initContainers": [proxy]}, **policy("FailJob", rule)
    )
    report = rehearse(tmp_path, scene, "--drain", "shop-1")

    assert_found(report.findings, "shop", {"job-failed Job/meshed": ["podFailurePolicy fails"]})
    assert any("exit with 143" in each for each in report.assumptions)


@pytest.mark.parametrize("step", ["--lose", "--drain"])
def test_a_failed_index_fails_its_job_though_the_others_still_run(tmp_path, step):
    def indexed(name, pod=ON_THE_FIRST, **spec):
        usual = {"completionMode": "Indexed", "completions": 10, "parallelism": 1, "backoffLimitPerIndex": 0}
        scene.job(name, pod=pod, **usual | spec)

    scene = Scene("shop")
    indexed("more-to-start")
    indexed("none-to-start", pod=apart("none-to-start"), completions=2, parallelism=2)
    indexed("by-a-rule", backoffLimitPerIndex=3, **policy("FailIndex"))
    indexed("at-once", maxFailedIndexes=0)
    indexed("needs-its-leader", successPolicy={"rules": [{"succeededIndexes": "0"}]})
    indexed("needs-any-five", successPolicy={"rules": [{"succeededCount": 5}]})
    indexed("retries", backoffLimitPerIndex=1)
    report = rehearse(tmp_path, scene, step, "shop-1", "--verify-fixes")

    failed = {
        "job-failed Job/more-to-start": ["1 index is never retried", "backoffLimitPerIndex is 0"],
        "job-failed Job/none-to-start": ["1 index is never retried"],
        "job-failed Job/by-a-rule": ["podFailurePolicy"],
        "job-failed Job/at-once": ["maxFailedIndexes is 0"],
        "job-failed Job/needs-its-leader": ["1 index is never retried", "successPolicy cannot be met"],
    }
    assert_found(report.findings, "shop", failed)
    assert all(each.patches[0].verified for each in report.findings)


@pytest.mark.parametrize("step", ["--drain", "--fail-node"])
def test_a_failed_pod_that_waits_for_its_replacement_may_hold_the_quota_that_it_needs(tmp_path, step):
    spec = {"completionMode": "Indexed", "completions": 2, "parallelism": 2}
    scene = Scene("shop").job("retries", pod=apart("retries"), backoffLimitPerIndex=1, **spec)
    scene.quota("pods", {"count/pods": 2})
    report = rehearse(tmp_path, scene, step, "shop-1")

    assert "create-refused" in [each.kind for each in report.findings]


def dumped(scene, name, running, status, *, node=1, failures=0, **spec):
    """A Job and its pods, which have the indexes in `running`, as `kubectl get -o yaml` shows them."""
    mode = "Indexed" if "backoffLimitPerIndex" in spec else "NonIndexed"
    usual = {"completionMode": mode, "completions": 10, "parallelism": len(running)}
    job = scene.job(name, selector={"matchLabels": {"app": name}}, **usual | spec).objects.pop()
    scene.objects.append(merged(job, {"metadata": {"uid": name}, "status": status}))
    for index in running:
        metadata = {"ownerReferences": [{"kind": "Job", "name": name, "controller": True}]}
        if mode == "Indexed":
            metadata["annotations"] = {COMPLETION_INDEX: str(index), INDEX_FAILURES: str(failures)}
        pod = merged(obj("Pod", f"{name}-{index}-abcde", scene.name), job["spec"]["template"])
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        placed = {"metadata": metadata, "spec": {"nodeName": f"{scene.name}-{node}"}, "status": ready}
        scene.objects.append(merged(pod, placed))


@pytest.mark.parametrize("form", [lambda each: each, outline], ids=["dump", "snapshot"])
def test_a_dumped_job_goes_on_from_where_it_was(tmp_path, form):
    scene, two_lost = Scene("shop"), {"failed": 2, "failedIndexes": "0,1"}
    either = {"rules": [{"succeededIndexes": "0-2", "succeededCount": 1}]}
    dumped(scene, "spent", [0], {"failed": 2}, backoffLimit=2)
    dumped(scene, "one-left", [0], {"failed": 1}, backoffLimit=2)
    dumped(scene, "retried", [0], {"failed": 1}, failures=1, backoffLimitPerIndex=1)
    dumped(scene, "too-many", [2], two_lost, backoffLimitPerIndex=0, maxFailedIndexes=2)
    dumped(scene, "last-hope", [2], two_lost, backoffLimitPerIndex=0, successPolicy=either)
    dumped(scene, "untouched", [2], two_lost, node=2, backoffLimitPerIndex=0, completions=3, parallelism=3)
    dumped(scene, "nearly", [8, 9], {"succeeded": 8, "completedIndexes": "0-7"}, backoffLimitPerIndex=1)
    dumped(scene, "only-counted", [3, 9], {"succeeded": 8}, backoffLimitPerIndex=1)
    # Index 7 ended between the listing of Jobs and that of pods.
    dumped(scene, "skewed", [8, 9], {"succeeded": 7, "completedIndexes": "0-6"}, backoffLimitPerIndex=1)
    scene.objects = list(map(form, scene.objects))
    report = rehearse(tmp_path, scene, "--drain", "shop-1")

    failed = {
        "job-failed Job/spent": ["backoffLimit is 2"],
        "job-failed Job/retried": ["1 index is never retried"],
        "job-failed Job/too-many": ["1 index is never retried", "maxFailedIndexes is 2"],
        "job-failed Job/last-hope": ["successPolicy cannot be met"],
    }
    assert_found(report.findings, "shop", failed)


@pytest.mark.parametrize("form", [lambda each: each, outline], ids=["dump", "snapshot"])
def test_a_work_queue_keeps_the_pods_that_it_had_though_the_dump_lacks_them(tmp_path, form):
    scene = Scene("shop").job("queue", cpu="1500m", parallelism=3)
    scene.objects[-1]["status"] = {"active": 2, "succeeded": 1}
    scene.objects = list(map(form, scene.objects))
    web = write(tmp_path / "web.yaml", Scene("shop", nodes=0).deployment("web", 1, cpu="1"))
    report = rehearse(tmp_path, scene, "--apply", str(web))

    assert_found(report.findings, "shop", {"unschedulable Deployment/web": ["cpu"]})


def test_a_job_may_have_completed_millions_of_indexes(tmp_path):
    scene = Scene("shop").job("long", completionMode="Indexed", completions=10**9, parallelism=2)
    scene.objects[-1]["status"] = {"succeeded": 10**8, "completedIndexes": f"0-{10**8 - 1}"}
    assert rehearse(tmp_path, scene).findings == []


@pytest.mark.parametrize(
    "status",
    [{"failed": "two"}, {"failedIndexes": "1-"}, {"failedIndexes": "0-999999999"}, {"completedIndexes": 3}],
)
def test_a_jobs_status_that_cannot_be_read_is_refused_with_its_place(tmp_path, status):
    scene = Scene("shop")
    dumped(scene, "odd", [0], status, backoffLimitPerIndex=1)
    with pytest.raises(HarnessError, match=rf"in\.yaml:\d+.*status\.{next(iter(status))} must be"):
        rehearse(tmp_path, scene)
