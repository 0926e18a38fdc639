from evidence.defect import Defect
from evidence.proxy import disrupts, resources, sent
from harness.kube import Json

_UNSCOPED = {"spec": {"scopes": None, "scopeSelector": None}}


def _no_sidecars(pod: Json) -> Json:
    return {
        "spec": {"initContainers": [one | {"restartPolicy": None} for one in pod["spec"]["initContainers"]]}
    }


def _one_device(claim: Json) -> Json:
    requests = [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": 1}}]
    return {"spec": {"devices": {"requests": requests}}}


DEFECTS = [
    Defect(
        "QUO-1",
        "a patch of a quota is lost",
        sent("PATCH resourcequotas", {"spec": None}),
        fails="the patched fields ... saw {'hard': {'pods': '1'}}",
        test="every_verb",
    ),
    Defect(
        "QUO-3",
        "storage is not charged",
        sent("POST pods web", resources({"requests": {"ephemeral-storage": None}})),
        fails='saw ... pods="1" ... ephemeral-storage="0"',
        final=True,
    ),
    Defect(
        "QUO-5",
        "the ceiling itself is out of bounds",
        sent("POST resourcequotas", {"spec": {"hard": {"requests.cpu": "999m"}}}),
        fails='the request is accepted saw 403 pods "second" ... exceeded quota',
    ),
    Defect(
        "QUO-8",
        "a limit does not stand in for a missing request",
        sent("POST pods web", resources({"requests": {"cpu": "1m"}})),
        fails='requests.cpu="700m" saw ... requests.cpu="1m"',
        final=True,
    ),
    Defect(
        "QUO-9",
        "a pod is released as soon as it is deleted",
        sent("DELETE pods leaving", {"gracePeriodSeconds": 0}),
        fails='saw status.used.{pods="0", count/pods="0"}',
        test="terminating",
        final=True,
    ),
    Defect(
        "QUO-12",
        "a Service is charged for a node port too many",
        sent("POST services", {"spec": {"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 81}]}}),
        fails='services.nodeports="1" ... saw ... services.nodeports="2"',
        final=True,
    ),
    Defect(
        "QUO-13",
        "every claim is charged to the class",
        sent("POST persistentvolumeclaims", {"spec": {"storageClassName": "kube-harness-gold"}}),
        fails='saw ... storage.k8s.io/persistentvolumeclaims="2"',
        final=True,
    ),
    Defect(
        "QUO-14",
        "a claim is charged as one device",
        sent("POST resourceclaims", _one_device),
        fails='devices="2" saw ... devices="1"',
        test="devices",
        final=True,
    ),
    Defect(
        "QUO-15",
        "the scope NotBestEffort is ignored",
        sent("POST resourcequotas notbesteffort", _UNSCOPED),
        fails='notbesteffort has status.used.pods="0" saw status.used.pods="1"',
        test="[scopes]",
    ),
    Defect(
        "QUO-16",
        "a deadline does not make a pod Terminating",
        sent("POST pods job", {"spec": {"activeDeadlineSeconds": None}}),
        fails='terminating has status.used.pods="1" saw status.used.pods="0"',
        test="[scopeSelector]",
    ),
    Defect(
        "QUO-17",
        "NotIn matches every class",
        sent("POST resourcequotas not-in", _UNSCOPED),
        fails='not-in has status.used.pods="0" saw status.used.pods="1"',
    ),
    Defect(
        "QUO-18",
        "a namespace selector does not count as looking elsewhere",
        sent("POST pods by-label", {"spec": {"affinity": None}}),
        fails='pods="2" saw status.used.pods="1"',
    ),
    Defect(
        "QUO-19",
        "the scope is ignored",
        sent("POST resourcequotas", _UNSCOPED),
        fails='saw status.used.persistentvolumeclaims="2"',
    ),
    Defect(
        "QUO-20",
        "lowering a quota removes a pod",
        disrupts("resident", after="PATCH resourcequotas loose", reason="ExceededQuota"),
        fails="resident is untouched saw resident is disrupted",
    ),
    Defect(
        "QUO-23",
        "a sidecar is charged like any init container",
        sent("POST pods web", _no_sidecars),
        fails='requests.cpu="2500m" saw status.used.requests.cpu="2"',
        final=True,
    ),
]
