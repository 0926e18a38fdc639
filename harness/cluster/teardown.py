"""Getting a finished scenario's pods off their nodes, sooner than the namespace controller would."""

import time
from collections.abc import Sequence

from harness.clock import scaled
from harness.errors import HarnessError
from harness.kube.api import Api
from harness.kube.objects import Json, name_of
from harness.kube.transport import ApiError

_SECONDS = 90
_POLL_SECONDS = 0.05


def empty_namespaces(api: Api, namespaces: Sequence[str]) -> None:
    """The namespaces must be terminating already, so that no controller can replace a pod."""
    deadline = time.monotonic() + scaled(_SECONDS)
    while pods := [pod for namespace in namespaces for pod in _pods_in(api, namespace)]:
        if time.monotonic() > deadline:
            names = ", ".join(map(name_of, pods))
            raise HarnessError(f"pods are still there {scaled(_SECONDS):g}s after their test: {names}")
        try:
            for pod in pods:
                _hurry(api, pod)
        except ApiError as error:
            if error.missing_permission:
                return  # the namespace controller will get to them
            if error.status != 404:
                raise
        time.sleep(_POLL_SECONDS)


def await_namespaces_gone(api: Api, namespaces: Sequence[str]) -> None:
    """For a cluster that lives on, so that the run leaves it as it was found."""
    deadline = time.monotonic() + scaled(_SECONDS)
    for name in namespaces:
        try:
            while api.get("Namespace", name):
                if time.monotonic() > deadline:
                    raise HarnessError(
                        f"the namespace {name} is still terminating after {scaled(_SECONDS):g}s"
                    )
                time.sleep(_POLL_SECONDS)
        except ApiError as error:
            if error.status != 404 and not error.missing_permission:
                raise


def _pods_in(api: Api, namespace: str) -> list[Json]:
    try:
        return api.snapshot("Pod", namespace, metadata_only=True)[0]
    except ApiError as error:
        if error.missing_permission:
            return []
        raise


def _hurry(api: Api, pod: Json) -> None:
    grace = pod["metadata"].get("deletionGracePeriodSeconds")
    if grace is None:
        # One second and not zero: forcing would free the pod's room while the kubelet still counts it.
        api.delete(pod, grace=1, missing_ok=True)
    elif grace > 1:
        # No kubelet shortens a grace period that has begun, so this container runs out its time unseen.
        api.delete(pod, grace=0, missing_ok=True)
    if pod["metadata"].get("finalizers"):
        api.patch(pod, {"metadata": {"finalizers": None}})
