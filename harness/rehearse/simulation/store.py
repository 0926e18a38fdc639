"""Putting one manifest into the cluster, as `kubectl apply` would."""

from typing import NamedTuple

from harness.kube import ApiError, Json
from harness.kube.objects import Ref, dig, merged
from harness.rehearse.findings import Report
from harness.rehearse.inputs.job_progress import progress_of, resumable_progress
from harness.rehearse.inputs.manifest import ROLLING, SCALABLE, Manifest
from harness.rehearse.inputs.validation import located
from harness.rehearse.simulation.admission import AdmissionRefusal
from harness.rehearse.simulation.applying import keeping_unwritten
from harness.rehearse.simulation.connection import Connection

# The server fills in so much of these that a change must be merged into them. In others it replaces.
_MERGED = ("Pod", "Job", "PersistentVolume", "PersistentVolumeClaim", "Service", "ServiceAccount", "Secret")


class Reset(NamedTuple):
    """An apply wrote fewer replicas than an autoscaled workload was running."""

    running: int
    written: int
    floor: int
    intended: bool  # the change itself lowers them, and to no fewer than the floor


_FIXED = {"selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"}  # in a StatefulSet


class Store:
    def __init__(self, connection: Connection, report: Report) -> None:
        self.manifests: dict[Ref, Manifest] = {}  # the latest of each that is in the cluster
        self.refusals: dict[Ref, AdmissionRefusal] = {}
        self.autoscaled: dict[Ref, tuple[int, int]] = {}  # the fewest and most replicas
        self.resets: dict[Ref, Reset] = {}  # until they are judged
        self.syncing = False  # an update that the server turns down is then a finding, and not bad input
        self._connection = connection
        self._report = report

    def put(self, manifest: Manifest, body: Json | None = None) -> Json | None:
        """The object as stored. None if admission refused it, or if every cluster has it already."""
        ref, body = manifest.ref, body or manifest.body
        self.refusals.pop(ref, None)
        if ref.kind in SCALABLE:
            self._note_reset(ref, body["spec"].get("replicas"))
            body = body | {
                "spec": body["spec"] | {"replicas": self.replicas(ref, body["spec"].get("replicas"))}
            }
        exists = ref in self.manifests and (ref.kind != "Pod" or self._connection.view.get(ref))
        if exists and manifest.maker and ref.kind == "StatefulSet":
            body = self._keeping_fixed_fields(manifest, body)
        if exists and ref.kind in ROLLING:
            live = self._connection.api.refresh(body)  # the view's copy is redacted
            body = keeping_unwritten(body, live, self.manifests[ref], manifest)
        try:
            stored = self._update(self.manifests[ref].body, body) if exists else self._create(manifest, body)
        except ApiError as error:
            invalid = error.status == 422 and "ValidatingAdmissionPolicy" not in error.message
            if exists and invalid and not self.syncing:
                raise located(manifest, error) from None
            if error.status != 409:
                self.refusals[ref] = AdmissionRefusal.of(body, error)
            return None
        self.manifests[ref] = manifest
        return stored

    def would_refuse_update(self, manifest: Manifest) -> bool:
        """Whether it alters a field that cannot be changed."""
        if manifest.ref not in self.manifests:
            return False
        try:
            self._connection.api.patch(manifest.body, manifest.body, dry_run=True)
        except ApiError as error:
            return error.status == 422
        return False

    def replicas(self, ref: Ref, written: int | None) -> int:
        """What is written, or else what is there, held within the bounds of the workload's autoscaler."""
        current: int | None = dig(self._connection.view.get(ref), "spec", "replicas")
        replicas = next(count for count in (written, current, 1) if count is not None)
        if ref not in self.autoscaled or replicas == 0:
            return replicas
        floor, ceiling = self.autoscaled[ref]
        replicas = min(max(replicas, floor), ceiling)
        if replicas not in (written, current):
            self._report.assume(f"{ref} has replicas: {replicas}, as its autoscaler leaves it when idle.")
        return replicas

    def _note_reset(self, ref: Ref, written: int | None) -> None:
        """No replicas at all is how an autoscaler is switched off."""
        if written and ref in self.autoscaled and ref in self.manifests:
            (floor, ceiling), before = self.autoscaled[ref], self.manifests[ref]
            running = dig(self._connection.view.get(ref), "spec", "replicas") or 0
            if written < min(running, ceiling):
                lowered = not before.dumped and floor <= written < before.spec.get("replicas", 0)
                self.resets[ref] = Reset(running, written, floor, lowered)

    def _keeping_fixed_fields(self, manifest: Manifest, body: Json) -> Json:
        """An operator has its own ways to change these, such as resizing each claim."""
        before = self.manifests[manifest.ref].spec
        if before.get("volumeClaimTemplates", []) != body["spec"].get("volumeClaimTemplates", []):
            self._report.skipped[f"new storage of {manifest.ref}"] = "its pods keep the claims that they have"
        for key in before.keys() & _FIXED:
            manifest.spec[key] = before[key]
        return body | {"spec": body["spec"] | {key: before.get(key) for key in _FIXED}}

    def _create(self, manifest: Manifest, body: Json) -> Json:
        """A Job that had made progress may make no pod until it has its status back."""
        if manifest.kind != "Job" or not progress_of(manifest):
            return self._connection.create(body)
        known = list(self.manifests.values())  # other threads add to them
        pods = [each for each in known if each.owner_ref == manifest.ref]
        progress = resumable_progress(manifest, len(pods))
        job = self._connection.create(merged(body, {"spec": {"parallelism": len(pods)}}))
        try:
            self._connection.patch(job, {"status": progress}, subresource="status")
        except ApiError as error:
            raise located(manifest, error) from None
        return self._connection.patch(job, {"spec": {"parallelism": body["spec"].get("parallelism", 1)}})

    def _update(self, before: Json, body: Json) -> Json:
        if body["kind"] in _MERGED:
            return self._connection.patch(body, _with_removals(before, body))
        parts = {f"/{key}": body.get(key) for key in {*before, *body} - {"apiVersion", "kind", "metadata"}}
        parts["/metadata/labels"] = body["metadata"].get("labels", {})
        return self._connection.patch(
            body, [{"op": "add", "path": at, "value": new} for at, new in parts.items()]
        )


def _with_removals(before: Json, body: Json) -> Json:
    """A merge would keep the keys, labels and ports that a change takes out, and live pods would use them."""
    if body["kind"] == "Secret" and (keys := [*before.get("data", ()), *before.get("stringData", ())]):
        return body | {"data": dict.fromkeys(keys) | body.get("data", {})}
    if body["kind"] == "Service":
        old, spec = before["spec"], dict(body["spec"])
        if old.get("selector"):
            spec["selector"] = dict.fromkeys(old["selector"]) | spec.get("selector", {})
        if old.get("ports") and old["ports"] != spec.get("ports"):
            spec["ports"] = [*spec.get("ports", ()), {"$patch": "replace"}]
        return body | {"spec": spec}
    return body
