"""Whom a kubelet evicts as its pods grow together, each from its memory request to its limit."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from harness.kube.objects import Json, dig
from harness.kube.pods import effective_resources, sidecars_of
from harness.model.eviction import candidate, is_exempt, rank


class Use(NamedTuple):
    pod: Json
    memory: int


class Eviction(NamedTuple):
    victim: Use
    spared: list[Use]  # those that could have been evicted in its place


def memory_limit(spec: Json) -> int | None:
    """None if any container that keeps running may grow without bound."""
    sidecars = sidecars_of(spec)
    limited = all(dig(each, "resources", "limits", "memory") for each in (*sidecars, *spec["containers"]))
    if not limited and not dig(spec, "resources", "limits", "memory"):
        return None
    return int(effective_resources(spec, "limits")["memory"]) or None


def evictions(pods: Sequence[Json], allocatable: int) -> Iterator[Eviction]:
    """In order, until the limits of those left fit.

    A pod with no limit grows towards the whole node, unless it is exempt: then nothing would ever stop it.
    """
    ranges = []
    for pod in pods:
        request = int(effective_resources(pod["spec"]).get("memory", 0))
        limit = memory_limit(pod["spec"]) or (request if is_exempt(pod) else allocatable + 1)
        ranges.append((pod, request, max(limit - request, 0)))
    while (growth := sum(span for _, _, span in ranges)) > (
        free := max(allocatable - sum(request for _, request, _ in ranges), 0)
    ):
        grown = Fraction(free + 1, growth)  # just past what is allocatable
        uses = [Use(pod, request + math.ceil(span * grown)) for pod, request, span in ranges]
        ranked = sorted(
            (use for use in uses if not is_exempt(use.pod)),
            key=lambda use: rank("memory", candidate(use.pod, "memory", use.memory)),
        )
        if not ranked:
            return
        yield Eviction(ranked[0], ranked[1:])
        ranges = [each for each in ranges if each[0] is not ranked[0].pod]
