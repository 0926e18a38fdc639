"""What the shipped stand-ins make, and how findings are worded for them. No cluster is needed."""

import pytest

from harness.errors import HarnessError
from harness.findings import Finding
from harness.patches import Edit, Patch
from harness.rehearse import kinds
from harness.rehearse.gate.tenants import among
from harness.rehearse.inputs.locations import locate
from harness.rehearse.stand_ins.inert import may_affect_pods, may_make_pods
from harness.rehearse.stand_ins.naming import name_resources
from tests.rehearse.manifests import obj, write
from tests.rehearse.stand_ins.resources import (
    by_name,
    deployment,
    dumped,
    kafka,
    made,
    played,
    pods,
    resource,
)

INJECT = "sidecar.istio.io/inject"
ENABLED = {"istio-injection": "enabled"}
DEFAULTS = {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "2000m", "memory": "1024Mi"}}
ROLLOUT = resource("Rollout", "web", replicas=2, strategy={"canary": {}}, **pods("web"))


@pytest.mark.parametrize(
    ("spec", "minimum"),
    [
        ({"instances": 1}, 1),
        ({"instances": 2}, 1),
        ({"instances": 5}, 4),
        ({"instances": 1, "enablePDB": False}, None),
        ({"instances": 1, "nodeMaintenanceWindow": {"inProgress": True}}, None),
    ],
)
def test_a_database_lets_one_instance_go_and_never_the_last(tmp_path, spec, minimum):
    objects = made(tmp_path, [resource("Cluster", "db", **spec)])
    budget = objects.get("PodDisruptionBudget/db-primary")
    assert objects["StatefulSet/db-cnpg"].spec["replicas"] == spec["instances"]
    assert (budget and budget.spec["minAvailable"]) == minimum


def test_a_kafkas_budget_covers_all_pools_and_follows_a_step(tmp_path):
    size = {"requests": {"cpu": "2"}}
    inputs, _ = played(
        write(tmp_path / "in.yaml", kafka(resources=size)), "--scale", "default/kafkanodepools/a=5"
    )
    start, change = by_name(inputs.head), by_name(inputs.script[0][1])
    assert start["StatefulSet/log-b"].spec["template"]["spec"]["containers"][0]["resources"] == size
    assert start["PodDisruptionBudget/log-kafka"].spec["minAvailable"] == 2
    assert change.keys() == {"StatefulSet/log-a", "PodDisruptionBudget/log-kafka"}
    assert change["PodDisruptionBudget/log-kafka"].spec["minAvailable"] == 5
    assert change["StatefulSet/log-a"].spec["template"] == start["StatefulSet/log-a"].spec["template"]


@pytest.mark.parametrize(
    ("metadata", "spec", "bounds"),
    [
        ({}, {}, (1, 100)),
        ({}, {"minReplicaCount": 3, "maxReplicaCount": 7}, (3, 7)),
        ({"annotations": {"autoscaling.keda.sh/paused-replicas": "4"}}, {"minReplicaCount": 9}, (4, 4)),
    ],
)
def test_keda_autoscales_a_rollout(tmp_path, metadata, spec, bounds):
    target = {"kind": "Rollout", "name": "web"}
    scaled = resource("ScaledObject", "web", metadata=metadata, scaleTargetRef=target, **spec)
    autoscaler = made(tmp_path, [scaled, ROLLOUT])["HorizontalPodAutoscaler/keda-hpa-web"].spec
    assert (autoscaler["minReplicas"], autoscaler["maxReplicas"]) == bounds
    assert autoscaler["scaleTargetRef"]["name"] == "web-rollout"


@pytest.mark.parametrize(
    ("namespace", "template", "resources"),
    [
        (ENABLED, {}, DEFAULTS),
        ({"istio.io/rev": "canary"}, {}, DEFAULTS),
        ({}, {"metadata": {"labels": {INJECT: "true"}}}, DEFAULTS),
        (
            ENABLED,
            {"metadata": {"annotations": {"sidecar.istio.io/proxyCPU": "5m"}}},
            {"requests": {"cpu": "5m"}, "limits": {}},
        ),
        ({}, {}, None),
        ({}, {"metadata": {"annotations": {INJECT: "true"}}}, None),
        ({"istio-injection": "disabled"}, {"metadata": {"labels": {INJECT: "true"}}}, None),
        (ENABLED, {"metadata": {"labels": {INJECT: "false"}}}, None),
        (ENABLED, {"metadata": {"annotations": {INJECT: "false"}}}, None),
        (ENABLED, {"hostNetwork": True}, None),
        (ENABLED, {"initContainers": [{"name": "istio-proxy", "image": "proxyv2"}]}, None),
    ],
)
def test_istio_injects(tmp_path, namespace, template, resources):
    objects = made(tmp_path, [obj("Namespace", "default", labels=namespace), deployment("web", **template)])
    containers = objects["Deployment/web"].spec["template"]["spec"]["containers"]
    assert [each["resources"] for each in containers[1:]] == ([resources] if resources else [])


def test_a_step_brings_what_is_made_differently_because_of_it(tmp_path):
    start = [ROLLOUT, resource("Cluster", "db", "other"), deployment("aside", "other")]
    change = [
        obj("Namespace", "default", labels=ENABLED),
        resource("Cluster", "db", "other", enablePDB=False),
    ]
    inputs, _ = played(write(tmp_path / "in.yaml", start), "--apply", write(tmp_path / "change.yaml", change))
    ((_, bundle),) = inputs.script
    assert by_name(bundle).keys() == {"Namespace/default", "Deployment/web-rollout"}
    assert [each.ref.name for each in bundle.withdrawn] == ["db-primary"]


def test_what_a_stand_in_does_not_cover_is_listed(tmp_path):
    orphan = resource(
        "Rollout", "a", strategy={"canary": {}}, workloadRef={"kind": "Deployment", "name": "x"}
    )
    apart = {"antiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {}}}
    objects = [orphan, resource("Rollout", "b", strategy={"canary": apart}, **pods("b"))]
    inputs, report = played(write(tmp_path / "in.yaml", objects))
    assert report.skipped.keys() == {"default/Rollout/a", "antiAffinity of default/Rollout/b"}
    assert [each.ref.name for each in inputs.head.custom] == ["a"]


@pytest.mark.parametrize(
    ("objects", "words", "problem"),
    [
        ([resource("Cluster", "db", instances="three")], [], "in.yaml:1: Cluster db does not suit"),
        ([resource("Prometheus", "p", shards=10**6)], [], "at most 1,000"),
        ([ROLLOUT, deployment("web-rollout")], [], "would make default/Deployment/web-rollout"),
        ([ROLLOUT], ["--scale", "default/Rollout/wbe=2"], "those with a stand-in are: default/Rollout/web"),
    ],
)
def test_bad_input_is_refused(tmp_path, objects, words, problem):
    with pytest.raises(HarnessError, match=problem):
        made(tmp_path, objects, *words)


def test_a_made_field_is_located_in_the_resource(tmp_path):
    workload = made(tmp_path, [resource("Cluster", "db", instances=2)])["StatefulSet/db-cnpg"]
    line = locate(workload, "spec", "replicas").line
    assert (tmp_path / "in.yaml").read_text().splitlines()[line - 1] == "  instances: 2"


def pod(name, labels, owner):
    return dumped(obj("Pod", name, "default", labels, spec=pods(name)["template"]["spec"]), owner, "n1")


@pytest.mark.parametrize("with_resources", [True, False])
def test_a_dump_is_not_counted_twice(tmp_path, with_resources):
    rollout, database = (
        dumped(ROLLOUT | {"metadata": {"name": "web"}}),
        dumped(resource("Cluster", "db", instances=2)),
    )
    prometheus = dumped(resource("Prometheus", "p"))
    replica_set = dumped(obj("ReplicaSet", "web-1", spec={"replicas": 2, **pods("web")}), rollout)
    instance = {"cnpg.io/cluster": "db", "cnpg.io/podRole": "instance"}
    primary = {"minAvailable": 1, "selector": {"matchLabels": {"cnpg.io/instanceRole": "primary"}}}
    dump = [
        *[rollout, database, prometheus] * with_resources,
        replica_set,
        *(pod(f"web-1-{n}", {"app": "web"}, replica_set) for n in (1, 2)),
        *(pod(f"db-{n}", instance, database) for n in (1, 2)),
        dumped(obj("PodDisruptionBudget", "db-primary", spec=primary), database),
        dumped(obj("StatefulSet", "prometheus-p", spec={"replicas": 7, **pods("p")}), prometheus),
    ]
    objects = made(tmp_path, dump)
    tops = {name: each.spec["replicas"] for name, each in objects.items() if "replicas" in each.spec}
    assert tops == {
        "Deployment/web-rollout": 2,
        "ReplicaSet/web-rollout-dumped": 2,
        "ReplicaSet/db-1-operated": 2,
        "StatefulSet/prometheus-p": 7,
    }
    assert objects["ReplicaSet/web-rollout-dumped"].owner["name"] == "web-rollout"
    assert objects["PodDisruptionBudget/db-primary"].spec["selector"] == {"matchLabels": instance}


def test_a_repositorys_resources_replace_their_pods_in_a_cluster(tmp_path):
    database = resource("Cluster", "db", instances=2)
    instance = {"cnpg.io/cluster": "db", "cnpg.io/podRole": "instance"}
    replica_set = dumped(obj("ReplicaSet", "web-1", spec={"replicas": 2, **pods("web")}), ROLLOUT)
    snapshot = [obj("Node", "n1"), obj("Namespace", "default", labels=ENABLED), replica_set]
    snapshot += [pod("db-1", instance, database), pod("web-1-1", {"app": "web"}, replica_set)]
    words = (
        write(tmp_path / "in.yaml", [database, ROLLOUT]),
        "--cluster",
        write(tmp_path / "live.yaml", snapshot),
    )
    inputs, _ = played(*words)
    objects = by_name(among(inputs.cluster, inputs.head))
    assert [name for name, each in objects.items() if "replicas" in each.spec] == [
        "StatefulSet/db-cnpg",
        "Deployment/web-rollout",
    ]
    assert [name for name in objects if name.startswith("Pod/")] == ["Pod/web-1-1"]
    assert objects["StatefulSet/db-cnpg"].spec["template"]["spec"]["containers"][1]["name"] == "istio-proxy"


def test_findings_and_patches_name_what_the_user_wrote(tmp_path):
    scaled = resource("ScaledObject", "app", scaleTargetRef={"name": "app"})
    objects = [
        resource("Cluster", "db", instances=2),
        resource("Prometheus", "p", shards=2),
        scaled,
        deployment("app"),
    ]
    inputs, report = played(write(tmp_path / "in.yaml", objects))
    database, size = "default/StatefulSet/db-cnpg", ("resources", "requests", "cpu")
    edits = [
        Edit(database, ("spec", "replicas"), 3),
        Edit(database, ("spec", "template", "spec", "containers", "postgres", *size), "1"),
        Edit("default/PodDisruptionBudget/db-primary", ("spec", "minAvailable"), 0),
        Edit("default/Deployment/app", ("spec", "replicas"), 4),
    ]
    patches = tuple(Patch("", (each,)) for each in edits)
    report.findings = [
        Finding(
            kinds.PREEMPTED, database, "By StatefulSet prometheus-p.", "Raise replicas.", patches=patches
        ),
        *(
            Finding(kinds.UNSCHEDULABLE, f"default/StatefulSet/prometheus-p{shard}", "", figures={"pods": 1})
            for shard in ("", "-shard-1")
        ),
    ]
    name_resources(report, [inputs.head])
    first, second = report.findings
    assert (first.object, first.cause) == ("default/Cluster/db", "By Prometheus p.")
    assert first.fix == "Raise replicas. In Cluster db, replicas is spec.instances."
    assert [patch.edits[0] for patch in first.patches] == [
        Edit("default/Cluster/db", ("spec", "instances"), 3),
        Edit("default/Cluster/db", ("spec", *size), "1"),
        Edit("default/ScaledObject/app", ("spec", "minReplicaCount"), 4),
    ]
    assert (second.object, second.figures) == ("default/Prometheus/p", {"pods": 2})


@pytest.mark.parametrize(
    ("version", "kind", "makes", "affects"),
    [
        ("kafka.strimzi.io/v1", "KafkaTopic", False, False),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", False, True),
        ("networking.istio.io/v1", "Gateway", False, False),
        ("gateway.networking.k8s.io/v1", "Gateway", True, True),
        ("example.com/v1", "Certificate", True, True),
    ],
)
def test_what_is_not_known_may_make_pods(tmp_path, version, kind, makes, affects):
    unknown = {"apiVersion": version, "kind": kind, "metadata": {"name": "a"}}
    (manifest,) = played(write(tmp_path / "in.yaml", [unknown]))[0].head.custom
    assert (may_make_pods(manifest), may_affect_pods(manifest)) == (makes, affects)
