"""Who is played and who is ballast, with no cluster. The manifests here are valid as they stand."""

import json
import random
from types import SimpleNamespace

import pytest

from harness.errors import HarnessError
from harness.kube.nodes import ZONE
from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.reach.choosing import Doubts
from harness.rehearse.reach.reducing import Reach, Reducer
from harness.rehearse.reach.vetting import Vetter
from harness.rehearse.reading import read_inputs
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.ballast import TooNarrow
from harness.rehearse.steps.drain import Drain
from tests.rehearse.reach.fleets import budget, classes, cpu_of, node, obj, shunning, spread, workload

CONNECTION = SimpleNamespace(callbacks=True, api=SimpleNamespace(version=(1, 34)))
DRAIN = ["--drain", "all"]


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.setattr(Vetter, "vetted", lambda self, scenario, *_: scenario.copy())

    def read(objects, steps=(), applied=()):
        (tmp_path / "fleet.json").write_text(json.dumps(objects))
        (tmp_path / "change.json").write_text(json.dumps(applied))
        words = [str(tmp_path / "fleet.json"), *["--apply", str(tmp_path / "change.json")] * bool(applied)]
        inputs = read_inputs(parse_plan([*words, *steps]), Report())
        return Scenario(inputs.head, inputs.script)

    return read


def cut(scenario, **doubts):
    return Reducer().cut(scenario, 1, Doubts(**doubts), CONNECTION, Report())


def played(scenario, **doubts):
    return {each.ref.name for each in cut(scenario, **doubts)[0].start.of("Deployment")}


def fleet(*more, cpu="4", pods=110):
    """Four workloads that are alike, `a` to `d`, each in a namespace of its name."""
    nodes = [node(f"node-{n}", "abc"[n % 3], cpu, pods) for n in range(9)]
    return [*classes(), *nodes, *(workload(name, name, 2, 300) for name in "abcd"), *more]


def quota(**hard):
    return obj("v1", "ResourceQuota", "limits", "d", spec={"hard": hard})


def test_of_workloads_that_are_alike_one_is_played(scenario):
    rest, choice = cut(scenario(fleet(), DRAIN))
    assert [each.ref.name for each in rest.start.of("Deployment")] == ["a"]
    assert choice.pods == 6
    assert sum(rest.ballast.on(f"node-{n}").get("cpu", 0) for n in range(9)) * 1000 == 1800


@pytest.mark.parametrize(
    "more",
    [
        [budget("d", "d", {"maxUnavailable": 0})],
        [budget("both", "d", {"maxUnavailable": 1}, ["d", "e"]), workload("e", "d", 2, 300)],
        [workload("e", "d", 1, 100, **shunning("d"))],
        [workload("e", "d", 2, 100, **spread("d", "ScheduleAnyway")), budget("e", "d", {"minAvailable": 1})],
        [quota(pods=3)],
        [quota(**{"limits.memory": "1Ti"})],
        [quota(**{"count/replicasets.apps": 100})],
        [obj("v1", "LimitRange", "sizes", "d", spec={"limits": [{"type": "Container", "max": {"cpu": 1}}]})],
        [
            obj("v1", "Namespace", "")
            | {"metadata": {"name": "d", "labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}
        ],
    ],
    ids=lambda more: more[0]["kind"],
)
def test_a_workload_is_played_if_something_sets_it_apart(scenario, more):
    assert {"b", "d"} & played(scenario(fleet(*more), DRAIN)) == {"d"}


def test_a_quota_with_room_to_spare_sets_nobody_apart(scenario):
    assert len(played(scenario(fleet(quota(pods=4)), DRAIN))) == 1


@pytest.mark.parametrize(
    "applied",
    [
        workload("d", "d", 2, 400),
        budget("d", "d", {"minAvailable": 1}),
        quota(pods=50),
        obj("v1", "ConfigMap", "settings", "d"),
    ],
    ids=lambda each: each["kind"],
)
def test_what_a_change_touches_is_played(scenario, applied):
    assert played(scenario(fleet(), applied=[applied])) == {"a", "d"}


def test_the_pods_of_a_named_node_are_played(scenario):
    nodes = {name for name, loads in cut(scenario(fleet()))[0].ballast.loads.items() if loads}
    assert nodes
    for name in nodes:
        assert not cut(scenario(fleet(), ["--lose", name]))[0].ballast.loads[name]


def test_a_workload_that_may_be_preempted_speaks_for_no_other(scenario):
    rest, _ = cut(scenario(fleet(workload("0", "0", 2, 300, "low"))))
    assert [each.ref.name for each in rest.start.of("Deployment")] == ["0"]
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    preemptor = {
        "spec": {"priority": 1000},
        "status": {"nominatedNodeName": "node-1", "conditions": [refused]},
    }
    with pytest.raises(TooNarrow) as sign:
        rest.ballast.check(preemptor)
    assert sign.value.below == 1000


def test_those_below_a_preemptor_are_played(scenario):
    lows = [workload(name, name, 2, 300, "low") for name in "yz"]
    assert played(scenario(fleet(*lows)), below=1000) == {"a", "y", "z"}


@pytest.mark.parametrize(
    ("objects", "steps", "reason"),
    [
        (fleet(cpu="500m"), DRAIN, "may lack room"),
        (fleet(pods=1), DRAIN, "may lack room"),
        (fleet(workload("e", "e", 9, 10, **shunning("e"))), DRAIN, "e may lack room"),
        (fleet(workload("e", "e", 3, 10, **spread("e", "DoNotSchedule"))), DRAIN, "e may lack room"),
        (
            fleet(workload("e", "e", 3, 10, nodeSelector={ZONE: "zone-a"})),
            ["--fail-zone", "each"],
            "e may lack",
        ),
        (fleet(workload("e", "e", None, 10, kind="Job")), DRAIN, "where its pods land"),
        (
            fleet(workload("e", "e", 1, 10, tolerations=[{"operator": "Exists"}])),
            DRAIN,
            "where its pods land",
        ),
        (fleet(), ["--rollout", "all", "--lose", "node-1"], "where an earlier step left"),
        (fleet(), ["--upgrade", "gke"], "may reach any pod"),
        (fleet(obj("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "rule")), [], "policy"),
    ],
)
def test_in_doubt_everything_is_played(scenario, objects, steps, reason):
    with pytest.raises(TooNarrow, match=reason):
        cut(scenario(objects, steps))


def test_a_full_cluster_has_ballast_only_while_its_start_is_known(scenario):
    full = scenario(fleet(cpu="500m"), ["--rollout", "d/Deployment/d"])
    assert played(full) == {"a", "d"}
    with pytest.raises(TooNarrow, match="did not start where"):
        cut(full, misplaced=True)


def test_a_step_that_inherits_from_ours_may_reach_anything(scenario):
    class Mine(Drain):
        pass

    whole = scenario(fleet(), DRAIN)
    with pytest.raises(TooNarrow, match="may reach any pod"):
        cut(Scenario(whole.start, [(Mine("all"), whole.script[0][1])]))


def test_a_crowded_pool_is_played_and_the_others_are_not(scenario):
    small = node("small", "a", "1") | {"spec": {"taints": [{"key": "small", "effect": "NoSchedule"}]}}
    small["metadata"]["labels"]["pool"] = "small"
    own = {"nodeSelector": {"pool": "small"}, "tolerations": [{"key": "small", "operator": "Exists"}]}
    whole = scenario(fleet(small, *(workload(name, name, 1, 400, **own) for name in "yz")), DRAIN)
    assert played(whole) == {"a", "y", "z"}


@pytest.mark.parametrize("seed", range(20))
def test_no_node_is_given_more_than_it_has(scenario, seed):
    rng = random.Random(seed)
    apps = [workload(f"app-{n}", "shop", 2, rng.choice([0, 100, 250, 400])) for n in range(8)]
    nodes = [node(f"node-{n}", "ab"[n % 2], rng.choice(["2", "3"]), rng.choice([5, 110])) for n in range(4)]
    rest, choice = cut(scenario([*classes(), *nodes, *apps]))
    asked = {f"shop/{each['metadata']['name']}-": int(cpu_of(each)) for each in apps}
    for each in nodes:
        name, has = each["metadata"]["name"], each["status"]["allocatable"]
        own = [
            asked[family] for family, places in rest.ballast.starts.items() for one in places if one == name
        ]
        held = rest.ballast.on(name)
        assert sum(own) + 1000 * held.get("cpu", 0) <= 1000 * int(has["cpu"])
        assert len(own) + held.get("pods", 0) <= int(
            rest.ballast.with_fewer_pods(each)["status"]["allocatable"]["pods"]
        )
    assert choice.pods == 14


@pytest.mark.parametrize(
    ("replicas", "reducer", "limit"), [(100_001, Reducer(), "100,000"), (20_001, None, "20,000")]
)
def test_too_many_pods_are_refused_before_anything_is_validated(scenario, replicas, reducer, limit):
    with pytest.raises(HarnessError, match=f"fleet.json:1: a rehearsal can hold {limit} pods"):
        Reach(scenario([workload("web", "shop", replicas, 1)]), 1, reducer)


def test_a_fleet_too_large_to_play_whole_says_why_it_would_have_to_be(scenario):
    reach = Reach(scenario([workload("web", "shop", 30_000, 1)], ["--upgrade", "gke"]), 1, Reducer())
    with pytest.raises(HarnessError, match=r"20,000 pods besides ballast.*--upgrade gke may reach any pod"):
        reach.scenario(CONNECTION)
