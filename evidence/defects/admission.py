from evidence.defect import Defect
from evidence.proxy import disrupts, in_earnest, resources, seen, sent
from harness.kube import Json


def _without_defaults(limit_range: Json) -> Json:
    return {"spec": {"limits": [one | {"default": None} for one in limit_range["spec"]["limits"]]}}


DEFECTS = [
    Defect(
        "LIM-1",
        "a patch of a limit range is lost",
        sent("PATCH limitranges", {"spec": None}),
        fails="the patched fields ... saw ... {'cpu': '2'}",
    ),
    Defect(
        "LIM-4",
        "the default request goes in before the limit is copied",
        sent("POST pods web", resources({"requests": {"cpu": "200m"}})),
        fails="the requests ... saw {'cpu': '200m'}",
    ),
    Defect(
        "LIM-5",
        "the maximum does not become the default",
        seen("LimitRange", _without_defaults),
        fails="default is {'cpu': '2'} saw None",
    ),
    Defect(
        "LIM-12",
        "a new range removes the pods that break it",
        disrupts("older", after="POST limitranges", reason="OutOfRange"),
        fails='the request is accepted saw 404 pods "older" not found',
    ),
    Defect(
        "ADM-6",
        "a dry run is stored",
        in_earnest("POST pods fits"),
        fails="the stored pods is [] saw [{",
    ),
]
