"""The judgement of `prove`, on scripted test results. .ci/steps runs it on real clusters."""

import pytest

from harness.cli.main import main
from harness.errors import HarnessError
from harness.prove.campaign import broken_profiles, prove
from harness.prove.proof import matrix
from harness.prove.runs import Result, Runner, read_results


class Script:
    """Stands in for the runner: gives each behaviour's tests the verdicts set for a cluster and provider."""

    def __init__(self, **verdicts):
        self.verdicts = verdicts
        self.calls = []

    def run(self, label, profile, provider, behaviours):
        cluster = f"{'broken' if profile else 'healthy'}_{provider}"
        self.calls.append((cluster, list(behaviours)))
        return [
            Result(f"{behaviour}.{number}", frozenset([behaviour]), verdict, provider)
            for behaviour in behaviours
            for number, verdict in enumerate(self.verdicts.get(cluster, {}).get(behaviour, "passed").split())
        ]

    def stop(self):
        pass


@pytest.fixture
def attempt(tmp_path):
    def run(script, settings=""):
        path = tmp_path / "mine.yaml"
        path.write_text(f"version: 1\nextends: default\nmustFail: [A-1, A-2]\n{settings}")
        (proof,) = prove(broken_profiles([str(path)]), ["sim", "native"], script, jobs=2)
        return proof.verdict, matrix([proof])

    return run


def test_a_cluster_is_caught_when_every_behaviour_fails_there_and_passes_elsewhere(attempt):
    script = Script(broken_sim={"A-1": "failed", "A-2": "failed"})
    verdict, lines = attempt(script)
    assert (verdict, lines[-1]) == ("passed", "1 of 1 broken clusters caught")
    assert script.calls == [("broken_sim", ["A-1", "A-2"]), ("healthy_sim", ["A-1", "A-2"])]


@pytest.mark.parametrize(
    ("second", "verdict", "saying"),
    [
        ("passed", "failed", "though the cluster is broken"),
        ("broken", "failed", "broke in its set-up"),
        ("checkers", "failed", "only the checkers objected"),
        ("inconclusive", "inconclusive", "was inconclusive"),
    ],
)
def test_nothing_but_the_failure_of_the_check_itself_counts(attempt, second, verdict, saying):
    outcome, lines = attempt(Script(broken_sim={"A-1": "failed", "A-2": second}))
    assert (outcome, lines[-1]) == (verdict, "0 of 1 broken clusters caught")
    assert "A-2" in lines[-3]
    assert saying in lines[-3]


def test_the_very_test_that_failed_must_pass_on_a_healthy_cluster(attempt):
    verdicts = {"A-1": "failed", "A-2": "failed passed"}
    verdict, lines = attempt(Script(broken_sim=verdicts, healthy_sim={"A-2": "failed passed"}))
    assert verdict == "failed"
    assert "A-2 failed, but does not pass on a healthy cluster" in lines[-3]


def test_what_simulated_nodes_skip_is_tried_on_real_ones(attempt):
    script = Script(broken_sim={"A-1": "failed", "A-2": "skipped"}, broken_native={"A-2": "failed"})
    assert attempt(script)[0] == "passed"
    assert ("broken_native", ["A-2"]) in script.calls


def test_a_broken_kubelet_goes_straight_to_real_nodes_and_all_skipped_is_not_caught(attempt):
    script = Script(broken_native={"A-1": "skipped", "A-2": "skipped"})
    assert attempt(script, "kubelet: {config: {maxPods: 1}}")[0] == "inconclusive"
    assert [cluster for cluster, _ in script.calls] == ["broken_native"]


def test_junit_properties_tell_the_kinds_of_failure_apart(tmp_path):
    def case(name, **properties):
        lines = "".join(f'<property name="{key}" value="{value}"/>' for key, value in properties.items())
        return f'<testcase classname="m" name="{name}"><properties>{lines}</properties></testcase>'

    cases = [case("a", verdict="failed"), case("b", verdict="failed", failed_by="checkers"), case("c")]
    path = tmp_path / "junit.xml"
    path.write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    assert [result.verdict for result in read_results(path, "sim")] == ["failed", "checkers", "broken"]


def test_the_twenty_bundled_clusters_load(capsys):
    assert main(["prove", "--list"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 20


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [(["no-premption"], "no-preemption"), (["-j0"], "1 or more"), (["x.yaml"], "x.yaml")],
)
def test_bad_input_is_refused_before_any_cluster_starts(capsys, arguments, saying):
    assert main(["prove", *arguments]) == 2
    assert saying in capsys.readouterr().err


def test_a_run_that_crashed_part_way_proves_nothing(tmp_path, monkeypatch):
    def crash(self, command, log):
        case = '<testcase name="t"><property name="behaviour" value="PRE-1"/></testcase>'
        log.with_name("junit.xml").write_text(f"<testsuite>{case}</testsuite>")
        log.write_text("INTERNALERROR")
        return pytest.ExitCode.INTERNAL_ERROR

    monkeypatch.setattr(Runner, "_call", crash)

    with pytest.raises(HarnessError, match="INTERNALERROR"):
        Runner(tmp_path, None).run("broken", None, "sim", ["PRE-1", "PRE-6"])
