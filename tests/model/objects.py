"""Short ways to write what the model reads, and to put it on a real control plane."""

import time

from harness.clock import scaled
from harness.kube.objects import merged, name_of
from harness.kube.pods import effective_resources, node_of, total
from harness.model.node_filters import insufficient, node_failures
from harness.model.placement import Demand, Pod
from harness.model.versions import DEFAULT
from harness.providers.sim.nodes import simulated_node
from tests.rehearse.manifests import obj


def node(name, labels=None, cpu="4", **spec):
    """Nothing runs its pods, so a test decides which of them are Ready."""
    made = simulated_node(name, {"cpu": cpu, "pods": "1000"}, labels=labels)
    return merged(made, {"metadata": {"annotations": None}, "spec": spec})


def container(name="main", **fields):
    return {"name": name, "image": "example.invalid/app:0", **fields}


def pod(name, labels=None, namespace="default", **spec):
    return obj("Pod", name, namespace, labels, spec={"containers": [container()], **spec})


def wrapped(body):
    return Pod(merged(body, {"metadata": {"uid": name_of(body)}}))


def verdicts(waiting, nodes, bound, version=DEFAULT):
    """By node: the filters that it fails, and the resources that it lacks."""
    on = {name_of(one): [wrapped(each) for each in bound if node_of(each) == name_of(one)] for one in nodes}
    placed = [(one, each) for one in nodes for each in on[name_of(one)]]
    demand, requests = Demand(wrapped(waiting), nodes, placed, version), effective_resources(waiting["spec"])

    def verdict(one, pods):
        failures = [*node_failures(waiting["spec"], one), *demand.failures(one, pods)]
        requested = total(effective_resources(each.body["spec"]) for each in pods)
        return {failure.filter for failure in failures} | insufficient(one, requests, requested).keys()

    return {name_of(one): verdict(one, on[name_of(one)]) for one in nodes}


def until(condition, complaint):
    deadline = time.monotonic() + scaled(60)
    while not (found := condition()):
        assert time.monotonic() < deadline, complaint()
        time.sleep(0.05)
    return found


def add_node(api, made):
    """Without the taint that admission puts on a new node."""
    return api.patch(api.create(made), {"spec": {"taints": made["spec"]["taints"]}})


def add_namespace(api, name):
    api.create(obj("Namespace", name))
    until(lambda: api.list("ServiceAccount", name), lambda: "no service account was made")
    return name
