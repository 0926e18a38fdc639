"""Of the behaviours that newer versions brought."""

from evidence.defect import Defect
from evidence.proxy import Request, disrupts, instead, resources, sent
from harness.kube import Json
from harness.kube.objects import dig
from harness.polling import wait_until


def _lost(request: Request) -> Json:
    return request.send(body={})


def _requests(**amounts: str) -> Json:
    return {"spec": {"containers": [{"name": "main", "resources": {"requests": amounts}}]}}


def _shrinks_at_once(request: Request) -> Json:
    request.send(body=_requests(cpu="100m"))
    wait_until(lambda: _granted_cpu(request) == "100m", "the kubelet to shrink the pod")
    return request.send()


def _granted_cpu(request: Request) -> object:
    pod = request.send(method="GET", path=request.path.removesuffix("/resize"), body=None)
    return dig(pod["status"]["containerStatuses"][0], "resources", "requests", "cpu")


DEFECTS = [
    Defect(
        "PRE-24",
        "the scheduler counts a pod at its first size",
        instead("PATCH pods/resize web", _lost),
        fails="late is unschedulable ... saw late is",
    ),
    Defect(
        "PRE-25",
        "a resize that must wait preempts",
        disrupts("batch", after="POST pods late"),
        fails="batch is untouched ... saw batch is disrupted",
    ),
    Defect(
        "PRE-26",
        "a resize beyond the node is cut down and stored",
        sent("PATCH pods/resize web", _requests(memory="1Mi")),
        fails="PodResizePending",
    ),
    Defect(
        "QUO-26",
        "a shrinking pod is released while its resize still waits",
        instead("PATCH pods/resize web", _shrinks_at_once),
        fails="exceeded quota ... saw the request was accepted",
    ),
    Defect(
        "EVI-31",
        "the kubelet goes by a request that it has not granted",
        sent("POST pods waiting", resources({"requests": {"memory": "200Mi"}})),
        fails="waiting first saw grown first",
    ),
    Defect(
        "ADM-8",
        "a mutating policy is stored and ignored",
        sent("POST mutatingadmissionpolicybindings", {"spec": {"policyName": "no-such-policy"}}),
        fails="the requests is {'cpu': '600m'} saw {'cpu': '200m'}",
    ),
]
