import math

import pytest

from harness.kube import stress
from harness.providers.sim.life import Life
from harness.providers.sim.script import Script, script_of
from harness.providers.sim.status import Container


def life(*actions, restart="Never"):
    return Life({"main": script_of(stress.container_fields(actions))}, restart, started=100)


def at(pod, now):
    return pod.containers(now)["main"]


def test_a_plain_container_is_ready_at_once_and_for_ever():
    assert at(life(), 100) == Container(ready=True)
    assert life().next_change(100) == math.inf


@pytest.mark.parametrize(
    ("actions", "gone_at", "code"),
    [
        ([], 110.25, 143),
        ([stress.trap_sigterm(delay=3, exit_code=7)], 113, 7),
        ([stress.trap_sigterm(delay=60)], 115, 137),
        ([stress.ignore_sigterm()], 115, 137),
    ],
)
def test_termination_is_bounded_by_the_grace_period(actions, gone_at, code):
    pod = life(*actions)
    pod.stop(110, grace=5)
    assert pod.next_change(110) == gone_at
    assert at(pod, gone_at - 0.01).exit_code is None
    assert at(pod, gone_at).exit_code == code


def test_a_second_deletion_only_shortens_the_grace():
    pod = life(stress.ignore_sigterm())
    for grace in (30, 2, 60):
        pod.stop(110, grace)
    assert pod.next_change(110) == 112


def test_readiness_follows_the_declaration():
    assert not at(life(stress.fail_readiness()), 100).ready
    assert [at(life(stress.fail_readiness(after=2)), now).ready for now in (101, 102)] == [True, False]
    assert [at(life(stress.ready_after(2)), now).ready for now in (101, 102)] == [False, True]


@pytest.mark.parametrize(
    ("restart", "code", "ends"),
    [("Never", 1, True), ("OnFailure", 0, True), ("OnFailure", 1, False), ("Always", 0, False)],
)
def test_an_exit_ends_the_container_unless_it_would_be_restarted(restart, code, ends):
    container = at(life(stress.exit_after(1, code=code), restart=restart), 101)
    assert container == Container(ready=False, exit_code=code if ends else None, crash_looping=not ends)


def test_malformed_actions_are_ignored():
    assert script_of({"args": ["exit-after:soon:0", "exit-after:nan:0", "--flag", "work:-1:/x"]}) == Script()
