"""Pods that hold the room of workloads which are not played, and the signs that too few are."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from harness.errors import HarnessError
from harness.kube.objects import Json, Ref, condition_of, name_of
from harness.kube.pods import preemption_nominee, priority_of
from harness.kube.quantity import Amounts, parse_quantity
from harness.rehearse.inputs.manifest import Manifest

Units = dict[str, int]  # as the scheduler counts: thousandths of a CPU, and whole units of all else

ASSUMED = {"cpu": 100, "memory": 200 * 2**20}  # by the scheduler's score, of a container that asks for none


class TooNarrow(HarnessError):
    """More has to be played: all below a priority, all that depends on where pods start, or everything."""

    def __init__(self, reason: str, *, below: int | None = None, misplaced: bool = False) -> None:
        super().__init__(reason)
        self.below = below
        self.misplaced = misplaced


def units(quantities: Mapping[str, str | int | float | Fraction]) -> Units:
    exact = {key: n if isinstance(n, Fraction) else parse_quantity(n) for key, n in quantities.items()}
    return {key: math.ceil(n * _scale(key)) for key, n in exact.items()}


def _scale(resource: str) -> int:
    return 1000 if resource == "cpu" else 1


@dataclass
class Load:
    """The pods of one node that one pod stands for."""

    requests: Counter[str] = field(default_factory=Counter)  # with their number, as `pods`
    scored: Counter[str] = field(default_factory=Counter)


@dataclass
class Ballast:
    loads: dict[str, dict[int, Load]]  # by node and then by priority, for each node of a pool with ballast
    starts: dict[str, list[str]]  # by family, the nodes on which the played pods of those pools start
    expected: Counter[str] | None  # played pods by node, where findings depend on the start being just so
    lowest: int  # priority, of the ballast and of the workloads that are played for it
    failures: set[str] | None = None  # the only nodes or zones that have to fail, besides those in use
    twins: set[Ref] = field(default_factory=set)  # the workloads for which those are enough
    replicas: dict[Ref, int] = field(default_factory=dict)  # by the workload that is played for them
    manifests: list[Manifest] = field(default_factory=list)  # that are left out
    is_idle: bool = False  # nothing moves and every pod has room, so no pod needs to hold any

    def __post_init__(self) -> None:
        self.priorities = sorted({priority for loads in self.loads.values() for priority in loads})

    def on(self, node: str) -> Amounts:
        amounts: defaultdict[str, Fraction] = defaultdict(Fraction)
        for load in self.loads.get(node, {}).values():
            for key, n in load.requests.items():
                amounts[key] += 1 if key == "pods" else Fraction(n, _scale(key))
        return dict(amounts)

    def with_fewer_pods(self, node: Json) -> Json:
        """A ballast pod takes one place, so the node gives up those of the others that it stands for."""
        loads = self.loads.get(name_of(node), {}).values()
        allocatable = node["status"]["allocatable"]
        left = units(allocatable)["pods"] - sum(load.requests["pods"] - 1 for load in loads)
        return node | {"status": node["status"] | {"allocatable": allocatable | {"pods": str(max(left, 0))}}}

    def pods(self, namespace: str) -> Iterator[Json]:
        """Each names the class `NAMESPACE-ballast-N`, where N is the index of its priority."""
        loads = ((node, *each) for node, loads in self.loads.items() for each in loads.items())
        for number, (node, priority, load) in enumerate(loads):
            spec = {
                "nodeName": node,
                "priorityClassName": f"{namespace}-ballast-{self.priorities.index(priority)}",
                "automountServiceAccountToken": False,
                "tolerations": [{"operator": "Exists"}],
                "containers": _containers(load),
            }
            metadata = {"name": f"ballast-{number}", "namespace": namespace}
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def check_start(self, pods_on: Mapping[str, Collection[str]]) -> None:
        if self.expected is not None and any(
            len(pods_on.get(node, ())) != self.expected[node] for node in self.loads
        ):
            raise TooNarrow("some pods did not start where they were expected", misplaced=True)

    def check(self, pod: Json) -> None:
        """Of a played pod. Ballast cannot say which of its pods would make way."""
        if preemption_nominee(pod) in self.loads and priority_of(pod) > self.lowest:
            raise TooNarrow("a pod preempts where there is ballast", below=priority_of(pod))
        if "Too many pods" in condition_of(pod, "PodScheduled").get("message", ""):
            raise TooNarrow("a pod waits, and some nodes hold all the pods that they may")


def _containers(load: Load) -> list[Json]:
    """The first asks for it all. Each other leaves one request unstated, to be scored as real ones are."""
    asked = {key: f"{n}m" if key == "cpu" else str(n) for key, n in load.requests.items() if key != "pods"}
    limits = {key: n for key, n in asked.items() if key not in ASSUMED}
    nothing = dict.fromkeys(ASSUMED, "0")
    resources = [{"requests": nothing | asked, "limits": limits}]
    unstated = {key: (load.scored[key] - load.requests[key]) // n for key, n in ASSUMED.items()}
    for number in range(max(unstated.values())):
        resources.append({"requests": {key: "0" for key in ASSUMED if unstated[key] <= number}})
    return [{"name": f"c{n}", "image": "none", "resources": each} for n, each in enumerate(resources)]
