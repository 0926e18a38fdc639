"""Bundles in which what operators and injectors would make has taken the place of what they are given."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from harness.errors import HarnessError
from harness.kube.objects import Json, Ref, dig, labels_of
from harness.rehearse.findings import Report
from harness.rehearse.inputs.intake import MAX_OBJECTS
from harness.rehearse.inputs.kinds import KINDS, group_of
from harness.rehearse.inputs.manifest import ROLLING, SCALABLE, WORKLOADS, Bundle, Manifest, template_of
from harness.rehearse.stand_ins import dumps
from harness.rehearse.stand_ins.definitions import StandIn
from harness.rehearse.stand_ins.expressions import Evaluator, Find
from harness.rehearse.stand_ins.making import Evaluation, Outcome
from harness.rehearse.stand_ins.values import Value
from harness.wording import listed

Change = tuple[Bundle, Mapping[Ref, int]]  # what a step applies, and what it scales

_AUTOSCALER = "HorizontalPodAutoscaler"
_UNFINDABLE = ("Secret", "ConfigMap")  # their values could end up in a report
_FROM_A_DUMP = "its pods are those of the dump, so a change to it is not covered"


def expand(
    stand_ins: Sequence[StandIn],
    start: Bundle,
    changes: Sequence[Change],
    report: Report,
    *,
    strict: bool = True,
    cluster: Bundle | None = None,
) -> list[Bundle]:
    """The start, then one bundle for each change. Those given are not modified.

    A change also brings whatever is made differently because of it, such as the budget over a node pool.
    Unless `strict`, it may scale a resource that is not there. A `cluster` lends its namespaces' labels.
    """
    expander = _Expander(stand_ins, report, cluster or Bundle())
    state, before = start, expander.expand(start)
    bundles = [before]
    for bundle, replicas in changes:
        resources = [ref for ref in replicas if ref.kind not in KINDS]
        if not strict:
            resources = [ref for ref in resources if any(names(ref, each.ref) for each in before.stood_in)]
        scaled = [expander.scaled(before, ref, replicas[ref]) for ref in resources]
        bundle = replace(bundle, custom=[*bundle.custom, *scaled])
        if bundle.built_in or bundle.custom:
            state = _overlaid(state, bundle)
            after = expander.expand(state)
            bundle, before = _difference(before, after, bundle), after
        bundles.append(bundle)
    expander.say_what_stood_in()
    return bundles


def _overlaid(state: Bundle, change: Bundle) -> Bundle:
    def latest(manifests: list[Manifest]) -> list[Manifest]:
        return list({(group_of(each.body["apiVersion"]), each.ref): each for each in manifests}.values())

    return Bundle(latest([*state.built_in, *change.built_in]), latest([*state.custom, *change.custom]))


def _difference(before: Bundle, after: Bundle, change: Bundle) -> Bundle:
    named = {each.ref for each in change.manifests}
    earlier = {each.ref: each for each in before.built_in}

    def is_brought(manifest: Manifest) -> bool:
        old = earlier.get(manifest.ref)
        can_follow = manifest.maker or manifest.kind in (*ROLLING, "CronJob", _AUTOSCALER)
        is_same = old is not None and old.body == manifest.body
        if old and manifest.kind == "PodDisruptionBudget":  # to apply one again restarts nothing
            is_same &= old.advice == manifest.advice
        return manifest.ref in named or bool(can_follow and not is_same and manifest.kind != "Pod")

    still_there = {each.ref for each in after.built_in}
    return replace(
        change,
        built_in=list(filter(is_brought, after.built_in)),
        custom=[each for each in after.custom if each.ref in named],
        stood_in=[each for each in after.stood_in if each.ref in named],
        withdrawn=[each for ref, each in earlier.items() if ref not in still_there and each.maker],
    )


class _Expander:
    def __init__(self, stand_ins: Sequence[StandIn], report: Report, cluster: Bundle) -> None:
        self._live_labels = {each.ref.name: labels_of(each.body) for each in cluster.of("Namespace")}
        self._operators = {each.resource: each for each in stand_ins if each.resource}
        self._injectors = [each for each in stand_ins if not each.resource]
        self._report = report
        self._evaluator = Evaluator()
        self._served: defaultdict[str, set[Ref]] = defaultdict(set)  # by the sentence that says how
        self._written: defaultdict[tuple[str, str], dict[str, Manifest]] = defaultdict(dict)

    def expand(self, bundle: Bundle) -> Bundle:
        self._written.clear()
        for each in (*bundle.built_in, *bundle.custom):
            self._written[each.ref.namespace, each.kind][each.ref.name] = each
        objects = {each.ref: each for each in bundle.built_in}
        namesakes = [each for each in bundle.built_in if objects[each.ref] is not each]  # of another group
        owned: defaultdict[Ref | None, list[Manifest]] = defaultdict(list)
        for each in filter(dumps.has_operator, bundle.built_in):
            owned[each.owner_ref].append(each)
        custom, stood_in = [], list(bundle.stood_in)
        for resource in self._inferred(owned, {each.ref for each in bundle.custom}):
            self._stand_in_for(resource, objects, owned[resource.ref])
        for resource in _overlaid(Bundle(), bundle).custom:
            stood_in += (played := self._stand_in_for(resource, objects, owned[resource.ref]))
            custom += [resource] * (not played)
        for owner in list(dumps.give_controllers(objects)):
            self._served["An operator is taken to replace each of these pods with one like it"].add(owner)
        self._retarget_autoscalers(objects)
        built_in = [self._injected(each) for each in (*namesakes, *objects.values())]
        return replace(bundle, built_in=built_in, custom=custom, stood_in=stood_in)

    def scaled(self, state: Bundle, ref: Ref, replicas: int) -> Manifest:
        resource = next((each for each in state.stood_in if names(ref, each.ref)), None)
        stand_in = resource and self._operator_of(resource.body)
        if not (resource and stand_in and stand_in.scale):
            known = listed(str(each.ref) for each in state.stood_in) or "none"
            raise HarnessError(
                f"cannot scale {ref}: no stand-in scales it; those with a stand-in are: {known}"
            )
        body = parent = copy.deepcopy(resource.body)
        for key in stand_in.scale[:-1]:
            parent[key] = parent[key] if isinstance(parent.get(key), dict) else {}
            parent = parent[key]
        parent[stand_in.scale[-1]] = replicas
        return replace(resource, body=body, dumped=False)

    def say_what_stood_in(self) -> None:
        for sentence, refs in self._served.items():
            self._report.assume(f"{sentence}: {listed(map(str, sorted(refs)), most=10)}.")

    def _operator_of(self, obj: Json) -> StandIn | None:
        return self._operators.get(f"{group_of(obj['apiVersion'])}/{obj['kind']}")

    def _evaluation(self, stand_in: StandIn, manifest: Manifest) -> Evaluation:
        return Evaluation(stand_in, manifest, self._evaluator, self._finder(manifest.ref.namespace))

    def _finder(self, namespace: str) -> Find:
        def find(kind: str, name: str | None) -> Iterable[Value]:
            named = {} if kind in _UNFINDABLE else self._written[namespace, kind] or self._written["", kind]
            return (
                Value.of(named[key]) for key in (sorted(named) if name is None else [name]) if key in named
            )

        return find

    def _inferred(
        self, owned: Mapping[Ref | None, list[Manifest]], written: Collection[Ref]
    ) -> list[Manifest]:
        resources = []
        for ref, members in owned.items():
            owner = members[0].owner or {}
            stand_in = self._operator_of(owner)
            if ref and ref not in written and stand_in and "inferred" in stand_in.templates:
                metadata = {"name": ref.name, "namespace": ref.namespace}
                body = {"apiVersion": owner["apiVersion"], "kind": ref.kind, "metadata": metadata}
                bare = Manifest(body, members[0].document, ref, dumped=True)
                resources.append(self._evaluation(stand_in, bare).infer(members))
                self._served["These are not in the input, and are inferred from what they own"].add(ref)
        return resources

    def _stand_in_for(
        self, resource: Manifest, objects: dumps.Objects, owned: list[Manifest]
    ) -> list[Manifest]:
        """Put what it makes among the objects. Returns the resource, if it is played that way."""
        stand_in, skipped = self._operator_of(resource.body), self._report.skipped
        if not stand_in:
            return []
        if not (outcome := self._evaluation(stand_in, resource).make()):
            skipped[str(resource.ref)] = (
                f"the stand-in for {stand_in.name} does not cover it as it is written"
            )
            return []
        skipped.pop(str(resource.ref), None)
        gaps = list(outcome.not_covered)
        for field in gaps:
            skipped[f"{field} of {resource.ref}"] = "its stand-in leaves it out, so its effect is not covered"
        if not dumps.reconcile(objects, resource, outcome.manifests, owned):
            gaps.append("its pods")
            skipped[f"rollouts of {resource.ref}"] = _FROM_A_DUMP
        if len(objects) > MAX_OBJECTS:
            raise resource.document.error(f"with what stand-ins make, there are over {MAX_OBJECTS:,} objects")
        for each in outcome.taken_over:  # one that runs in a dump does so for a reason of its own
            if each.kind in SCALABLE and isinstance(each.spec, dict) and not each.dumped:
                objects[each.ref] = replace(each, body=each.body | {"spec": each.spec | {"replicas": 0}})
        self._note(f"A stand-in played {stand_in.name} for", resource.ref, outcome)
        return [replace(resource, not_covered=[*resource.not_covered, *gaps])]

    def _note(self, sentence: str, ref: Ref, outcome: Outcome) -> None:
        self._served[sentence].add(ref)
        for assumption in outcome.assumptions:
            self._report.assume(assumption)

    def _retarget_autoscalers(self, objects: dumps.Objects) -> None:
        made: defaultdict[Ref, list[Manifest]] = defaultdict(list)
        for each in objects.values():
            if each.maker and each.kind in SCALABLE and each.maker.field(("spec", "replicas")):
                made[each.maker.ref].append(each)
        for autoscaler in [each for each in objects.values() if each.kind == _AUTOSCALER]:
            kind, name = (str(dig(autoscaler.spec, "scaleTargetRef", key)) for key in ("kind", "name"))
            if len(targets := made.get(Ref(autoscaler.ref.namespace, kind, name), [])) == 1:
                target = {"apiVersion": "apps/v1", "kind": targets[0].kind, "name": targets[0].ref.name}
                body = autoscaler.body | {"spec": autoscaler.spec | {"scaleTargetRef": target}}
                objects[autoscaler.ref] = replace(autoscaler, body=body)
            elif targets:
                self._report.skipped[str(autoscaler.ref)] = (
                    "its target makes several workloads, so it is untested"
                )

    def _injected(self, workload: Manifest) -> Manifest:
        ref = workload.ref
        if ref.kind not in WORKLOADS or (ref.kind == "Pod" and (workload.dumped or workload.owner)):
            return workload  # a pod that has run has been through its webhooks
        written = self._written["", "Namespace"].get(ref.namespace)
        metadata: Json = written.body["metadata"] if written else {"name": ref.namespace}
        labels = self._live_labels.get(ref.namespace, {}) | metadata.get("labels", {})
        namespace = Value({"metadata": metadata | {"labels": labels}})
        for injector in self._injectors if _is_well_formed(template_of(workload.body)) else ():
            if outcome := self._evaluation(injector, workload).inject(namespace):
                (workload,) = outcome.manifests
                if not workload.owner or workload.maker:
                    named = workload.maker.ref if workload.maker else ref
                    self._note(f"A stand-in played the injection of {injector.name} into", named, outcome)
        return workload


def names(wanted: Ref, ref: Ref) -> bool:
    """As kubectl reads a kind: in any case, and in the plural too."""
    spellings = [ref.kind.lower() + ending for ending in ("", "s", "es")]
    return wanted._replace(kind="") == ref._replace(kind="") and wanted.kind.lower() in spellings


def _is_well_formed(template: object) -> bool:
    """What is not is the API server's to refuse, in its own words."""
    lists = [dig(template, "spec", "containers"), dig(template, "spec", "initContainers") or []]
    return all(isinstance(each, list) for each in lists) and isinstance(dig(template, "metadata") or {}, dict)
