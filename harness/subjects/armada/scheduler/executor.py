"""Gives each lease a pod, reports how the pod fares, and removes it."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from harness.history.watcher import Change, Watcher
from harness.kube import Api, ApiError, Json, Unreachable
from harness.kube.nodes import HOSTNAME
from harness.kube.objects import dig, is_terminating, labels_of, name_of, uid_of
from harness.kube.pods import is_finished, node_of, phase_of
from harness.subjects.armada.scheduler.intake import Entry
from harness.subjects.armada.scheduler.ledger import Ledger
from harness.subjects.armada.scheduler.pods import RUN_LABEL, failure_of, hopeless_wait, pod_for
from harness.subjects.armada.scheduler.settings import CLUSTER_ID, POOL, Settings

_STUCK_SECONDS = 30  # past a pod's grace period
_CACHE_SECONDS = 10
_PENDING_SECONDS = 300
_KEEP_FINISHED_SECONDS = 600  # so that logs can be read


@dataclass
class _Pod:
    """The pod of one run."""

    entry: Entry
    created: float = field(default_factory=time.monotonic)
    seen: Json | None = None
    gone: bool = False
    finished: float | None = None
    deletion_requested: bool = False


class Executor:
    """Touches only the pods that it made, which carry `labels`."""

    def __init__(self, api: Api, ledger: Ledger, settings: Settings, labels: dict[str, str]) -> None:
        self._api = api
        self._ledger = ledger
        self._settings = settings
        self._labels = labels
        self._lock = threading.Condition()  # guards what the watchers write
        self._others: dict[str, dict[str, Json]] = {"Node": {}, "Pod": {}}  # by uid
        self._pods: dict[str, _Pod] = {}  # by run
        self._watchers = [
            Watcher(api, api.resource(kind), None, lock=self._lock, deliver=self._see, clock=time.monotonic)
            for kind in self._others
        ]

    def start(self) -> None:
        for watcher in self._watchers:
            watcher.start()

    def stop(self) -> None:
        for watcher in self._watchers:
            watcher.stop()

    def others(self, kind: str) -> list[Json]:
        """The nodes, or the pods that are not this scheduler's."""
        with self._lock:
            return list(self._others[kind].values())

    def reconcile(self, stopping: threading.Event) -> None:
        """One pass. What the API server does not answer is tried again on the next."""
        with self._ledger.lock, self._lock:
            for entry in self._ledger.live.values():
                if entry.holds_lease and entry.runs[-1].id not in self._pods:
                    self._pods[entry.runs[-1].id] = _Pod(entry)
        for run, pod in list(self._pods.items()):
            if stopping.is_set():
                return
            with suppress(ApiError, Unreachable):
                if not self._is_wanted(run, pod):
                    self._remove(run, pod)
                elif pod.seen is None:
                    self._create(run, pod)
                else:
                    self._report(run, pod, pod.seen)

    def _see(self, changes: Sequence[Change]) -> None:
        for change, kind, obj in changes:
            if change == "gap":
                continue
            if kind == "Pod" and self._labels.items() <= labels_of(obj).items():
                if pod := self._pods.get(labels_of(obj).get(RUN_LABEL, "")):
                    pod.seen, pod.gone = obj, change == "deleted"
            elif change == "deleted":
                self._others[kind].pop(uid_of(obj), None)
            else:
                self._others[kind][uid_of(obj)] = obj

    def _is_wanted(self, run: str, pod: _Pod) -> bool:
        with self._ledger.lock:
            return pod.entry.holds_lease and pod.entry.runs[-1].id == run

    def _create(self, run: str, pod: _Pod) -> None:
        name = pod.entry.runs[-1].node
        node = next((labels_of(node) for node in self.others("Node") if name_of(node) == name), {})
        hostname, override = node.get(HOSTNAME, name), self._settings.class_override
        try:
            made = self._api.create(
                pod_for(pod.entry, hostname=hostname, class_override=override, labels=self._labels)
            )
        except ApiError as error:
            # Admission reads classes from a cache, which may lack one that was made a moment ago.
            lagging = "no PriorityClass" in str(error) and time.monotonic() - pod.created < _CACHE_SECONDS
            if lagging or error.status in (409, 429) or error.status >= 500:
                raise
            with self._ledger.lock:
                if self._is_wanted(run, pod):
                    passing = "exceeded quota" in str(error)
                    (self._ledger.return_lease if passing else self._ledger.fail)(pod.entry, str(error))
        else:
            with self._lock:
                pod.seen = pod.seen or made

    def _report(self, run: str, pod: _Pod, seen: Json) -> None:
        if phase_of(seen) == "Failed" and not pod.gone:
            with suppress(ApiError):
                seen = self._api.refresh(seen)  # the watch leaves termination messages out
        with self._ledger.lock:
            if self._is_wanted(run, pod):
                self._report_progress(pod.entry, seen)
                self._report_end(pod, seen)

    def _report_progress(self, entry: Entry, seen: Json) -> None:
        if entry.state == "LEASED":
            self._ledger.advance(entry, "pending", pool=POOL, **_identity(seen))
        if entry.state == "PENDING" and phase_of(seen) in ("Running", "Succeeded"):
            self._ledger.advance(entry, "running", pool=POOL, node_name=node_of(seen), **_identity(seen))

    def _report_end(self, pod: _Pod, seen: Json) -> None:
        ledger, entry = self._ledger, pod.entry
        where: Json = _identity(seen) | {"node_name": node_of(seen)}
        message = dig(seen, "status", "message") or ""
        if pod.gone or (is_terminating(seen) and is_finished(seen)):
            ledger.fail(
                entry, "Pod was unexpectedly deleted", failure_subcategory="externally-deleted", **where
            )
        elif _is_stuck(seen):
            ledger.fail(entry, "pod stuck in terminating phase: its node may be lost", **where)
        elif phase_of(seen) == "Succeeded":
            ledger.advance(entry, "succeeded", cluster_id=CLUSTER_ID)
            pod.finished = time.monotonic()
        elif message.startswith("Pod was rejected"):  # by the kubelet, before it ran
            ledger.return_lease(entry, message)
        elif phase_of(seen) == "Failed":
            ledger.fail(entry, **failure_of(seen), **where)
            pod.finished = time.monotonic()
        elif hopeless := hopeless_wait(seen, time.monotonic() - pod.created):
            ledger.fail(entry, hopeless, **where)
        elif entry.state == "PENDING" and time.monotonic() - pod.created > _PENDING_SECONDS:
            ledger.return_lease(entry, f"pod did not start within {_PENDING_SECONDS}s")

    def _remove(self, run: str, pod: _Pod) -> None:
        if pod.seen is None:  # a create whose answer was lost may have worked
            found = self._api.list("Pod", pod.entry.namespace, labels=f"{RUN_LABEL}={run}")
            pod.seen = found[0] if found else None
        if pod.seen is None or pod.gone:
            with self._lock:
                del self._pods[run]
        elif _is_stuck(pod.seen):
            self._api.delete(pod.seen, grace=0, missing_ok=True)
        elif not pod.deletion_requested and (
            pod.finished is None or time.monotonic() - pod.finished > _KEEP_FINISHED_SECONDS
        ):
            with suppress(ApiError):
                now = datetime.now(UTC).isoformat()
                self._api.patch(pod.seen, {"metadata": {"annotations": {"deletion_requested": now}}})
            self._api.delete(pod.seen, missing_ok=True)
            pod.deletion_requested = True


def _identity(pod: Json) -> Json:
    metadata = pod["metadata"]
    return {
        "cluster_id": CLUSTER_ID,
        "kubernetes_id": metadata["uid"],
        "pod_name": metadata["name"],
        "pod_namespace": metadata["namespace"],
    }


def _is_stuck(pod: Json) -> bool:
    due = pod["metadata"].get("deletionTimestamp")
    return bool(due) and time.time() - datetime.fromisoformat(due).timestamp() > _STUCK_SECONDS
