"""A kubelet of Kubernetes 1.31 logs the environment of a container that it cannot start."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.history.redaction import redact_log
from harness.providers.choice import provider_named

BEFORE = 'I1230 06:23:44.100000 20 kubelet.go:2407] "SyncLoop ADD" source="api" pods=["shop/web"]'
AFTER = 'E1230 06:23:44.900000 20 pod_workers.go:1301] "Error syncing pod, skipping"'
CAUSE = 'start failed in pod web_shop(bc01): CreateContainerConfigError: secret "no" not found'


def entry(value):
    """klog quotes a text of one line, and indents a longer one."""
    text = f"container &Container{{Name:main,Env:[]EnvVar{{EnvVar{{Name:PW,Value:{value},}},}},}} {CAUSE}"
    body = "<\n\t" + text.replace("\n", "\n\t") + "\n >" if "\n" in value else f'"{text}"'
    return f'E1230 06:23:44.763999 20 kuberuntime_manager.go:1274] "Unhandled Error" err={body}'


@given(st.lists(st.text("§ ,{}&", max_size=5).map("§{}".format), min_size=1, max_size=4).map("\n".join))
def test_no_line_of_a_value_is_left_wherever_the_tail_begins(value):
    lines = "\n".join([BEFORE, entry(value), BEFORE, entry(value), AFTER]).splitlines()
    for first in range(len(lines)):
        assert "§" not in redact_log("\n".join(lines[first:]))
    whole = redact_log("\n".join(lines))
    assert (whole.count(f"container main {CAUSE}"), whole.count(BEFORE), whole.count(AFTER)) == (2, 2, 1)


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
    assert "container main start failed" in results
    assert "hunter2" not in results
