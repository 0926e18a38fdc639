import pytest

from harness.errors import HarnessError
from harness.providers.waiting import Pace, wait_until


def test_pauses_double_up_to_the_longest(monkeypatch):
    pauses = []
    monkeypatch.delenv("KUBE_HARNESS_TIME_SCALE", raising=False)
    monkeypatch.setattr("harness.providers.waiting.time.sleep", pauses.append)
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
