"""A healthy control plane must raise no alarm, however much happens to it at once."""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import providers
from harness.checkers.core.live import judge_live
from harness.cluster import open_cluster
from harness.kube import Api, ApiError
from harness.kube.builders import budget, deployment, limit_range, quota
from harness.kube.stress import ready_after, trap_sigterm
from harness.providers import ClusterRequest

pytestmark = [pytest.mark.live, pytest.mark.slow]

SECONDS = 40
PRIORITIES = (10, 10, 20, 100, 1000, 1000)


@pytest.mark.parametrize("version", ["1.31", "1.32", "1.33", "1.34"])
def test_scaling_evicting_and_editing_at_random_breaks_no_promise(tmp_path, version):
    running = providers.start(ClusterRequest(provider="sim", version=version))
    with contextlib.ExitStack() as stack:
        stack.callback(running.down)
        api = stack.enter_context(contextlib.closing(Api(running.kubeconfig)))
        cluster = stack.enter_context(open_cluster(running, api, tmp_path / "churn.jsonl"))
        churn(cluster)
        cluster.recorder.catch_up()
        findings = judge_live(cluster.recorder).findings

    assert [str(finding) for finding in findings if finding.verdict != "passed"] == []
    assert {"preemption", "budgets", "quota", "limit ranges", "priority"} <= {one.kind for one in findings}


def churn(cluster):
    api, namespace = cluster.api, cluster.namespace()
    for slots in (7, 9):
        cluster.node(slots=slots)
    sizes, ceiling = namespace.start_all(
        limit_range("sizes", default_request={"cpu": "10m"}), quota("team", {"pods": 22})
    )
    does = [ready_after(1), trap_sigterm(delay=1)]
    workloads = [
        namespace.create(deployment(f"w{number}", priority=priority, slots=1 + number % 3, does=does))
        for number, priority in enumerate(PRIORITIES)
    ]
    budgets = [namespace.create(budget(workload, max_unavailable=1)) for workload in workloads[:4]]
    deadline = time.monotonic() + SECONDS

    def meddle(seed):
        chance = random.Random(seed)

        def scale():
            api.patch(chance.choice(workloads), {"spec": {"replicas": chance.choice((0, 1, 2, 3, 5))}})

        def remove():
            for pod in api.list("Pod", namespace.name, labels=f"app=w{chance.randrange(4)}")[:3]:
                chance.choice((api.evict, api.evict, api.evict, api.delete))(pod)

        def edit():
            default = {"type": "Container", "defaultRequest": {"cpu": f"{chance.randint(1, 9)}0m"}}
            api.patch(sizes, {"spec": {"limits": [default]}})
            api.patch(ceiling, {"spec": {"hard": {"pods": str(chance.randint(12, 24))}}})
            api.patch(chance.choice(budgets), {"spec": {"maxUnavailable": chance.choice((0, 1, 2, "50%"))}})

        while time.monotonic() < deadline:
            with contextlib.suppress(ApiError):  # budgets refuse, and pods go before they are asked to
                chance.choice((scale, scale, scale, remove, remove, edit))()
            time.sleep(chance.uniform(0, 1))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(meddle, range(3)))
