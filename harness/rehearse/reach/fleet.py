"""A validated scenario as the scheduler will see it: nodes, what each workload asks, and whom it looks at."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from harness.kube.nodes import CORDON_TAINT, HOSTNAME, ZONE
from harness.kube.objects import Json, Ref, dig, labels_of, name_of
from harness.kube.placement import pod_terms, uses_volumes
from harness.kube.pods import containers_of, effective_resources
from harness.kube.selectors import selector_terms, selects
from harness.model.limit_ranges import with_defaults
from harness.model.node_filters import accepts
from harness.model.placement import conflicting_port, host_ports
from harness.model.priority import HIGHEST_USER_PRIORITY, class_for
from harness.model.versions import Version
from harness.model.volumes import oversized_scratch
from harness.rehearse.findings import Report
from harness.rehearse.inputs.adaptation import autoscaler_bounds
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_labels, template_of
from harness.rehearse.reach.running import REVISION, at_rest
from harness.rehearse.simulation.ballast import ASSUMED, TooNarrow, Units, units
from harness.rehearse.simulation.restoring import take_running_pods

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

# Controllers put these on pods, so a template does not show what a selector of them matches.
_ADDED_LABELS = (
    *(REVISION, "pod-template-generation", "controller-revision-hash", "controller-uid", "job-name"),
    *("statefulset.kubernetes.io/", "apps.kubernetes.io/", "batch.kubernetes.io/"),
)
_DEFAULT_SKEWS = {HOSTNAME: 3, ZONE: 5}
_SYSTEM = {"system-cluster-critical": 2 * HIGHEST_USER_PRIORITY, "system-node-critical": 2_000_001_000}
_ASSUMED = {"cpu": f"{ASSUMED['cpu']}m", "memory": ASSUMED["memory"]}


class Sense(Enum):
    SHUNS = auto()  # by anti-affinity in either direction, or by a host port
    SEEKS = auto()
    PREFERS = auto()  # `amount` is the weight
    MUST_SPREAD = auto()  # `amount` is the maxSkew
    WOULD_SPREAD = auto()


class Tie(NamedTuple):
    """A rule by which the pods of `others` bear on where a workload's go."""

    sense: Sense
    key: str
    others: Sequence["Workload"]
    amount: int = 0
    constraint: Json | None = None  # a spread as written; None for the scheduler's default


@dataclass(eq=False)
class Workload:
    """One version of one."""

    manifest: Manifest
    spec: Json  # of its pods, as admitted
    labels: dict[str, str]
    priority: int
    requests: Units
    scored: Units  # as the scheduler's score counts them, with a default where a container has none
    nodes: frozenset[str]  # that accept it
    pods: int  # in the starting state
    ties: list[Tie] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.ref, self.kind = self.manifest.ref, self.manifest.kind


class Fleet:
    """Raises `TooNarrow` at anything whose reach cannot be worked out."""

    def __init__(self, start: Bundle, later: Sequence[Manifest], nodes: Sequence[Json], version: Version):
        self.version = version
        self.nodes = {name_of(node): node for node in nodes}
        self.allocatable = {name_of(node): units(node["status"]["allocatable"]) for node in nodes}
        if len({labels_of(node)[HOSTNAME] for node in nodes}) < len(nodes):
            raise TooNarrow("some nodes share a hostname")
        self._objects: defaultdict[tuple[str, str], list[Manifest]] = defaultdict(list)
        self.residents: defaultdict[str, list[Ref]] = defaultdict(list)  # by namespace
        self._at_start = {each.ref: each for each in start.built_in}
        for each in (*start.built_in, *later):
            self.residents[each.ref.namespace].append(each.ref)
            self._objects[each.ref.namespace, each.kind].append(each)
        self._later = set(later)
        self._accepting: dict[str, frozenset[str]] = {}
        self._demands: dict[str, tuple[Units, Units]] = {}
        self.autoscaled = autoscaler_bounds(start)
        start = replace(start, built_in=list(start.built_in))
        running = take_running_pods(start, set(self.nodes), Report())
        kept = {*start.built_in, *running}
        self.dropped = {ref for ref, each in self._at_start.items() if each not in kept}  # by any play
        self.is_running = bool(running)  # it is from a snapshot or dump
        self.made_for: dict[Ref, list[Manifest]] = {}  # the ReplicaSet and pods of each Deployment at rest
        for deployment, replica_set, pods in at_rest(start, running, self._pods_of):
            template = self._outline(self._workload(deployment))
            if all(self._outline(self._workload(pod, is_running=True)) == template for pod in pods):
                self.made_for[deployment.ref] = [replica_set, *pods]
        folded = {each for made in self.made_for.values() for each in made}
        self.starting = [self._workload(each) for each in start.of(*WORKLOADS) if each not in folded]
        self.starting += [self._workload(each, is_running=True) for each in running if each not in folded]
        self.workloads = [*self.starting, *(self._workload(one) for one in later if one.kind in WORKLOADS)]
        self._labelled: defaultdict[tuple[str, ...], list[Workload]] = defaultdict(list)
        for workload in self.workloads:
            for label in ((), *workload.labels.items()):
                self._labelled[workload.ref.namespace, *label].append(workload)
        self.namespaces = sorted({each.ref.namespace for each in self.workloads})
        for workload in self.workloads:
            self._tie_by_affinity(workload)
            workload.ties += self._spreads(workload)
        self._tie_by_ports()

    def get(self, ref: Ref) -> Manifest | None:
        return self._at_start.get(ref)

    def objects(self, kind: str, namespace: str = "") -> list[Manifest]:
        """Every version of each."""
        return self._objects.get((namespace, kind), [])

    def selected(self, selector: Json | None, namespace: str) -> list[Workload]:
        if any(term["key"].startswith(_ADDED_LABELS) for term in selector_terms(selector)):
            raise TooNarrow(f"a selector in Namespace {namespace} uses a label that a controller adds")
        label = next(iter((dig(selector, "matchLabels") or {}).items()), ())
        return [one for one in self._labelled.get((namespace, *label), ()) if selects(selector, one.labels)]

    def in_namespace(self, namespace: str) -> list[Workload]:
        return self._labelled.get((namespace,), [])

    def _outline(self, workload: Workload) -> object:
        """What must be the same in a running pod and its template."""
        spec = workload.spec
        storage = uses_volumes(spec), any(oversized_scratch(spec))
        around = spec.get("affinity"), host_ports(spec, self.version)
        limits = [one["resources"].get("limits") or {} for one in containers_of(spec)]  # quotas count them
        return workload.priority, workload.requests, workload.scored, limits, storage, around

    def _workload(self, manifest: Manifest, *, is_running: bool = False) -> Workload:
        """A running pod was admitted under the policies of its day."""
        spec, is_later = template_of(manifest.body)["spec"], manifest in self._later

        def in_force(kind: str, namespace: str = "") -> list[Json]:
            return [one.body for one in self.objects(kind, namespace) if is_later or one not in self._later]

        runtimes = (one for one in in_force("RuntimeClass") if name_of(one) == spec.get("runtimeClassName"))
        if spec.get("resources") or any(one.keys() & {"overhead", "scheduling"} for one in runtimes):
            raise TooNarrow(f"{manifest.ref} has pod-level resources, or a RuntimeClass that alters its pods")
        groups = {
            key: [{"resources": {}} | one for one in spec.get(key, ())]
            for key in ("containers", "initContainers")
        }
        if not is_running and (ranges := in_force("LimitRange", manifest.ref.namespace)):
            spec = with_defaults({"spec": spec}, ranges)[0]["spec"]
        else:  # the same, without a deep copy
            for container in (one for group in groups.values() for one in group):
                limits, requests = (container["resources"].get(side, {}) for side in ("limits", "requests"))
                container["resources"] = {"limits": limits, "requests": limits | requests}
            spec = spec | groups
        if manifest.kind == "DaemonSet":
            spec = spec | {"tolerations": [*spec.get("tolerations", ()), CORDON_TAINT]}
        found = class_for(spec, in_force("PriorityClass")[::-1])
        priority = _SYSTEM.get(spec.get("priorityClassName", ""), found.get("value", 0) if found else 0)
        priority = (
            spec.get("priority", priority if "priorityClassName" in spec else 0) if is_running else priority
        )
        nodes = self._nodes_for(spec)
        pods = 0 if is_later else len(nodes) if manifest.kind == "DaemonSet" else self._pods_of(manifest)
        return Workload(
            manifest, spec, template_labels(manifest.body), priority, *self._demand(spec), nodes, pods
        )

    def _demand(self, spec: Json) -> tuple[Units, Units]:
        def asking(defaults: Json) -> Json:
            return {"overhead": spec.get("overhead")} | {
                key: [
                    {
                        "restartPolicy": one.get("restartPolicy"),
                        "resources": {"requests": defaults | one["resources"]["requests"]},
                    }
                    for one in spec.get(key, ())
                ]
                for key in ("containers", "initContainers")
            }

        if (key := repr(asking({}))) not in self._demands:
            stated, scored = (units(effective_resources(asking(each))) for each in ({}, _ASSUMED))
            self._demands[key] = {name: n for name, n in stated.items() if n} | {"pods": 1}, scored
        return self._demands[key]

    def _nodes_for(self, spec: Json) -> frozenset[str]:
        if pinned := spec.get("nodeName"):
            return frozenset({pinned} & self.nodes.keys())
        key = repr([spec.get("nodeSelector"), dig(spec, "affinity", "nodeAffinity"), spec.get("tolerations")])
        if key not in self._accepting:
            self._accepting[key] = frozenset(
                name for name, node in self.nodes.items() if accepts(node, {"spec": spec})
            )
        return self._accepting[key]

    def _pods_of(self, manifest: Manifest) -> int:
        spec = manifest.spec
        if manifest.kind == "CronJob" or spec.get("paused") or spec.get("suspend"):
            return 0
        if manifest.kind == "Job":
            return int(min(spec.get("parallelism", 1), spec.get("completions", math.inf)))
        replicas: int = spec.get("replicas", 1)
        floor, ceiling = self.autoscaled.get(manifest.ref, (replicas, replicas))
        return replicas and min(max(replicas, floor), ceiling)

    def _matched(self, workload: Workload, term: Json) -> list[Workload]:
        selector, keys = term.get("labelSelector"), term.get("matchLabelKeys", ())
        everywhere = "namespaceSelector" in term
        if (
            term.get("namespaceSelector")
            or term.get("mismatchLabelKeys")
            or (everywhere and selects(selector, {}))
        ):
            raise TooNarrow(f"an affinity of {workload.ref} may match any pod")
        homes = self.namespaces if everywhere else term.get("namespaces") or [workload.ref.namespace]
        return [
            other
            for home in homes
            for other in self.selected(selector, home)
            if all(other.labels.get(key) == workload.labels[key] for key in keys if key in workload.labels)
            and not (REVISION in keys and workload.kind == "Deployment" and other.ref != workload.ref)
        ]

    def _tie_by_affinity(self, workload: Workload) -> None:
        """The scheduler also applies a running pod's terms to a new pod that they match."""

        def tie(term: Json, sense: Sense, weight: int, returned: Sense) -> None:
            others = self._matched(workload, term)
            workload.ties.append(Tie(sense, term["topologyKey"], others, weight))
            for other in others:
                other.ties.append(Tie(returned, term["topologyKey"], [workload], weight))

        for term in pod_terms(workload.spec, "podAntiAffinity"):
            tie(term, Sense.SHUNS, 0, Sense.SHUNS)
        for term in pod_terms(workload.spec, "podAffinity"):
            tie(term, Sense.SEEKS, 1, Sense.PREFERS)
        for name, sign in (("podAffinity", 1), ("podAntiAffinity", -1)):
            for each in dig(workload.spec, "affinity", name, PREFERRED) or ():
                tie(each["podAffinityTerm"], Sense.PREFERS, sign * each["weight"], Sense.PREFERS)

    def _spreads(self, workload: Workload) -> Iterator[Tie]:
        written = workload.spec.get("topologySpreadConstraints", ())
        for each in written:
            sense = Sense.MUST_SPREAD if each["whenUnsatisfiable"] == "DoNotSchedule" else Sense.WOULD_SPREAD
            counts_any = selector_terms(each.get("labelSelector")) or each.get("matchLabelKeys")
            others = self._matched(workload, each) if counts_any else []
            yield Tie(sense, each["topologyKey"], others, each["maxSkew"], each)
        if not written and workload.kind in ("Deployment", "StatefulSet"):
            own = workload.kind == "Deployment"  # its ReplicaSet's selector names the revision
            others = (
                [workload]
                if own
                else self.selected(workload.manifest.spec["selector"], workload.ref.namespace)
            )
            yield from (Tie(Sense.WOULD_SPREAD, key, others, skew) for key, skew in _DEFAULT_SKEWS.items())

    def _tie_by_ports(self) -> None:
        ports = {each: found for each in self.workloads if (found := host_ports(each.spec, self.version))}
        for workload, wanted in ports.items():
            others = [other for other, taken in ports.items() if conflicting_port(wanted, taken)]
            workload.ties.append(Tie(Sense.SHUNS, HOSTNAME, others))


def tied_to(workload: Workload) -> set[Ref]:
    """The other workloads that its rules count, or whose rules count it."""
    return {other.ref for tie in workload.ties for other in tie.others} - {workload.ref}
