"""Autoscalers at their maximum, CronJobs that fire, and memory pressure."""

import pytest

from harness import Finding
from harness.kube.objects import Ref
from harness.patches import Edit, Patch
from harness.rehearse import kinds, run
from harness.rehearse.cron_names import naming_cron_jobs
from harness.rehearse.plan import parse_plan
from tests.rehearse.checks import assert_found
from tests.rehearse.manifests import Scene, priority_class, write


def autoscaled(scene, name, most, kind="Deployment"):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    return scene.add("HorizontalPodAutoscaler", name, scaleTargetRef=target, maxReplicas=most)


def cron_job(scene, name, cpu="100m", job=None, **spec):
    job = {"template": scene.template(name, cpu, {"restartPolicy": "Never"}), **(job or {})}
    return scene.add("CronJob", name, schedule="0 0 * * *", jobTemplate={"spec": job}, **spec)


def memory(request, limit, priority=None):
    resources = {"requests": {"memory": request}, "limits": {"memory": limit}}
    return {
        "containers": [{"name": "main", "image": "a", "resources": resources}],
        "priorityClassName": priority,
    }


CASES = [
    (
        autoscaled(Scene("peak", 1).deployment("web", cpu="1"), "web", 3),
        {"unschedulable Deployment/web": ["1 of 3 pods"]},
        {},
    ),
    (cron_job(Scene("huge", 1), "report", "3"), {"unschedulable CronJob/report": ["cpu 3"]}, {}),
    (cron_job(Scene("suspended", 1), "report", "3", suspend=True), {}, {}),
    (cron_job(Scene("exact", 1).quota("pods", {"pods": "1"}), "report"), {}, {}),
    (
        cron_job(cron_job(Scene("queue", 1), "first", "2"), "second", "1"),
        {},
        {"unschedulable CronJob/second": ["Until other Jobs end", "CronJob first"]},
    ),
    (
        cron_job(Scene("drained", 1), "backup", job={"backoffLimit": 0}),
        {"job-failed CronJob/backup": ["backoffLimit is 0"]},
        {},
    ),
    (
        Scene("inverted", 1)
        .deployment("db", pod=memory("1Gi", "8Gi", "high"))
        .deployment("batch", pod=memory("1Gi", "1Gi")),
        {"evicted Deployment/db": ["Predicted", "at 7.0Gi", "Deployment batch (priority 0)"]},
        {},
    ),
    (
        Scene("orderly", 1)
        .deployment("db", pod=memory("1Gi", "6Gi", "high"))
        .deployment("batch", pod=memory("1Gi", "6Gi")),
        {},
        {"evicted Deployment/batch": ["No less important pod"]},
    ),
]


@pytest.fixture(scope="module")
def report(control_plane_can_run, tmp_path_factory):
    scenes = [[priority_class("high", 1000)], *(case[0] for case in CASES)]
    steps = "--scale all=max --cronjob all --memory-pressure each --drain drained-1"
    path = write(tmp_path_factory.mktemp("peaks") / "in.yaml", *scenes)
    return run.rehearse(parse_plan([str(path), *steps.split()]))


@pytest.mark.live
@pytest.mark.parametrize(("scene", "findings", "warnings"), CASES, ids=[case[0].name for case in CASES])
def test_a_peak(report, scene, findings, warnings):
    assert not report.unsettled
    assert len(report.steps) == 4
    assert_found(report.findings, scene.name, findings)
    assert_found([each for each in report.warnings if "and no limit" not in each.cause], scene.name, warnings)


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
@pytest.mark.parametrize("scales", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_default_nodes_fit_the_peak_and_an_idle_step_is_not_counted(rehearse, tmp_path, scales):
    scene = Scene("shop", 0).deployment("web", cpu="3")
    path = write(tmp_path / "in.yaml", autoscaled(scene, "web", 8) if scales else scene)
    report = rehearse(path, "--scale", "all=max", "--cronjob", "all")
    assert report.findings == []
    assert report.steps == ["--scale all=max"] * scales
    assert "--cronjob all tested nothing: there is no CronJob." in report.not_covered
    assert any("no workload has an autoscaler" in each for each in report.not_covered) != scales


def test_a_fired_job_is_named_and_patched_as_its_cron_job():
    fired = {Ref("data", "Job", f"backup-{n}"): Ref("data", "CronJob", "backup") for n in (1, 2)}
    fix = Patch("Retry Job backup-1.", (Edit("data/Job/backup-1", ("spec", "backoffLimit"), 3),))
    cause = "Job data/backup-2 and Job backup-10 hold it."
    found = [Finding(kinds.JOB_FAILED, str(job), cause, patches=(fix,)) for job in fired]
    (finding,) = naming_cron_jobs(found, fired)
    assert (finding.object, finding.cause) == (
        "data/CronJob/backup",
        "CronJob data/backup and Job backup-10 hold it.",
    )
    assert finding.patches[0].edits == (
        Edit(finding.object, ("spec", "jobTemplate", "spec", "backoffLimit"), 3),
    )
