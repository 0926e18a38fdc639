"""Public incidents, reduced to manifests. docs/incidents.md links to each. They share one rehearsal."""

import pytest

from tests.rehearse.checks import assert_found, live
from tests.rehearse.manifests import Scene, apart, obj, priority_class, rolling, write

pytestmark = live

LOW, MID, HIGH = ({"priorityClassName": name} for name in ("low", "mid", "high"))
PROFILE = """
version: 1
extends: default
apiServer:
  admission:
    ResourceQuota:
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]
"""


def webhook(scene):
    rule = {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    hook = {
        "name": "pods.example.invalid",
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    hook["clientConfig"] = {"service": {"namespace": scene, "name": "hook"}}
    return obj("MutatingWebhookConfiguration", "injector", webhooks=[hook])


def starting_state():
    floor = {"minReplicas": 1, "maxReplicas": 5}
    floor["scaleTargetRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "gateway"}
    bare_init = {"initContainers": [{"name": "fix-permissions", "image": "example.invalid/init:1"}]}
    extra_label = {"matchLabels": {"app": "store", "role": "server"}}
    on = lambda node: {"nodeSelector": {"kubernetes.io/hostname": node}}  # noqa: E731
    return [
        [
            priority_class("low", 10),
            priority_class("mid", 50),
            priority_class("high", 5000),
            webhook("deadlock"),
        ],
        Scene("cascade").deployment("ingester", 4, "900m"),
        Scene("ranks").deployment("ingester", 2),
        Scene("breach")
        .deployment("quorum", 2, "1500m", LOW)
        .budget("quorum", "quorum", minAvailable=2)
        .deployment("urgent", 0, "1", HIGH),
        Scene("victim")
        .deployment("important", 1, "1", {"priorityClassName": "high"} | on("victim-1"))
        .deployment("minor", 1, "1", LOW | on("victim-1"))
        .deployment("middling", 1, "2", MID | on("victim-2"))
        .budget("minor", "minor", minAvailable=1)
        .budget("middling", "middling", minAvailable=1)
        .deployment("whole", 0, "2", {"priorityClassName": "system-node-critical"}),
        Scene("flat")
        .deployment("api", 2, "900m", LOW)
        .deployment("batch", 2, "900m", LOW)
        .running("api", [1, 1])
        .running("batch", [2, 2]),
        Scene("classless").deployment("web", 1, pod={"priorityClassName": "business"}),
        Scene("single").deployment("web", 1).budget("web", "web", minAvailable=1).running("web", [1]),
        Scene("percent")
        .deployment("gateway")
        .add("HorizontalPodAutoscaler", "gateway", **floor)
        .budget("most", "gateway", minAvailable="80%")
        .running("gateway", [1]),
        Scene("overlap")
        .deployment("dns", 2, pod=apart("dns"))
        .budget("one", "dns", maxUnavailable=1)
        .budget("two", "dns", maxUnavailable=1),
        Scene("unready")
        .deployment("web", 2)
        .budget("web", "web", maxUnavailable=1)
        .running("web", [1, 2], ready=False),
        Scene("unselected")
        .deployment("store", 2)
        .budget("store", "store", minAvailable=1, selector=extra_label),
        Scene("undefaulted").quota("compute", {"requests.cpu": "1"}).deployment("indexer", 1, pod=bare_init),
        Scene("surge").quota("compute", {"requests.cpu": "1"}).deployment("web", 2, "500m"),
        Scene("lingering")
        .quota("compute", {"requests.cpu": "1"})
        .deployment("web", 2, "500m", {"terminationGracePeriodSeconds": 90}, **rolling(0, 1)),
        Scene("critical").deployment("gatekeeper", 1, pod={"priorityClassName": "system-cluster-critical"}),
        Scene("deadlock")
        .deployment("hook", 1)
        .add("Service", "hook", selector={"app": "hook"}, ports=[{"port": 443}]),
    ]


@pytest.fixture(scope="module")
def report(rehearse, control_plane_can_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("incidents")
    (folder / "profile.yaml").write_text(PROFILE)
    default = [priority_class("medium", 1000, globalDefault=True)]
    change = write(folder / "change.yaml", default, Scene("cascade", 0).deployment("tenant", 1, "900m"))
    steps = f"""
        --scale breach/Deployment/urgent=1 --scale victim/Deployment/whole=1 --lose flat-1
        --drain single-1 --drain percent-1 --drain overlap-1 --drain unready-1
        --rollout surge/Deployment/web --rollout lingering/Deployment/web --apply {change}
    """
    return rehearse(
        write(folder / "start.yaml", *starting_state()), "--profile", folder / "profile.yaml", *steps.split()
    )


def found(report, *, inversions=False):
    """The last step's default class outranks the classless pods of every scene."""
    return [each for each in report.findings if inversions or each.kind != "priority-inverted"]


def test_a_default_class_starts_a_cascade(report):
    expected = {
        "preempted Deployment/ingester": [
            "Lost 4 pods",
            "1 to Deployment tenant",
            "3 to its own replacements",
        ],
        "unschedulable Deployment/ingester": ["1 of 4 pods"],
    }
    assert_found(found(report), "cascade", expected)


def test_live_pods_rank_below_their_replacements(report):
    expected = {"priority-inverted Deployment/ingester": ["priority 0", "1000 from PriorityClass medium"]}
    assert_found(found(report, inversions=True), "ranks", expected)


def test_preemption_breaks_a_budget(report):
    expected = {
        "budget-broken PodDisruptionBudget/quorum": ["fell to 1", "minAvailable is 2", "Deployment urgent"],
        "preempted Deployment/quorum": ["Deployment urgent", "PriorityClass high"],
        "unschedulable Deployment/quorum": [],
    }
    assert_found(found(report), "breach", expected)


def test_the_node_with_the_less_important_victim_is_chosen(report):
    expected = {
        "preempted Deployment/middling": ["victim-2"],
        "unschedulable Deployment/middling": [],
        "budget-broken PodDisruptionBudget/middling": [],
    }
    assert_found(found(report), "victim", expected)


def test_equal_priorities_leave_nobody_to_displace(report):
    says = ["2 of 2 pods", "Deployment batch (2 pods, cpu 1800m, priority 10)", "cannot preempt any of them"]
    expected = {"unschedulable Deployment/api": says, "outage Deployment/api": ["All its Ready pods go"]}
    assert_found(found(report), "flat", expected)


def test_a_class_does_not_exist_yet(report):
    assert_found(found(report), "classless", {"create-refused Deployment/web": ["PriorityClass business"]})


def test_one_replica_with_min_available_one(report):
    says = ["PodDisruptionBudget web", "minAvailable is 1", "replicas to 2"]
    assert_found(found(report), "single", {"drain-blocked Deployment/web": says})


def test_a_percentage_rounds_up(report):
    says = ["80% of 1 pod rounds up to 1", "floor of 1", "minReplicas to 5"]
    assert_found(found(report), "percent", {"drain-blocked Deployment/gateway": says})


def test_budgets_overlap(report):
    says = ["PodDisruptionBudget one and PodDisruptionBudget two"]
    assert_found(found(report), "overlap", {"drain-blocked Deployment/dns": says})


def test_unhealthy_pods_block_a_drain(report):
    assert_found(
        found(report), "unready", {"drain-blocked Deployment/web": ["serves nothing", "AlwaysAllow"]}
    )


def test_a_budget_selects_nothing(report):
    says = ["Deployment store", "lack role=server"]
    assert_found(found(report), "unselected", {"budget-ineffective PodDisruptionBudget/store": says})


def test_a_quota_has_no_defaults(report):
    says = ["ResourceQuota compute", "init container fix-permissions states no requests.cpu"]
    assert_found(found(report), "undefaulted", {"create-refused Deployment/indexer": says})


def test_there_is_no_room_to_surge(report):
    says = ["25% of 2 rounds down to 0", "short by requests.cpu 500m", "compute to requests.cpu 1500m"]
    assert_found(found(report), "surge", {"rollout-stuck Deployment/web": says})


def test_terminating_pods_hold_quota(report):
    assert_found(found(report), "lingering", {})
    assert_found(report.warnings, "lingering", {"create-delayed Deployment/web": ["Slow, not stuck", "90s"]})


def test_a_critical_class_needs_its_own_quota(report):
    says = ["system-cluster-critical only where a quota is scoped to it"]
    assert_found(found(report), "critical", {"create-refused Deployment/gatekeeper": says})


def test_a_fail_closed_webhook_guards_its_own_pods(report):
    says = ["MutatingWebhookConfiguration injector", "Exclude Namespace deadlock"]
    assert_found(found(report), "deadlock", {"webhook-deadlock Deployment/hook": says})
