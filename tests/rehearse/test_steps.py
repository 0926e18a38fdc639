"""Steps: a plugin's own, and ours on kubelets that run by themselves."""

import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

import harness
from harness import Finding, FindingKind, HarnessError, Inconclusive, Step, hooks
from harness.history import open_history
from harness.kube.objects import name_of
from harness.kube.pods import node_of
from harness.providers import native
from harness.rehearse import run
from harness.rehearse.plan import parse_plan
from tests.rehearse.checks import assert_found
from tests.rehearse.manifests import Scene, write

KILLED = FindingKind("killed", "A pod was killed")


class Kill(Step):
    name, metavar, help = "kill", "NAMESPACE", "delete 100% of the pods"

    def play(self, context):
        for pod in context.all("Pod", self.argument):
            context.delete(pod)
        context.settle()
        pods = len(context.all("Pod", self.argument))
        context.report(Finding(KILLED, "shop/Deployment/web", "Killed.", "Hide.", figures={"pods": pods}))
        context.assume("Nobody watched.")


class Crash(Step):
    name, metavar, help = "crash", "HOW", "divide by zero"

    def play(self, context):
        return 1 / 0


@pytest.fixture
def install(monkeypatch):
    def install(*steps):
        plugin = SimpleNamespace(kube_harness_steps=lambda: steps)
        monkeypatch.setattr(hooks, "from_pytest", lambda: [("acme", plugin)])

    return install


def test_an_unknown_step_is_an_error():
    with pytest.raises(HarnessError, match="unrecognized arguments: --kill"):
        parse_plan(["k8s", "--kill", "shop"])


def test_a_plugins_step_is_in_the_help(install, capsys):
    install(Kill)
    with pytest.raises(SystemExit):
        parse_plan(["--help"])
    assert re.search(r"--kill NAMESPACE\s+delete 100% of the pods", capsys.readouterr().out)


@pytest.mark.parametrize(
    "slip", [{"name": "nodes"}, {"help": None}, {"__init__": lambda self, text: int(text)}]
)
def test_a_step_that_cannot_be_declared_or_read_is_named(install, slip):
    install(type("Broken", (Kill,), slip))
    with pytest.raises(Inconclusive, match=r"plugin acme crashed in \w+ --"):
        parse_plan(["k8s", "--kill", "shop"])


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
def test_a_plugins_step_is_judged_and_its_crash_is_inconclusive(install, tmp_path):
    install(Kill, Crash)
    shop = write(
        tmp_path / "in.yaml", Scene("shop").deployment("web", 2).budget("web", "web", minAvailable=1)
    )
    report = run.rehearse(parse_plan([str(shop), "--kill", "shop", "--crash", "now"]))
    expected = {"killed Deployment/web": ["Hide."], "budget-broken PodDisruptionBudget/web": ["no eviction"]}
    assert_found(report.findings, "shop", expected | {"outage Deployment/web": ["No budget can prevent"]})
    assert {each.step for each in report.findings} == {"--kill shop"}
    assert [each.figures["pods"] for each in report.findings if each.kind != "outage"] == [2, 1]
    assert "Nobody watched." in report.assumptions
    assert report.verdict == "inconclusive"
    assert "plugin acme crashed in the step --crash now: ZeroDivisionError" in report.unsettled


@pytest.mark.live
@pytest.mark.slow
@pytest.mark.usefixtures("control_plane_can_run")
def test_the_same_steps_play_on_real_kubelets(tmp_path):
    if obstacle := native.obstacle():
        pytest.skip(obstacle)
    pinned = {"nodeSelector": {"kubernetes.io/hostname": "worker-1"}}
    objects = [
        harness.deployment("web", replicas=3, does=[harness.ready_after(2)]),
        harness.deployment("pinned", spec=pinned),
        *Scene("default", 0)
        .budget("web", "web", minAvailable=2)
        .budget("pinned", "pinned", minAvailable=1)
        .objects,
    ]
    words = f"--rollout default/deploy/web --drain worker-1 --lose worker-2 --output {tmp_path}/out"
    plan = parse_plan([str(write(tmp_path / "in.yaml", objects)), *words.split()])

    report = run.rehearse(replace(plan, live=True))

    assert not report.unsettled
    # Whether the lost node breaks web's budget depends on where the scheduler put its pods.
    found = [each for each in report.findings if each.step != "--lose worker-2"]
    assert_found(found, "default", {"drain-blocked Deployment/pinned": ["blocks the drain of worker-1"]})
    records = [each for each in open_history(tmp_path / "out/history.jsonl") if each.kind == "Pod"]
    last = {name_of(each.body): each for each in records if name_of(each.body).startswith("web-")}
    left = [each.body for each in last.values() if each.type != "deleted"]
    first = records[[name_of(each.body)[:4] for each in records].index("web-")].body
    assert len(left) == 3
    for pod in left:
        (container,) = pod["status"]["containerStatuses"]
        assert container["ready"]
        assert "containerID" in container
        assert node_of(pod) not in ("worker-1", "worker-2")
        assert pod["metadata"]["generateName"] != first["metadata"]["generateName"]


def test_reading_the_arguments_does_not_load_the_engine():
    script = "from harness.rehearse.plan import *; import sys; parse_plan(['k8s']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "harness.rehearse.steps.drain" in loaded
    assert "harness.rehearse.context" not in loaded
