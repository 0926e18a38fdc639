"""A sample of what `python -m tests.rehearse.reach` compares, and proof that the comparison can fail."""

import json

import pytest

from harness.errors import HarnessError
from harness.rehearse import run
from harness.rehearse.plan import parse_plan
from harness.rehearse.reach.choosing import Chooser
from harness.rehearse.simulation.ballast import Ballast
from tests.rehearse.checks import live
from tests.rehearse.reach.comparing import comparer
from tests.rehearse.reach.fleets import Fleet, budget, classes, node, obj, workload

pytestmark = live


@pytest.fixture(scope="module")
def compare(control_plane_can_run):
    with comparer() as compare:
        yield compare


def written(path, objects):
    path.write_text(json.dumps(objects))
    return str(path)


@pytest.fixture
def preempting(tmp_path):
    """Two full nodes, and a new pod that needs the room of the only workload of low priority but one."""
    apps = [workload(f"app-{n}", "shop", 1, 300, "low" if n < 2 else "high") for n in range(6)]
    fleet = [*classes(), node("node-1", "a", "1"), node("node-2", "b", "1"), *apps]
    change = [workload("new", "shop", 2, 300)]
    return [written(tmp_path / "fleet.json", fleet), "--apply", written(tmp_path / "new.json", change)]


@pytest.mark.parametrize(
    "seed", [7, *(pytest.param(n, marks=pytest.mark.slow) for n in (5, 6, 12, 25, 34, 49))]
)
def test_a_seeded_fleet_gives_the_findings_of_exact(compare, seed, tmp_path):
    both = compare([*Fleet(seed).write(tmp_path), "--seed", str(seed)])
    assert both.differences == []
    assert both.fast.ballast_pods


def test_ballast_that_would_be_preempted_is_played(compare, preempting):
    both = compare(preempting)
    assert both.differences == []
    assert {each.object for each in both.fast.findings} == {"shop/Deployment/app-0", "shop/Deployment/app-1"}
    assert (both.fast.played_pods, both.fast.ballast_pods) == (3, 3)


@pytest.mark.slow
def test_ballast_that_admission_refuses_is_not_counted_but_is_told_of(compare, tmp_path):
    home = obj("v1", "Namespace", "shop")
    home["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    fleet = [*classes(), home, *(workload(name, "shop", 2, 10) for name in "abc")]
    both = compare([written(tmp_path / "fleet.json", fleet)])
    assert (both.differences, both.fast.ballast_pods, len(both.fast.findings)) == ([], 0, 3)
    assert "only one was played" in " ".join(both.fast.covered)


def test_an_invalid_pod_is_bad_input_among_ballast_too(control_plane_can_run, tmp_path):
    container = {"name": "main", "image": "none", "volumeMounts": [{"name": "absent", "mountPath": "/data"}]}
    fleet = [*classes(), *(workload(f"app-{n}", "shop", 2, 10) for n in range(100))]
    path = written(
        tmp_path / "fleet.json", [*fleet, obj("v1", "Pod", "bad", "shop", spec={"containers": [container]})]
    )
    with pytest.raises(HarnessError, match=r"Pod bad: .*volumeMounts"):
        run.rehearse(parse_plan([path, "--nodes", "4:cpu=8,memory=16Gi"]))


@pytest.mark.slow
def test_a_reach_that_ignores_preemption_is_caught(compare, preempting, monkeypatch):
    monkeypatch.setattr(Ballast, "check", lambda *_: None)
    monkeypatch.setattr(
        Chooser, "_loads", lambda self, idle, nodes, real=Chooser._loads: real(self, idle[1:], nodes)
    )
    assert any("findings preempted" in each for each in compare(preempting).differences)


@pytest.mark.slow
def test_a_reach_that_ignores_budgets_is_caught(compare, tmp_path, monkeypatch):
    monkeypatch.setattr("harness.rehearse.reach.choosing.likeness", lambda *_, **__: ())
    fleet = [*classes(), *(node(f"node-{n}", "a", "4") for n in range(3))]
    for name, limit in {"first": 1, "second": 0}.items():
        fleet += [workload(name, "shop", 2, 100), budget(name, "shop", {"maxUnavailable": limit})]
    both = compare([written(tmp_path / "fleet.json", fleet), "--drain", "all"])
    assert any("only with --exact: findings drain-blocked" in each for each in both.differences)


@pytest.mark.slow
def test_one_node_fails_for_all_that_are_like_it(compare, tmp_path):
    """The nodes are those of --nodes, which the other fleets leave out."""
    fleet = [*classes(), *(workload(name, "shop", 1, 100) for name in "abc")]
    both = compare(
        [written(tmp_path / "fleet.json", fleet), "--nodes", "3:cpu=4,memory=8Gi", "--fail-node", "each"]
    )
    assert both.differences == []
    assert (both.fast.ballast_pods, len(both.fast.warnings)) == (2, 3)
