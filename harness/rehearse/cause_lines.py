"""The file and line of each finding's cause: a changed line where there is one, in whichever object."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from harness.findings import START, SYNC, Finding, Location
from harness.kube.objects import dig
from harness.patches import Field
from harness.rehearse.explain.words import template_path
from harness.rehearse.findings import Report
from harness.rehearse.inputs.locations import changes, locate
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_of
from harness.rehearse.inputs.tracing import Keys
from harness.rehearse.json_patch import NoSuchItem, positions
from harness.rehearse.reading import Inputs

# A change to one of these can start a rollout, but does not decide how it goes.
_INCIDENTAL = {"annotations", "args", "command", "data", "env", "envFrom", "image", "imagePullPolicy"}
_SHARED = ("Node", "PriorityClass", "ResourceQuota", "LimitRange", "PodDisruptionBudget")
_NAMED = re.compile(r"\b([A-Z][A-Za-z]+)[ /](?:([a-z0-9-]+)/)?([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)")


class _Changed(NamedTuple):
    object: str
    keys: Keys  # empty for a whole object
    location: Location
    is_removal: bool = False

    @property
    def is_incidental(self) -> bool:
        return self.keys[:1] == ("metadata",) or not _INCIDENTAL.isdisjoint(self.keys)


class _Sources:
    """The objects in force at one step, and how each differs from its version before."""

    def __init__(self, base: Bundle | None, head: Bundle, applied: list[Bundle]) -> None:
        self._before: dict[str, Manifest | None] = {}  # only of objects that can be compared
        self.now = _written(head)
        if base:
            self._before = dict.fromkeys(self.now) | _written(base)
        for bundle in applied:
            for name, manifest in _written(bundle).items():
                self._before[name], self.now[name] = self.now.get(name), manifest
        self.known = {name: each for name, each in (self._before | self.now).items() if each}
        self.changes = cache(self._changes)

    def _changes(self, name: str) -> list[_Changed]:
        if name not in self._before:
            return []
        before = self._before[name]
        if name in self.now:
            return [_Changed(name, *change) for change in changes(self.now[name], before)]
        location = before and locate(before, "kind")
        return [_Changed(name, (), location, is_removal=True)] if location else []

    def named(self, kind: str, name: str) -> dict[str, str]:
        """Each such object, by its namespace."""
        return {one.ref.namespace: key for key, one in self.known.items() if one.ref[1:] == (kind, name)}

    def keys(self, field: Field) -> Keys | None:
        with suppress(NoSuchItem):
            if manifest := self.now.get(field.object):
                return tuple(key for key in positions(manifest.document.value, field.path) if key != "-")
        return None

    def line(self, field: Field) -> Location | None:
        keys = self.keys(field)
        return None if keys is None else locate(self.now[field.object], *keys or ("metadata", "name"))


def locate_causes(report: Report, inputs: Inputs) -> None:
    steps = [str(step) for step, _ in inputs.script]

    @cache
    def after(count: int) -> _Sources:
        applied = [bundle for _, bundle in inputs.script[:count]]
        return _Sources(inputs.base.bundle if inputs.base else None, inputs.head, applied)

    def at(step: str) -> _Sources:
        return after(0 if step in (START, SYNC) else steps.index(step) + 1 if step in steps else len(steps))

    for findings in (report.findings, report.warnings):
        findings[:] = (_located(each, at(each.step), is_new=True) for each in findings)
    for findings in (report.accepted, report.existing, report.existing_warnings, report.fixed):
        findings[:] = (_located(each, at(each.step), is_new=False) for each in findings)


def _located(finding: Finding, sources: _Sources, *, is_new: bool) -> Finding:
    suspects = list(_suspects(finding, sources))
    change = _likeliest(finding, suspects, sources) if is_new else None
    if change and change.keys:
        return replace(finding, location=change.location)
    removed_at = change.location if change and change.is_removal else None
    if change and not removed_at:  # every line of a new object is changed
        suspects = [*(each for each in suspects if each.object == change.object), Field(change.object, ())]
    location = next(filter(None, map(sources.line, suspects)), None)
    return replace(finding, location=location, removed_at=removed_at)


def _suspects(finding: Finding, sources: _Sources) -> Iterator[Field]:
    """The likeliest first: what a fix would edit, the finding's object, and the objects that it names."""
    yield from filter(None, [finding.cause_field])
    yield from (edit.field for patch in finding.patches for edit in patch.edits)
    own = sources.known.get(finding.object)
    if own and own.kind in WORKLOADS and (name := dig(template_of(own.body), "spec", "priorityClassName")):
        classes = sources.named("PriorityClass", name).values()
        if not any(key in sources.now for key in classes):
            yield Field(finding.object, (*template_path(own.kind), "spec", "priorityClassName"))
            yield from (Field(key, ()) for key in classes)
    yield Field(finding.object, ())
    for kind, namespace, name in _NAMED.findall(f"{finding.cause} {finding.fix}"):
        namesakes = sources.named(kind, name)
        near = namesakes.get(namespace or finding.object.partition("/")[0])
        yield from (Field(key, ()) for key in ([near] if near else namesakes.values()))


def _likeliest(finding: Finding, suspects: list[Field], sources: _Sources) -> _Changed | None:
    fields = [(each.object, keys) for each in suspects if (keys := sources.keys(each))]

    def likelihood(change: _Changed) -> tuple[bool, ...]:
        at_fault = any(
            name == change.object and keys[: len(change.keys)] == change.keys[: len(keys)]
            for name, keys in fields
        )
        is_quoted = any(str(key) in finding.cause for key in change.keys[-1:])
        return not change.is_incidental, change.is_removal, at_fault, is_quoted

    involved = dict.fromkeys(each.object for each in suspects)
    best = max((each for name in involved for each in sources.changes(name)), key=likelihood, default=None)
    if best and not best.is_incidental:
        return best
    # Such as a neighbour that took the room. Among several, a guess would mislead.
    others = [
        change
        for name, manifest in sources.known.items()
        if manifest.kind in (*WORKLOADS, *_SHARED)
        for change in sources.changes(name)
        if not change.is_incidental
    ]
    return max(others, key=likelihood) if len({change.object for change in others}) == 1 else best


def _written(bundle: Bundle) -> dict[str, Manifest]:
    return {str(manifest.ref): manifest for manifest in bundle.manifests if not manifest.maker}
