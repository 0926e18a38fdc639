"""Edits that several fixes share."""

from collections.abc import Iterable
from typing import Any

from harness.kube.objects import Json, Ref
from harness.patches import Edit, FieldPath, Patch
from harness.rehearse.explain.words import sentence


def patch(summary: str, *edits: Edit, nodes: Iterable[str] = ()) -> Patch:
    return Patch(f"{sentence(summary)}.", edits, tuple(nodes))


def edit(obj: Json, *path: str | int, to: Any) -> Edit:
    return Edit(str(Ref.of(obj)), path, to)


def pod_edit(workload: Json, *path: str | int, to: Any) -> Edit:
    """`path` starts in the spec of its pods."""
    return edit(workload, *template_path(workload["kind"]), "spec", *path, to=to)


def template_path(kind: str) -> FieldPath:
    special: dict[str, FieldPath] = {"Pod": (), "CronJob": ("spec", "jobTemplate", "spec", "template")}
    return special.get(kind, ("spec", "template"))
