"""Applying a bundle in an order of our own, so that the order of the input never matters."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from harness.errors import HarnessError
from harness.kube import ApiError, Json
from harness.kube.objects import Ref, dig, name_of
from harness.kube.resources import WELL_KNOWN
from harness.model.priority import class_for
from harness.rehearse.findings import Report
from harness.rehearse.inputs import mutating
from harness.rehearse.inputs.adaptation import autoscaler_bounds
from harness.rehearse.inputs.manifest import SCALABLE, WORKLOADS, Bundle, Manifest, template_of
from harness.rehearse.nodes import as_registered, node_from
from harness.rehearse.simulation.ballast import Ballast
from harness.rehearse.simulation.barriers import Barriers, exempting_barriers, priority_class
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.queueing import ease_of
from harness.rehearse.simulation.restoring import Restorer, take_running_pods
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.simulation.store import Store
from harness.rehearse.simulation.view import OWN

_COUNTED_BY_QUOTAS = ("ConfigMap", "Secret", "Service", "PersistentVolumeClaim")
_WAVES_PER_PRIORITY = 8


class Loader:
    def __init__(self, connection: Connection, barriers: Barriers, settler: Settler, report: Report) -> None:
        self.store = Store(connection, report)
        self._connection = connection
        self._view = connection.view
        self._barriers = barriers
        self._settler = settler
        self._report = report

    def add_nodes(self, nodes: Sequence[Json]) -> None:
        if self._view.ballast:
            nodes = list(map(self._view.ballast.with_fewer_pods, nodes))
        try:
            self._connection.each(self._connection.create, map(as_registered, nodes))
        except ApiError as error:
            raise HarnessError(f"a node is not valid: {error.message}") from None

    def load(self, bundle: Bundle, *, restoring: bool) -> None:
        """With `restoring`, pods that were dumped from a cluster return to their nodes."""
        self._load_machines(bundle)
        if restoring and self._view.ballast and not self._view.ballast.is_idle:
            self._load_ballast(self._view.ballast)
        for manifest in bundle.withdrawn:
            self._withdraw(manifest)
        nodes = set(map(name_of, self._view.all("Node"))) if restoring else set()
        running = take_running_pods(bundle, nodes, self._report)
        admitted_already = [manifest for manifest in bundle.of(*_COUNTED_BY_QUOTAS) if manifest.dumped]
        self._put_all(admitted_already)
        bundle.without(admitted_already)
        restorer = Restorer(self._connection, self._barriers, self._settler, self.store)
        if running:
            restorer.pods(running, bundle.of("PriorityClass"))

        self._load_policies(bundle, classes_changed=bool(running))
        self._put_all(bundle.of(*_COUNTED_BY_QUOTAS))
        self._load_autoscalers(bundle)
        if running:
            restorer.controllers(bundle, running)
        self._settler.queues.hardest_first = True
        classes, queued = self._view.all("PriorityClass"), bool(self._connection.callbacks)
        for wave in waves(bundle.of(*WORKLOADS), classes, queued=queued):
            for manifest in wave:
                self.store.put(manifest)
            if restoring and any(manifest.kind == "StatefulSet" for manifest in wave):
                self._settler.run_on()  # its later pods wait for its first to be Ready
            else:
                self._settler.await_controllers()
        self._settler.queues.hardest_first = False

    def _load_ballast(self, ballast: Ballast) -> None:
        for number, priority in enumerate(ballast.priorities):
            self._connection.create(priority_class(f"{OWN}-ballast-{number}", priority))
        self._barriers.priority_classes()
        self._connection.each(self._connection.create, ballast.pods(OWN))
        self._barriers.scheduler()

    def _withdraw(self, manifest: Manifest) -> None:
        """What an operator no longer makes."""
        live = self._view.get(manifest.ref)
        if manifest.kind == "HorizontalPodAutoscaler":
            for ref in autoscaler_bounds(Bundle([manifest])):
                self.store.autoscaled.pop(ref, None)
        elif live and manifest.kind in SCALABLE:
            self._connection.patch(live, {"spec": {"replicas": 0}})
        elif live and manifest.kind == "PodDisruptionBudget":
            self._connection.api.delete(live)
            self._connection.until(f"{manifest.ref} to go", lambda: not self._view.current(live))
            del self.store.manifests[manifest.ref]
        elif live:
            self._report.skipped[f"the removal of {manifest.ref}"] = "it stays, so that is not covered"

    def _put_all(self, manifests: Sequence[Manifest]) -> None:
        self._connection.each(self.store.put, manifests)

    def _load_machines(self, bundle: Bundle) -> None:
        new = []
        for manifest in bundle.of("Node"):
            if existing := self._view.node(manifest.ref.name):
                self._change_node(existing, manifest)
            else:
                new.append(node_from(manifest, self._report))
        self.add_nodes(new)
        self._put_all(bundle.of("RuntimeClass", "StorageClass", "PersistentVolume"))
        self._settler.volumes.classes |= {each.ref.name: each.body for each in bundle.of("StorageClass")}
        for claim in bundle.of("PersistentVolumeClaim"):
            if Ref("", "PersistentVolume", claim.spec.get("volumeName", "")) not in self.store.manifests:
                claim.spec.pop("volumeName", None)
        self._settler.await_controllers()

    def _change_node(self, node: Json, manifest: Manifest) -> None:
        labels = dig(manifest.body, "metadata", "labels") or {}
        self._connection.patch(node, {"metadata": {"labels": labels}, "spec": manifest.spec})
        if manifest.status:
            self._connection.patch(
                node, {"status": node_from(manifest, self._report)["status"]}, subresource="status"
            )

    def _load_policies(self, bundle: Bundle, *, classes_changed: bool) -> None:
        for namespace in bundle.of("Namespace"):
            self._connection.patch(namespace.body, {"metadata": namespace.body["metadata"]})
        classes = sorted(bundle.of("PriorityClass"), key=lambda each: each.body.get("globalDefault", False))
        for manifest in classes:  # the old default must step down before the new one comes
            if manifest.body.get("globalDefault"):
                self._barriers.priority_classes()
            if not manifest.ref.name.startswith("system-"):
                self.store.put(manifest)
        self._put_all(bundle.of("LimitRange", "ResourceQuota", "PodDisruptionBudget"))
        if classes or classes_changed:
            self._barriers.priority_classes()
        self._load_admission_policies(bundle)
        self._settler.doubt_refusals()
        self._settler.await_controllers()

    def _load_admission_policies(self, bundle: Bundle) -> None:
        policies = bundle.of("ValidatingAdmissionPolicy", mutating.POLICY)
        bindings = bundle.of("ValidatingAdmissionPolicyBinding", mutating.BINDING)
        for policy in policies:
            parameters = dig(policy.spec, "paramKind", "kind")
            if parameters is None or (parameters in WELL_KNOWN and parameters != "Secret"):
                self.store.put(policy, exempting_barriers(policy.body))
            else:
                self._report.skipped[str(policy.ref)] = (
                    f"its parameters are {parameters} objects, which are not loaded"
                )
        if policies or bindings:
            self._put_all(bundle.of("ConfigMap"))  # they may be parameters
            self._put_all(bindings)
            self._barriers.admission_policies()
        if mutators := bundle.of(mutating.POLICY, mutating.BINDING):
            self._barriers.mutating_policies(mutators[0].body["apiVersion"])

    def _load_autoscalers(self, bundle: Bundle) -> None:
        bounds = autoscaler_bounds(bundle)
        self.store.autoscaled |= bounds
        for ref in bounds.keys() - {manifest.ref for manifest in bundle.built_in}:
            if ref.kind in SCALABLE and (workload := self._view.get(ref)):
                self._connection.patch(workload, {"spec": {"replicas": self.store.replicas(ref, None)}})


def waves(workloads: list[Manifest], classes: Sequence[Json], *, queued: bool) -> Iterator[list[Manifest]]:
    """DaemonSets, then by priority and the hardest to place first, so that order causes no finding."""

    def rank(manifest: Manifest) -> tuple[bool, int]:
        found = class_for(template_of(manifest.body)["spec"], classes)
        return manifest.kind != "DaemonSet", -(found["value"] if found else 0)

    def ease(manifest: Manifest) -> tuple[object, ...]:
        return ease_of(template_of(manifest.body)["spec"])

    for _, tier in groupby(sorted(workloads, key=lambda each: (rank(each), ease(each), each.ref)), key=rank):
        members = list(tier)
        if not queued:  # no queue keeps the order within a wave
            size = math.ceil(len(members) / _WAVES_PER_PRIORITY)
            yield from (members[start : start + size] for start in range(0, len(members), size))
            continue
        wave: list[Manifest] = []
        for _, equals in groupby(members, key=ease):
            wave += equals
            if any(each.kind in ("StatefulSet", "Pod") for each in wave):  # their pods keep no queue's order
                yield wave
                wave = []
        yield wave
