"""The controllers' arithmetic against the real controllers, on generated workloads and budgets.

Each round changes every workload at random and polls until the model says that its controller has no move
left. A model that expects a move that never comes times out. One that misses a move is caught by making the
controller sync once more, and seeing the pods change.
"""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.kube.builders import budget
from harness.kube.objects import controller_of, dig, is_terminating, labels_of, merged, name_of, uid_of
from harness.kube.pods import is_ready, node_of
from harness.model.budgets import counts_replicas, desired_healthy, disruptions_allowed, expected_pods
from harness.model.controllers import is_behind, workload_status
from tests.model.objects import add_namespace, add_node, container, node, pod, until
from tests.rehearse.manifests import obj, rolling

pytestmark = pytest.mark.live

NAMESPACE = "controllers"
KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
CASES = ["Deployment"] * 8 + ["StatefulSet"] * 6 + ["DaemonSet"] * 6 + ["ReplicaSet", "Job"] * 2
ROUNDS = 7
SINCE = "2020-01-01T00:00:00Z"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": SINCE}]}
NODES = [
    node("plain", {"case": NAMESPACE, "disk": "ssd"}),
    node("other", {"case": NAMESPACE}),
    node("third", {"case": NAMESPACE, "disk": "ssd"}),
    node("cordoned", {"case": NAMESPACE, "disk": "ssd"}, unschedulable=True),
    node("tainted", {"case": NAMESPACE}, taints=[{"key": "reserved", "effect": "NoSchedule"}]),
]


class Snapshot:
    """Every kind at one revision."""

    def __init__(self, api):
        pods, revision = api.snapshot("Pod", NAMESPACE)
        self._objects, self._children = {"Pod": pods}, defaultdict(list)
        for kind in (*KINDS, "Node", "PodDisruptionBudget"):
            query = {"resourceVersion": revision, "resourceVersionMatch": "Exact"}
            query |= {"labelSelector": f"case={NAMESPACE}"} if kind == "Node" else {}
            items = api.request("GET", api.resource(kind).path(NAMESPACE), query=query)["items"]
            self._objects[kind] = [one | {"kind": kind} for one in items]
        for one in (*pods, *self.all("ReplicaSet")):
            self._children[dig(controller_of(one), "uid")].append(one)

    def all(self, kind):
        return self._objects[kind]

    def children(self, owner):
        return self._children[uid_of(owner)]

    def get(self, kind, name):
        return next(one for one in self.all(kind) if name_of(one) == name)

    def pods(self, name):
        return [one for one in self.all("Pod") if labels_of(one)["app"] == name]


def generated_workload(rng, kind, name):
    spec = {"containers": [container()], "terminationGracePeriodSeconds": 0, "nodeName": "plain"}
    fields = {"selector": {"matchLabels": {"app": name}}, "replicas": rng.randint(1, 5)}
    if kind == "Deployment":
        limits = rng.choice([(0, 1), (1, 0), (2, 1), ("25%", "25%"), ("50%", 0), (0, "10%"), (0, "60%")])
        fields |= rolling(*limits) if rng.random() < 0.8 else {"strategy": {"type": "Recreate"}}
    elif kind == "StatefulSet":
        fields |= {
            "serviceName": name,
            "podManagementPolicy": rng.choice(["OrderedReady", "Parallel"]),
            "ordinals": {"start": rng.choice([0, 0, 2])},
            "updateStrategy": {
                "type": "RollingUpdate",
                "rollingUpdate": {"partition": rng.choice([0, 0, 1])},
            },
        }
    elif kind == "DaemonSet":
        limits = rng.choice([(0, 1), (0, 2), (0, "30%"), (1, 0), ("50%", 0)])
        fields |= {"replicas": None} | rolling(*limits, "updateStrategy")
        selector = {"case": NAMESPACE, "disk": rng.choice(["ssd", None])}
        tolerations = rng.choice([None, [{"key": "reserved", "operator": "Exists"}]])
        spec |= {"nodeName": None, "nodeSelector": selector, "tolerations": tolerations}
    elif kind == "Job":
        fields = {"parallelism": rng.randint(1, 4), "completions": rng.choice([None, 2, 6])}
        spec["restartPolicy"] = "Never"
    fields["template"] = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return obj(kind, name, NAMESPACE, spec=merged({}, fields))


def generated_budget(rng, workload):
    limits = [{}, {"minAvailable": rng.randint(0, 3)}]
    if "replicas" in workload["spec"]:
        limits += [
            {key: rng.choice(["0%", "34%", "50%", "100%"])} for key in ("minAvailable", "maxUnavailable")
        ]
        limits += [{"maxUnavailable": rng.randint(0, 6)}]
    spec = {"selector": {"matchLabels": {"app": name_of(workload)}}, **rng.choice(limits)}
    return obj("PodDisruptionBudget", name_of(workload), NAMESPACE, spec=spec)


def change(api, workload, pods, turn):
    """Start some of its pods, roll it or scale it."""
    rng, kind = random.Random(f"{name_of(workload)} {turn}"), workload["kind"]
    action = "start" if turn == 0 else "roll" if turn == 1 else rng.choice(["start"] * 4 + ["roll", "scale"])
    if action == "roll" and kind != "Job":
        containers = [container(image=f"example.invalid/app:{turn}")]
        api.patch(workload, {"spec": {"template": {"spec": {"containers": containers}}}})
    elif action != "start" and kind != "DaemonSet":
        api.patch(workload, {"spec": {"parallelism" if kind == "Job" else "replicas": rng.randint(0, 6)}})
    else:
        waiting = sorted((one for one in pods if not is_ready(one)), key=name_of)
        # One write only, since the controller may delete the other pods in answer. At first it never does.
        for one in waiting[: None if turn == 0 and rng.random() < 0.8 else 1]:
            api.patch(one, {"status": READY}, subresource="status", style="strategic")


def outline(snapshot, workload):
    sets = snapshot.children(workload) if workload["kind"] == "Deployment" else ()
    sizes = {name_of(one): one["spec"]["replicas"] for one in sets}
    return sizes, {uid_of(one): name_of(one) for one in snapshot.pods(name_of(workload))}


def first_rests(api, workloads):
    """Each workload's outline when the model first says that it is at rest."""
    rests, last = {}, {}

    def look():
        snapshot = Snapshot(api)
        for kind, name in workloads:
            workload = last[name] = snapshot.get(kind, name)
            status = workload_status(snapshot, workload)
            placed = all(node_of(one) and not is_terminating(one) for one in snapshot.pods(name))
            if placed and not (status.busy or status.lacking):
                rests.setdefault(name, outline(snapshot, workload))
        return len(rests) == len(workloads)

    until(look, lambda: f"the model awaits a move of {[last[name] for name in last.keys() - rests.keys()]}")
    return rests


def sync_again(api, workload, turn):
    """A change that means nothing, but which the controller reports as observed."""
    if workload["kind"] in ("Deployment", "StatefulSet", "DaemonSet"):
        api.patch(workload, {"spec": {"revisionHistoryLimit": 20 + turn}})
    # The disruption controller does not watch a workload's replicas.
    mark = {"metadata": {"annotations": {"turn": str(turn)}}}
    api.patch(obj("PodDisruptionBudget", name_of(workload), NAMESPACE), mark)


def budget_errors(snapshot, workloads):
    for kind, name in workloads:
        real, pods = snapshot.get("PodDisruptionBudget", name), snapshot.pods(name)
        replicas = snapshot.get(kind, name)["spec"].get("replicas") if pods else 0
        expected = expected_pods(real["spec"], len(pods), lambda replicas=replicas: replicas)
        model = {
            "expectedPods": expected,
            "desiredHealthy": desired_healthy(real["spec"], expected),
            "disruptionsAllowed": disruptions_allowed(real["spec"], expected, sum(map(is_ready, pods))),
        }
        if model != {key: real["status"][key] for key in model}:
            yield model, real


def synced(api, workloads):
    def look():
        snapshot = Snapshot(api)
        behind = any(is_behind(snapshot.get(kind, name)) for kind, name in workloads if kind != "Job")
        return None if behind or any(budget_errors(snapshot, workloads)) else snapshot

    return until(look, lambda: f"budgets differ: {list(budget_errors(Snapshot(api), workloads))}")


def stale_pods(workload, pods):
    """By their images, which the model does not read."""
    spec = workload["spec"]
    if workload["kind"] in ("ReplicaSet", "Job"):
        return set()
    if workload["kind"] == "StatefulSet":
        first = spec["ordinals"].get("start", 0)
        updated = range(
            first + spec["updateStrategy"]["rollingUpdate"]["partition"], first + spec["replicas"]
        )
        pods = [one for one in pods if int(name_of(one).rpartition("-")[2]) in updated]
    image = spec["template"]["spec"]["containers"][0]["image"]
    return {name_of(one) for one in pods if one["spec"]["containers"][0]["image"] != image}


def test_generated_workloads_and_budgets_come_to_rest_where_the_model_says(api):
    rng = random.Random(13)
    add_namespace(api, NAMESPACE)
    for one in NODES:
        add_node(api, one)
    made = [generated_workload(rng, kind, f"{kind.lower()}{index}") for index, kind in enumerate(CASES)]
    for workload in made:
        api.create(workload)
        api.create(generated_budget(rng, workload))
    workloads, mid_rollout = [(one["kind"], name_of(one)) for one in made], set()

    with ThreadPoolExecutor(8) as pool:
        for turn in range(ROUNDS + 1):
            rests = first_rests(api, workloads)
            list(pool.map(lambda one, turn=turn: sync_again(api, one, turn), made))
            now = synced(api, workloads)
            for kind, name in workloads:
                workload = now.get(kind, name)
                assert outline(now, workload) == rests[name], f"a move was missed in round {turn}: {workload}"
                outdated = set(map(name_of, workload_status(now, workload).outdated))
                assert outdated == stale_pods(workload, now.pods(name)), workload
                mid_rollout |= {kind} if outdated else set()
            if turn < ROUNDS:
                jobs = [pool.submit(change, api, one, now.pods(name_of(one)), turn) for one in made]
                for job in jobs:
                    job.result()

    assert mid_rollout == {"Deployment", "StatefulSet", "DaemonSet"}


def test_a_budget_with_neither_limit_does_not_count_replicas(api):
    """One that did would fail to sync over a pod whose owner has none."""
    namespace = add_namespace(api, "no-limit")
    template = pod("etl", {"app": "etl"}, restartPolicy="Never")
    spec = {"template": {"metadata": {"labels": {"app": "etl"}}, "spec": template["spec"]}}
    api.create(obj("Job", "etl", namespace, spec=spec))
    until(lambda: api.list("Pod", namespace), lambda: "the Job made no pod")

    def reason(made):
        stored = api.create(merged(made, {"metadata": {"namespace": namespace}}))
        return until(lambda: dig(api.refresh(stored), "status", "conditions"), lambda: stored)[0]["reason"]

    for made in (budget(template, name="neither"), budget(template, name="counting", max_unavailable=1)):
        assert (
            (reason(made) == "SyncFailed") == counts_replicas(made["spec"]) == (name_of(made) == "counting")
        )
