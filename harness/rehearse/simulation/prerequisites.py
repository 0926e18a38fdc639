"""Objects that workloads need and that the input leaves to the cluster."""

from collections.abc import Sequence

from harness.kube import ApiError, Json, placement
from harness.kube.objects import Ref, name_of
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_of
from harness.rehearse.inputs.validation import located
from harness.rehearse.simulation.barriers import namespace_named, service_account
from harness.rehearse.simulation.connection import Connection
from harness.wording import listed

UNDEFINED_NAMESPACES = "Namespaces that the input does not define"

_IN_EVERY_CLUSTER = ("default", "kube-system", "kube-public", "kube-node-lease")


def namespaces_in(bundles: Sequence[Bundle], report: Report) -> dict[str, Manifest]:
    """Each with its own manifest, or else one that uses it."""
    users = {manifest.ref.namespace: manifest for bundle in bundles for manifest in bundle.built_in}
    written = {manifest.ref.name: manifest for bundle in bundles for manifest in bundle.of("Namespace")}
    if missing := sorted(users.keys() - {"", *written, *_IN_EVERY_CLUSTER}):
        report.assume(f"{UNDEFINED_NAMESPACES} have no labels or policies: {listed(missing)}.")
    return {name: manifest for name, manifest in (users | written).items() if name}


def create_namespaces(connection: Connection, bundles: Sequence[Bundle], report: Report) -> None:
    """All of them, bare, since even a dry run needs its namespace. Their labels come with their step."""

    def create(name: str, manifest: Manifest) -> None:
        try:
            connection.create_unless_there(namespace_named(name))
        except ApiError as error:
            raise located(manifest, error) from None
        connection.create_unless_there(service_account(name, "default"))

    connection.each(lambda pair: create(*pair), namespaces_in(bundles, report).items())


def create_prerequisites(connection: Connection, bundles: Sequence[Bundle], report: Report) -> None:
    written = {manifest.ref for bundle in bundles for manifest in bundle.built_in}
    templated = {
        (manifest.ref.namespace, f"{name_of(claim)}-{manifest.ref.name}")
        for bundle in bundles
        for manifest in bundle.of("StatefulSet")
        for claim in manifest.spec.get("volumeClaimTemplates", ())
    }
    needed: dict[Ref, Json] = {}
    for workload in (manifest for bundle in bundles for manifest in bundle.of(*WORKLOADS)):
        for obj in _needs(workload):
            needed[Ref.of(obj)] = needed.get(Ref.of(obj), {}) | obj
    accounts = [ref for ref in needed if ref.kind == "ServiceAccount"]
    missing = sorted(ref for ref in needed.keys() - written - set(accounts))

    def create(ref: Ref) -> None:
        try:
            connection.create_unless_there(needed[ref])
        except ApiError as error:
            if error.status != 422:  # a name that nothing could have; admission will say so of the pod
                raise

    connection.each(create, [*accounts, *missing])
    told = [ref for ref in missing if (ref.namespace, ref.name.rpartition("-")[0]) not in templated]
    if told:
        report.assume(f"These are used but not defined, and are taken to exist: {listed(map(str, told))}.")


def _needs(workload: Manifest) -> list[Json]:
    spec, namespace = template_of(workload.body)["spec"], workload.ref.namespace
    needs = [
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1"}}},
        }
        for name in placement.claim_names(spec)
        if name not in map(name_of, workload.spec.get("volumeClaimTemplates", ()))
    ]
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        needs.append(service_account(namespace, account))
    if name := spec.get("runtimeClassName"):
        runtime: Json = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}}
        overhead = {"overhead": {"podFixed": spec["overhead"]}} if "overhead" in spec else {}
        needs.append(runtime | {"handler": "simulated"} | overhead)
    return needs
