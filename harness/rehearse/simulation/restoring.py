"""Putting the pods of a snapshot or dump back where they ran, with the priority that they had.

They go in before any policy, since they were admitted under the policies of their day. They go in as orphans,
and their controllers then adopt them.
"""

import copy
from collections import defaultdict

from harness.kube import ApiError, Json
from harness.kube.objects import Ref, condition_of, dig, labels_of
from harness.kube.resources import CONTROLLERS
from harness.kube.selectors import selects
from harness.model.controllers import DAEMON_GENERATION, STATEFUL_REVISION
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle, Manifest
from harness.rehearse.inputs.validation import located
from harness.rehearse.simulation.barriers import Barriers, priority_class
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.simulation.store import Store

_HASH = "pod-template-hash"
_OVER = ("Succeeded", "Failed", "Terminating")
_UNNAMED_CLASS = "unnamed"


def take_running_pods(bundle: Bundle, nodes: set[str], report: Report) -> list[Manifest]:
    """Remove from the bundle all that controllers made, and return the pods that are to be restored."""
    controllers = {manifest.ref: manifest for manifest in bundle.of(*CONTROLLERS)}
    deployments = defaultdict(list)
    for deployment in bundle.of("Deployment"):
        deployments[deployment.ref.namespace].append(deployment)
    running, left_out = [], []
    for pod in (manifest for manifest in bundle.of("Pod") if manifest.dumped or manifest.owner):
        if pod.owner_ref and pod.owner_ref not in controllers and (made := _replica_set(pod, deployments)):
            controllers[made.ref] = made
            bundle.built_in.append(made)
        if pod.status.get("phase") in _OVER:
            left_out.append(pod)
        elif pod.spec.get("nodeName") in nodes:
            running.append(pod)
        elif pod.owner_ref in controllers:
            left_out.append(pod)
        else:
            for key in ("nodeName", "priority", "preemptionPolicy"):
                pod.spec.pop(key, None)
        if pod.owner and pod.owner_ref not in controllers:
            reference = {"apiVersion": "v1", "uid": "absent", **pod.owner}
            pod.body["metadata"]["ownerReferences"] = [reference]
            if pod.owner["kind"] != "Node":
                report.assume("Pods whose controller is not in the input are never replaced.")
    parents = {pod.owner_ref for pod in running}
    left_out += [
        each for each in bundle.of("ReplicaSet") if each.owner_ref in controllers and each.ref not in parents
    ]
    left_out += [each for each in bundle.of("ControllerRevision", "Event") if each.dumped]
    bundle.without([*running, *left_out])
    return running


def _replica_set(pod: Manifest, deployments: dict[str, list[Manifest]]) -> Manifest | None:
    """The ReplicaSet that a dump of only Deployments and pods leaves out."""
    labels, ref = labels_of(pod.body), pod.owner_ref
    owners = (each for each in deployments[pod.ref.namespace] if selects(each.spec["selector"], labels))
    if not (ref and ref.kind == "ReplicaSet" and _HASH in labels and (deployment := next(owners, None))):
        return None
    spec = copy.deepcopy({key: deployment.spec[key] for key in ("selector", "template")})
    spec["selector"].setdefault("matchLabels", {})[_HASH] = labels[_HASH]
    spec["template"]["metadata"]["labels"][_HASH] = labels[_HASH]
    metadata = {
        "name": ref.name,
        "namespace": ref.namespace,
        "labels": spec["template"]["metadata"]["labels"],
    }
    body = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}
    owner = {"kind": "Deployment", "name": deployment.ref.name}
    return Manifest(body, deployment.document, ref, dumped=True, owner=owner)


class Restorer:
    def __init__(self, connection: Connection, barriers: Barriers, settler: Settler, store: Store) -> None:
        self._connection = connection
        self._barriers = barriers
        self._settler = settler
        self._store = store

    def pods(self, pods: list[Manifest], classes: list[Manifest]) -> None:
        """Admission takes a priority only from a class, so each class is made for a moment as it then was.

        Where the input has no classes at all, those that the pods reveal are kept.
        """
        values = {each.ref.name: each.body.get("value", 0) for each in classes}
        groups: defaultdict[tuple[str, int], list[Manifest]] = defaultdict(list)
        for pod in pods:
            pod.spec.pop("preemptionPolicy", None)
            if priority := pod.spec.get("priority", values.get(pod.spec.get("priorityClassName", ""), 0)):
                pod.spec.setdefault("priorityClassName", _UNNAMED_CLASS)
            groups[pod.spec.get("priorityClassName", ""), priority].append(pod)
        made: dict[str, Json] = {}
        created: list[tuple[Manifest, Json]] = []
        for (name, priority), members in groups.items():
            if name and not name.startswith("system-"):
                if name in made:
                    self._connection.api.delete(made[name])
                made[name] = self._connection.create(priority_class(name, priority))
                self._barriers.class_is_known(name, priority)
            created += zip(members, self._connection.each(self._pod, members), strict=True)
        # Among equals, the younger pod is preempted.
        created.sort(key=lambda pair: (str(pair[0].status.get("startTime") or "~"), pair[0].ref))
        self._settler.kubelets.recall([pod for _, pod in created])
        self._connection.each(lambda pair: self._start(*pair), created)
        for name, stand_in in made.items():
            if classes or name == _UNNAMED_CLASS:
                self._connection.api.delete(stand_in)

    def controllers(self, bundle: Bundle, pods: list[Manifest]) -> None:
        """Create, and remove from the bundle, the controllers of the restored pods."""
        children: defaultdict[Ref | None, list[Manifest]] = defaultdict(list)
        for pod in pods:
            children[pod.owner_ref].append(pod)
        parents = [manifest for manifest in bundle.of(*CONTROLLERS) if manifest.ref in children]
        owners = {manifest.owner_ref for manifest in parents}
        deployments = [manifest for manifest in bundle.of("Deployment") if manifest.ref in owners]
        bundle.without([*parents, *deployments])
        for manifest in parents:
            if manifest.kind == "ReplicaSet" and manifest.owner:
                manifest.spec.setdefault("replicas", len(children[manifest.ref]))

        self._barriers.controllers()
        self._connection.each(self._adopter, parents)
        self._barriers.controllers()
        self._connection.each(self._store.put, deployments)
        self._settler.await_controllers()
        for manifest in parents:
            if manifest.kind == "StatefulSet":
                self._resume_updates(manifest, children[manifest.ref])

    def _pod(self, manifest: Manifest) -> Json:
        if dig(manifest.owner, "kind") == "DaemonSet":
            manifest.body["metadata"].setdefault("labels", {})[DAEMON_GENERATION] = "1"
        try:
            pod = self._connection.create(manifest.body)
        except ApiError as error:
            raise located(manifest, error) from None
        self._store.manifests[manifest.ref] = manifest
        return pod

    def _start(self, manifest: Manifest, pod: Json) -> None:
        ready = condition_of({"status": manifest.status}, "Ready").get("status") != "False"
        self._settler.kubelets.restore(pod, ready=ready and manifest.status.get("phase") != "Pending")

    def _adopter(self, manifest: Manifest) -> None:
        """A StatefulSet would take its pods for outdated, so updates wait until they are relabelled."""
        held = {"updateStrategy": {"type": "OnDelete"}} if manifest.kind == "StatefulSet" else {}
        self._store.put(manifest, manifest.body | {"spec": manifest.spec | held})

    def _resume_updates(self, manifest: Manifest, pods: list[Manifest]) -> None:
        view = self._connection.view
        if not (stateful_set := view.get(manifest.ref)):
            return
        label = {"metadata": {"labels": {STATEFUL_REVISION: stateful_set["status"]["updateRevision"]}}}
        live = [pod for each in pods if (pod := view.get(each.ref))]
        self._connection.each(lambda pod: self._connection.patch_if_there(pod, label), live)

        def recognised() -> bool:
            status = dig(view.get(manifest.ref), "status")
            return bool(status.get("updatedReplicas", 0) >= len(live) - len(view.terminating))

        self._connection.until(f"{manifest.ref} to recognise its pods", recognised)
        self._store.put(manifest)
