"""Documents become manifests: lists are opened, server fields dropped and old versions converted."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from harness.documents import Document
from harness.errors import HarnessError
from harness.kube.objects import Json, Ref, dig
from harness.kube.quantity import parse_quantity
from harness.kube.resources import WELL_KNOWN
from harness.rehearse.findings import Report
from harness.rehearse.inputs import encrypted
from harness.rehearse.inputs.kinds import group_of, is_custom, meant_version
from harness.rehearse.inputs.manifest import Bundle, Manifest, template_of

MAX_OBJECTS = 100_000
SNAPSHOT = {"apiVersion": "kube-harness/v1", "kind": "Snapshot"}

_LONGEST_PREFIX = 58  # of a generated name; the API server cuts it there too
_UNRUN_HOOKS = {"test", "test-success", "test-failure", "pre-delete", "post-delete"} | {
    "pre-rollback",
    "post-rollback",
}
# Versions that are no longer served, but whose fields mean the same in today's.
_CONVERTED = {
    ("policy/v1beta1", "PodDisruptionBudget"),
    ("batch/v1beta1", "CronJob"),
    ("autoscaling/v2beta2", "HorizontalPodAutoscaler"),
    ("scheduling.k8s.io/v1beta1", "PriorityClass"),
}
_SERVER_METADATA = """
    uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds
    managedFields selfLink ownerReferences finalizers
"""
_QUANTITY_MAPS = {"requests", "limits", "hard", "overhead", "podFixed", "capacity", "allocatable"} | {
    "default",
    "defaultRequest",
    "min",
    "max",
    "maxLimitRequestRatio",
}
_FREE_FORM = ("labels", "annotations", "data", "stringData", "matchLabels", "nodeSelector")


def bundle_of(documents: Iterable[Document], namespace: str, report: Report) -> Bundle:
    """`namespace` is for objects that name none."""
    return bundle_of_sources([(list(documents), namespace)], report)


def bundle_of_sources(
    sources: Sequence[tuple[Sequence[Document], str]], report: Report, earlier: Sequence[Bundle] = ()
) -> Bundle:
    """Generated names are chosen so that no `earlier` bundle has them."""
    bundle = Bundle()
    for value in (each.value for group, _ in sources for each in group):
        if dig(value, "apiVersion") == SNAPSHOT["apiVersion"]:
            bundle.kubernetes = str(value.get("kubernetes") or "")
    manifests: list[Manifest] = []
    items = ((item, namespace) for group, namespace in sources for each in group for item in _items(each))
    for count, (document, namespace) in enumerate(items):
        if count >= MAX_OBJECTS:
            raise HarnessError(f"{document.source}: the input holds more than {MAX_OBJECTS:,} objects")
        if encrypted.is_encrypted(document.value):
            manifests += _in_the_clear(document, namespace, bundle, report)
        else:
            manifests.append(_manifest(document, namespace))
    _generate_names(manifests, [manifest for each in earlier for manifest in each.manifests])
    defined = {
        str(dig(each.body, "spec", "group")) for each in manifests if each.kind == "CustomResourceDefinition"
    }
    known: dict[tuple[str, Ref], Manifest] = {}
    for manifest in manifests:
        version = manifest.body["apiVersion"]
        if group_of(version) not in defined and (meant := meant_version(version, manifest.kind)):
            raise manifest.document.error(
                f"{manifest.kind} is not served as {version}; write {meant}", "apiVersion"
            )
        if _is_unrun_hook(manifest):
            report.skipped[str(manifest.ref)] = "a Helm hook that an install or upgrade does not run"
        elif is_custom(version):
            bundle.custom.append(manifest)
            report.skipped[str(manifest.ref)] = "a custom resource; its operator is not run"
        elif (first := known.setdefault((group_of(version), manifest.ref), manifest)) is manifest:
            _convert(manifest, report)
            _check_values(manifest)
            bundle.built_in.append(manifest)
        elif first.document.value != manifest.document.value:
            _merge_repeat(first, manifest, report)
    return bundle


def _in_the_clear(document: Document, namespace: str, bundle: Bundle, report: Report) -> list[Manifest]:
    obj = document.value
    if not (encrypted.hides_identity(obj) or encrypted.hides_spec(obj)):
        return [_manifest(replace(document, value=encrypted.in_the_clear(obj)), namespace)]
    if encrypted.holds_only_data(obj):
        report.skipped[document.where()] = "a Secret whose name is encrypted, so no quota counts it"
    else:
        report.skipped[document.where()] = "it is encrypted with SOPS, so what it makes is not covered"
        ref = Ref("", "Encrypted", f"{PurePath(document.source).name}-{len(bundle.unplayed) + 1}")
        bundle.unplayed.append(Manifest(obj | {"metadata": {"name": ref.name}}, document, ref))
    return []


def _generate_names(manifests: list[Manifest], earlier: list[Manifest]) -> None:
    """`migrate-` gives migrate, migrate-2 and so on, in an order that a new image does not alter."""

    def containers(manifest: Manifest) -> str:
        found = dig(template_of(manifest.body), "spec", "containers")
        return str([dig(each, "name") for each in found] if isinstance(found, list) else "")

    taken = {manifest.ref for manifest in (*earlier, *(each for each in manifests if not each.generated))}
    numbers: Counter[Ref] = Counter()
    for manifest in sorted((each for each in manifests if each.generated), key=containers):
        plain = manifest.ref
        while manifest.ref in taken:
            numbers[plain] += 1
            manifest.ref = plain._replace(name=f"{plain.name}-{numbers[plain] + 1}")
        manifest.body["metadata"]["name"] = manifest.ref.name
        taken.add(manifest.ref)


def _is_unrun_hook(manifest: Manifest) -> bool:
    hooks = str(dig(manifest.body, "metadata", "annotations", "helm.sh/hook") or "")
    return _UNRUN_HOOKS.issuperset(hook.strip() for hook in hooks.split(","))


def _merge_repeat(first: Manifest, second: Manifest, report: Report) -> None:
    """Charts often each bring the same namespace or account. Two versions of a workload are a slip."""
    if first.kind == "Namespace":
        first.body["metadata"].setdefault("labels", {}).update(dig(second.body, "metadata", "labels") or {})
    elif "spec" not in first.body and first.kind != "PriorityClass":
        report.assume(f"{first.ref} is defined more than once; the one at {first.document.where()} is used.")
    else:
        raise second.document.error(
            f"{second.ref} is also defined, differently, at {first.document.where()}; "
            "name one of them, and give a change to it with --apply"
        )


def _items(document: Document) -> Iterator[Document]:
    value = document.value
    if isinstance(value, list):
        for index in range(len(value)):
            yield from _items(document.part(index))
    elif not isinstance(value, dict):
        raise document.error("this is not a Kubernetes object, which is a map with apiVersion and kind")
    elif str(value.get("apiVersion")).startswith("kube-harness/") and value.get("kind") == SNAPSHOT["kind"]:
        if value["apiVersion"] != SNAPSHOT["apiVersion"]:
            raise document.error(
                f"this snapshot is {value['apiVersion']}, a newer format; upgrade kube-harness"
            )
        yield from _members(document)
    elif str(value.get("kind")).endswith("List") and "items" in value:
        yield from _members(document)
    else:
        yield document


def _members(listing: Document) -> Iterator[Document]:
    items = listing.value.get("items") or []
    if not isinstance(items, list):
        raise listing.error("items must be a list", "items")
    for index, item in enumerate(items):
        if isinstance(item, dict) and (kind := listing.value["kind"].removesuffix("List")):
            item.setdefault("kind", kind)  # the API's own lists leave these out
            item.setdefault("apiVersion", listing.value.get("apiVersion"))
        yield from _items(listing.part("items", index))


def _manifest(document: Document, namespace: str) -> Manifest:
    body = _without_nulls(document.value)
    for key in ("apiVersion", "kind"):
        if not (isinstance(body.get(key), str) and body[key]):
            raise document.error(f"this object has no {key}{_misspelling(key, body)}", key)
    metadata = body.setdefault("metadata", {})
    if not isinstance(metadata, dict):
        raise document.error("metadata must be a map", "metadata")
    generated = not metadata.get("name") and isinstance(metadata.get("generateName"), str)
    if generated:
        metadata["name"] = metadata["generateName"][:_LONGEST_PREFIX].rstrip("-.")
    if "name" not in metadata:
        hint = _misspelling("name", metadata) or _misspelling("metadata", document.value)
        raise document.error(f"this {body['kind']} has no metadata.name{hint}", "metadata")
    for key in ("name", "namespace"):
        _check_name(document, metadata.get(key, ""), key)
    for key in ("labels", "annotations"):
        if not isinstance(metadata.get(key, {}), dict):
            raise document.error(f"metadata.{key} must be a map", "metadata", key)

    if body["kind"] in WELL_KNOWN and not WELL_KNOWN[body["kind"]].namespaced:
        metadata.pop("namespace", None)
    else:
        metadata["namespace"] = metadata.get("namespace") or namespace
    status = body.pop("status", None)
    status = status if isinstance(status, dict) else {}
    if "deletionTimestamp" in metadata:
        status["phase"] = "Terminating"
    dumped = "uid" in metadata or "resourceVersion" in metadata or "phase" in status
    owner = _controller(metadata.get("ownerReferences"))
    for key in _SERVER_METADATA.split():
        metadata.pop(key, None)
    return Manifest(body, document, Ref.of(body), dumped, status, owner, generated)


def _check_name(document: Document, name: Any, key: str) -> None:
    if not isinstance(name, str):
        raise document.error(f"metadata.{key} must be text; put it in quotes", "metadata", key)
    if "{{" in name or "${" in name:
        raise document.error("this is an unrendered template; render it first", "metadata", key)


def _controller(owners: Any) -> Json | None:
    for owner in owners if isinstance(owners, list) else ():
        if dig(owner, "controller") and all(isinstance(owner.get(key), str) for key in ("kind", "name")):
            return dict(owner)
    return None


def _misspelling(key: str, mapping: Json) -> str:
    close = difflib.get_close_matches(key, [other for other in mapping if other != key], n=1, cutoff=0.7)
    return f"; is {close[0]!r} misspelt?" if close else ""


def _without_nulls(value: Any) -> Any:
    """A copy. To Kubernetes a null field is an absent one."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value if inner is not None]
    return value


def _convert(manifest: Manifest, report: Report) -> None:
    version, kind = manifest.body["apiVersion"], manifest.kind
    if kind not in WELL_KNOWN or version == (current := WELL_KNOWN[kind].api_version):
        return
    if (version, kind) in _CONVERTED:
        manifest.body["apiVersion"] = current
        sentence = f"{manifest.ref} was converted from {version}, which is no longer served, to {current}."
        selector = dig(manifest.body, "spec", "selector")
        if kind == "PodDisruptionBudget" and isinstance(selector, dict) and not any(selector.values()):
            del manifest.body["spec"]["selector"]
            sentence += " Its empty selector still selects nothing; in policy/v1 it would select every pod."
        report.assume(sentence)
    elif not (kind == "HorizontalPodAutoscaler" and version.startswith("autoscaling/")):
        raise manifest.document.error(f"{kind} is not served as {version}; write {current}", "apiVersion")


def _check_values(manifest: Manifest) -> None:
    """The API server refuses a bad quantity without saying where it is, and takes any text for an image."""

    def check(value: Any, keys: tuple[str | int, ...]) -> None:
        if isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                if key not in _FREE_FORM:
                    check(inner, (*keys, key))
        elif keys[-1] == "image" and "{{" in str(value):
            raise manifest.document.error("this is an unrendered template; render it first", *keys)
        elif keys[-1] == "sizeLimit" or (len(keys) > 2 and keys[-2] in _QUANTITY_MAPS):
            try:
                parse_quantity(str(value))
            except HarnessError as error:
                raise manifest.document.error(f"{keys[-1]}: {error}", *keys) from None

    if manifest.kind in WELL_KNOWN and manifest.kind != "CustomResourceDefinition":
        check(manifest.spec, ("spec",))
    if manifest.kind == "Node":
        check({key: manifest.status.get(key, {}) for key in ("capacity", "allocatable")}, ("status",))
