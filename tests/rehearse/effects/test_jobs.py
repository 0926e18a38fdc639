"""What a disruption does to a Job, as its own limits and rules decide. Each scene loses or drains a node."""

import pytest

from harness.rehearse import run
from harness.rehearse.plan import parse_plan
from tests.rehearse.checks import assert_found, live
from tests.rehearse.manifests import HOSTNAME, Scene, apart, write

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
        "job-failed Job/needs-its-leader": ["1 index is never retried"],
    }
    assert_found(report.findings, "shop", failed)
    assert all(each.patches[0].verified for each in report.findings)
