"""A fault that affected nothing is not survived. Each is tried first with nothing in its reach."""

from collections import namedtuple

import pytest

from harness import HIGH, LOW, deployment, exit_after, faults, gone, has, manifest, pod, quota, unschedulable
from harness.checkers import check
from harness.checkers.faults import Faults
from harness.expect import Expect
from harness.faults.mix import Mix
from harness.faults.schedule import Round
from harness.verdict import worst
from tests.timeline.histories import Script

Stage = namedtuple("Stage", "cluster namespace expect affected")
live, slow = pytest.mark.live, pytest.mark.slow


def judged(*notes):
    script = Script()
    for at, note in enumerate(notes):
        if isinstance(note, str):
            script.note(at, "mix", phase=note)
        else:
            script.note(at, "fault", phase="end", name=note[0], target="n", affected=note[1], reason="empty")
    findings = check(script.history(), [Faults])
    return worst(one.verdict for one in findings) if findings else None


@pytest.mark.parametrize(
    ("notes", "verdict"),
    [
        ([("drain", True)], "passed"),
        ([("drain", False)], "inconclusive"),
        ([("drain", False), ("drain", True)], "passed"),
        ([("drain", False), ("pod kill", True)], "inconclusive"),
        (["start", ("drain", False), ("pod kill", True), "end"], "passed"),
        (["start", ("drain", False), ("pod kill", False), "end"], "inconclusive"),
        (["start", ("drain", True), "end", ("drain", False)], "inconclusive"),
    ],
)
def test_some_fault_of_each_kind_or_of_a_mix_must_affect_something(notes, verdict):
    assert judged(*notes) == verdict


def test_an_older_history_is_not_doubted():
    script = Script()
    script.fault("drain", "worker-1", 1, 2)
    assert check(script.history(), [Faults]) == []


@pytest.fixture
def stage(shared_cluster):
    """Not `cluster`, whose checkers would call these tests inconclusive."""
    with shared_cluster("reach") as cluster:

        def affected():
            notes = [record.body for record in cluster.recorder.history() if record.kind == "fault"]
            return [note["affected"] for note in notes if note["phase"] == "end"]

        yield Stage(cluster, cluster.namespace(), Expect(cluster.recorder), affected)


def strike(fault, *arguments, **options):
    with fault(*arguments, **options):
        pass


@live
@pytest.mark.parametrize(
    "name",
    [
        "drain",
        "taint",
        *(pytest.param(name, marks=slow) for name in ("node_loss", "partition", "kubelet_restart")),
        *(pytest.param(f"{name}_pressure", marks=slow) for name in ("cpu", "memory", "disk", "pid")),
    ],
)
def test_a_node_s_fault_needs_a_live_pod_on_that_node(stage, name):
    cluster, namespace, expect, affected = stage
    node, other = cluster.node(), cluster.node()
    namespace.start(pod("elsewhere", on=other))
    done = namespace.create(pod("done", on=node, does=[exit_after(0)], spec={"restartPolicy": "Never"}))
    expect.eventually(has(done, status={"phase": "Succeeded"}))

    strike(getattr(faults, name), cluster, node)
    (finding,) = check(cluster.recorder.history(), [Faults])
    namespace.start(pod("resident", on=node))
    strike(getattr(faults, name), cluster, node)

    assert (finding.verdict, affected()) == ("inconclusive", [False, True])


@live
@slow
def test_a_no_schedule_taint_needs_a_pod_that_wants_a_node(stage):
    cluster, namespace, expect, affected = stage
    node = cluster.node()
    namespace.start(pod("resident", on=node))

    strike(faults.taint, cluster, node, effect="NoSchedule")
    with faults.taint(cluster, node, effect="NoSchedule"):
        expect.eventually(unschedulable(namespace.create(pod("late", on=node))))

    assert affected() == [False, True]


@live
def test_a_pod_can_be_killed_only_once(stage):
    cluster, namespace, expect, affected = stage
    web = namespace.start(pod("web"))

    strike(faults.pod_kill, cluster, web)
    expect.now(gone(web))
    strike(faults.pod_kill, cluster, web)

    assert affected() == [True, False]


@live
@slow
def test_a_flood_must_compete_for_room(stage):
    cluster, namespace, _, affected = stage
    node = cluster.node(slots=2)

    strike(faults.priority_flood, cluster, pods=3, slots=1, on=node)  # with nobody
    namespace.start(pod("resident", priority=HIGH, slots=1, on=node))
    strike(faults.priority_flood, cluster, pods=1, slots=1, on=node)  # with room for all
    strike(faults.priority_flood, cluster, pods=2, slots=1, on=node, priority=LOW)
    strike(faults.priority_flood, cluster, pods=2, slots=1, on=node, priority=2 * HIGH)

    assert affected() == [False, False, True, True]


@live
def test_a_lower_ceiling_must_bind(stage):
    cluster, namespace, expect, affected = stage
    ceiling = namespace.start(quota("team", {"pods": 10}))

    strike(faults.shrinking_quota, cluster, ceiling, to={"pods": 0})
    with faults.shrinking_quota(cluster, ceiling, to={"pods": 0}):
        expect.retrying("admission refuses", lambda: refuse_pod(namespace, expect))
    expect.retrying("admission accepts", lambda: accept_pod(namespace, expect))
    strike(faults.shrinking_quota, cluster, ceiling, to={"pods": 5})
    strike(faults.shrinking_quota, cluster, ceiling, to={"pods": 1})

    assert affected() == [False, True, False, True]


def refuse_pod(namespace, expect):
    with expect.refused(403, "exceeded quota"):
        namespace.create(pod("probe"), dry_run=True)


def accept_pod(namespace, expect):
    with expect.accepted():
        namespace.create(pod("first", parked=True))


@live
@slow
@pytest.mark.parametrize("name", ["scheduler", "controller_manager", "api_server"])
def test_a_restart_needs_something_for_the_component_to_look_after(stage, name):
    cluster, namespace, _, affected = stage

    strike(getattr(faults, f"{name}_restart"), cluster)
    namespace.start(pod("web"))
    strike(getattr(faults, f"{name}_restart"), cluster)

    assert affected() == [False, True]


@live
@slow
@pytest.mark.parametrize(("name", "options"), [("outage", {}), ("slowness", {"delay": 0.1})])
def test_a_webhook_s_fault_needs_a_request_besides_its_probe(stage, name, options):
    cluster, namespace, _, affected = stage
    hook = {
        "name": "idle.kube-harness.test",
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        ],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
    }
    fault = getattr(faults, f"webhook_{name}")
    with cluster.serve_webhook(lambda _: {"allowed": True}) as client_config:
        kind, hooks = "ValidatingWebhookConfiguration", [hook | {"clientConfig": client_config}]
        made = cluster.create(
            manifest("admissionregistration.k8s.io/v1", kind, cluster.unique("idle"), webhooks=hooks)
        )

        strike(fault, cluster, made, in_namespace=namespace, **options)
        with fault(cluster, made, in_namespace=namespace, **options):
            namespace.create(pod("web"), dry_run=True)

    assert affected() == [False, True]


@live
@slow
def test_the_mix_passes_over_a_node_that_has_no_pod_of_the_workload(stage, tmp_path):
    cluster, namespace, _, affected = stage
    empty, occupied = cluster.node(), cluster.node()
    web, ceiling = namespace.start_all(deployment("web", on=occupied), quota("team", {"pods": 9}))
    mix = Mix(1, 1, tmp_path / "schedule.json", replay=[Round(["drain"], pick=0, seconds=0)])

    mix.play(cluster, nodes=[empty, occupied], workload=web, quota=ceiling)

    assert affected() == [True]
