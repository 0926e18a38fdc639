"""Kubelets quote containers' commands and environments. The wordings are those of 1.31 and 1.34."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.history.kubelet_text import redact_log
from harness.history.redaction import redact
from harness.providers.choice import provider_named

PLAIN = 'I1230 06:23:44.100000 20 kubelet.go:2407] "SyncLoop ADD" source="api" pods=["shop/web"]'
# What comes before a value and after it, and the part of that which must be kept.
QUOTATIONS = [
    (
        "&Container{Name:main,Env:[]EnvVar{EnvVar{Value:",
        ",},},} start failed in pod web: no secret",
        "no secret",
    ),
    ('"Container start failed in pod" container="&Container{Name:main,Args:[', '],}"', "Name:main"),
    ('Readiness probe failed: command timed out: "sh -c ', '" timed out after 1s', "after 1s"),
    ("Exec lifecycle hook ([sh -c ", ']) for Container "main" failed', '"main" failed'),
    ("err=\"command 'sh -c ", "' exited with 1: \"", "exited with 1"),
    ('"ExecSync cmd from runtime service failed" cmd=["sh","', '"]', "service failed"),
    ('execCommand=["sh","', '"] containerName="main"', 'containerName="main"'),
]
values = st.text("§ ,{}&]'\"\n\r\t", max_size=12).map("§{}§".format)


@given(st.sampled_from(QUOTATIONS), values, st.data())
def test_nothing_of_a_value_is_left_wherever_the_log_is_cut(quotation, value, data):
    before, after, kept = quotation
    log = "\n".join([f"E1230 06:23:44.763999 20 log.go:32] {before}{value}{after}", PLAIN] * 2)
    first, last = sorted(data.draw(st.tuples(*[st.integers(0, len(log))] * 2)))

    assert "§" not in redact_log(log[first:last]) + redact_log(log)
    assert (redact_log(log).count(kept), redact_log(log).splitlines().count(PLAIN)) == (2, 2)


@given(st.sampled_from(QUOTATIONS), values)
def test_a_history_has_it_in_no_event_or_status(quotation, value):
    said = {"message": value.join(quotation[:2])}
    event = {"metadata": {}, "source": {"component": "kubelet"}, **said}
    status = {"containerStatuses": [{"state": {"waiting": dict(said)}}]}
    pod = {"kind": "Pod", "metadata": {}, "spec": {"containers": []}, "status": status}

    recorded = str([redact("Event", event), redact("Pod", pod)])

    assert "§" not in recorded
    assert recorded.count(quotation[2]) == 2


@pytest.mark.live
@pytest.mark.slow
def test_the_allure_results_hold_no_environment(pytester):
    if obstacle := provider_named("native").obstacle():
        pytest.skip(obstacle)
    pytester.makepyfile(
        """
        from harness import pod

        def test_fails(cluster, namespace, expect):
            web, missing = pod("web"), {"secretKeyRef": {"name": "none", "key": "key"}}
            environment = [{"name": "A", "value": "hunter" + "2"}, {"name": "B", "valueFrom": missing}]
            web["spec"]["containers"][0]["env"] = environment
            namespace.create(web)

            def logged():
                assert "start failed" in "".join(cluster.running.logs(200).values())

            expect.retrying("the kubelet gives up", logged, within=60)
            assert False
        """
    )
    pytester.runpytest_subprocess(
        "--cluster-provider=native", "--cluster-version=1.31", "--alluredir=results"
    )
    results = "".join(path.read_text() for path in pytester.path.glob("results/*"))
    assert "Name:main,...} start failed" in results
    assert "hunter2" not in results
