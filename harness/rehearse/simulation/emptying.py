"""Making a used control plane as good as new, where that is surer and quicker than starting another."""

from harness.kube import Api, ApiError, Json
from harness.kube.objects import name_of, namespace_of, uid_of
from harness.kube.resources import EVERY_KIND, Resource
from harness.kube.transport import ignoring
from harness.polling import wait_until
from harness.providers import RunningCluster
from harness.rehearse.simulation.barriers import probe_pod
from harness.rehearse.simulation.view import OWN

# The kinds that are removed, in this order. After a write to any other, the control plane is not used again.
# That covers quotas, limit ranges and policies, which admission may remember for a while after they go.
_KINDS = {
    "v1": "Pod ReplicationController PersistentVolumeClaim PersistentVolume Node Service Secret ConfigMap",
    "apps/v1": "Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision",
    "batch/v1": "CronJob Job",
    "policy/v1": "PodDisruptionBudget",
    "storage.k8s.io/v1": "StorageClass",
    "node.k8s.io/v1": "RuntimeClass",
}
_LAST = (("v1", "ServiceAccount"), ("v1", "Namespace"), ("scheduling.k8s.io/v1", "PriorityClass"))
_RESTARTED = ("kube-controller-manager", "kube-scheduler")
_MOST_WRITES = 1500  # past that, deleting takes longer than starting afresh


class Emptier:
    """Make it while the cluster is still empty."""

    def __init__(self, cluster: RunningCluster, api: Api) -> None:
        self._cluster = cluster
        self._api = api
        self._writes = api.writes.copy()
        kinds = [*((version, kind) for version, names in _KINDS.items() for kind in names.split()), *_LAST]
        self._resources = [api.resource(kind, version) for version, kind in kinds]
        built_in = ("Service", "ConfigMap", "ServiceAccount", "Namespace", "PriorityClass")
        self._original = {uid_of(obj): obj for kind in built_in for obj in api.list(kind)}

    def can_empty(self) -> bool:
        writes = self._api.writes - self._writes
        known = {EVERY_KIND, *(resource.kind for resource in self._resources)}
        return writes.keys() <= known and writes.total() <= _MOST_WRITES

    def empty(self) -> None:
        """The scheduler and the controllers are restarted, so none of their caches or queues is left."""
        for component in _RESTARTED:
            self._cluster.set_component(component, running=False)
        for home in {namespace_of(event) for event in self._listed(self._api.resource("Event"))}:
            self._api.delete_all("Event", home)
        wait_until(self._sweep, "the cluster to be emptied")
        for namespace in self._api.list("Namespace"):
            original = self._original[uid_of(namespace)]["metadata"]
            kept = {key: original.get(key) for key in ("labels", "annotations", "finalizers")}
            self._api.replace(namespace | {"metadata": namespace["metadata"] | kept})
        for component in _RESTARTED:
            self._cluster.set_component(component, running=True)
        wait_until(self._admission_has_forgotten, "admission to see that the cluster is empty")
        self._writes = self._api.writes.copy()

    def _listed(self, resource: Resource) -> list[Json]:
        return self._api.snapshot(resource, metadata_only=True)[0]

    def _sweep(self) -> bool:
        """True if nothing was left. A controller's last write may land after it has been stopped."""
        clean = True
        for resource in self._resources:
            for obj in self._listed(resource):
                if not self._is_built_in(obj):
                    clean = False
                    with ignoring(404):
                        self._remove(obj)
        return clean

    def _is_built_in(self, obj: Json) -> bool:
        """The controller manager may have made its own only after the first look."""
        published = name_of(obj) in ("default", "kube-root-ca.crt") and obj["kind"] in (
            "ServiceAccount",
            "ConfigMap",
        )
        homes = ("default", "kube-system", "kube-public", "kube-node-lease")
        return uid_of(obj) in self._original or (published and namespace_of(obj) in homes)

    def _remove(self, obj: Json) -> None:
        if obj["metadata"].get("finalizers"):
            self._api.patch(obj, {"metadata": {"finalizers": None}})
        self._api.delete(obj, grace=0, missing_ok=True)
        if obj["kind"] == "Namespace":
            self._api.replace(self._api.refresh(obj) | {"spec": {"finalizers": []}}, subresource="finalize")

    def _admission_has_forgotten(self) -> bool:
        """The classes went last."""
        try:
            self._api.create(probe_pod(priorityClassName=OWN), dry_run=True)
        except ApiError as error:
            return "no PriorityClass" in error.message
        return False
