import pytest

from harness.checkers import check
from harness.checkers.traffic import Traffic
from harness.verdict import worst
from tests.timeline.histories import Script


def judge(script, change=lambda record: record):
    history = script.history()
    history.records[:] = filter(None, map(change, history.records))
    finding, *passes = check(history, [Traffic])
    assert not passes or finding.remark
    return finding.verdict, "\n".join(finding.explanation)


def steady(**options):
    script = Script()
    script.load("web traffic", 30, workload="web", **options)
    return script


def rewriting(topic, when=lambda at: True, **fields):
    return lambda r: r._replace(body=r.body | fields) if r.kind == topic and when(r.at) else r


def test_a_load_at_its_rate_with_no_loss_passes():
    assert judge(steady())[0] == "passed"


def test_a_lost_request_fails_and_is_set_beside_the_pod_that_stopped():
    script = steady(failing=[7.25])
    script.pod("web-1", stops=7)
    script.pod("batch-1", stops=7.2)
    verdict, text = judge(script)
    assert verdict == "failed"
    assert "lost 1 of 600 requests" in text
    assert "0.25s after web-1 began to stop" in text


@pytest.mark.parametrize("allowed", [None, 2])
def test_losses_within_the_allowance_pass(allowed):
    assert judge(steady(failing=[3, 4]), rewriting("load-run", max_failures=allowed))[0] == "passed"


def test_a_load_whose_requests_all_failed_is_no_pass_even_if_it_may_lose_any_number():
    verdict, text = judge(
        steady(), lambda r: rewriting("load", failures=20)(rewriting("load-run", max_failures=None)(r))
    )
    assert verdict == "inconclusive"
    assert "none of web traffic's 600 requests succeeded" in text


def test_a_load_short_of_its_rate_is_inconclusive():
    verdict, text = judge(steady(), rewriting("load", requests=15))
    assert verdict == "inconclusive"
    assert "15.0 requests a second, of 20" in text


def test_a_loss_outranks_a_low_rate():
    assert judge(steady(failing=[3]), rewriting("load", requests=2))[0] == "failed"


@pytest.mark.parametrize("start", [10, 26])
def test_a_silence_that_could_hide_an_outage_is_inconclusive(start):
    verdict, text = judge(steady(), rewriting("load", lambda at: start < at <= start + 4, requests=0))
    assert verdict == "inconclusive"
    assert "ended for 4.0s" in text


@pytest.mark.parametrize("change", [rewriting("load-run", complete=False), lambda r: r.at < 20 and r])
def test_a_load_that_was_cut_short_is_inconclusive(change):
    assert judge(steady(), change)[0] == "inconclusive"


@pytest.mark.parametrize(("workload", "verdict"), [(None, "passed"), ("web", "inconclusive")])
def test_only_a_load_on_the_api_is_excused_while_the_api_server_is_down(workload, verdict):
    script = Script()
    script.load("load", 30, workload=workload)
    script.fault("API server restart", "kube-apiserver", 10, 20)
    assert judge(script, rewriting("load", lambda at: 10 < at <= 20, requests=1))[0] == verdict


@pytest.mark.parametrize(("failing", "verdict"), [([1.5], "failed"), ([7], "inconclusive")])
def test_a_second_load_of_the_same_name_does_not_hide_the_first_one_s_losses(failing, verdict):
    script = steady(failing=failing)
    script.note(3, "load-run", name="web traffic", phase="start", rate=1, max_failures=None, workload="web")
    assert worst(finding.verdict for finding in check(script.history(), [Traffic])) == verdict
