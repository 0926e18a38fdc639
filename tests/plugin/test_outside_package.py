"""Another package extends the harness. The one that works is the example in docs/architecture.md."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import hooks
from harness.faults import Fault
from harness.history import open_history
from tests.docs.manual import block

EXAMPLE = block("architecture.md", "python")
HISTORY = Path(__file__).parents[1] / "history/format-1.jsonl"
CHECKER = """
from harness import Checker
class Mine(Checker):
    name, promise, case, reads = "mine", "all is well", "nodes", ("Node",)
    def observe(self, record, now): self.passed()
def kube_harness_checkers(): return [Mine]
"""
SCENARIOS = """
import pytest
from harness import *
from widgets import Cordon

def define_widgets(cluster, expect):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    cluster.create(manifest(*kind, "widgets.example.com", spec=spec))

    def served():
        try:
            cluster.api.list(cluster.api.resource("Widget", "example.com/v1"))
        except ApiError as error:
            raise AssertionError(error)

    expect.retrying("widgets are served", served)

@pytest.mark.parametrize("size", [11, 3])
def test_size(cluster, namespace, expect, size):
    define_widgets(cluster, expect)
    spec = {"size": size, "workers": [{"env": [{"name": "KEY", "value": "hunter2"}]}], "template": "text"}
    namespace.create(manifest("example.com/v1", "Widget", "gear", spec=spec))
    namespace.create(manifest("v1", "Secret", "login", stringData={"password": "hunter2"}))

def test_mix(cluster, namespace, fault_mix):
    node, web = cluster.node(), namespace.start(deployment("web"))
    with Cordon()(cluster, node):
        assert cluster.api.refresh(node)["spec"]["unschedulable"]
    fault_mix.play(cluster, nodes=[node], workload=web, quota=namespace.start(quota("q", {"pods": 8})))

def test_crash(cluster):
    with Cordon()(cluster, {}):
        pass
"""


@pytest.fixture
def install(pytester, monkeypatch, tmp_path):
    def install(source):
        (tmp_path / "widgets.py").write_text(source)
        (info := tmp_path / "widgets-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: widgets\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[kube_harness]\nacme = widgets\n")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install


@pytest.fixture
def command(pytester):
    return lambda *words: pytester.run(sys.executable, "-m", "harness", *words)


@pytest.fixture
def quiet(pytester):
    """A whole history of one node."""
    header, node, *_, end = HISTORY.read_text().splitlines()
    return pytester.makefile(".jsonl", quiet=f"{header}\n{node}\n{end}\n")


def schedule(pytester, *faults):
    rounds = [{"faults": faults, "pick": 0, "seconds": 0}]
    return pytester.makefile(".json", schedule=json.dumps({"version": 1, "rounds": rounds}))


@pytest.mark.live
def test_its_checker_fault_and_kind_work_under_pytest_and_the_command(pytester, install, command):
    install(EXAMPLE)
    pytester.makeconftest("def kube_harness_kinds(): return [('v1', 'Secret')]")
    pytester.makepyfile(SCENARIOS)
    replay = schedule(pytester, "cordon", "pod_kill", "shrinking_quota", "priority_flood")

    result = pytester.runpytest_subprocess("-v", "--cluster-provider=sim", f"--chaos-replay={replay}")

    verdicts = ["*size?11? FAILED*", "*size?3? PASSED*", "*mix PASSED*", "*crash INCONCLUSIVE*"]
    result.stdout.fnmatch_lines(verdicts)
    result.stdout.fnmatch_lines(["*gear has size 11", "*plugin * crashed in the fault cordon: KeyError*"])
    histories = pytester.path / "reports/history"
    notes = [one.body for one in open_history(histories / "test-mix.jsonl") if one.kind == "fault"]
    assert [one["phase"] for one in notes if one["name"] == "cordon"] == ["start", "end"] * 2
    small = (histories / "test-size-3.jsonl").read_text()
    assert '"data":{"password":""}' in small
    assert "hunter2" not in small
    assert command("check", histories / "test-size-3.jsonl").ret == 0
    again = command("check", histories / "test-size-11.jsonl")
    assert again.ret == 1
    assert "gear has size 11" in again.stdout.str()


@pytest.mark.live
def test_its_step_works_under_pytest_and_the_command(pytester, install, command):
    install(EXAMPLE)
    lone = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "lone", "namespace": "default"}}
    pytester.makefile(".yaml", pod=json.dumps(lone | {"spec": {"containers": [{"name": "a", "image": "a"}]}}))
    pytester.makepyfile(
        """
        def test_kill(rehearse):
            assert [one.kind for one in rehearse("pod.yaml", "--kill", "default").findings] == ["pod-lost"]
        """
    )

    result = command("rehearse", "pod.yaml", "--kill", "default", "--format=json")

    assert result.ret == 1
    assert [one["step"] for one in json.loads(result.stdout.str())["findings"]] == ["--kill default"]
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_its_fault_joins_the_random_mix(pytester, install, command):
    install(EXAMPLE)
    program = (
        "from itertools import islice; from harness.faults.schedule import *\n"
        "print(*islice(generate_schedule(1, list(mixable().values())), 30))"
    )
    replay = ["run", "--collect-only", "--behaviour=PRI-4", f"--chaos-replay={schedule(pytester, 'cordon')}"]

    assert "'cordon'" in pytester.run(sys.executable, "-c", program).stdout.str()
    assert command(*replay).ret == 0
    assert "no plugin adds 'cordon'" in command(*replay, "-p", "no:acme").stderr.str()


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("import sys; sys.exit(0)", "plugin acme crashed on loading: SystemExit(0)"),
        ("def kube_harness_checkers(): 1 / 0", "plugin acme crashed in kube_harness_checkers: ZeroDivision"),
        (CHECKER.replace("self.passed()", "self.passed(); 1 / 0"), "it belongs to plugin acme"),
    ],
    ids=["import", "hook", "checker"],
)
def test_a_crash_is_named_and_inconclusive(install, command, quiet, source, complaint):
    install(source)

    result = command("check", quiet)

    assert result.ret == 3
    assert complaint in result.stdout.str()
    assert "Traceback" not in result.stderr.str()


def test_without_the_crash_that_history_passes(install, command, quiet):
    install(CHECKER)

    assert command("check", quiet).ret == 0


def test_a_broken_package_stops_a_rehearsal_but_no_unrelated_test(pytester, install, command):
    install("1 / 0")
    pytester.makepyfile("def test_unrelated(): pass")

    result = command("rehearse", "any.yaml")

    assert result.ret == 3
    assert "plugin acme crashed on loading" in result.stderr.str()
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_it_adds_a_command(install, command):
    install("def kube_harness_commands(): return [('count', 'count words', lambda words: 4 // len(words))]")

    assert command("count", "a").ret == 4
    crashed = command("count")
    assert crashed.ret == 3
    assert "plugin acme crashed in the command count" in crashed.stderr.str()


def test_a_conftest_adds_only_to_the_tests_below_it(pytester):
    test = (
        "from harness import Checker, hooks\n"
        "def test_it(): assert ('mine' in hooks.classes('checkers', Checker)) is {}"
    )
    pytester.makepyfile(
        **{"a/conftest": CHECKER, "a/test_a": test.format(True), "b/test_b": test.format(False)}
    )

    pytester.runpytest_subprocess().assert_outcomes(passed=2)


class Careless(Fault):
    name = "careless"

    def inject(self, cluster):
        try:
            yield
        except AssertionError:
            return


@pytest.mark.parametrize(
    ("plugin", "complaint"),
    [
        ({"kube_harness_fault": list}, "did you mean kube_harness_faults"),
        ({"kube_harness_faults": lambda: [Careless()]}, "is not a complete subclass of Fault"),
        ({"kube_harness_faults": lambda: [type("Twin", (Careless,), {"name": "drain"})]}, "'drain' is taken"),
    ],
)
def test_a_mistake_in_a_plugin_is_not_passed_over(monkeypatch, plugin, complaint):
    monkeypatch.setattr(hooks, "from_pytest", lambda: [("acme", SimpleNamespace(**plugin))])

    with pytest.raises(hooks.PluginCrashed, match=f"plugin acme crashed .*{complaint}"):
        hooks.classes("faults", Fault)


@pytest.mark.parametrize("error", [AssertionError, KeyError])
def test_a_fault_neither_swallows_an_error_of_the_block_nor_takes_the_blame(error):
    with pytest.raises(error), Careless()(SimpleNamespace(require=lambda: None)):
        raise error
