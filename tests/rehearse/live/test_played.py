"""Live rehearsals of the distribution's nginx."""

import base64
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import harness
from harness.clock import scaled
from harness.polling import UNHURRIED, wait_until
from harness.rehearse.live import kubelets, traffic
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from tests.docs.manual import block, words
from tests.native import host
from tests.rehearse.checks import assert_found
from tests.rehearse.live.shop import EXAMPLE, ONE, SMALL, TRAFFIC, in_shop, script, web
from tests.rehearse.manifests import ZONE, claims, obj, write

pytestmark = pytest.mark.live
slow = pytest.mark.slow

PASSWORD = "correct-horse-battery"
SECRET = obj("Secret", "db", "shop", stringData={"password": PASSWORD})
FROM_SECRET = [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}}]


def assert_kept_secret(folder):
    files = {path.name: path.read_text() for path in folder.iterdir()}
    assert {"history.jsonl", "timeline.html", "report.json"} <= files.keys()
    for form in (PASSWORD, base64.b64encode(PASSWORD.encode()).decode()):
        assert [name for name, text in files.items() if form in text] == []
    assert "[secret]" in files["history.jsonl"]


def test_a_server_that_stops_abruptly_loses_requests(play):
    report = play(web(lifecycle=None), f"{ONE} {TRAFFIC} --rollout all --output out")

    assert_found(
        report.findings, "shop", {"requests-lost Deployment/web": ["began to stop", "preStop sleep"]}
    )
    assert report.verdict.exit_status == 1
    ((step,), (finding,)) = report.live_steps, report.findings
    assert finding.step == "--rollout all"
    assert f"Lost {step['traffic'][0]['lost']} of" in finding.cause
    assert step["recovery_seconds"] > 0
    assert "failed in shop/web:http/" in Path("out/timeline.html").read_text()
    assert "simulated" not in Path("out/report.txt").read_text()


@pytest.fixture
def project(image, pytester):
    """What the manual's reader has."""
    (pytester.path / "shop.tar").symlink_to(image)
    (pytester.mkdir("k8s") / "web.yaml").write_text(EXAMPLE.read_text())
    return pytester


@slow
def test_the_manuals_server_shuts_down_gracefully(project):
    command = words(block("rehearse-live.md", "sh").replace("\\\n", ""))

    result = project.run(sys.executable, "-m", "harness", *command[1:], timeout=scaled(600))

    assert result.ret == 0
    assert len(re.findall(r"recovered in [\d.]+ s; shop/web:80/ lost 0 of", result.stdout.str())) == 2


@slow
def test_the_manuals_test_passes(project):
    project.makepyfile(test_shop=block("rehearse-live.md", "python"))

    project.runpytest_subprocess("--cluster-provider=native", "--cluster-strict").assert_outcomes(passed=1)


@slow
@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("--fail-zone zone-a", {"outage Deployment/zonal"}),
        ("--upgrade gke", {"budget-broken PodDisruptionBudget/zonal"}),
    ],
)
def test_a_step_agrees_with_the_simulated_rehearsal(play, step, expected):
    rule = {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "nodeTaintsPolicy": "Honor",
    }
    spread = {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": "web"}}}]}
    zonal = web("zonal", pod={"nodeSelector": {ZONE: "zone-a"}}, lifecycle=None)
    zonal[2]["spec"]["maxUnavailable"] = 0

    live = play([*web(pod=spread), *zonal], f"{SMALL} {TRAFFIC} {step}")
    simulated = rehearse(parse_plan(["app.yaml", *SMALL.split(), *step.split()]))

    def told(findings):
        return {(each.key, each.step, str(each.figures)) for each in findings if each.kind != "requests-lost"}

    assert not live.unsettled
    assert told(live.findings) == told(simulated.findings)
    assert told(live.warnings) == told(simulated.warnings)
    assert {f"{each.kind} {each.object[5:]}" for each in live.findings} >= expected
    assert "requests-lost" not in [each.kind for each in live.findings]
    (load,) = live.live_steps[0]["traffic"]
    assert load["pods"] >= 2
    # A node that fails takes its requests with it, which no manifest can prevent.
    assert (
        ("requests-lost" in [each.kind for each in live.warnings]) == bool(load["lost"]) == ("fail" in step)
    )


@slow
def test_what_befalls_real_containers_is_found_and_no_secret_is_told(play):
    once = "[ -e /state/ran ] && exec nginx; echo > /state/ran; "
    state = {"volumeMounts": [{"name": "state", "mountPath": "/state"}], "lifecycle": None}
    scratch = {"volumes": [{"name": "state", "emptyDir": {}}]}
    probe = {"exec": {"command": script("echo $PASSWORD; wget -qO- 127.0.0.1:8080")}, "periodSeconds": 1}
    crashing = script(f'{once} echo "login with $PASSWORD refused"; sleep 3; exit 7')
    limited = {"limits": {"memory": "32Mi"}}
    hoarding = [harness.fill_disk("8Mi"), harness.fail_readiness()]  # so that the step waits for its eviction
    hoarder = harness.pod("hoarder", does=hoarding, limits={"ephemeral-storage": "1Mi"})
    # Its readiness takes a name from DNS, a ConfigMap and a disk of its own.
    lookup = {
        "exec": {"command": script("echo > /data/x && wget -qO- $URL")},
        "periodSeconds": 1,
        "timeoutSeconds": 5,
    }
    client = web(
        "client",
        1,
        lifecycle=None,
        readinessProbe=lookup,
        envFrom=[{"configMapRef": {"name": "urls"}}],
        volumeMounts=[{"name": "data", "mountPath": "/data"}],
    )[0]
    client |= {"kind": "StatefulSet", "spec": client["spec"] | {"serviceName": "client", **claims()}}
    job = {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "registry.example/shop:1", "command": ["echo"]}],
    }
    write(
        Path("more.yaml"),
        [
            web("crasher", 1, scratch, command=crashing, env=FROM_SECRET, readinessProbe=probe, **state)[0],
            web(
                "glutton",
                1,
                scratch,
                command=script(f"{once} exec tail /dev/zero"),
                resources=limited,
                **state,
            )[0],
            in_shop(hoarder),
        ],
    )
    settings = [SECRET, obj("ConfigMap", "urls", "shop", data={"URL": "http://web.shop/"})]
    migration = obj("Job", "migrate", "shop", spec={"template": {"spec": job}})

    report = play([*web(replicas=1), client, migration, *settings], f"{ONE} --apply more.yaml --output out")

    assert not report.unsettled
    expected = {
        "crashed Deployment/crasher": ["exit status 7", "login with [secret] refused"],
        "oom-killed Deployment/glutton": ["a memory limit of 32Mi"],
        "evicted Pod/hoarder": ["ephemeral"],
    }
    assert_found(report.findings, "shop", expected)
    assert any("StatefulSet/client are empty folders" in line for line in report.not_covered)
    assert_kept_secret(Path("out"))


@slow
def test_an_application_that_is_never_ready_is_inconclusive(play, monkeypatch):
    monkeypatch.setattr(kubelets, "PATIENCE_SECONDS", 25)
    probe = {
        "exec": {"command": script("echo no luck with $PASSWORD; exit 1")},
        "periodSeconds": 2,
        "timeoutSeconds": 5,
    }
    stuck = web(
        replicas=1,
        command=script("echo dialling $PASSWORD; sleep 600"),
        env=FROM_SECRET,
        readinessProbe=probe,
    )

    report = play([*stuck, SECRET], f"{ONE} --output out")

    assert report.verdict.exit_status == 3
    assert "no luck with [secret]. Its last log lines: dialling [secret]" in report.unsettled
    assert_kept_secret(Path("out"))


@slow
@pytest.mark.parametrize(
    ("words", "task", "reason"),
    [
        ("--traffic shop/web:80/nowhere", "", "does not answer well even before a step.*HTTP 404.*log lines"),
        (f"{TRAFFIC} --locustfile users.py", "time.sleep(0.1)", "users.py hangs"),
        (
            f"{TRAFFIC} --locustfile users.py",
            f"raise KeyError({PASSWORD!r})",
            r"(?s)crashed.*KeyError: '\[secret\]'",
        ),
        (f"{TRAFFIC} --locustfile users.py", "self.client.get('/', timeout=5)", "the traffic tested nothing"),
    ],
    ids=["no answer", "no request", "a crash", "no pod touched"],
)
def test_traffic_that_proves_nothing_is_inconclusive(play, monkeypatch, words, task, reason):
    if "tested nothing" not in reason:
        monkeypatch.setattr(traffic, "RECOVERY_SECONDS", 15)
    Path("users.py").write_text(
        "import time, locust\nclass Shopper(locust.HttpUser):\n"
        f"    @locust.task\n    def browse(self): {task}\n"
    )
    objects = [*web(replicas=1), web("other", 1, lifecycle=None)[0], SECRET]

    report = play(objects, f"{ONE} {words} --rollout shop/deploy/other")

    assert report.verdict.exit_status == 3
    assert re.search(reason, report.unsettled)


@slow
def test_a_change_that_drops_the_readiness_probe_is_worse_than_its_base(play):
    late = script("sleep 3; exec nginx")
    write(Path("base.yaml"), web(command=late))

    report = play(web(command=late, readinessProbe=None), f"{ONE} {TRAFFIC} --base base.yaml")

    assert_found(report.findings, "shop", {"requests-lost Deployment/web": ["Give it a readiness probe"]})
    assert report.findings[0].step == "the sync"


@slow
def test_a_killed_run_leaves_nothing_after_cleanup(image, tmp_path):
    state, temporary = tmp_path / "state", tmp_path / "tmp"
    temporary.mkdir()
    own = os.environ | {"KUBE_HARNESS_STATE": str(state), "TMPDIR": str(temporary)}
    command = [sys.executable, "-m", "harness"]
    line = f"rehearse {EXAMPLE} --live --image {image} {ONE} {TRAFFIC} --rollout all"
    with subprocess.Popen([*command, *line.split()], env=own, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert any(each.startswith("Playing") for each in run.stderr)
            (name,) = (path.parent.name for path in state.glob("clusters/*/cluster.json"))
            (locust,) = (
                each for each in psutil.Process(run.pid).children() if "launcher.py" in str(each.cmdline())
            )
            assert {"processes", "loop devices", "cgroups"} <= host.traces(state, name).keys()
        finally:
            run.kill()

    subprocess.run([*command, "cleanup"], env=own, check=True)

    assert host.traces(state, name) == {}
    assert [path.name for path in state.rglob("*") if path.is_file()] == [".lock"]
    assert not list(temporary.iterdir())
    wait_until(
        lambda: not locust.is_running() or locust.status() == psutil.STATUS_ZOMBIE,
        "Locust to end",
        pace=UNHURRIED,
    )
