import pytest

from harness.errors import HarnessError
from harness.polling import Pace, poll, wait_until


def test_pauses_double_up_to_the_longest(monkeypatch):
    pauses = []
    monkeypatch.delenv("KUBE_HARNESS_TIME_SCALE", raising=False)
    monkeypatch.setattr("time.sleep", pauses.append)
    wait_until(lambda: len(pauses) >= 4, "four pauses", pace=Pace(60, 1, 5))
    assert pauses == [1, 2, 4, 5]


def test_a_time_out_names_what_was_awaited_and_gives_the_evidence():
    with pytest.raises(HarnessError, match="waiting for the nodes; late: worker-1"):
        wait_until(bool, "the nodes", evidence=lambda: "; late: worker-1", pace=Pace(0, 0, 0))


def test_a_check_ends_a_pointless_wait():
    def check():
        raise HarnessError("etcd keeps dying")

    with pytest.raises(HarnessError, match="etcd keeps dying"):
        wait_until(bool, "the nodes", check)


def test_a_poll_that_runs_out_gives_the_last_reading():
    assert poll(lambda: 3, Pace(0), until=lambda reading: reading > 5) == 3


def test_only_the_errors_named_are_retried_and_the_last_is_raised():
    errors = [KeyError(), OSError(), OSError(), OSError()]

    def read():
        raise errors.pop()

    with pytest.raises(OSError):
        poll(read, Pace(0), retry=lambda error: isinstance(error, OSError))
    with pytest.raises(KeyError):
        poll(read, Pace(60, 0, 0), retry=lambda error: isinstance(error, OSError))
