"""A healthy fleet, Node objects included: python -m benchmarks.fleet NODES PODS > fleet.yaml

Deployments of 3 to 10 replicas, each with a budget; ten to a namespace, each namespace with a quota; three
priority classes. A tenth have required anti-affinity, a tenth preferred, and a tenth a spread over zones.
"""

import random
import sys
from collections.abc import Iterator

import yaml

from harness.kube.nodes import HOSTNAME, ZONE
from harness.kube.objects import Json

CLASSES = {"batch": 100, "standard": 1000, "critical": 100000}


def fleet(nodes: int, pods: int) -> Iterator[Json]:
    for number in range(1, nodes + 1):
        size = {"cpu": "16", "memory": "64Gi", "pods": "110"}
        labels = {HOSTNAME: f"node-{number}", ZONE: f"zone-{'abc'[number % 3]}"}
        metadata = {"name": f"node-{number}", "labels": labels}
        yield _object("v1", "Node", metadata, status={"capacity": size, "allocatable": size})
    for name, value in CLASSES.items():
        yield _object("scheduling.k8s.io/v1", "PriorityClass", {"name": name}, value=value)
    chance, number = random.Random(1), 0
    while pods > 0:
        replicas = chance.randint(3, 10)
        replicas = pods if pods - replicas < 3 and pods <= 10 else min(replicas, max(pods - 3, 3))
        yield from _application(number, replicas, nodes, chance)
        pods, number = pods - replicas, number + 1


def _application(number: int, replicas: int, nodes: int, chance: random.Random) -> Iterator[Json]:
    namespace, name = f"team-{number // 10}", f"app-{number}"
    if number % 10 == 0:
        yield _object("v1", "Namespace", {"name": namespace})
        hard = {"requests.cpu": "100", "requests.memory": "400Gi", "pods": "200"}
        yield _object("v1", "ResourceQuota", {"name": "compute", "namespace": namespace}, spec={"hard": hard})
    metadata, selector = {"name": name, "namespace": namespace}, {"matchLabels": {"app": name}}
    memory = chance.choice(["256Mi", "512Mi", "1Gi"])
    requests = {"cpu": chance.choice(["100m", "250m", "500m"]), "memory": memory}
    resources = {"requests": requests, "limits": {"memory": memory}}
    pod: Json = {
        "priorityClassName": chance.choices(list(CLASSES), [2, 6, 2])[0],
        "containers": [{"name": "main", "image": f"registry.example/{name}:1.0", "resources": resources}],
    }
    term = {"labelSelector": selector, "topologyKey": HOSTNAME}
    if number % 10 == 1 and replicas * 1.25 + 2 <= nodes:
        pod["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    elif number % 10 == 2:
        wishes = [{"weight": 100, "podAffinityTerm": term}]
        pod["affinity"] = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}
    elif number % 10 == 3:
        rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
        pod["topologySpreadConstraints"] = [rule | {"labelSelector": selector}]
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": replicas, "selector": selector, "template": template}
    yield _object("apps/v1", "Deployment", metadata, spec=spec)
    budget = {"maxUnavailable": "25%" if replicas > 3 else 1, "selector": selector}
    yield _object("policy/v1", "PodDisruptionBudget", metadata, spec=budget)


def _object(version: str, kind: str, metadata: Json, **rest: object) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


class _WithoutAnchors(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def as_yaml(objects: list[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_WithoutAnchors, sort_keys=False)


if __name__ == "__main__":
    print(as_yaml(list(fleet(*map(int, sys.argv[1:])))))
