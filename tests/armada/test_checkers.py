"""The checkers of Armada's events, each seen to pass and to fail."""

import pytest

from harness.checkers import check
from harness.history import History, Record
from harness.subjects.armada.checkers.gangs import ArmadaGangs
from harness.subjects.armada.checkers.jobs import ArmadaLifeCycles, ArmadaVictims
from harness.subjects.armada.checkers.shares import ArmadaShares

FAIR_SHARE = "Preempted by scheduler using fair share preemption - preempting job x"


def notes(job, events, at=0.0, **fields):
    """The first letter of a job is its queue. A job asks for a quarter of `node`."""
    common = {"class": "c", "preemptible": True, "requests": {"memory": "100Mi"}, "reason": FAIR_SHARE}
    body = common | {"job": job, "queue": job[0], "time": at} | fields
    return [Record(at, "note", "armada", body | {"event": event}) for event in events.split()]


def queue(name, factor=1):
    return [Record(0, "note", "armada", {"event": "queue", "queue": name, "factor": factor, "lag": 1})]


def node(name="n", at=0.0, ready="True"):
    status = {"allocatable": {"memory": "600Mi"}, "conditions": [{"type": "Ready", "status": ready}]}
    body = {"metadata": {"name": name, "uid": name, "resourceVersion": str(int(at))}, "status": status}
    return [Record(at, "modified" if at else "listed", "Node", body)]


def verdicts(checker, *groups):
    records = sorted((record for group in groups for record in group), key=lambda record: record.at)
    return [str(finding.verdict) for finding in check(History(records, {}), [checker])]


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        ("leased pending running succeeded", "passed"),
        ("leased succeeded running", "passed"),
        ("preempting leased lease_returned leased preempting preempted failed", "passed"),
        ("reprioritized cancelling cancelled cancelling", "passed"),
        ("leased lease_expired failed", "passed"),
        ("leased preempted", "inconclusive"),
        ("running", "failed"),
        ("succeeded", "failed"),
        ("preempted failed", "failed"),
        ("leased leased", "failed"),
        ("leased preempted queued", "failed"),
        ("leased preempted succeeded", "failed"),
        ("leased preempted failed leased", "failed"),
        ("leased cancelled failed", "failed"),
    ],
)
def test_life_cycles(events, verdict):
    assert verdicts(ArmadaLifeCycles, notes("a1", f"submitted queued {events}")) == [verdict]


@pytest.mark.parametrize(("before", "verdict"), [("leased preempted", "passed"), ("leased", "failed")])
def test_a_failure_that_blames_a_preemption_follows_one(before, verdict):
    events = notes("a1", f"submitted queued {before}"), notes("a1", "failed", preemption=True)

    assert verdicts(ArmadaLifeCycles, *events) == [verdict]


@pytest.mark.parametrize(
    ("preemptible", "verdict"), [(True, "passed"), (False, "failed"), (None, "inconclusive")]
)
def test_victims(preemptible, verdict):
    assert verdicts(ArmadaVictims, notes("a1", "submitted preempted", preemptible=preemptible)) == [verdict]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ({1: "leased", 5: "preempted"}, {1: "leased", 5: "preempted"}, "passed"),
        ({1: "leased", 5: "preempted"}, {1: "leased", 2: "succeeded"}, "passed"),
        ({1: "leased", 5: "cancelled", 20: "cancelling"}, {1: "leased"}, "passed"),
        ({1: "leased"}, {5: "leased"}, "failed"),
        ({1: "leased", 9: "running"}, {}, "failed"),
        ({1: "leased"}, {}, "inconclusive"),
        ({1: "leased", 5: "preempted"}, {1: "leased", 9: "succeeded"}, "failed"),
    ],
)
def test_gangs(first, second, verdict):
    members = {"a1": {0: "submitted"} | first, "a2": {0: "submitted"} | second}
    groups = [
        notes(job, event, at, gang={"id": "g", "size": 2})
        for job in members
        for at, event in members[job].items()
    ]
    assert verdicts(ArmadaGangs, *groups) == [verdict]


def contest(holds, wants):
    """`a` holds so many quarters of a node and `b` wants so many. Then `a` loses a job."""
    return [
        *(notes(f"a{n}", "submitted leased") for n in range(holds)),
        *(notes(f"b{n}", "submitted") for n in range(wants)),
        notes("a0", "preempted failed", 60),
    ]


@pytest.mark.parametrize(
    ("holds", "wants", "factor", "verdict"),
    [
        (3, 4, 1, "passed"),
        (2, 4, 1, "failed"),
        (2, 4, 2, "passed"),
        (4, 1, 1, "passed"),
        (1, 4, 3, "failed"),
        (4, 0, 1, "failed"),
    ],
)
def test_shares(holds, wants, factor, verdict):
    assert verdicts(ArmadaShares, node(), queue("a", factor), queue("b"), *contest(holds, wants)) == [verdict]


def test_a_share_that_others_leave_unused_protects_a_queue():
    assert verdicts(ArmadaShares, node("m"), node(), queue("a"), queue("b"), *contest(5, 2)) == ["failed"]


def test_a_lost_node_shrinks_every_share():
    scene = [node("m"), node(), queue("a"), queue("b"), *contest(3, 8)]
    assert verdicts(ArmadaShares, *scene) == ["failed"]
    assert verdicts(ArmadaShares, *scene, node("m", 59, "Unknown")) == ["passed"]


def test_a_queue_that_is_not_on_record_leaves_shares_unknown():
    assert verdicts(ArmadaShares, node(), queue("a"), *contest(2, 4)) == ["inconclusive"]
