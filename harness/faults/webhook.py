"""Faults of any admission webhook, made by editing its configuration, so its own server is left alone.

To confirm, `probe` is sent to `in_namespace` as a dry run. By default it is a pod.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from harness.cluster import Cluster, Namespace
from harness.cluster.manifest_defaults import fitted
from harness.faults.fault import confirm, injected
from harness.faults.reach import Reach
from harness.kube import ApiError
from harness.kube.builders import pod
from harness.kube.objects import Json, name_of
from harness.undo import Patch

POD = pod("probe")


@contextmanager
def diverted(
    cluster: Cluster, name: str, configuration: Json, namespace: Namespace, probe: Json, delay: float | None
) -> Iterator[None]:
    probe = fitted(probe, cluster, namespace.name, dry_run=True)
    webhooks = cluster.api.refresh(configuration)["webhooks"]
    undo = [Patch(configuration["kind"], name_of(configuration), {"webhooks": webhooks})]
    calls, ended = 0, threading.Event()

    def answer(_request: Json) -> Json | None:
        nonlocal calls
        calls += 1
        ended.wait(delay or 0)
        return {"allowed": True} if delay else None

    with cluster.serve_webhook(answer) as client_config, ExitStack() as stack:
        stack.callback(ended.set)

        def is_diverted() -> bool:
            before = calls
            with suppress(ApiError):
                cluster.api.create(probe, dry_run=True)
            return calls > before

        def healed() -> str | None:
            return "the API server still has the faulty configuration" if is_diverted() else None

        probes: int | None = None
        reach = Reach(lambda _: probes is not None and calls > probes, "no request went to the webhook")
        with injected(cluster, name, name_of(configuration), undo=undo, healed=healed, _reach=reach):
            faulty = [one for webhook in webhooks for one in _faulty(webhook, client_config, delay)]
            cluster.api.patch(configuration, {"webhooks": faulty})
            confirm(cluster, lambda: None if is_diverted() else "the webhook is not asked about the probe")
            probes = calls
            yield


def _faulty(webhook: Json, client_config: Json, delay: float | None) -> list[Json]:
    """The stand-in goes before a webhook that would still answer in time, and replaces one that would not."""
    twin = webhook | {"clientConfig": client_config}
    if delay is None or delay >= webhook["timeoutSeconds"]:
        return [twin]
    return [twin | {"name": f"delay.{webhook['name']}"}, webhook]
