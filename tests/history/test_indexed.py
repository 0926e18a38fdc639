import random

import pytest

from harness.history import Record, State
from harness.history.indexed import BUDGET, IndexedState
from harness.kube.objects import Ref, labels_of, uid_of
from harness.kube.pods import is_ready, node_of
from harness.kube.selectors import selects

NODES, APPS = ("a", "b"), ("web", "db")
OWNER = {"kind": "ReplicaSet", "metadata": {"name": "set", "namespace": "shop", "uid": "set"}}


def pod(uid, *, name=None, node=None, app="web", ready=False, owned=False, priority=0, nominated=None):
    metadata = {"name": name or uid, "namespace": "shop", "uid": uid, "labels": {"app": app}}
    metadata["ownerReferences"] = [{"kind": "ReplicaSet", "uid": "set", "controller": True}] * owned
    spec = {"nodeName": node, "priority": priority, "containers": []}
    status = {"conditions": [{"type": "Ready", "status": str(ready)}], "nominatedNodeName": nominated}
    return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def changes(rng):
    yield Record(0, "added", "ReplicaSet", OWNER)
    for at in range(150):
        app = rng.choice(APPS)
        if rng.random() < 0.1:
            metadata = {"name": "pdb", "namespace": "shop", "uid": "pdb"}
            spec = {"selector": rng.choice([{"matchLabels": {"app": app}}, {}])}
            yield Record(at, "modified", BUDGET, {"kind": BUDGET, "metadata": metadata, "spec": spec})
        else:
            number, ready, owned = rng.randrange(8), rng.random() < 0.6, rng.random() < 0.5
            body = pod(f"p{number}", node=NODES[number % 2], app=app, ready=ready, owned=owned)
            yield Record(at, rng.choice(["modified", "modified", "deleted"]), "Pod", body)


@pytest.mark.parametrize("seed", range(10))
def test_every_index_agrees_with_a_search_of_the_plain_state(seed):
    plain, indexed = State(), IndexedState()
    for record in changes(random.Random(seed)):
        plain.apply(record)
        indexed.apply(record)
        pods = plain.all("Pod")
        for node in NODES:
            assert indexed.pods_on[node] == {uid_of(one): one for one in pods if node_of(one) == node}
            assert indexed.requested_on(node).get("pods", 0) == len(indexed.pods_on[node])
        owned = {uid_of(one) for one in pods if one["metadata"]["ownerReferences"]}
        assert set(map(uid_of, indexed.children(OWNER))) == owned
        assert {uid_of(one) for one in pods if indexed.workload(one) is OWNER} == owned
        assert indexed.get(Ref("shop", "Pod", "p0")) == plain.named("Pod", "p0", "shop")
        for budget in plain.all(BUDGET):
            selected = [one for one in pods if selects(budget["spec"]["selector"], labels_of(one))]
            assert indexed.selected[Ref.of(budget)] == {uid_of(one): one for one in selected}
            assert indexed.healthy[Ref.of(budget)] == {uid_of(one) for one in selected if is_ready(one)}


def test_a_late_deletion_does_not_hide_a_newer_pod_of_the_same_name():
    old, new = pod("old", name="db-0"), pod("new", name="db-0")
    records = [("added", old), ("listed", new), ("deleted", old)]

    state = IndexedState(Record(0, type_, "Pod", body) for type_, body in records)

    assert state.get(Ref.of(new)) is new


def test_an_event_names_the_preemptor_and_until_then_a_nomination_does():
    victim = pod("victim", node="a", priority=5)
    nominated = {
        "elsewhere": pod("elsewhere", priority=9, nominated="b"),
        "lower": pod("lower", priority=1, nominated="a"),
        "first": pod("first", priority=9, nominated="a"),
        "second": pod("second", priority=9, nominated="a"),
    }
    state = State()
    assert state.preemptors.among(nominated, victim) == "first"

    event = {"metadata": {"uid": "e"}, "involvedObject": {"uid": "victim"}}
    state.apply(Record(0, "added", "Event", event | {"message": "Preempted by pod second on node a"}))

    assert state.copy().preemptors.among(nominated, victim) == "second"
