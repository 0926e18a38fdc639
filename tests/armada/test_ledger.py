"""Life cycles in the bundled scheduler that need no pod."""

import pytest
from armada_client.armada import event_pb2, job_pb2, submit_pb2

from harness.subjects.armada.client.notes import note_of
from harness.subjects.armada.client.target import Target
from harness.subjects.armada.scheduler.pods import failure_of, hopeless_wait
from harness.subjects.armada.wire import to_json
from tests.armada.paper import container, gang, item, node

PREEMPTIBLE = {"priorityClassName": "armada-preemptible"}


def test_defaults(paper):
    (job,) = paper.submit(
        item({"containers": [container({"cpu": "2"})]}, labels={"k": "x-{JobId}"}, priority=2.5)
    )
    stored = paper.events(job)[0][1].job
    spec = to_json(stored.pod_spec)
    assert (stored.labels["k"], stored.priority) == (f"x-{job}", 3)
    assert (spec["terminationGracePeriodSeconds"], spec["activeDeadlineSeconds"]) == (1, 259200)
    assert spec["containers"][0]["resources"]["limits"] == {
        "cpu": "2",
        "memory": "1Gi",
        "ephemeral-storage": "8Gi",
    }


def test_a_client_id_makes_a_submission_repeatable(paper):
    assert paper.submit(item(clientId="once")) == paper.submit(item(clientId="once"))
    assert len(paper.events()) == 2


def test_a_preemption_of_a_queued_job_is_forgotten(paper):
    (job,) = paper.submit(item(PREEMPTIBLE))
    paper.client.preempt("q", "set", [job])
    paper.round(node("n"))
    paper.client.preempt("q", "set", [job])
    assert paper.kinds(job)[2:] == ["preempting", "leased", "preempting", "preempted", "failed"]
    assert paper.last(job).reason == "Preempted by anonymous"


def test_a_job_of_another_set_is_out_of_reach(paper):
    (job,) = paper.submit(item())
    paper.client.cancel("q", "other", job)
    assert paper.kinds(job) == ["submitted", "queued"]


def test_reprioritizing(paper):
    (job,) = paper.submit(item(priority=1))
    paper.client.reprioritize("q", "set", [job], 1)
    paper.client.reprioritize("q", "set", [], 1e30)
    assert paper.kinds(job)[2:] == ["reprioritizing", "reprioritized"]
    assert paper.last(job).new_priority == 2**32 - 1


def test_a_set_can_be_cancelled_by_state(paper):
    leased, queued = paper.submit(item(), item())
    paper.round(node("n", jobs=1))
    request = submit_pb2.JobSetCancelRequest(queue="q", job_set_id="set", filter={"states": ["QUEUED"]})
    paper.client.call(paper.client.stubs.submit_stub.CancelJobSet, request)
    assert (paper.kinds(leased)[-1], paper.kinds(queued)[-1]) == ("leased", "cancelled")


def test_a_cordoned_queue_starts_nothing(paper):
    (job,) = paper.submit(item())
    paper.client.call(paper.client.stubs.queue_stub.CordonQueue, submit_pb2.QueueCordonRequest(name="q"))
    paper.round(node("n"))
    assert paper.kinds(job)[-1] == "queued"


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ([item({"containers": [container({"cpu": "3"})]})], "insufficient resources available"),
        ([item({"nodeSelector": {"name": "other"}})], "selector, affinity or taints"),
        ([item(annotations=gang(3))] * 3, "2 out of 3 pods schedulable"),
    ],
)
def test_what_could_never_fit_is_rejected(paper, items, reason):
    jobs = paper.submit(*items)
    paper.round(node("n"))
    for job in jobs:
        assert paper.last(job).cause == event_pb2.Rejected
        assert paper.last(job).reason.startswith("pool default:") and reason in paper.last(job).reason


def test_a_cordoned_node_keeps_a_job_waiting_and_a_tainted_one_is_passed_over(paper):
    (job,) = paper.submit(item())
    paper.round(node("m", unschedulable=True), node("n", taints=[{"key": "k", "effect": "NoSchedule"}]))
    assert paper.kinds(job)[-1] == "queued"


def test_a_gang_waits_for_its_members_and_takes_no_more(paper):
    (first,) = paper.submit(item(annotations=gang(2)))
    paper.round(node("n", jobs=9))
    assert paper.kinds(first)[-1] == "queued"
    second, surplus = paper.submit(*[item(annotations=gang(2))] * 2)
    paper.round(node("n", jobs=9))
    (late,) = paper.submit(item(annotations=gang(2)))
    paper.round(node("n", jobs=9))
    assert paper.kinds(first)[-1] == paper.kinds(second)[-1] == "leased"
    assert paper.last(surplus).reason == "cannot submit more jobs to gang than specified"
    assert paper.last(late).reason == "cannot submit to gang that has running jobs"


def test_a_returned_job_tries_four_different_nodes(paper):
    (job,) = paper.submit(item())
    for _ in range(4):
        paper.round(*map(node, "abcde"))
        with paper.ledger.lock:
            paper.ledger.return_lease(paper.ledger.entries[job], "no luck")
    assert [run.node for run in paper.ledger.entries[job].runs] == list("abcd")
    assert "this job will no longer be retried" in paper.last(job).reason


def test_a_failure_names_the_container():
    end = {"exitCode": 137, "reason": "OOMKilled", "message": "{braces}"}
    failure = failure_of({"status": {"containerStatuses": [{"name": "main", "state": {"terminated": end}}]}})
    assert failure["reason"] == "Container main failed with exit code 137 because OOMKilled: {braces}"
    assert failure["cause"] == "OOM"


@pytest.mark.parametrize(
    ("code", "reason", "category"),
    [(137, "OOMKilled", "oom"), (1, "Error", "user_error"), (3, "Error", "uncategorized")],
)
def test_a_failure_has_a_category(code, reason, category):
    status = {"name": "main", "state": {"terminated": {"exitCode": code, "reason": reason}}}

    assert failure_of({"status": {"containerStatuses": [status]}})["failure_category"] == category


def test_an_image_that_cannot_be_pulled_is_given_ninety_seconds():
    waiting = {"reason": "ErrImagePull", "message": "failed to pull and unpack image"}
    pod = {"status": {"containerStatuses": [{"state": {"waiting": waiting}}]}}

    assert hopeless_wait(pod, 89) is None
    assert hopeless_wait(pod, 91) == "ErrImagePull: failed to pull and unpack image"


def test_a_queue_is_active_while_a_job_of_it_holds_a_lease(paper):
    def active():
        answer = paper.client.call(
            paper.client.stubs.job_stub.GetActiveQueues, job_pb2.GetActiveQueuesRequest()
        )
        return {pool: list(found.queues) for pool, found in answer.active_queues_by_pool.items()}

    (job,) = paper.submit(item())
    assert active() == {}
    paper.round(node("n"))
    assert active() == {"default": ["q"]}
    paper.client.cancel("q", "set", job)
    assert active() == {}


def test_a_deleted_queue_starts_nothing(paper):
    (job,) = paper.submit(item())
    paper.client.delete_queue("q")

    paper.round(node("n"))

    assert paper.ledger.entries[job].state == "QUEUED"


def test_the_note_of_a_failure_says_whether_it_blames_a_preemption(paper):
    victim, oversized = paper.submit(item(PREEMPTIBLE), item({"containers": [container({"cpu": "99"})]}))
    paper.round(node("n"))
    paper.client.preempt("q", "set", [victim])

    notes = [note_of("failed", paper.last(job), Target(url=paper.url)) for job in (victim, oversized)]

    assert [note["preemption"] for note in notes] == [True, False]
