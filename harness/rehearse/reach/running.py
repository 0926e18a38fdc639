"""The Deployments of a snapshot or dump that no controller has anything left to do for."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from harness.kube.objects import Json, Ref, condition_of, labels_of
from harness.rehearse.inputs.manifest import Bundle, Manifest

REVISION = "pod-template-hash"


class AtRest(NamedTuple):
    deployment: Manifest
    replica_set: Manifest
    pods: list[Manifest]


def at_rest(bundle: Bundle, running: list[Manifest], replicas: Callable[[Manifest], int]) -> Iterator[AtRest]:
    """Each has one ReplicaSet, of its own template, with as many Ready pods as it wants.

    `bundle` and `running` are as `take_running_pods` leaves them.
    """
    children: defaultdict[Ref | None, list[Manifest]] = defaultdict(list)
    for each in (*bundle.built_in, *running):
        children[each.owner_ref].append(each)
    for deployment in bundle.of("Deployment"):
        if deployment.owner or len(children[deployment.ref]) != 1:
            continue
        (replica_set,) = children[deployment.ref]
        pods, template = children[replica_set.ref], replica_set.spec.get("template", {})
        if (
            replica_set.kind == "ReplicaSet"
            and _unrevised(template) == _unrevised(deployment.spec["template"])
            and replica_set.spec.get("replicas", len(pods)) == len(pods) == replicas(deployment)
            and all(_is_ready(pod) and labels_of(pod.body) == labels_of(template) for pod in pods)
        ):
            yield AtRest(deployment, replica_set, pods)


def _unrevised(template: Json) -> Json:
    template = template | {"metadata": copy.deepcopy(template["metadata"])}
    template["metadata"]["labels"].pop(REVISION, None)
    return template


def _is_ready(pod: Manifest) -> bool:
    ready = condition_of({"status": pod.status}, "Ready").get("status") != "False"
    return ready and pod.status.get("phase") == "Running" and "nodeName" in pod.spec
