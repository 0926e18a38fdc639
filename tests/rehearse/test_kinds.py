"""Each kind of finding for each kind of workload, and the healthy twins that must give none."""

import pytest

from tests.rehearse.checks import assert_found, slow
from tests.rehearse.manifests import REQUIRED, ZONE, Scene, apart, claims, obj, priority_class, rolling, write

pytestmark = slow

LOW, HIGH, POLITE = ({"priorityClassName": name} for name in ("low", "high", "polite"))
SHARED = [
    priority_class("low", 10),
    priority_class("high", 1000),
    priority_class("polite", 2000, preemptionPolicy="Never"),
    obj(
        "StorageClass", "zonal", provisioner="example.invalid/disk", volumeBindingMode="WaitForFirstConsumer"
    ),
    obj("Namespace", "secure", labels={"pod-security.kubernetes.io/enforce": "restricted"}),
    obj(
        "ValidatingAdmissionPolicy",
        "needs-team",
        spec={
            "matchConstraints": {
                "resourceRules": [
                    {
                        "apiGroups": [""],
                        "apiVersions": ["v1"],
                        "operations": ["CREATE"],
                        "resources": ["pods"],
                    }
                ]
            },
            "validations": [
                {"expression": "object.metadata.namespace != 'policed'", "message": "name a team"}
            ],
        },
    ),
    obj(
        "ValidatingAdmissionPolicyBinding",
        "needs-team",
        spec={"policyName": "needs-team", "validationActions": ["Deny"]},
    ),
]
HIGH_ONLY = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}
SPREAD = {
    "maxSkew": 1,
    "topologyKey": ZONE,
    "whenUnsatisfiable": "DoNotSchedule",
    "labelSelector": {"matchLabels": {"app": "web"}},
}
BESIDE = {
    "podAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": ZONE}]}
}
PORT = {"containers": [{"name": "main", "image": "x", "ports": [{"containerPort": 80, "hostPort": 80}]}]}
CPU = {"requests.cpu": "1"}


def cron(scene):
    template = scene.template("report", "2", {"restartPolicy": "Never"})
    return scene.add("CronJob", "report", schedule="* * * * *", jobTemplate={"spec": {"template": template}})


# A scene, its steps, and exactly what is found there.
CASES = [
    (
        Scene("huge").deployment("web", 1, "3"),
        "",
        {"unschedulable Deployment/web": ["more than any node", "cpu 2"]},
    ),
    (
        Scene("tainted", taints=[{"key": "gpu", "value": "yes", "effect": "NoSchedule"}]).job("train"),
        "",
        {"unschedulable Job/train": ["toleration for gpu=yes:NoSchedule"]},
    ),
    (
        Scene("selector").pod("lone", pod={"nodeSelector": {"disk": "ssd"}}),
        "",
        {"unschedulable Pod/lone": ["disk=ssd"]},
    ),
    (
        Scene("apart").stateful_set("db", 4, pod=apart("db")),
        "",
        {"unschedulable StatefulSet/db": ["anti-affinity to StatefulSet db", "1 more pod"]},
    ),
    (
        Scene("beside").deployment("web", 1, pod={"affinity": BESIDE}),
        "",
        {"unschedulable Deployment/web": ["app=cache"]},
    ),
    (Scene("ports").deployment("edge", 3, pod=PORT), "", {"unschedulable Deployment/edge": ["host port 80"]}),
    (
        Scene("pinned").pod("a", "1500m", {"nodeName": "pinned-1"}).pod("b", "1", {"nodeName": "pinned-1"}),
        "",
        {"unschedulable Pod/b": ["nodeName", "Pod a"]},
    ),
    (
        Scene("daemon").daemon_set("agent", "1").deployment("web", 2, "1500m", HIGH),
        "",
        {"unschedulable DaemonSet/agent": ["2 of 2", "Deployment web"]},
    ),
    (
        Scene("polite", 1).deployment("batch", 1, "2", LOW).deployment("web", 0, "1", POLITE),
        "--scale polite/deploy/web=1",
        {"unschedulable Deployment/web": ["preemptionPolicy Never"]},
    ),
    (
        Scene("spread").deployment("web", 2, pod={"topologySpreadConstraints": [SPREAD]}),
        "--drain spread-1",
        {"unschedulable Deployment/web": ["maxSkew of 1", "zone-1"]},
    ),
    (
        Scene("zonal").stateful_set("db", 2, pod=apart("db"), **claims(storageClassName="zonal")),
        "--lose zonal-1",
        {"unschedulable StatefulSet/db": ["PersistentVolumeClaim data-db-"]},
    ),
    (
        Scene("scoped")
        .quota("vip", {"pods": "1"}, scopeSelector=HIGH_ONLY)
        .stateful_set("db", 2, pod=HIGH)
        .deployment("web", 2),
        "",
        {"create-refused StatefulSet/db": ["ResourceQuota vip (for PriorityClass In high)", "pods 2"]},
    ),
    (
        Scene("maximum")
        .limits("caps", max={"cpu": "500m"})
        .daemon_set(
            "agent",
            "400m",
            {"initContainers": [{"name": "warm", "image": "x", "resources": {"limits": {"cpu": "1"}}}]},
        ),
        "",
        {"create-refused DaemonSet/agent": ["LimitRange caps", "container warm", "at most 500m"]},
    ),
    (
        Scene("defaulted").limits("usual", default={"cpu": "200m"}).job("etl", "300m"),
        "",
        {"create-refused Job/etl": ["LimitRange usual", "limits.cpu of at least 300m"]},
    ),
    (
        Scene("bare").quota("compute", CPU).pod("big", "2"),
        "",
        {"create-refused Pod/big": ["ResourceQuota compute", "short by requests.cpu 1"]},
    ),
    (
        Scene("storage").quota("disk", {"requests.storage": "1Gi"}).stateful_set("db", 2, **claims()),
        "",
        {"create-refused StatefulSet/db": ["ResourceQuota disk", "data-db-1"]},
    ),
    (
        cron(Scene("cron").quota("compute", CPU)),
        "",
        {"create-refused CronJob/report": ["ResourceQuota compute"]},
    ),
    (
        Scene("secure").deployment("web", 1),
        "",
        {"create-refused Deployment/web": ["restricted", "runAsNonRoot"]},
    ),
    (
        Scene("policed").deployment("web", 1),
        "",
        {"create-refused Deployment/web": ["needs-team", "name a team"]},
    ),
    (
        Scene("full").deployment("web", 2, "1500m"),
        "--rollout full/Deployment/web",
        {"rollout-stuck Deployment/web": ["cpu 1 too little", "maxSurge: 0"]},
    ),
    (
        Scene("crowded").deployment("web", 2, pod=apart("web")),
        "--rollout crowded/Deployment/web",
        {"rollout-stuck Deployment/web": ["anti-affinity"]},
    ),
    (
        Scene("surging").daemon_set("agent", "1500m", **rolling(1, 0, "updateStrategy")),
        "--rollout surging/ds/agent",
        {"rollout-stuck DaemonSet/agent": ["0 of 2"]},
    ),
    (
        Scene("sets").quota("count", {"count/replicasets.apps": "1"}).deployment("web", 1),
        "--rollout sets/Deployment/web",
        {"rollout-stuck Deployment/web": ["count/replicasets.apps"]},
    ),
    (
        Scene("setless").quota("count", {"count/replicasets.apps": "0"}).deployment("web", 3),
        "",
        {"create-refused Deployment/web": ["refuses its ReplicaSet", "to count/replicasets.apps 1."]},
    ),
    (
        Scene("recreate")
        .deployment("web", 2, strategy={"type": "Recreate"})
        .budget("web", "web", minAvailable=1),
        "--rollout recreate/Deployment/web",
        {"budget-broken PodDisruptionBudget/web": ["fell to 0", "rollout"]},
    ),
    (
        Scene("hasty").deployment("web", 4, **rolling(1, 2)).budget("web", "web", maxUnavailable=1),
        "--rollout hasty/Deployment/web",
        {"budget-broken PodDisruptionBudget/web": ["fell to 2", "maxUnavailable: 1"]},
    ),
    (
        Scene("shrunk").deployment("web", 3).budget("web", "web", minAvailable=2),
        "--scale shrunk/Deployment/web=1",
        {"budget-broken PodDisruptionBudget/web": ["scaled down"]},
    ),
    (
        Scene("huddled").deployment("web", 2).running("web", [1, 1]).budget("web", "web", minAvailable=1),
        "--lose huddled-1",
        {
            "budget-broken PodDisruptionBudget/web": ["fell to 0", "Spread"],
            "outage Deployment/web": ["go at once"],
        },
    ),
    (
        Scene("tight").deployment("web", 4, "900m").budget("web", "web", maxUnavailable=1),
        "--drain tight-1",
        {"drain-blocked Deployment/web": ["1 Pending pod", "cordoned"], "unschedulable Deployment/web": []},
    ),
    (
        Scene("ownerless", 1).pod("lone").budget("lone", "lone", maxUnavailable=1),
        "--drain ownerless-1",
        {"drain-blocked Pod/lone": ["no controller"]},
    ),
    (
        Scene("jobbed", 1).job("etl").budget("etl", "etl", maxUnavailable=1),
        "--drain jobbed-1",
        {"drain-blocked Job/etl": ["Job etl has none"]},
    ),
    (Scene("naked", 1).pod("lone"), "--drain naked-1", {"pod-lost Pod/lone": ["nothing replaces it"]}),
    (
        Scene("fragile", 1).job("etl", "2", LOW, backoffLimit=0).deployment("web", 0, "1", HIGH),
        "--scale fragile/Deployment/web=1",
        {"preempted Job/etl": ["Deployment web"], "job-failed Job/etl": ["backoffLimit is 0"]},
    ),
    (
        Scene("chain")
        .deployment("top", 0, "2", HIGH | {"nodeSelector": {ZONE: "zone-1"}})
        .deployment("middle", 1, "2", LOW)
        .deployment("bottom", 1, "2")
        .running("bottom", [2]),
        "--scale chain/Deployment/top=1",
        {
            "preempted Deployment/middle": ["Deployment top"],
            "preempted Deployment/bottom": ["Deployment top -> Deployment middle -> Deployment bottom"],
            "unschedulable Deployment/bottom": [],
        },
    ),
    (
        Scene("typo")
        .deployment("checkout", 2)
        .deployment("other", 1)
        .budget("guard", "chekout", minAvailable=1),
        "",
        {"budget-ineffective PodDisruptionBudget/guard": ["have app=checkout, not app=chekout"]},
    ),
    (
        Scene("growing").deployment("web", 4).budget("web", "web", minAvailable="75%"),
        "--scale growing/Deployment/web=12 --scale growing/Deployment/web=4",
        {},
    ),
    (Scene("asleep").deployment("web", 0).budget("web", "web", maxUnavailable=1), "", {}),
    (Scene("retried").job("etl", parallelism=4, completions=8, backoffLimit=20), "--drain retried-1", {}),
    (
        Scene("sound", 3)
        .deployment("web", 3)
        .budget("web", "web", maxUnavailable=1)
        .stateful_set("db", 3, **claims())
        .budget("db", "db", minAvailable=2)
        .daemon_set("agent")
        .quota("compute", CPU),
        "--rollout sound/Deployment/web --rollout sound/sts/db --rollout sound/ds/agent --drain sound-1 "
        "--scale sound/sts/db=2",
        {},
    ),
    (
        Scene("parallel")
        .stateful_set("db", 3, podManagementPolicy="Parallel")
        .daemon_set("agent", **rolling(1, 0, "updateStrategy")),
        "--rollout parallel/sts/db --rollout parallel/ds/agent --lose parallel-2",
        {},
    ),
]


@pytest.fixture(scope="module")
def report(rehearse, control_plane_can_run, tmp_path_factory):
    start = write(tmp_path_factory.mktemp("kinds") / "start.yaml", SHARED, *(scene for scene, _, _ in CASES))
    return rehearse(start, *(word for _, steps, _ in CASES for word in steps.split()))


@pytest.mark.parametrize(("scene", "expected"), [pytest.param(s, found, id=s.name) for s, _, found in CASES])
def test_exactly_this_is_found(report, scene, expected):
    assert_found(report.findings, scene.name, expected)
