"""What keeps a scenario harmless, and its verdicts fair, on a cluster that somebody else runs."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.capability import Capability
from harness.errors import HarnessError, Unsupported
from harness.expect.condition import Condition, Observation
from harness.expect.pods import pods_of
from harness.history.state import State
from harness.kube.api import Api
from harness.kube.builders import manifest
from harness.kube.objects import Json, condition_of, dig, name_of, namespace_of

if TYPE_CHECKING:
    from harness.cluster.cluster import Cluster

_FIELDS_THAT_LET_A_POD_DISPLACE = ("priorityClassName", "schedulerName", "nodeName", "$patch")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName")


class UnusableImage(HarnessError):
    """No later test would fare better, so this ends the run."""


def guard_change(cluster: Cluster, obj: Json, change: Json | None = None) -> None:
    """Skip rather than touch a stranger's object, or undo what made one of our own harmless."""
    is_ours = namespace_of(obj) in {namespace.name for namespace in cluster.namespaces}
    if not is_ours or any(f'"{field}"' in json.dumps(change) for field in _FIELDS_THAT_LET_A_POD_DISPLACE):
        cluster.require(Capability.CLUSTER_WIDE)


def require_right_to_delete(api: Api, obj: Json) -> None:
    """What this user could create but not delete would stay for ever."""
    plural = api.resource(obj["kind"], obj["apiVersion"]).plural
    group = obj["apiVersion"].rpartition("/")[0]
    wish = {"verb": "delete", "group": group, "resource": plural, "name": name_of(obj)}
    if obj["kind"] == "Namespace":
        wish["namespace"] = name_of(obj)
    version, kind = "authorization.k8s.io/v1", "SelfSubjectAccessReview"
    review = manifest(version, kind, "", spec={"resourceAttributes": wish})
    answer = api.request("POST", f"/apis/{version}/selfsubjectaccessreviews", body=review)
    if not answer["status"]["allowed"]:
        raise Unsupported(f'this user cannot delete resource "{plural}"')


def unless_hindered(started: Condition, obj: Json, cluster: Cluster) -> Condition:
    """The same condition, but a lack of room or of the image is not held against the cluster."""

    def observe(state: State) -> Observation:
        for pod in pods_of(state, obj):
            _refuse_unusable_image(pod, cluster)
            placement = condition_of(pod, "PodScheduled")
            if cluster.is_shared and placement.get("reason") == "Unschedulable":
                raise Unsupported(f"the cluster has no room for {name_of(pod)}: {placement.get('message')}")
        return started.observe(state)

    return replace(started, observe=observe)


def _refuse_unusable_image(pod: Json, cluster: Cluster) -> None:
    for status in dig(pod, "status", "containerStatuses") or ():
        waiting = dig(status, "state", "waiting") or {}
        if waiting.get("reason") in _PULL_FAILURES and status["image"] == cluster.running.stress_image:
            raise UnusableImage(f"the nodes cannot pull {status['image']}: {waiting.get('message')}")
