from evidence.defect import Defect
from evidence.proxy import Request, instead, seen, sent
from harness import MEDIUM
from harness.kube import Json

_DEFAULTED = {"defaulted": "yes"}


def _marking_old_pods(request: Request) -> Json:
    for pod in request.api.list("Pod", fields="metadata.name=old"):
        request.api.patch(pod, {"metadata": {"labels": _DEFAULTED}})
    return request.send()


def _raised_once_marked(pod: Json) -> Json | None:
    return {"spec": {"priority": MEDIUM}} if _DEFAULTED.items() <= pod["metadata"]["labels"].items() else None


DEFECTS = [
    Defect(
        "PRI-1",
        "a class's value is kept in one byte",
        sent("POST priorityclasses", lambda it: {"value": it["value"] % 256}),
        fails="the listed value is 1000 saw 232",
    ),
    Defect(
        "PRI-2",
        "a change of value is passed over, not refused",
        sent("PATCH priorityclasses", {"value": None}),
        fails="may not be changed ... was accepted",
    ),
    Defect(
        "PRI-4",
        "the two system classes are equal",
        seen("PriorityClass system-node-critical", {"value": 2_000_000_000}),
        fails="the two highest classes ... saw ... (2000000000, 'system-node-critical')",
    ),
    Defect(
        "PRI-5",
        "a value in the system range is lowered, not refused",
        sent("POST priorityclasses", lambda it: {"value": min(it["value"], 10**9)}),
        fails="maximum allowed value ... was accepted",
    ),
    Defect(
        "PRI-9",
        "a new global default reaches old pods",
        instead("POST priorityclasses *-default", _marking_old_pods),
        seen("Pod old", _raised_once_marked),
        fails="Pod old has ... saw ... priority=100",
    ),
]
