"""From sending a change to the API server until the wait for it returns, p95, beside tenacity's polling.

Each change comes at a random point of the peer's cycle.
"""

import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from benchmarks.clusters import native_cluster, scenario_on
from benchmarks.measuring import Row, compared
from harness import Expect, has, pod
from harness.kube.api import Api
from harness.kube.objects import labels_of

CHANGES = 60
POLL_SECONDS = 0.5


def measure() -> Row:
    chance = random.Random(0)
    with (
        native_cluster() as running,
        scenario_on(running) as cluster,
        closing(Api(running.kubeconfig)) as somebody_else,
        ThreadPoolExecutor(1) as background,
    ):
        subject = cluster.namespace().create(pod("subject", parked=True))
        expect = Expect(cluster.recorder)
        polling = Retrying(
            retry=retry_if_not_result(bool), wait=wait_fixed(POLL_SECONDS), stop=stop_after_delay(60)
        )

        def change(value: str) -> float:
            time.sleep(chance.uniform(0.1, 0.1 + POLL_SECONDS))  # at any point of the peer's cycle
            sent = time.perf_counter()
            somebody_else.patch(subject, {"metadata": {"labels": {"turn": value}}})
            return sent

        def lateness(wait: Callable[[str], object], value: str) -> float:
            sent = background.submit(change, value)
            wait(value)
            return time.perf_counter() - sent.result()

        def watch(value: str) -> None:
            expect.eventually(has(subject, metadata={"labels": {"turn": value}}))

        def poll(value: str) -> None:
            polling(lambda: labels_of(cluster.api.refresh(subject)).get("turn") == value)

        turns = [(lateness(watch, f"a{turn}"), lateness(poll, f"b{turn}")) for turn in range(CHANGES)]
    sides = list(zip(*turns, strict=True))
    ours, peer = (statistics.quantiles(side, n=20)[-1] for side in sides)
    return compared(ours, peer) | {"medians": compared(*map(statistics.median, sides))}
