"""A finding's patches, applied to the input as the user wrote it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import orjson

from harness.findings import START, Finding
from harness.kube.objects import Json, Ref, dig
from harness.patches import Edit, Field, Patch
from harness.rehearse.findings import Report
from harness.rehearse.inputs.locations import locate
from harness.rehearse.inputs.manifest import Bundle, Manifest
from harness.rehearse.json_patch import NoSuchItem, edit_in_place, positions
from harness.rehearse.nodes import nodes_of, parse_pool
from harness.rehearse.reading import Inputs


@dataclass(frozen=True)
class Written:
    """What a fix can change. Neither part is ever modified."""

    inputs: Inputs
    nodes: Sequence[str]  # as --nodes gave them

    @property
    def bundles(self) -> list[Bundle]:
        return [self.inputs.head, *(bundle for _, bundle in self.inputs.script)]


def describe_patches(report: Report, written: Written) -> None:
    """Give each patch its `changes`, and drop those that would change nothing that the user wrote."""

    def described(finding: Finding) -> Finding:
        results = (apply_patch(written, patch, finding.step) for patch in finding.patches)
        patches = tuple(result[0] for result in results if result)
        field = finding.cause_field
        if field and finding.patches and field in (edit.field for edit in finding.patches[0].edits[:1]):
            field = next((edit.field for patch in patches[:1] for edit in patch.edits), None)
        return replace(finding, patches=patches, cause_field=field and _as_keys(written, field))

    for findings in vars(report).values():
        if isinstance(findings, list) and findings and isinstance(findings[0], Finding):
            findings[:] = map(described, findings)


def apply_patch(written: Written, patch: Patch, step: str = START) -> tuple[Patch, Written] | None:
    """The patch with its changes, and the patched input. None if it does not apply.

    An object that several steps bring is patched from the version that is in force at `step` onwards.
    """
    bundles = [replace(each, built_in=[*each.built_in], custom=[*each.custom]) for each in written.bundles]
    steps = [START, *(str(each) for each, _ in written.inputs.script)]
    edits = [each for edit in patch.edits for each in _through_autoscaler(bundles, edit)]
    nodes, changes = patch.nodes, list[Json]()
    if nodes and (existing := bundles[0].of("Node")):
        edits, nodes = [*edits, *_node_objects(nodes, existing)], ()
    elif nodes and not written.nodes:  # they are made to fit, and one pool would replace them all
        return None
    try:
        for name in dict.fromkeys(edit.object for edit in edits):
            own = [edit for edit in edits if edit.object == name]
            changes += _change(written, bundles, own, steps.index(step) if step in steps else 0)
    except NoSuchItem:
        return None
    if not (changes or nodes):
        return None
    script = [(step, bundle) for (step, _), bundle in zip(written.inputs.script, bundles[1:], strict=True)]
    patched = Written(replace(written.inputs, head=bundles[0], script=script), [*written.nodes, *nodes])
    return replace(patch, edits=tuple(edits), nodes=nodes, changes=tuple(changes)), patched


def _versions(bundles: Sequence[Bundle], name: str) -> list[tuple[int, list[Manifest], Manifest]]:
    groups = ((index, group) for index, each in enumerate(bundles) for group in (each.built_in, each.custom))
    return [(index, group, each) for index, group in groups for each in group if str(each.ref) == name]


def _change(written: Written, bundles: list[Bundle], edits: list[Edit], since: int) -> Iterator[Json]:
    name, whole = edits[0].object, edits[0].value if not edits[0].path else None
    versions = _versions(bundles, name)
    if whole and not versions:
        yield _create(written, bundles[0], whole)
        return
    if whole or not versions:
        raise NoSuchItem(name)
    first = max((index for index, _, _ in versions if index <= since), default=0)
    for _, group, manifest in (version for version in versions if version[0] >= first):
        location = locate(manifest)
        about = {"object": name, "file": location.file if location else None}
        if any(not edit.path for edit in edits):
            group.remove(manifest)
            yield about | {"action": "delete"}
            continue
        value, body = _unshared(manifest.document.value), _unshared(manifest.body)
        operations = [done for edit in edits if (done := edit_in_place(value, edit.path, edit.value))]
        for edit in edits:
            edit_in_place(body, edit.path, edit.value)
        group[group.index(manifest)] = replace(
            manifest, body=body, ref=Ref.of(body), document=replace(manifest.document, value=value)
        )
        if operations:
            yield about | {"action": "patch", "patch": operations}


def _unshared(value: Any) -> Any:
    """A copy in which an edit to one field cannot reach another through a YAML anchor."""
    return orjson.loads(orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS))


def _create(written: Written, bundle: Bundle, body: Json) -> Json:
    """What the change removed comes back as it was."""
    base, ref = written.inputs.base, Ref.of(body)
    earlier = _versions([base.bundle], str(ref)) if base and base.bundle else []
    if earlier:
        manifest = earlier[0][2]
        body = manifest.body
    else:
        beside = next(each for one in written.bundles for each in one.manifests).document
        bare = {key: value for key, value in body.items() if key != "status"}
        manifest = Manifest(bare, replace(beside, value=body), ref, status=body.get("status", {}))
    bundle.built_in.append(manifest)
    return {"object": str(ref), "file": None, "action": "create", "manifest": body}


def _through_autoscaler(bundles: Sequence[Bundle], edit: Edit) -> list[Edit]:
    """The replicas of an autoscaled workload are its autoscaler's to raise."""
    if edit.path != ("spec", "replicas") or edit.value is None:
        return [edit]
    for autoscaler in (each for bundle in reversed(bundles) for each in bundle.of("HorizontalPodAutoscaler")):
        target, name = autoscaler.spec["scaleTargetRef"], str(autoscaler.ref)
        if str(Ref(autoscaler.ref.namespace, target["kind"], target["name"])) == edit.object:
            ceiling = max(edit.value, autoscaler.spec.get("maxReplicas", 0))
            return [
                Edit(name, ("spec", "minReplicas"), edit.value),
                Edit(name, ("spec", "maxReplicas"), ceiling),
                edit._replace(value=None),
            ]
    return [edit]


def _node_objects(pools: Sequence[str], existing: list[Manifest]) -> Iterator[Edit]:
    """--nodes counts for nothing beside Node objects."""
    added = list(map(parse_pool, pools))
    taken = {each.ref.name for each in existing}
    for pool in added:
        while any(name.startswith(f"{pool.name}-") for name in taken):
            pool.name += "-more"
    for node in nodes_of(added):
        metadata = {key: node["metadata"][key] for key in ("name", "labels")}
        body = node | {"metadata": metadata, "status": {"allocatable": dig(node, "status", "allocatable")}}
        yield Edit(str(Ref.of(body)), (), body)


def _as_keys(written: Written, field: Field) -> Field | None:
    """As `locate` takes them: for the last version of the object, and no deeper than it is written."""
    with suppress(NoSuchItem):
        for _, _, manifest in _versions(written.bundles, field.object)[-1:]:
            keys = positions(manifest.document.value, field.path)
            return field._replace(path=tuple(key for key in keys if key != "-"))
    return None
