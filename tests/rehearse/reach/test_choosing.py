"""Who is played and who is ballast, with no cluster. The manifests here are valid as they stand."""

import copy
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
from tests.rehearse.reach.fleets import (
    budget,
    classes,
    cpu_of,
    node,
    obj,
    pod_of,
    shunning,
    spread,
    workload,
)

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


def fleet(*more, cpu="4", pods=110, replicas=2):
    """Four workloads that are alike, `a` to `d`, each in a namespace of its name."""
    nodes = [node(f"node-{n}", "abc"[n % 3], cpu, pods) for n in range(9)]
    return [*classes(), *nodes, *(workload(name, name, replicas, 300) for name in "abcd"), *more]


def singles(*more):
    """A drain takes the one pod of each, wherever it is."""
    return fleet(*more, replicas=1)


def quota(**hard):
    return obj("v1", "ResourceQuota", "limits", "d", spec={"hard": hard})


def test_of_workloads_that_are_alike_one_is_played(scenario):
    budgets = (budget(name, name, {"maxUnavailable": 1}) for name in "abcd")
    rest, choice = cut(scenario(fleet(*budgets), DRAIN))
    assert [each.ref.name for each in rest.start.of("Deployment")] == ["a"]
    assert choice.pods == 6
    assert sum(rest.ballast.on(f"node-{n}").get("cpu", 0) for n in range(9)) * 1000 == 1800


@pytest.mark.parametrize(
    "more",
    [
        [budget("d", "d", {"maxUnavailable": 0})],
        [budget("both", "d", {"maxUnavailable": 1}, ["d", "e"]), workload("e", "d", 1, 300)],
        [workload("e", "d", 1, 100, **shunning("d"))],
        [workload("e", "d", 2, 100, **spread("d", "ScheduleAnyway")), budget("e", "d", {"minAvailable": 1})],
        [quota(pods=1)],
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
    assert {"b", "d"} & played(scenario(singles(*more), DRAIN)) == {"d"}


@pytest.mark.parametrize(
    ("cpu", "steps", "is_idle"),
    [
        ("4", [], True),
        ("600m", [], False),
        ("4", ["--rollout", "a/Deployment/a"], False),
        ("4", ["--lose", "node-1"], False),
        ("4", ["--rollout", "all"], False),
    ],
)
def test_ballast_needs_no_pods_only_if_nothing_moves_and_all_have_room(scenario, cpu, steps, is_idle):
    assert cut(scenario(fleet(cpu=cpu, replicas=3), steps))[0].ballast.is_idle == is_idle


def test_a_node_has_the_beta_labels_that_a_cluster_would_give_it(scenario):
    old = (workload(name, name, 2, 300, nodeSelector={"beta.kubernetes.io/os": "linux"}) for name in "ef")
    assert played(scenario(fleet(*old))) == {"a", "e"}


def test_a_quota_with_room_to_spare_sets_nobody_apart(scenario):
    assert len(played(scenario(singles(quota(pods=4)), DRAIN))) == 1


@pytest.mark.parametrize(("firings", "is_played"), [(1, False), (2, True)])
def test_a_quota_is_charged_for_each_firing_of_a_cron_job(scenario, firings, is_played):
    job = workload("report", "d", None, 10, kind="Job")["spec"] | {"parallelism": 3}
    cron = obj(
        "batch/v1", "CronJob", "report", "d", spec={"schedule": "@daily", "jobTemplate": {"spec": job}}
    )
    whole = scenario(fleet(cron, quota(pods=7)), ["--cronjob", "all"] * firings)
    assert ("d" in played(whole)) == is_played


def running(deployment, limits):
    """Its ReplicaSet and pods, as a snapshot has them."""
    name, spec = deployment["metadata"]["name"], copy.deepcopy(deployment["spec"])
    for labels in (spec["selector"]["matchLabels"], spec["template"]["metadata"]["labels"]):
        labels["pod-template-hash"] = "1"

    def owned(made, kind, owner):
        reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner, "controller": True}
        made["metadata"] |= {"ownerReferences": [reference], "labels": labels}
        return made

    yield owned(obj("apps/v1", "ReplicaSet", f"{name}-1", name, spec=spec), "Deployment", name)
    for n in range(spec["replicas"]):
        pod = copy.deepcopy(pod_of(deployment)) | {"nodeName": f"node-{n}"}
        pod["containers"][0]["resources"]["limits"] = limits
        made = obj("v1", "Pod", f"{name}-1-{n}", name, spec=pod, status={"phase": "Running"})
        yield owned(made, "ReplicaSet", f"{name}-1")


@pytest.mark.parametrize(("limit", "is_played"), [("1Gi", False), ("4Gi", True)])
def test_a_quota_is_charged_the_limits_that_running_pods_have(scenario, limit, is_played):
    objects = fleet(quota(**{"limits.memory": "8Gi"}))
    for each in [each for each in objects if each["kind"] == "Deployment"]:
        pod_of(each)["containers"][0]["resources"]["limits"] = {"memory": "1Gi"}
        objects += running(each, {"memory": limit if each["metadata"]["name"] == "d" else "1Gi"})
    assert ("d" in played(scenario(objects))) == is_played


def test_a_spread_counts_others_by_its_label_keys_alone(scenario):
    rule = spread("e", "DoNotSchedule")
    rule["topologySpreadConstraints"][0] |= {"labelSelector": {}, "matchLabelKeys": ["app"]}
    canary = workload("z", "d", 1, 100, **rule)
    canary["metadata"]["name"] = "canary"
    assert "z" in played(scenario(fleet(workload("z", "d", 2, 300)), applied=[canary]))


@pytest.mark.parametrize("kind", ["LimitRange", "Namespace"])
def test_where_admission_may_refuse_pods_only_as_many_are_alike(scenario, kind):
    """A finding is repeated with its count of pods, and too high a count in the base excuses a change."""
    policy = obj("v1", kind, "sizes", "shop", spec={"limits": [{"type": "Container", "max": {"cpu": 1}}]})
    if kind == "Namespace":
        policy = obj("v1", kind, "shop")
        policy["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    apps = [workload(name, "shop", replicas, 100) for name, replicas in (("x", 5), ("y", 2), ("z", 2))]
    assert played(scenario(fleet(policy, *apps))) == {"a", "x", "y"}


@pytest.mark.parametrize("rules", [{}, spread("e", "ScheduleAnyway")])
def test_pods_with_no_budget_may_be_drained_together(scenario, rules):
    with pytest.raises(TooNarrow, match="e fares depends on where its pods land"):
        cut(scenario(singles(workload("e", "e", 2, 300, **rules)), DRAIN))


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
        (singles(workload("e", "e", 9, 10, **shunning("e"))), DRAIN, "e may lack room"),
        (singles(workload("e", "e", 3, 10, **spread("e", "DoNotSchedule"))), DRAIN, "e may lack room"),
        (
            fleet(workload("e", "e", 3, 10, nodeSelector={ZONE: "zone-a"})),
            ["--fail-zone", "each"],
            "e may lack",
        ),
        (singles(workload("e", "e", None, 10, kind="Job")), DRAIN, "where its pods land"),
        (
            singles(workload("e", "e", 1, 10, tolerations=[{"operator": "Exists"}])),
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
    whole = scenario(singles(small, *(workload(name, name, 1, 400, **own) for name in "yz")), DRAIN)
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


@pytest.mark.parametrize("step", ["--fail-zone", "--fail-node"])
def test_one_failure_hits_a_played_workload_and_another_spares_it(scenario, step):
    nodes = [node(f"node-{n}", "abc"[n], "8") for n in range(3)]
    apps = [workload(name, name, 1, 10) for name in "abcd"]
    rest, _ = cut(scenario([*classes(), *nodes, *apps], [step, "each"]))
    assert (len(rest.ballast.twins), len(rest.ballast.failures)) == (1, 2)
