"""What a scenario's cluster and its namespaces share: its name, its journal and its priority classes."""

import secrets
from typing import Literal

from harness.capability import Capability
from harness.errors import SetupFailed, Unsupported
from harness.history.recorder import Recorder
from harness.kube.api import Api
from harness.kube.builders import SLOT, manifest
from harness.kube.objects import Json, merged, name_of, namespace_of, title_of
from harness.kube.transport import ignoring
from harness.providers.base import RunningCluster
from harness.undo import Delete, Journal

RUN_LABEL = "kube-harness.test/run"


class Scenario:
    def __init__(self, running: RunningCluster, api: Api, recorder: Recorder) -> None:
        self.running = running
        self.api = api
        self.recorder = recorder
        self.journal = Journal(running, api)
        self.run = secrets.token_hex(3)
        # Of its own, so that no earlier scenario's figure lingers in a kubelet.
        self.slot = f"{SLOT}-{self.run}"
        self.adaptations: set[str] = set()  # what was done to suit this cluster, for the conformance report
        self._classes: dict[str, Json] = {}
        self._images: list[str] = []  # those that it has put on the nodes

    @property
    def is_shared(self) -> bool:
        """Whether other people's pods may be here, and must come to no harm."""
        return self.lacks(Capability.CLUSTER_WIDE) is not None

    def lacks(self, capability: Capability | str) -> str | None:
        """Why the cluster does not have it; None if it does."""
        return self.running.lacks(Capability(capability))

    def require(self, *capabilities: Capability | str) -> None:
        """Skip the test, with the reason, unless the cluster has them all."""
        require(self.running, *capabilities)

    def unique(self, name: str) -> str:
        """A name for a cluster-wide object that no other scenario will use."""
        return f"kube-harness-{self.run}-{name}"

    def priority_class(
        self,
        value: int,
        *,
        policy: Literal["PreemptLowerPriority", "Never"] | None = None,
        default: bool = False,
        name: str | None = None,
    ) -> Json:
        """A class of this scenario's own. Asking twice for the same gives the same."""
        if default:
            self.require(Capability.CLUSTER_WIDE)
        traits = [str(value).replace("-", "minus-"), (policy or "").lower(), "default" if default else ""]
        name = name or self.unique("-".join(filter(None, traits)))
        if name not in self._classes:
            fields = merged({"value": value, "globalDefault": default}, {"preemptionPolicy": policy})
            self._classes[name] = self._create(
                manifest("scheduling.k8s.io/v1", "PriorityClass", name, **fields)
            )
        return self._classes[name]

    def own_class(self, name: str) -> Json | None:
        return self._classes.get(name)

    def _create(self, obj: Json) -> Json:
        undo = Delete(obj["kind"], name_of(obj), namespace_of(obj), api_version=obj["apiVersion"])
        if not name_of(obj).startswith(self.unique("")):
            with ignoring(404):
                self.api.refresh(obj)
                raise SetupFailed(
                    f"{title_of(obj)} exists already, and is not this scenario's to replace or delete"
                )
        with self.recorder.step(f"create {title_of(obj)}"):
            labelled = merged(obj, {"metadata": {"labels": {RUN_LABEL: self.run}}})
            # A refusal must leave no undo that would be refused in turn.
            self.api.create(labelled, dry_run=True)
            if self.running.provider == "existing":
                _require_right_to_delete(self.api, obj)
            self.journal.add(undo)
            return self.api.create(labelled)


def require(running: RunningCluster, *capabilities: Capability | str) -> None:
    for capability in capabilities:
        if reason := running.lacks(Capability(capability)):
            raise Unsupported(f"needs {capability}: {reason}")


def _require_right_to_delete(api: Api, obj: Json) -> None:
    """What this user could create but not delete would stay for ever."""
    plural = api.resource(obj["kind"], obj["apiVersion"]).plural
    group = obj["apiVersion"].rpartition("/")[0]
    wish = {"verb": "delete", "group": group, "resource": plural, "name": name_of(obj)}
    if obj["kind"] == "Namespace":
        wish["namespace"] = name_of(obj)
    elif namespace := namespace_of(obj):
        wish["namespace"] = namespace
    version, kind = "authorization.k8s.io/v1", "SelfSubjectAccessReview"
    review = manifest(version, kind, "", spec={"resourceAttributes": wish})
    answer = api.request("POST", f"/apis/{version}/selfsubjectaccessreviews", body=review)
    if not answer["status"]["allowed"]:
        raise Unsupported(f'this user cannot delete resource "{plural}"')
