from evidence.defect import Defect
from evidence.proxy import disrupts, revalued, seen, sent
from harness import HIGH, LOW, MEDIUM
from harness.kube import Json
from harness.kube.objects import dig

_CRITICAL = {"spec": {"priorityClassName": "system-cluster-critical"}}
_BUDGET_IGNORED = sent("POST poddisruptionbudgets", {"spec": {"selector": None}})
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def _first_node_only(pod: Json) -> Json:
    (term,) = dig(pod, "spec", "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")
    rules = [rule | {"values": rule["values"][:1]} for rule in term["matchExpressions"]]
    return {
        "spec": {
            "affinity": {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": rules}]}}}
        }
    }


def _nominated_elsewhere(pod: Json) -> Json | None:
    return {"status": {"nominatedNodeName": "elsewhere"}} if dig(pod, "status", "nominatedNodeName") else None


DEFECTS = [
    Defect(
        "PRE-2",
        "the scheduler overlooks the node that has room",
        sent("POST pods urgent", _first_node_only),
        fails="urgent is bound to ... saw urgent is bound to",
    ),
    Defect(
        "PRE-3",
        "a newcomer outranks its equals",
        sent("POST pods peer", _CRITICAL),
        fails="peer is unschedulable ... saw peer is",
    ),
    Defect(
        "PRE-4",
        "the policy Never is ignored",
        sent("POST priorityclasses", {"preemptionPolicy": None}),
        fails="preemptionPolicy=Never ... saw patient is",
    ),
    Defect(
        "PRE-5",
        "the lowest waiting pod is tried first",
        revalued({LOW: HIGH, HIGH: LOW}),
        fails="high is bound ... saw high is unschedulable",
    ),
    Defect(
        "PRE-7",
        "a victim's event does not name the preemptor",
        seen("Event", lambda it: {"message": "Removed"} if it.get("reason") == "Preempted" else None),
        fails="Preempted by pod ... saw Normal Preempted Pod/batch: Removed",
        final=True,
    ),
    Defect(
        "PRE-8",
        "the preemptor is nominated to another node",
        seen("Pod urgent", _nominated_elsewhere),
        fails="saw urgent is nominated to elsewhere",
    ),
    Defect(
        "PRE-9",
        "a victim gets one second of grace",
        sent("POST pods batch", {"spec": {"terminationGracePeriodSeconds": 1}}),
        fails="deletionGracePeriodSeconds=4 ... saw batch has stopped",
    ),
    Defect(
        "PRE-10",
        "a nomination holds against a later, higher pod",
        revalued({HIGH: MEDIUM}),
        fails="later is nominated ... saw later is unschedulable",
    ),
    Defect(
        "PRE-11",
        "lower pods are preempted though that makes no room",
        disrupts("batch", after="POST pods large"),
        fails="batch is untouched ... saw batch is disrupted",
        test="every_lower_pod",
    ),
    Defect(
        "PRE-12",
        "no pod of the lowest priority is spared",
        disrupts("small", after="POST pods urgent"),
        fails="having preempted large saw ... having preempted ... small",
    ),
    Defect(
        "PRE-13",
        "the pods that started first go",
        sent("POST pods newer-*", _CRITICAL),
        fails="saw ... having preempted older-",
    ),
    Defect(
        "PRE-17",
        "budgets do not count in the choice of a node",
        _BUDGET_IGNORED,
        fails="urgent-0 is nominated to ... saw urgent-0 is nominated to",
    ),
    Defect(
        "PRE-18",
        "budgets do not count in the choice of victims",
        _BUDGET_IGNORED,
        fails="saw ... having preempted protected",
    ),
    Defect(
        "PRE-20",
        "an empty selector protects the namespace",
        sent(
            "POST poddisruptionbudgets",
            {"spec": {"selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}},
        ),
        fails="urgent-0 is nominated to ... saw urgent-0 is nominated to",
    ),
    Defect(
        "PRE-21",
        "victims go by quality of service",
        revalued({LOW: MEDIUM, MEDIUM: LOW}),
        fails="saw ... having preempted best-effort",
    ),
    Defect(
        "PRE-22",
        "the preemptor's spread rule is ignored",
        sent("POST pods urgent", {"spec": {"topologySpreadConstraints": None}}),
        fails="having preempted low-10, low-20 saw urgent is bound ... having preempted low-10,",
    ),
    Defect(
        "PRE-23",
        "a replacement does not preempt",
        sent(
            "POST priorityclasses",
            lambda it: {"preemptionPolicy": "Never"} if it["value"] == MEDIUM else None,
        ),
        fails="one of batch is preempted by web saw",
    ),
]
