from datetime import datetime, timedelta

from evidence.defect import Defect
from evidence.proxy import Request, answered, disrupt, disrupts, instead, resources, revalued, seen, sent
from harness import HIGH, LOW, MEDIUM
from harness.kube import Json
from harness.kube.objects import dig

_NO_REQUESTS = sent("POST pods", resources({"requests": None}))
_NO_PRIORITIES = revalued({LOW: HIGH, MEDIUM: HIGH})


def _evicted_once_restarted(pod: Json) -> Json | None:
    restarted = any(one["restartCount"] for one in dig(pod, "status", "containerStatuses") or ())
    return {"status": {"phase": "Failed", "reason": "Evicted"}} if restarted else None


def _deleted_once_evicted(pod: Json) -> Json | None:
    evicted = dig(pod, "status", "reason") == "Evicted"
    return {"metadata": {"deletionTimestamp": pod["status"]["startTime"]}} if evicted else None


def _five_minutes_earlier(event: Json) -> Json | None:
    if event.get("reason") != "Evicted":
        return None
    return {
        "firstTimestamp": (datetime.fromisoformat(event["firstTimestamp"]) - timedelta(minutes=5)).isoformat()
    }


def _cancelled_in_word_only(request: Request) -> Json:
    """The controller says that it has cancelled the deletion, and then deletes the pod."""
    answer, api = request.send(), request.api
    if not request.body["spec"]["taints"]:
        (pod,) = api.list("Pod", fields="metadata.name=spared")
        events = api.watch(
            "Event", pod["metadata"]["namespace"], after=int(pod["metadata"]["resourceVersion"])
        )
        next(batch for batch in events if b"Cancelling deletion" in b"".join(batch))
        disrupt(api, pod, "DeletionByTaintManager")
    return answer


DEFECTS = [
    Defect(
        "EVI-1",
        "a high priority makes a pod Guaranteed",
        seen(
            "Pod shape",
            lambda it: {"status": {"qosClass": "Guaranteed"}} if it["spec"]["priority"] == HIGH else None,
        ),
        fails="at priority 1000 is 'Burstable' saw 'Guaranteed'",
        test="not_from_priority",
    ),
    Defect("EVI-4", "the kubelet ignores requests", _NO_REQUESTS, fails="greedy first saw modest first"),
    Defect("EVI-5", "the kubelet ignores priority", _NO_PRIORITIES, fails="batch, then web saw web first"),
    Defect("EVI-6", "the kubelet ranks by usage", _NO_REQUESTS, fails="saw most-used first"),
    Defect(
        "EVI-7",
        "best-effort pods go first",
        revalued({LOW: HIGH, HIGH: LOW}),
        fails="burstable first saw best-effort first",
    ),
    Defect(
        "EVI-8",
        "a critical pod can be evicted",
        sent("POST pods critical", {"spec": {"priorityClassName": None}}),
        fails="innocent first saw critical first",
    ),
    Defect(
        "EVI-9",
        "the second victim is chosen before the first has ended",
        seen("Event second.*", _five_minutes_earlier),
        fails="second was chosen ... before first had ended",
    ),
    Defect(
        "EVI-10",
        "an evicted pod is deleted",
        seen("Pod hog", _deleted_once_evicted),
        fails='deletionTimestamp=absent ... saw ... deletionTimestamp="',
    ),
    Defect(
        "EVI-11",
        "the event does not name the starved resource",
        seen("Event hog.*", {"metadata": {"annotations": {"starved_resource": None}}}),
        fails="the resource, container and pod ... saw [None, 'main'",
    ),
    Defect(
        "EVI-12",
        "a hard eviction waits out the grace period",
        seen("Event stubborn.*", _five_minutes_earlier),
        fails="the pod was given 30",
    ),
    Defect(
        "EVI-13",
        "a soft threshold evicts before its grace period is over",
        answered(
            "GET nodes/proxy/configz",
            {"kubeletconfig": {"evictionSoftGracePeriod": {"memory.available": "2m"}}},
        ),
        fails="the first eviction came ... into a grace period of 120s",
        test="caps_the_pods_own",
    ),
    Defect(
        "EVI-14",
        "a soft eviction gives every pod the longest grace period",
        sent("POST pods brisk", {"spec": {"terminationGracePeriodSeconds": 300}}),
        fails="brisk was given ... and was due 2s",
    ),
    Defect(
        "EVI-16",
        "a best-effort pod is let in under memory pressure",
        sent("POST pods best-effort", {"spec": {"tolerations": [{"operator": "Exists"}]}}),
        fails="The node had condition: [MemoryPressure] ... saw best-effort is Failed ... low on resource",
        test="only_best_effort",
    ),
    Defect("EVI-18", "the kubelet ignores requests for storage", _NO_REQUESTS, fails="saw within first"),
    Defect("EVI-19", "inode victims go by usage alone", _NO_PRIORITIES, fails="saw in-volume first"),
    Defect(
        "EVI-20",
        "a pod is evicted before dead containers are removed",
        disrupts("resident", after="POST pods driver", reason="TerminationByKubelet"),
        fails="resident is running ... saw resident is",
    ),
    Defect("EVI-21", "PID victims go by usage alone", _NO_PRIORITIES, fails="saw many first"),
    Defect(
        "EVI-24",
        "a memory-backed volume has no size limit",
        sent(
            "POST pods writer", {"spec": {"volumes": [{"name": "scratch", "emptyDir": {"medium": "Memory"}}]}}
        ),
        fails="failed fill-disk:8388608 saw ... done fill-disk:8388608",
        final=True,
    ),
    Defect(
        "EVI-25",
        "a cluster-critical pod is shielded like a node-critical one",
        sent("POST pods cluster-critical", {"spec": {"priorityClassName": "system-node-critical"}}),
        fails="the score of cluster-critical is 1000 saw",
    ),
    Defect(
        "EVI-26",
        "a pod is evicted when its container is killed",
        seen("Pod leaky", _evicted_once_restarted),
        fails="leaky is untouched ... saw leaky is Failed (Evicted)",
    ),
    Defect(
        "EVI-27",
        "a critical pod also displaces a pod that frees nothing",
        disrupts("idle", after="POST pods critical", reason="TerminationByKubelet"),
        fails="idle is running saw",
    ),
    Defect(
        "EVI-30",
        "the deletion goes ahead though the taint is gone",
        instead("PATCH nodes", _cancelled_in_word_only),
        fails="spared is untouched saw spared is disrupted",
    ),
]
