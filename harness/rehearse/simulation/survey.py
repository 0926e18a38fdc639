"""How each node would answer a pod that has none."""

from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from harness.kube.objects import Json, Ref, condition_of, controller_of, dig, name_of, namespace_of
from harness.kube.placement import claim_names, daemon_node, hard_spreads, pod_terms, uses_volumes
from harness.kube.pods import is_finished, node_of, total
from harness.kube.quantity import Amounts
from harness.model.node_filters import Filter, FilterFailure, insufficient, node_failures
from harness.model.placement import Demand, Pod
from harness.rehearse.simulation.view import View


class Survey(NamedTuple):
    failures: dict[str, FilterFailure]  # the first of each node that has one
    insufficient: list[tuple[Json, Amounts]]  # nodes that lack only capacity, the nearest miss first
    hopeless: bool  # no node would take the pod, were it empty and uncordoned
    fits: bool


def survey(view: View, pod: Json) -> Survey:
    nodes, requests, pinned = view.all("Node"), view.requests(pod), node_of(pod)
    residents = _residents(view, view.changes)
    if pinned:  # it is among them already
        residents = residents | {pinned: [one for one in residents.get(pinned, ()) if one.body is not pod]}
    placed = [(node, one) for node in nodes for one in residents.get(name_of(node), ())]
    demand, volumes = Demand(Pod(pod), nodes, placed, view.version), _volumes(view, pod)
    only = daemon_node(pod) if is_daemon(pod) else pinned
    failures, short, hopeless, fits = {}, [], True, False
    for node in (node for node in nodes if only in (None, name_of(node))):
        own = list(node_failures(pod["spec"], node, volumes))
        lasting = [one for one in own if one.filter is not Filter.CORDON]
        hopeless &= bool(lasting or insufficient(node, requests, {}))
        around = demand.failures(node, residents.get(name_of(node), ()))
        requested = view.requested_on(name_of(node))
        if pinned:
            requested = total(view.requests(one.body) for one in residents[pinned])
        if failure := next(chain(lasting if pinned else own, around), None):
            failures[name_of(node)] = failure
        elif lacking := insufficient(node, requests, requested):
            short.append((node, lacking))
        else:
            fits = True
    short.sort(key=lambda miss: (sum(gap / requests[key] for key, gap in miss[1].items()), name_of(miss[0])))
    return Survey(failures, short, hopeless, fits)


def plainly_fits(view: View, pod: Json) -> bool:
    """Whether some node takes a pod that asks nothing of its neighbours or of storage."""
    spec = pod["spec"]
    entangled = (
        hard_spreads(spec)
        or any(pod_terms(spec, sense) for sense in ("podAffinity", "podAntiAffinity"))
        or uses_volumes(spec)
        or "anti-affinity" in condition_of(pod, "PodScheduled").get("message", "")
    )
    return not entangled and survey(view, pod).fits


@lru_cache(maxsize=1)
def _residents(view: View, _changes: int) -> dict[str, list[Pod]]:
    """By node. Many pods are surveyed between one change and the next."""
    return {
        node: [Pod(one) for one in pods.values() if not is_finished(one)]
        for node, pods in view.pods_on.items()
    }


def _volumes(view: View, pod: Json) -> list[Json]:
    namespace = namespace_of(pod) or ""
    claims = (view.get(Ref(namespace, "PersistentVolumeClaim", name)) for name in claim_names(pod["spec"]))
    volumes = (view.get(Ref("", "PersistentVolume", dig(one, "spec", "volumeName") or "")) for one in claims)
    return [volume for volume in volumes if volume]


def is_daemon(pod: Json) -> bool:
    return bool(dig(controller_of(pod), "kind") == "DaemonSet")
