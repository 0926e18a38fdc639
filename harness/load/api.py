"""Load on the Kubernetes API: pods that come and go, evictions, and admission."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from harness.cluster import Cluster, Namespace
from harness.cluster.manifest_defaults import fitted
from harness.errors import HarnessError
from harness.kube.objects import Json, dig, merged, name_of, namespace_of, title_of
from harness.load.plan import LoadOptions, LoadPlan, users_for
from harness.load.process import CHILD
from harness.load.run import Load
from harness.undo import DeleteAll

_CHURN_LABEL = "kube-harness.test/churn"


@contextmanager
def churn(
    cluster: Cluster,
    namespace: Namespace,
    pod: Json,
    *more: Json,
    rate: float = 2,
    **options: Unpack[LoadOptions],
) -> Iterator[Load]:
    """Create and delete copies of these pods, in turn. Each user has at most one, and none is left behind.

    A refusal for quota is not a failure.
    """
    mark = secrets.token_hex(3)
    labelled = (merged(one, {"metadata": {"labels": {_CHURN_LABEL: mark}}}) for one in (pod, *more))
    pods = [fitted(one, cluster, namespace.name) for one in labelled]
    options.setdefault("users", users_for(rate, 4))
    options.setdefault("name", "pod churn")
    load = _on_api(cluster, "Churner", rate, {"pods": pods}, options)
    with cluster.journal.undoing(DeleteAll("Pod", namespace.name, f"{_CHURN_LABEL}={mark}")), load:
        yield load


def evictions(cluster: Cluster, workload: Json, *, rate: float = 1, **options: Unpack[LoadOptions]) -> Load:
    """Ask to evict the workload's Ready pods, picked at random. A refusal by a budget is not a failure."""
    if not (labels := dig(workload, "spec", "selector", "matchLabels")) or not namespace_of(workload):
        raise HarnessError(f"{title_of(workload)} must exist and select its pods by matchLabels")
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    options.setdefault("name", f"{name_of(workload)} evictions")
    return _on_api(
        cluster, "Evictor", rate, {"namespace": namespace_of(workload), "labels": selector}, options
    )


def admissions(
    cluster: Cluster,
    namespace: Namespace,
    pod: Json,
    *,
    rate: float = 10,
    resized: bool = False,
    **options: Unpack[LoadOptions],
) -> Load:
    """Send a pod through admission, webhooks included, as dry runs. Any refusal is a failure.

    With `resized`, so is a pod that comes back with the requests that it went in with.
    """
    settings = {"pod": fitted(pod, cluster, namespace.name, dry_run=True), "resized": resized}
    options.setdefault("name", "admissions")
    return _on_api(cluster, "Admitter", rate, settings, options)


def _on_api(cluster: Cluster, user_class: str, rate: float, settings: Json, options: LoadOptions) -> Load:
    options.setdefault("users", users_for(rate, 4))
    options.setdefault("patience", 60)  # above the time-out of one request
    access = {"kubeconfig": str(cluster.running.kubeconfig), "context": cluster.running.context}
    plan = LoadPlan(
        CHILD / "api_users.py", rate=rate, user_classes=[user_class], settings=settings | access, **options
    )
    return Load(cluster.recorder, plan)
