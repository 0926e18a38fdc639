"""Getting a finished scenario's pods off their nodes, sooner than the namespace controller would."""

from collections.abc import Sequence
from functools import partial

from harness.kube.api import Api
from harness.kube.objects import Json, name_of
from harness.kube.transport import ignoring
from harness.polling import Pace, wait_until

_PACE = Pace(90, 0.05, 0.05)


def empty_namespaces(api: Api, namespaces: Sequence[str]) -> None:
    """The namespaces must be terminating already, so that no controller can replace a pod."""

    def left() -> list[Json]:
        return [pod for namespace in namespaces for pod in _pods_in(api, namespace)]

    def emptied() -> bool:
        pods = left()
        with ignoring(forbidden=True):  # then the namespace controller will get to them
            for pod in pods:
                with ignoring(404):
                    _hurry(api, pod)
            return not pods
        return True

    wait_until(
        emptied, "the test's pods to go", evidence=lambda: f": {', '.join(map(name_of, left()))}", pace=_PACE
    )


def await_namespaces_gone(api: Api, namespaces: Sequence[str]) -> None:
    """For a cluster that lives on, so that the run leaves it as it was found."""
    for name in namespaces:
        wait_until(partial(_is_gone, api, name), f"the namespace {name} to finish terminating", pace=_PACE)


def _is_gone(api: Api, namespace: str) -> bool:
    with ignoring(404, forbidden=True):
        return not api.get("Namespace", namespace)
    return True


def _pods_in(api: Api, namespace: str) -> list[Json]:
    with ignoring(forbidden=True):
        return api.snapshot("Pod", namespace, metadata_only=True)[0]
    return []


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
