"""The model's filters against the real scheduler."""

import random

import pytest

from harness.kube.objects import condition_of, name_of
from harness.kube.pods import node_of
from harness.model.node_filters import Filter
from tests.model.layouts import ZONE, layout
from tests.model.objects import add_namespace, add_node, container, node, pod, until, verdicts

pytestmark = pytest.mark.live


def decided(api, waiting):
    def decision():
        now = api.refresh(waiting)
        return now if condition_of(now, "PodScheduled") else None

    return until(decision, lambda: f"the scheduler ignored {name_of(waiting)}")


def arrange(api, cases):
    """Create the nodes and bound pods of each case, and wait until the scheduler has seen them all."""
    for nodes, bound in cases:
        for one in nodes:
            add_node(api, one)
        for one in bound:
            api.create(one)
    # Each of its watches keeps order, so a pod that it binds to a newer node proves both.
    name = f"after-{name_of(cases[0][0][0])}"
    add_node(api, node(name, {"last": name}))
    last = api.create(pod(name, namespace=add_namespace(api, name), nodeSelector={"last": name}))
    until(lambda: node_of(api.refresh(last)), lambda: "the scheduler did not bind a plain pod")


def both_answers(api, name, resident, newcomer):
    """Whether the scheduler binds the newcomer beside the resident, and what the model holds against it."""
    add_namespace(api, name)
    nodes = [
        node(f"{name}-a", {"case": name, ZONE: "a"}),
        node(f"{name}-b", {"case": name, ZONE: "b"}, taints=[{"key": "shut", "effect": "NoSchedule"}]),
    ]
    bound = [pod("resident", namespace=name, nodeName=f"{name}-a", **resident)]
    waiting = pod("newcomer", namespace=name, nodeSelector={"case": name}, **newcomer)
    arrange(api, [(nodes, bound)])
    is_bound = bool(node_of(decided(api, api.create(waiting))))
    return is_bound, verdicts(waiting, nodes, bound, api.version)[f"{name}-a"]


def listening(address="", name="main", **fields):
    return container(name, ports=[{"containerPort": 80, "hostPort": 80, "hostIP": address}], **fields)


@pytest.mark.parametrize(("revision", "fails"), [("new", set()), ("old", {Filter.MAX_SKEW})])
def test_a_spread_counts_only_pods_that_agree_in_its_match_label_keys(api, revision, fails):
    spread = {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
        "matchLabelKeys": ["revision"],
    }
    resident = {"labels": {"app": "web", "revision": "old"}}
    newcomer = {"labels": {"app": "web", "revision": revision}, "topologySpreadConstraints": [spread]}
    assert both_answers(api, f"spread-{revision}", resident, newcomer) == (not fails, fails)


@pytest.mark.parametrize(
    ("name", "address", "fails"),
    [
        ("other", "127.0.0.2", set()),
        ("same", "127.0.0.1", {Filter.HOST_PORT}),
        ("any", "", {Filter.HOST_PORT}),
    ],
)
def test_a_host_port_is_taken_only_on_its_own_address(api, name, address, fails):
    resident, newcomer = ({"containers": [listening(one)]} for one in ("127.0.0.1", address))
    assert both_answers(api, f"address-{name}", resident, newcomer) == (not fails, fails)


def test_a_sidecar_holds_its_host_port_from_1_34(api):
    resident = {"initContainers": [listening(name="sidecar", restartPolicy="Always")]}
    fails = {Filter.HOST_PORT} if api.version >= (1, 34) else set()
    assert both_answers(api, "sidecar", resident, {"containers": [listening()]}) == (not fails, fails)


def test_a_plain_init_container_holds_no_host_port(api):
    resident = {"initContainers": [listening(name="init")]}
    assert both_answers(api, "init", resident, {"containers": [listening()]}) == (True, set())


def test_generated_pods_are_bound_only_where_and_whenever_the_model_says(api):
    cases = [layout(random.Random(seed), f"layout-{seed}") for seed in range(40)]
    for _, _, waiting in cases:
        add_namespace(api, waiting["metadata"]["namespace"])
    arrange(api, [(nodes, bound) for nodes, bound, _ in cases])
    created = [api.create(waiting) for _, _, waiting in cases]

    places = [node_of(decided(api, one)) for one in created]

    for (nodes, bound, waiting), place in zip(cases, places, strict=True):
        found = verdicts(waiting, nodes, bound, api.version)
        assert place in ([name for name, fails in found.items() if not fails] or [None]), (waiting, found)
    assert 5 < places.count(None) < len(places) - 5
