"""Which pods the scheduler may have counted on one node."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import product

from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline
from harness.kube.objects import labels_of
from harness.model.placement import Pod


@dataclass
class Occupancy:
    """By uid, the pods that have to do with the node."""

    timelines: dict[str, Timeline[Pod]] = field(default_factory=dict)
    certain: dict[str, tuple[Moment, Pod]] = field(default_factory=dict)  # bound by this very scheduler
    in_flight: dict[str, Pod] = field(default_factory=dict)  # perhaps placed or nominated already
    nominees: set[str] = field(default_factory=set)  # those of them whose nomination was on record
    ghosts: set[str] = field(default_factory=set)  # those of them that were deleted before any binding

    def expect(self, timeline: Timeline[Pod], pod: Pod) -> None:
        self.timelines[pod.uid] = timeline
        self.in_flight.setdefault(pod.uid, pod)

    def bound(self, node: str, cut: int) -> list[Pod]:
        """The pods on the node for a cache that has read so far."""
        pods = []
        for uid, timeline in self.timelines.items():
            certain = self.certain.get(uid)
            pod = timeline.as_of(max(cut, certain[0].position) if certain else cut)
            if pod and pod.node == node and not pod.finished:
                pods.append(pod)
        return pods

    def crowds(self, node: str, cut: int, priority: int) -> Iterator[list[Pod]]:
        """The bound pods, with each choice of those in flight: first the nominees on record."""
        bound = self.bound(node, cut)
        present = {pod.uid for pod in bound}
        optional = [pod for uid, pod in self.in_flight.items() if uid not in present]
        yield bound + [pod for pod in optional if pod.uid in self.nominees]
        alike: defaultdict[Hashable, list[Pod]] = defaultdict(list)
        for pod in optional:
            size = (*pod.requests.items(), *labels_of(pod.body).items())
            if pod.priority >= priority:  # it matters only for the room that it takes
                alike[size].append(pod)
            else:
                alike[(pod.priority, size) if pod.uid in self.ghosts else pod.uid].append(pod)
        groups = list(alike.values())
        for counts in product(*(range(len(group) + 1) for group in groups)):
            yield bound + [pod for group, count in zip(groups, counts, strict=True) for pod in group[:count]]

    def having(self, test: Callable[[Pod], bool]) -> list[Pod]:
        """A version of each pod, of those that pass the test in any."""
        return [found[1] for timeline in self.timelines.values() if (found := timeline.first(test))]

    def keep_only(self, pods: list[Pod]) -> None:
        uids = {pod.uid for pod in pods}
        self.timelines = {uid: timeline for uid, timeline in self.timelines.items() if uid in uids}
        self.in_flight = {uid: pod for uid, pod in self.in_flight.items() if uid in uids}
