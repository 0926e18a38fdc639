import pytest

from harness import (
    ApiError,
    Condition,
    Inconclusive,
    Unsupported,
    containing,
    gone,
    has,
    preempted,
    preempts,
    running,
    scheduled,
    untouched,
)
from harness.expect import Observation

READY = {
    "spec": {"nodeName": "worker-1"},
    "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
}
UNREADY = {"status": {"conditions": []}}
PREEMPTED = {
    "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"},
    "status": {
        "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]
    },
}
REFUSED = {
    "status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "0/2 nodes"}]}
}
A_DAY = 86400  # a wait that does not end early would hang the test


def once_waiting(condition, action):
    """The same condition, with `action` done just after the wait has had its first look."""
    pending = [action]

    def observe(state):
        seen = condition.observe(state)
        while pending:
            pending.pop()()
        return seen

    return Condition(condition.expected, observe)


def test_eventually_sees_a_state_that_lasted_for_one_record(script, expect):
    web = script.pod("web")
    flicker = once_waiting(running(web), lambda: script.change(script.change(web, **READY), **UNREADY))

    state = expect.eventually(flicker, within=A_DAY)

    assert state.current(web)["status"] == READY["status"]


def test_eventually_ends_at_once_when_the_outcome_is_impossible(script, expect):
    web = script.pod("web", status={"phase": "Failed", "reason": "Evicted"})

    with pytest.raises(
        AssertionError, match=r"expected  web is running\nsaw       web is Failed \(Evicted\)"
    ):
        expect.eventually(running(web), within=A_DAY)


def test_a_refusal_ends_only_a_wait_with_no_deadline_of_its_own(expect):
    refused = Condition("it is so", lambda _: Observation(False, "no", patience=0.001))

    with pytest.raises(AssertionError, match="nothing under way"):
        expect.eventually(refused)
    with pytest.raises(AssertionError, match="after waiting"):
        expect.eventually(refused, within=0.01)


def test_the_schedulers_refusal_is_not_final_while_a_pod_is_leaving(script):
    waiting = running(script.pod("urgent", **REFUSED))
    assert waiting.observe(script.recorder.state()).patience

    script.pod("leaving", **PREEMPTED)

    assert waiting.observe(script.recorder.state()).patience is None


def test_a_time_out_across_a_gap_is_inconclusive(script, expect):
    with pytest.raises(Inconclusive, match="may be missing"):
        expect.eventually(once_waiting(running(script.pod("web")), script.gap), within=0.01)


def test_throughout_catches_a_dip_that_has_healed_even_across_a_gap(script, expect):
    web = script.pod("web", **READY)

    with pytest.raises(AssertionError, match="not Ready"), expect.throughout(running(web)):
        script.gap()
        script.change(script.change(web, **UNREADY), **READY)


def test_a_breach_ends_the_waits_inside_throughout_and_no_later_one(script, expect):
    web, slow = script.pod("web", **READY), script.pod("slow")

    with pytest.raises(AssertionError, match="web is running"), expect.throughout(running(web)):
        script.change(web, **UNREADY)
        expect.eventually(running(slow), within=A_DAY)
    with pytest.raises(AssertionError, match="slow is running"):
        expect.eventually(running(slow), within=0.01)


def test_throughout_requires_the_condition_from_the_start(script, expect):
    with pytest.raises(AssertionError, match="unscheduled"), expect.throughout(running(script.pod("web"))):
        pass


def test_in_order_tells_the_right_order_from_the_wrong_one(script, expect):
    first, second, never = script.pod("first"), script.pod("second"), script.pod("never")
    script.change(first, **READY)
    script.change(second, **READY)

    expect.in_order(running(first), running(second))
    with pytest.raises(AssertionError, match=r"saw       first is running at .*, then second is running"):
        expect.in_order(running(second), running(first))
    with pytest.raises(AssertionError, match="never is unscheduled"):
        expect.in_order(running(never), running(first), within=A_DAY)
    with pytest.raises(Inconclusive, match="which came first"):
        expect.in_order(running(first), scheduled(first))


def test_preempts_fails_on_a_wrong_victim_and_on_a_missing_one(script, expect):
    low, high, urgent = script.pod("low", **READY), script.pod("high", **READY), script.pod("urgent")
    script.change(high, **PREEMPTED)
    with pytest.raises(AssertionError, match="having preempted high"):
        expect.eventually(preempts(urgent, low), within=A_DAY)

    script.change(urgent, **READY)

    expect.now(preempts(urgent, high))
    with pytest.raises(AssertionError, match="having preempted high"):
        expect.eventually(preempts(urgent, low, high), within=A_DAY)


def test_a_victim_of_somebody_else_was_not_preempted_by_this_pod(script, expect):
    victim, urgent, other = script.pod("victim", **PREEMPTED), script.pod("urgent"), script.pod("other")
    about = {"kind": "Pod", "uid": "uid-victim", "name": "victim"}
    metadata = {"name": "e", "uid": "e", "namespace": "shop"}
    script.change(
        {"kind": "Event", "metadata": metadata},
        involvedObject=about,
        reason="Preempted",
        message="Preempted by pod uid-other on node worker-1",
    )

    expect.now(preempted(victim, by=other))
    with pytest.raises(AssertionError, match="by pod uid-other"):
        expect.now(preempted(victim, by=urgent))


@pytest.mark.parametrize(
    "condition", [running, untouched, gone, preempted, lambda one: has(one, spec={"x": None})]
)
def test_nothing_holds_of_an_object_that_was_never_seen(expect, condition):
    stranger = {"kind": "Pod", "metadata": {"name": "web", "namespace": "shop", "uid": "unseen"}}

    with pytest.raises(AssertionError):
        expect.now(condition(stranger))


def test_a_pattern_shows_only_the_fields_that_it_names(script, expect):
    web = script.pod("web", **READY)

    expect.now(has(web, status={"conditions": [{"type": containing("Rea")}], "reason": None}))
    with pytest.raises(AssertionError, match=r'status.phase="Failed"\nsaw       status.phase="Running"'):
        expect.now(has(web, status={"phase": "Failed"}))


def test_a_condition_cannot_be_asserted_by_mistake(script):
    with pytest.raises(TypeError, match="pass it to `expect`"):
        assert running(script.pod("web"))


@pytest.mark.parametrize(
    ("error", "saw"),
    [
        (None, "was accepted"),
        (ApiError(422, {"message": "quota"}), "422 quota"),
        (ApiError(403, {"message": "no"}), "403 no"),
    ],
)
def test_refused_wants_the_status_and_the_words(expect, error, saw):
    with pytest.raises(AssertionError, match=saw), expect.refused(403, "quota"):
        if error:
            raise error


def test_a_missing_permission_is_never_taken_for_the_expected_refusal(expect):
    forbidden = ApiError(403, {"message": 'pods is forbidden: User "ci" cannot create resource "pods"'})

    with pytest.raises(ApiError), expect.refused(403):
        raise forbidden


@pytest.mark.parametrize("skip", [Unsupported, pytest.skip.Exception])
def test_a_skip_does_not_hide_a_breach(script, expect, skip):
    web = script.pod("web", **READY)

    with pytest.raises((AssertionError, skip)) as caught, expect.throughout(running(web)):
        script.change(web, **UNREADY)
        raise skip("no kubelet")

    assert caught.type is not skip


def test_a_pod_that_vanished_while_ready_is_not_running(script, expect):
    web = script.pod("web", **READY)
    script.change(web, type="deleted")

    with pytest.raises(AssertionError, match="web is gone"):
        expect.now(running(web))


def test_a_standstill_that_was_only_a_lagging_watch_does_not_end_the_wait(script, expect, monkeypatch):
    web = script.pod("web")
    news = [{"spec": {"nodeName": "worker-1"}}]

    def observe(state):
        pod = state.current(web)
        if "status" in pod:
            return Observation(True, "running")
        if pod["spec"]:
            script.change(web, **READY)
            return Observation(False, "starting")
        return Observation(False, "refused", patience=0.001)

    def catch_up(own_writes_only=False):
        if news and not own_writes_only:
            script.change(web, **news.pop())

    monkeypatch.setattr(script.recorder, "catch_up", catch_up)

    assert "status" in expect.eventually(Condition("web runs", observe)).current(web)
