"""Apply manifests for the length of a test."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.cluster.manifest_defaults import fitted
from harness.cluster.namespace import await_in_effect
from harness.cluster.teardown import await_namespaces_gone
from harness.errors import HarnessError
from harness.kube import ApiError, Json
from harness.kube.objects import has_condition, is_terminating
from harness.kube.transport import ignoring
from harness.polling import wait_until
from harness.rehearse.findings import Report
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.manifest import WORKLOADS, Manifest
from harness.rehearse.inputs.sources import Reader, Source
from harness.rehearse.inputs.validation import located
from harness.rehearse.live.secrets import Censor

_FIRST = ("Namespace", "CustomResourceDefinition")
_LAST = (*WEBHOOKS, "APIService")  # the API server calls these, so their pods come before them


def apply(
    cluster: Cluster,
    path: str | Path,
    *,
    namespace: Namespace | None = None,
    values: Sequence[str | Path] = (),
    wait: bool = True,
) -> dict[str, Json]:
    """Create what a file, folder, chart or kustomization holds, and wait until its pods are Ready.

    Objects that name no namespace go into `namespace`, or else a new one. They come back by `Kind/name`,
    or by `namespace/Kind/name` where two would clash. All are removed when the test ends.
    """
    __tracebackhide__ = True
    home = namespace or cluster.namespace(Path(path).stem)
    return apply_manifests(cluster, read_manifests(cluster, path, home, values), wait=wait)


def read_manifests(
    cluster: Cluster, path: str | Path, home: Namespace, values: Sequence[str | Path] = ()
) -> list[Manifest]:
    source = Source(str(path), tuple(map(str, values)), namespace=home.name)
    bundle = Reader(kubernetes=cluster.api.version_text).bundle([source], Report())
    for manifest in bundle.unplayed:
        raise manifest.document.error("this is encrypted; decrypt it first")
    if not bundle.manifests:
        raise HarnessError(f"there is no Kubernetes object in {path}")
    return bundle.manifests


def apply_manifests(cluster: Cluster, manifests: Sequence[Manifest], *, wait: bool = True) -> dict[str, Json]:
    __tracebackhide__ = True

    def create_all(wanted: Sequence[Manifest]) -> list[Json]:
        return [_create(cluster, manifest) for manifest in wanted]

    censor, earlier = Censor(each for each in manifests if each.kind == "Secret"), cluster.recorder.censor
    cluster.recorder.censor = lambda kind, body: censor.record(kind, earlier(kind, body))
    early = [each for each in manifests if each.kind not in _LAST]
    made = create_all(sorted(early, key=lambda each: (each.kind not in _FIRST, each.kind in WORKLOADS)))
    if wait:
        made = await_in_effect(cluster, made)
    made += create_all([each for each in manifests if each.kind in _LAST])
    keys = [f"{obj['kind']}/{obj['metadata']['name']}" for obj in made]
    uses = Counter(keys)
    return {
        key if uses[key] == 1 else f"{obj['metadata'].get('namespace', '')}/{key}": obj
        for key, obj in zip(keys, made, strict=True)
    }


def _create(cluster: Cluster, manifest: Manifest) -> Json:
    body, metadata = manifest.body, manifest.body["metadata"]
    try:
        if manifest.kind == "Namespace":
            is_ours = _own_namespace(cluster, metadata["name"])
            return cluster.api.patch(body, {"metadata": metadata}) if is_ours else cluster.api.refresh(body)
        if not cluster.api.resource(manifest.kind, body["apiVersion"]).namespaced:
            metadata.pop("namespace", None)
        elif home := _own_namespace(cluster, metadata["namespace"]):
            is_there = (manifest.kind, metadata["name"]) == ("ServiceAccount", "default")
            return home.patch(body, body) if is_there else home.create(body)
        else:
            body = fitted(body, cluster, metadata["namespace"])
        made = cluster.create(body)
    except ApiError as error:
        raise located(manifest, error) from None
    if manifest.kind == "CustomResourceDefinition":
        wait_until(
            lambda: has_condition(cluster.api.refresh(made), "Established"), f"{manifest.ref} to be served"
        )
    return made


def _own_namespace(cluster: Cluster, name: str) -> Namespace | None:
    """Made if need be. None for one that was there before, such as kube-system."""
    if own := next((each for each in cluster.namespaces if each.name == name), None):
        return own
    cluster.require(Capability.CLUSTER_WIDE)
    with ignoring(404):
        if not is_terminating(cluster.api.get("Namespace", name)):
            return None
        await_namespaces_gone(cluster.api, [name])  # an earlier test's
    return cluster._new_namespace(name)
