"""What one stand-in makes of one resource, or does to one workload."""

import copy
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from harness.kube.objects import Json, Ref
from harness.patches import Field
from harness.rehearse.inputs.manifest import Advice, Maker, Manifest, template_of
from harness.rehearse.inputs.tracing import Keys, Place, Traced, traced, written_in
from harness.rehearse.stand_ins.definitions import StandIn
from harness.rehearse.stand_ins.expressions import Evaluator, Find, Scope, text_of
from harness.rehearse.stand_ins.templates import Failure, blaming
from harness.rehearse.stand_ins.values import NULL, Value, list_of, merge

# Nothing cluster-wide, and nothing that could change how the rest is admitted.
MADE_KINDS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "Job": "batch/v1",
    "PodDisruptionBudget": "policy/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "PersistentVolumeClaim": "v1",
}
_LONGEST_SET_NAME = 52  # with a revision's hash, it must fit in a label


@dataclass
class Outcome:
    manifests: list[Manifest]
    assumptions: list[str]
    not_covered: list[str]  # fields of the resource
    taken_over: list[Manifest]


class Evaluation:
    """One stand-in, for one object of the user's."""

    def __init__(self, stand_in: StandIn, manifest: Manifest, evaluator: Evaluator, find: Find) -> None:
        self._stand_in = stand_in
        self._manifest = manifest
        self._evaluator = evaluator
        self._scope: dict[str, Value] = {}
        evaluator.begin(find)

    def make(self) -> Outcome | None:
        """None if the stand-in does not apply."""
        resource = self._manifest
        with self._blaming():
            if not self._applies(Value.of(resource), {}):
                return None
            maker, advice = (
                Maker(resource.ref, unplayed_labels=self._stand_in.unplayed_labels),
                self._advice(),
            )
            made = [self._made(each, maker, advice) for each in self._items("makes")]
            if len({each.ref for each in made}) < len(made):
                raise ValueError("it makes two objects of one kind and name")
            taken = [each.written.manifest for each in self._items("takesOver") if each.written]
            return Outcome(made, self._texts("assumes"), self._texts("notCovered"), taken)

    def inject(self, namespace: Value) -> Outcome | None:
        workload = self._manifest
        with self._blaming():
            if not self._applies(Value(template_of(workload.body)), {"namespace": namespace}):
                return None
            patch, body = self._render("patch"), copy.deepcopy(workload.body)
            template = template_of(body)
            for key in ("metadata", "spec"):
                template[key] = copy.deepcopy(merge(Value(template.get(key, {})), patch[key]).data)
            injected = replace(workload, body=body, advice=[*workload.advice, *self._advice()])
            return Outcome([injected], self._texts("assumes"), [], [])

    def infer(self, owned: Sequence[Manifest]) -> Manifest:
        """The resource that a dump leaves out, from what it owns there."""
        with self._blaming():
            self._scope = {"owned": list_of(Value(each.body) for each in owned)}
            body = merge(self._render("inferred"), Value(self._manifest.body)).data
            return replace(self._manifest, body=body)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            with blaming(self._stand_in.document):
                yield
        except Failure as failure:
            ref = self._manifest.ref
            raise self._manifest.document.error(
                f"{ref.kind} {ref.name} does not suit the stand-in for {self._stand_in.name}, at {failure}"
            ) from None

    def _applies(self, subject: Value, more: Scope) -> bool:
        name = Value(self._manifest.ref.name)
        self._scope = {"metadata": subject["metadata"], "spec": subject["spec"], "name": name, **more}
        for key, template in self._stand_in.variables.items():
            self._scope[key] = template(self._evaluator, self._scope)
        return "when" not in self._stand_in.templates or bool(self._render("when").data)

    def _render(self, key: str) -> Value:
        template = self._stand_in.templates.get(key)
        return self._evaluator.paid(template(self._evaluator, self._scope)) if template else NULL

    def _items(self, key: str) -> Value:
        value = self._render(key)
        return value if isinstance(value.data, list) else list_of([value])

    def _texts(self, key: str) -> list[str]:
        return list(map(text_of, self._items(key)))

    def _advice(self) -> list[Advice]:
        advice = []
        for each in self._items("advice"):
            entries = each.entries()
            if "kind" not in entries or entries.keys() - set(Advice._fields):
                raise ValueError(f"advice has a kind, and may have {', '.join(Advice._fields[1:])}")
            patch = entries.pop("patch", NULL)
            texts = {key: text_of(value) for key, value in entries.items()}
            advice.append(Advice(**texts, patch=dict(patch.data) if patch.entries() else None))
        return advice

    def _made(self, value: Value, maker: Maker, advice: list[Advice]) -> Manifest:
        resource, kind, name = self._manifest, value["kind"].data, value["metadata"]["name"].data
        if kind not in MADE_KINDS or value["apiVersion"].data != MADE_KINDS[kind]:
            raise ValueError(f"a stand-in can make {', '.join(map(' '.join, MADE_KINDS.items()))}")
        if not (isinstance(name, str) and re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,252}", name)):
            raise ValueError(f"its {kind} needs a valid metadata.name")
        if not isinstance(value["spec"].data, dict):
            raise ValueError(f"its {kind} has no spec")
        if kind == "StatefulSet" and len(name) > _LONGEST_SET_NAME:
            name = f"{name[: _LONGEST_SET_NAME - 9]}{zlib.crc32(name.encode()):09x}"
        body: Json = _unshared(value.data)
        kept = {key: body["metadata"][key] for key in ("labels", "annotations") if key in body["metadata"]}
        body["metadata"] = kept | {"name": name, "namespace": resource.ref.namespace}

        def field(keys: Sequence[str | int]) -> Field | None:
            written = value.at(keys).written
            return Field(str(written.manifest.ref), written.keys) if written else None

        def origin(keys: Keys) -> list[Place]:
            nearest = (value.at(keys[:end]).written for end in range(len(keys), 0, -1))
            manifest, inner = next(filter(None, nearest), (resource, ()))
            document = manifest.document
            known = document if isinstance(document, Traced) else written_in(document.source, document)
            return known.origin(inner)

        document = replace(resource.document, value=copy.deepcopy(body))
        if isinstance(document, Traced):
            document = traced(document, origin, document.rendered_with)
        return Manifest(body, document, Ref.of(body), maker=replace(maker, field=field), advice=advice)


def _unshared(data: Any) -> Any:
    """A copy in which no two fields are one object, though one variable gave both."""
    if isinstance(data, dict):
        return {key: _unshared(inner) for key, inner in data.items()}
    return list(map(_unshared, data)) if isinstance(data, list) else data
