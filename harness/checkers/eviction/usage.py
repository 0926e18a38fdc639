"""The range in which a pod's usage lay when the kubelet ranked it, from samples taken around then."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.kube.objects import Json, name_of, uid_of
from harness.kube.quantity import mebibytes, parse_quantity
from harness.model.eviction import Candidate, candidate, is_over_request, rank
from harness.terminal import table

_FIGURES = {"memory": "memory", "ephemeral-storage": "disk", "inodes": "inodes", "pids": "pids"}
# How far the figure that the kubelet ranks by may be from a sample of a steady pod.
_NOISE = {"memory": 1 << 20, "ephemeral-storage": 1 << 20, "inodes": 8, "pids": 1}
_QUOTED = re.compile(r"Container \S+ was using (\S+), request is")


class Sample(NamedTuple):
    at: float
    pods: Json  # by uid


class Readings:
    """One resource on one node, from shortly before an eviction until just after it."""

    def __init__(self, resource: str, samples: Sequence[Sample], *, measured_by: float = -math.inf) -> None:
        """A victim in the first sample, or in one up to `measured_by`, had figures when it was ranked."""
        self.resource = resource
        self._early = [samples[0], *(sample for sample in samples if sample.at <= measured_by)]
        self._samples = samples
        self._noise = _NOISE[resource]

    def saw(self, pod: Json, *, since: float) -> bool:
        return any(sample.at >= since and uid_of(pod) in sample.pods for sample in self._samples)

    def lacks_figure(self, pod: Json) -> bool:
        """Whether the samples show the pod, but never this figure. Kubelets often count no processes."""
        uid, figure = uid_of(pod), _FIGURES[self.resource]
        return self.resource != "pids" and not any(figure in one.pods.get(uid, ()) for one in self._samples)

    def victim(self, pod: Json, message: str, *, with_noise: bool = True) -> Candidate:
        """The victim at its most exposed. Its figures go when it does, so only their earlier lack counts."""
        quoted = int(sum(map(parse_quantity, _QUOTED.findall(message))))
        if not quoted and not any(uid_of(pod) in sample.pods for sample in self._early):
            return candidate(pod, self.resource, None)
        most = max([quoted, *self._figures(pod)])
        return candidate(pod, self.resource, most + self._noise * with_noise)

    def survivor(self, pod: Json, *, with_noise: bool = True) -> Candidate:
        """Another pod at its least exposed."""
        least = min(self._figures(pod), default=None)
        if least and with_noise:
            # A running pod always holds some memory, but its files may not have been measured yet.
            least = max(least - self._noise, int(self.resource == "memory"))
        return candidate(pod, self.resource, least)

    def ranking(self, victim: Json, message: str, survivors: Sequence[Json]) -> list[str]:
        entries = [(self.survivor(pod, with_noise=False), name_of(pod), "") for pod in survivors]
        entries.append((self.victim(victim, message, with_noise=False), name_of(victim), "evicted"))
        entries.sort(key=lambda entry: rank(self.resource, entry[0]))
        if self.resource in ("inodes", "pids"):
            counts = [(name, one.priority, _or_unknown(one.usage), fate) for one, name, fate in entries]
            return table([("pod", "priority", self.resource, ""), *counts])
        sizes = [(name, *self._columns(one), fate) for one, name, fate in entries]
        return table([("pod", "over request", "priority", "excess", ""), *sizes])

    def _columns(self, pod: Candidate) -> tuple[object, ...]:
        if pod.usage is None:
            return _or_unknown(None), pod.priority, ""
        over = "yes" if is_over_request(self.resource, pod) else "no"
        return over, pod.priority, mebibytes(pod.usage - pod.request)

    def _figures(self, pod: Json) -> list[int]:
        uid, figure = uid_of(pod), _FIGURES[self.resource]
        return [sample.pods[uid].get(figure, 0) for sample in self._samples if uid in sample.pods]


def _or_unknown(usage: int | None) -> object:
    return "no figures" if usage is None else usage
