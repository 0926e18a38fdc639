"""Findings in terms of what the user wrote, in place of what stand-ins made of it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from harness.findings import Finding
from harness.kube.objects import Ref, dig
from harness.patches import Edit, Field, FieldPath, Patch
from harness.rehearse import kinds
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import WORKLOADS, Advice, Bundle, Manifest
from harness.rehearse.stand_ins.values import Value
from harness.wording import listed

_MENTION = re.compile(
    r"\b(?:([a-z0-9-]+)/([A-Z]\w+)/|([A-Z]\w+) (?:([a-z0-9-]+)/)?)([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)"
)
_POD = ("spec", "template", "spec")
# Fields that fixes speak of.
_SPOKEN_OF: dict[str, FieldPath] = {
    **{key: ("spec", key) for key in ("replicas", "minReplicas", "maxReplicas")},
    **{key: ("spec", "strategy", "rollingUpdate", key) for key in ("maxSurge", "maxUnavailable")},
    **{key: (*_POD, key) for key in ("priorityClassName", "nodeSelector", "tolerations", "affinity")},
    "topologySpreadConstraints": (*_POD, "topologySpreadConstraints"),
    "requests": (*_POD, "containers", 0, "resources", "requests"),
    "limits": (*_POD, "containers", 0, "resources", "limits"),
}


def name_resources(report: Report, bundles: Iterable[Bundle]) -> None:
    manifests = [each for bundle in bundles for each in (*bundle.built_in, *bundle.withdrawn)]
    if not any(each.maker or each.advice for each in manifests):
        return
    naming = Naming(manifests)
    hopeless = {
        each.object for each in report.findings if each.kind in (kinds.UNSCHEDULABLE, kinds.CREATE_REFUSED)
    }
    report.findings = _joined(naming.finding(each, hopeless) for each in report.findings)
    failing = {each.key for each in report.findings}
    warnings = _joined(naming.finding(each, hopeless) for each in report.warnings)
    report.warnings = [each for each in warnings if each.key not in failing]
    report.assumptions = list(dict.fromkeys(map(naming.text, report.assumptions)))
    report.skipped = {naming.text(key): reason for key, reason in report.skipped.items()}


def _joined(findings: Iterable[Finding]) -> list[Finding]:
    """One resource may make several workloads, and the figures of each count."""
    joined: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        if (first := joined.setdefault(finding.key, finding)) is not finding:
            names = {**first.figures, **finding.figures}
            sums = {name: first.figures.get(name, 0) + finding.figures.get(name, 0) for name in names}
            joined[finding.key] = replace(first, figures=sums)
    return list(joined.values())


class Naming:
    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._manifests = {str(each.ref): each for each in manifests if each.kind != "Pod" or not each.owner}
        self._autoscalers = {  # those that an operator makes, by their targets
            f"{each.ref.namespace}/{target['kind']}/{target['name']}": each
            for each in self._manifests.values()
            if each.maker and (target := dig(each.spec, "scaleTargetRef"))
        }

    def finding(self, finding: Finding, hopeless: set[str]) -> Finding:
        """`hopeless` objects lack pods however they roll, so advice on rolling is no use to them."""
        own = self._manifests.get(finding.object)
        namespace = own.ref.namespace if own else ""
        mentioned = (self._mentioned(match, namespace) for match in _MENTION.finditer(finding.cause))
        budgets = [each for each in mentioned if each and each.maker and each.kind == "PodDisruptionBudget"]
        concerned = list(dict.fromkeys(filter(None, [own, *budgets, self._autoscalers.get(finding.object)])))
        named = replace(
            finding,
            object=str(own.maker.ref) if own and own.maker else finding.object,
            cause=self.text(finding.cause, namespace),
            fix=self.text(finding.fix, namespace) + self._fields_in(finding.fix, concerned),
            patches=tuple(filter(None, (self._patch(each, namespace) for each in finding.patches))),
            cause_field=finding.cause_field and self._field(finding.cause_field),
        )
        advice = {
            repr(one): (one, each) for each in concerned for one in each.advice if one.kind == finding.kind
        }
        if not (finding.kind == kinds.ROLLOUT_STUCK and finding.object in hopeless):
            for one, manifest in advice.values():
                named = _advised(named, one, manifest.maker.ref if manifest.maker else manifest.ref)
        return named

    def text(self, text: str, namespace: str = "") -> str:
        """A budget or an autoscaler keeps its name, which is the one that kubectl shows."""

        def renamed(match: re.Match[str]) -> str:
            made = self._mentioned(match, namespace)
            if not (made and made.maker and made.kind in WORKLOADS):
                return match[0]
            return str(made.maker.ref) if match[1] else made.maker.ref.seen_from(namespace)

        return _MENTION.sub(renamed, text)

    def _mentioned(self, match: re.Match[str], namespace: str) -> Manifest | None:
        return self._manifests.get(
            str(Ref(match[1] or match[4] or namespace, match[2] or match[3], match[5]))
        )

    def _fields_in(self, fix: str, concerned: list[Manifest]) -> str:
        sentences = []
        for manifest in concerned:
            if not (maker := manifest.maker):
                continue
            title = f"{maker.ref.kind} {maker.ref.name}"
            fields = {
                word: maker.field(path) for word, path in _SPOKEN_OF.items() if re.search(rf"\b{word}\b", fix)
            }
            moved = [
                f"{word} is {'.'.join(map(str, field.path))}"
                for word, field in fields.items()
                if field and field.path != _SPOKEN_OF[word]
            ]
            if moved:
                sentences.append(f" In {title}, {listed(moved)}.")
            if f"{manifest.kind} {manifest.ref.name}" in fix and manifest.kind not in WORKLOADS:
                sentences.append(f" An operator makes that {manifest.kind} from {title}, so change it there.")
        return "".join(sentences)

    def _field(self, field: Field) -> Field | None:
        made = self._manifests.get(field.object)
        return made.maker.field(field.path) if made and made.maker else field

    def _patch(self, patch: Patch, namespace: str) -> Patch | None:
        """None if it would change something that only an operator decides."""
        edits = []
        for edit in (each for whole in patch.edits for each in self._pieces(whole)):
            if not (field := self._field(edit.field)) or (not edit.path and field != edit.field):
                return None
            edits.append(Edit(field.object, field.path, edit.value))
        if not (edits or patch.nodes):
            return None
        return replace(patch, summary=self.text(patch.summary, namespace), edits=tuple(edits))

    def _pieces(self, edit: Edit) -> Iterator[Edit]:
        """The fields of one map of a made object may each come from another place."""
        autoscaler, made = self._autoscalers.get(edit.object), self._manifests.get(edit.object)
        if autoscaler and edit.path == ("spec", "replicas") and edit.value is not None:
            yield Edit(str(autoscaler.ref), ("spec", "minReplicas"), edit.value)
            if edit.value > autoscaler.spec["maxReplicas"]:
                yield Edit(str(autoscaler.ref), ("spec", "maxReplicas"), edit.value)
        elif made and made.maker and edit.path and not made.maker.field(edit.path):
            for path, value in _leaves(edit.value, edit.path):
                if value != Value(made.body).at(path).data and (path[-1], value) != ("type", "RollingUpdate"):
                    yield Edit(edit.object, path, value)
        else:
            yield edit


def _leaves(value: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    else:
        yield path, value


def _advised(finding: Finding, advice: Advice, resource: Ref) -> Finding:
    fix, patches, field = finding.fix, finding.patches, finding.cause_field
    if advice.fix:
        fix = f"{advice.fix[0].upper()}{advice.fix[1:]}."
    if advice.alternative:
        fix = f"{fix} Or {advice.alternative}."
    if advice.patch:
        edits = tuple(Edit(str(resource), path, value) for path, value in _leaves(advice.patch, ()))
        summary = listed(
            f"set {'.'.join(map(str, each.path))} to {str(each.value).lower()}" for each in edits
        )
        patches, field = (Patch(summary, edits), *patches), edits[0].field
    cause = f"{finding.cause} {advice.cause}".rstrip()
    return replace(finding, cause=cause, fix=fix, patches=patches, cause_field=field)
