"""A few nodes, the pods on them, and one pod that waits, drawn at random."""

from harness.kube.nodes import CORDON_TAINT
from harness.kube.objects import merged
from tests.model.objects import container, node, pod
from tests.rehearse.manifests import HOSTNAME, REQUIRED, ZONE

TAINT = {"key": "reserved", "value": "yes", "effect": "NoSchedule"}


def layout(rng, name):
    """Its labels and namespace are its own, so many layouts share a cluster."""

    def maybe(chance, value):
        return value if rng.random() < chance else None

    def term():
        selector = {"matchLabels": {"app": rng.choice("ab")}}
        return {"labelSelector": selector, "topologyKey": rng.choice([HOSTNAME, ZONE])}

    def any_pod(title, **spec):
        port = {"containerPort": 80, "hostPort": 80, "hostIP": rng.choice(["", "127.0.0.1", "127.0.0.2"])}
        main = container(resources={"requests": {"cpu": rng.choice("012")}}, ports=maybe(0.3, [port]) or [])
        shuns = {"affinity": {"podAntiAffinity": maybe(0.2, {REQUIRED: [term()]})}}
        labels = {"app": rng.choice("ab"), "revision": rng.choice("12")}
        return pod(title, labels, name, **merged(merged({"containers": [main]}, shuns), spec))

    def any_node(title):
        labels = merged({"case": name}, {ZONE: maybe(0.9, rng.choice("xy")), "disk": maybe(0.7, "ssd")})
        taints, cordoned = maybe(0.15, [TAINT]) or [], maybe(0.1, True)
        # A cordon comes with its taint, or the scheduler would race the controller that adds it.
        return node(
            title, labels, taints=[*taints, CORDON_TAINT] if cordoned else taints, unschedulable=cordoned
        )

    nodes = [any_node(f"{name}-{index}") for index in range(rng.randint(1, 3))]
    bound = [
        any_pod(f"bound-{index}", nodeName=rng.choice(nodes)["metadata"]["name"])
        for index in range(rng.randint(0, 5))
    ]
    spread = term() | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    options = {
        "minDomains": maybe(0.2, 3),
        "matchLabelKeys": maybe(0.3, ["revision"]),
        "nodeTaintsPolicy": maybe(0.3, "Honor"),
    }
    waiting = any_pod(
        "waiting",
        nodeSelector={"case": name, "disk": maybe(0.3, "ssd")},
        tolerations=maybe(0.3, [TAINT]),
        topologySpreadConstraints=maybe(0.5, [merged(spread, options)]),
        affinity={"podAffinity": maybe(0.3, {REQUIRED: [term() for _ in range(rng.randint(1, 2))]})},
    )
    return nodes, bound, waiting
