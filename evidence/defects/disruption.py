from evidence.defect import Defect, Kind
from evidence.proxy import Request, evicts_anyway, in_earnest, instead, sent
from harness.kube import ApiError, Json

_NEW_BUDGET = "POST poddisruptionbudgets"
_GRANTED = "refusal 429 ... saw the request was accepted"


def _refused(request: Request) -> Json:
    raise ApiError(429, {"message": "Cannot evict pod as it would violate the pod's disruption budget."})


def _as_an_eviction(request: Request) -> Json:
    name = request.path.rpartition("/")[2]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    return request.send(method="POST", path=f"{request.path}/eviction", body=eviction)


DEFECTS = [
    Defect(
        "PDB-1",
        "a patch of a budget is lost",
        sent("PATCH poddisruptionbudgets", {"spec": None}),
        fails="the patched fields ... saw {'minAvailable': 1}",
        test="every_verb",
    ),
    Defect(
        "PDB-2",
        "budgets are still served at v1beta1",
        instead("GET poddisruptionbudgets", lambda it: it.send(path=it.path.replace("v1beta1", "v1"))),
        fails="refusal 404 saw the request was accepted",
    ),
    Defect(
        "PDB-4",
        "an eviction cuts the grace period short",
        sent("POST pods/eviction", {"deleteOptions": {"gracePeriodSeconds": 2}}),
        fails="deletionGracePeriodSeconds= ... saw metadata.deletionGracePeriodSeconds=2",
    ),
    Defect("PDB-6", "an eviction that breaks the budget is granted", evicts_anyway(), fails=_GRANTED),
    Defect(
        "PDB-7",
        "an edit that tightens a budget switches it off",
        sent("PATCH poddisruptionbudgets", {"spec": {"minAvailable": 0}}),
        fails="disruptionsAllowed=0} saw status.{observedGeneration=2, disruptionsAllowed=2",
        test="tightening",
        final=True,
    ),
    Defect(
        "PDB-8",
        "a percentage minimum rounds down",
        sent(_NEW_BUDGET, {"spec": {"minAvailable": 3}}),
        fails="saw ... expectedPods=7, desiredHealthy=3",
        final=True,
    ),
    Defect(
        "PDB-9",
        "a percentage maximum rounds down",
        sent(_NEW_BUDGET, {"spec": {"maxUnavailable": 1}}),
        fails="desiredHealthy=1, disruptionsAllowed=2} saw ... expectedPods=3, desiredHealthy=2",
        final=True,
    ),
    Defect(
        "PDB-10",
        "a maximum works on ownerless pods",
        sent(_NEW_BUDGET, {"spec": {"maxUnavailable": None, "minAvailable": 1}}),
        fails="expectedPods=0 ... saw ... expectedPods=2, disruptionsAllowed=1",
        final=True,
    ),
    Defect(
        "PDB-11",
        "evictions at once overspend the budget",
        evicts_anyway(),
        fails="the answers ... saw [201, 201, 201",
    ),
    Defect(
        "PDB-12",
        "an unready pod can always be evicted",
        sent(_NEW_BUDGET, {"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}),
        fails=_GRANTED,
    ),
    Defect(
        "PDB-13",
        "AlwaysAllow is ignored",
        sent(_NEW_BUDGET, {"spec": {"unhealthyPodEvictionPolicy": None}}),
        fails="the request is accepted saw 429",
    ),
    Defect(
        "PDB-14",
        "a pending pod is held by the budget",
        instead("POST pods/eviction pending", _refused, Kind.HISTORY),
        fails="the request is accepted saw 429",
    ),
    Defect(
        "PDB-15",
        "a pod under two budgets is evicted",
        evicts_anyway(500),
        fails="more than one PodDisruptionBudget ... was accepted",
    ),
    Defect(
        "PDB-16",
        "an empty selector covers nothing",
        sent(f"{_NEW_BUDGET} empty", {"spec": {"selector": None}}),
        fails=_GRANTED,
    ),
    Defect(
        "PDB-17",
        "a delete heeds the budget",
        instead("DELETE pods web", _as_an_eviction),
        fails="the request is accepted saw 429",
    ),
    Defect(
        "PDB-18",
        "a dry run evicts",
        in_earnest("POST pods/eviction"),
        fails="web is untouched ... saw",
    ),
    Defect(
        "PDB-19",
        "a drain does not pause at the budget",
        evicts_anyway(),
        fails="at least 2 of the pods of web are Ready saw 1 of 2",
    ),
    Defect(
        "PDB-20",
        "of two limits one is dropped",
        sent(_NEW_BUDGET, {"spec": {"maxUnavailable": None}}),
        fails="cannot be both set ... was accepted",
    ),
]
