"""Taking the cluster from the base to the change as a GitOps tool does: prune, then apply."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.findings import SYNC
from harness.kube import Json
from harness.kube.objects import Ref, dig, labels_of
from harness.kube.quantity import parse_quantity
from harness.kube.transport import ignoring
from harness.rehearse.context import StepContext
from harness.rehearse.explain.removals import explain_lost_keys, explain_removals
from harness.rehearse.gate.change import Change
from harness.rehearse.inputs.adaptation import autoscaler_bounds
from harness.rehearse.inputs.manifest import SCALABLE, WORKLOADS, Manifest
from harness.rehearse.stand_ins.inert import may_affect_pods, may_provide, owned_secret
from harness.rehearse.steps.step import Step, Touches
from harness.wording import listed

_HOOK = ("helm.sh/hook", "argocd.argoproj.io/hook")
_ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
_KEEP = {
    "helm.sh/resource-policy": "keep",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    "kustomize.toolkit.fluxcd.io/reconcile": "disabled",
    _ARGO_OPTIONS: "prune=false",
}
_FORCE = {"kustomize.toolkit.fluxcd.io/force": "enabled", _ARGO_OPTIONS: "force=true"}
_STORAGE = ("PersistentVolume", "PersistentVolumeClaim")


class Sync(Step):
    """Its bundle is all of the new state. The base plays one that changes nothing, to be judged alike."""

    def __init__(self, change: Change | None, others: Mapping[Ref, Ref | None]) -> None:
        """`others` holds what only the other side has, each with its name on this side if it was renamed."""
        super().__init__("")
        self._others = others
        self._applied = change.refs("adds", "edits") if change else set()
        self._removed = change.refs("removes") if change else set()
        differences = change.differences if change else []
        self._lost_keys = {each.manifest.ref: each.lost_keys for each in differences}
        self._lost_secrets = _secrets_lost_in(change) if change else []
        self._operators = _operators_in(change) if change else []

    def __str__(self) -> str:
        return SYNC

    def _touches(self) -> Touches:
        renamed = filter(None, self._others.values())
        return Touches({*self._applied, *self._removed, *self._lost_secrets, *renamed}, applies=False)

    def play(self, context: StepContext) -> None:
        judge, store = context._judge, context._loader.store
        judge.other_side = self._others
        if not (self._applied or self._removed or self._lost_secrets):
            judge.start_over()
            return
        head, before = context._bundle, dict(judge.written)
        leaving = [judge.written[ref] for ref in sorted(self._removed) if ref in judge.written]
        removed = [each for each in leaving if not _says(each, _KEEP)]
        if kept := [str(each.ref) for each in leaving if _says(each, _KEEP)]:
            context.assume(f"Removed, but marked not to be pruned, so they stay: {listed(kept)}.")
        hooks = [each for each in head.of("Job", "Pod") if _runs_anew(each)]
        bounds, gone = autoscaler_bounds(head), _autoscaled_by(removed)
        rescaled = gone | {ref for ref in bounds if bounds[ref] != store.autoscaled.get(ref)}
        due = self._applied | rescaled | store.refusals.keys() | {each.ref for each in hooks}
        applied = [each for each in head.built_in if each.ref in due]
        forced = [each for each in applied if _says(each, _FORCE) and store.would_refuse_update(each)]

        for ref in gone:
            store.autoscaled.pop(ref, None)
        _prune(context, [each for each in (*removed, *hooks, *forced) if each.kind != "Node"])
        context.settle()
        judge.start_over()  # that pruned pods left is no harm

        for manifest in applied:
            _drop_removed_labels(context, manifest)
            if manifest.ref not in bounds and manifest.ref not in store.autoscaled:
                _drop_removed_replicas(context, manifest)
        applied = [each for each in applied if not _only_grows(context, each)]
        judge.learn(head)
        store.syncing = True
        context._loader.load(replace(head, built_in=applied), restoring=False)
        store.syncing = False
        for node in filter(None, (context._view.get(each.ref) for each in removed if each.kind == "Node")):
            context.drain(node)
            context.delete(node)
        staying = list(judge.written.values())
        lost = [*(each.ref for each in removed), *self._lost_secrets]
        for finding, certain in explain_removals(lost, staying, self._operators):
            (context.report if certain else context.warn)(finding)
        for finding in explain_lost_keys(self._lost_keys, staying):
            context.report(finding)
        for finding, service in judge.unserved_since(before):
            may_be_served = any(may_provide(each, service) for each in self._operators)
            (context.warn if may_be_served else context.report)(finding)


def _operators_in(change: Change) -> list[Manifest]:
    """The resources that may take over what is removed. One with a stand-in can only if it is new."""
    return [
        each.after
        for each in change.differences
        if each.after
        and not change.is_built_in(each)
        and not (each.before and each.after in change.head.stood_in)
    ]


def _secrets_lost_in(change: Change) -> list[Ref]:
    """Those that go with the resource that made them, and that nothing takes the place of."""
    written = {each.ref for each in change.head.of("Secret")}
    makers = [each for each in change.head.custom if not may_affect_pods(each)]
    earlier = (each.before for each in change.differences if each.before and not _says(each.before, _KEEP))
    return [
        secret
        for secret in filter(None, map(owned_secret, earlier))
        if secret not in written and not any(may_provide(each, secret) for each in makers)
    ]


def _says(manifest: Manifest, marks: Mapping[str, str]) -> bool:
    metadata = manifest.body["metadata"]
    said = metadata.get("labels", {}) | metadata.get("annotations", {})
    return any(word in str(said.get(key)).lower().replace(" ", "").split(",") for key, word in marks.items())


def _runs_anew(job: Manifest) -> bool:
    """A hook is deleted before it is run again, and a Job with a time to live has deleted itself."""
    written = job.document.value
    hook = any(dig(written, "metadata", "annotations", key) for key in _HOOK)
    return not job.dumped and (
        hook or job.generated or dig(written, "spec", "ttlSecondsAfterFinished") is not None
    )


def _autoscaled_by(removed: Sequence[Manifest]) -> set[Ref]:
    return {
        Ref(each.ref.namespace, target["kind"], target["name"])
        for each in removed
        if each.kind == "HorizontalPodAutoscaler" and (target := each.spec["scaleTargetRef"])
    }


def _prune(context: StepContext, manifests: Sequence[Manifest]) -> None:
    """No garbage collector runs, so what an object owns is deleted here, once its controller has let go."""
    connection, view, store = context._connection, context._view, context._loader.store
    owners: list[Json] = []
    for manifest in manifests:
        ref = manifest.ref
        context._judge.written.pop(ref, None)
        store.refusals.pop(ref, None)
        if ref.kind == "StorageClass":
            context._settler.volumes.classes.pop(ref.name, None)
        if ref.kind in WORKLOADS and (live := view.get(ref)):
            owners.append(live)
        elif ref in store.manifests:
            with ignoring(404):
                connection.api.delete(manifest.body)
            if ref.kind not in _STORAGE:  # these stay for as long as they are in use
                view.await_that(f"{ref} to be deleted", lambda ref=ref: not view.get(ref))  # type: ignore[misc]
        store.manifests.pop(ref, None)
    while owners:
        for obj in owners:
            connection.api.delete(obj, grace=0, missing_ok=True)
        connection.until("pruned objects to go", lambda: not any(map(view.current, owners)))
        context._settler.barriers.controllers()
        owners[:] = [child for owner in owners for child in view.children(owner)]
    for manifest in manifests:
        context._settler.refusals.pop(manifest.ref, None)
    if manifests:
        context._settler.barriers.priority_classes()
    if any(each.kind.startswith("ValidatingAdmissionPolicy") for each in manifests):
        context._settler.barriers.admission_policies()
    if mutators := [each for each in manifests if each.kind.startswith("MutatingAdmissionPolicy")]:
        context._settler.barriers.mutating_policies(mutators[0].body["apiVersion"])
    context._settler.doubt_refusals()


def _drop_removed_labels(context: StepContext, manifest: Manifest) -> None:
    """Loading only adds labels to these two kinds."""
    before = context._judge.written.get(manifest.ref)
    if manifest.kind in ("Namespace", "Node") and before and not before.dumped:
        written = dig(before.document.value, "metadata", "labels") or {}
        if dropped := written.keys() - labels_of(manifest.body).keys():
            context._connection.patch(manifest.body, {"metadata": {"labels": dict.fromkeys(dropped)}})


def _drop_removed_replicas(context: StepContext, manifest: Manifest) -> None:
    """A field that was applied, and no longer is, goes back to its default."""
    before = context._judge.written.get(manifest.ref)
    written = dig(before.document.value, "spec", "replicas") if before and not before.dumped else None
    if manifest.kind in SCALABLE and written not in (None, 1) and "replicas" not in manifest.spec:
        manifest.spec["replicas"] = 1
        context.assume(f"The change removes the replicas of {manifest.ref}, which resets them to 1.")


def _only_grows(context: StepContext, claim: Manifest) -> bool:
    """Whether a volume can be expanded is for its class to say, which the input seldom has."""
    before = context._judge.written.get(claim.ref)
    if claim.kind != "PersistentVolumeClaim" or not before:
        return False
    old, new = (copy.deepcopy(each.document.value["spec"]) for each in (before, claim))
    sizes = [parse_quantity(str(each.pop("resources")["requests"]["storage"])) for each in (old, new)]
    known = context._settler.volumes.classes.get(new.get("storageClassName", ""))
    fixed = known and not known.get("allowVolumeExpansion")
    if (old != new and not before.dumped) or sizes[1] < sizes[0] or (fixed and sizes[1] > sizes[0]):
        return False
    if sizes[1] > sizes[0]:
        context.assume(f"{claim.ref} is taken to be expandable.")
    return True
