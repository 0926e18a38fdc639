"""Stands in for the kubelets of simulated nodes: it reports on pods, and decides nothing about them."""

import heapq
import math
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.history.watcher import Change, Watcher
from harness.kube import Api, ApiError, Json, Unreachable
from harness.kube.objects import condition_of, is_terminating, name_of, title_of, uid_of
from harness.kube.pods import is_finished, node_of
from harness.kube.stress import STRESS_IMAGE
from harness.providers.sim.life import Life
from harness.providers.sim.nodes import SIMULATOR_READY, healthy_conditions, is_simulated
from harness.providers.sim.script import script_of
from harness.providers.sim.status import gates_open, status_patch
from harness.terminal import progress

_WORKERS = 8
_RETRY_SECONDS = 0.2


class Simulator:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = threading.Condition()
        self._nodes: dict[str, Json] = {}  # by name; all else is by uid
        self._objects: dict[str, Json] = {}
        self._lives: dict[str, Life] = {}
        self._reported: dict[str, object] = {}
        self._due: list[tuple[float, str]] = []

    def run(self) -> None:
        for kind in ("Node", "Pod"):
            resource = self._api.resource(kind)
            Watcher(self._api, resource, None, lock=self._lock, deliver=self._see, clock=time.time).start()
        progress(SIMULATOR_READY)
        with ThreadPoolExecutor(_WORKERS) as workers:
            while True:
                list(workers.map(self._attend, self._wait_for_work()))

    def _see(self, changes: Sequence[Change]) -> None:
        for change, kind, obj in changes:
            if change == "gap":
                continue
            if change == "deleted":
                self._objects.pop(uid_of(obj), None)
            else:
                self._objects[uid_of(obj)] = obj
            if kind == "Node":
                self._see_node(obj, simulated=change != "deleted" and is_simulated(obj))
            self._plan(uid_of(obj), 0)

    def _see_node(self, node: Json, *, simulated: bool) -> None:
        known = self._nodes.pop(name_of(node), None)
        if simulated:
            self._nodes[name_of(node)] = node
        if simulated and not known:  # its pods may have been seen first
            for uid, obj in self._objects.items():
                if node_of(obj) == name_of(node):
                    self._plan(uid, 0)

    def _plan(self, uid: str, moment: float) -> None:
        if moment < math.inf:
            with self._lock:
                heapq.heappush(self._due, (moment, uid))
                self._lock.notify()

    def _wait_for_work(self) -> set[str]:
        with self._lock:
            while not self._due or self._due[0][0] > time.time():
                self._lock.wait(min(self._due[0][0] - time.time(), 3600) if self._due else None)
            uids = set()
            while self._due and self._due[0][0] <= time.time():
                uids.add(heapq.heappop(self._due)[1])
            return uids

    def _attend(self, uid: str) -> None:
        obj = self._objects.get(uid)
        try:
            if obj is None:
                self._lives.pop(uid, None)
                self._reported.pop(uid, None)
            elif obj["kind"] == "Node":
                self._attend_node(obj)
            elif node_of(obj) in self._nodes:
                self._attend_pod(obj)
        except (ApiError, Unreachable) as error:
            if obj and self._objects.get(uid) is obj:
                progress(f"{title_of(obj)}: {error}")
                self._plan(uid, time.time() + _RETRY_SECONDS)

    def _attend_node(self, node: Json) -> None:
        """Bring up a node that a user added. Its resources are never touched."""
        if is_simulated(node) and not condition_of(node, "Ready"):
            self._api.patch(node, {"status": {"conditions": healthy_conditions()}}, subresource="status")

    def _attend_pod(self, pod: Json) -> None:
        if not is_finished(pod):
            self._report(pod)
        elif is_terminating(pod) and pod["metadata"].get("deletionGracePeriodSeconds"):
            self._api.delete(pod, grace=0, missing_ok=True)

    def _report(self, pod: Json) -> None:
        uid = uid_of(pod)
        if uid not in self._lives:
            self._lives[uid] = self._begin(pod)
        life, now = self._lives[uid], time.time()
        if is_terminating(pod):
            life.stop(now, pod["metadata"].get("deletionGracePeriodSeconds") or 0)
        containers = life.containers(now)
        if self._reported.get(uid) != (containers, gates_open(pod)):
            patch = status_patch(pod, containers, now)
            answer = self._api.patch(pod, patch, subresource="status", style="strategic")
            self._reported[uid] = (containers, gates_open(pod))
            with self._lock:  # the next report must build on this one, even if the watch lags
                if self._objects.get(uid) is pod:
                    self._objects[uid] = pod | {"status": answer["status"]}
        self._plan(uid, life.next_change(now))

    def _begin(self, pod: Json) -> Life:
        if any(container.get("image") == STRESS_IMAGE for container in pod["spec"]["containers"]):
            pod = self._api.refresh(pod)  # a watcher leaves arguments out
        scripts = {container["name"]: script_of(container) for container in pod["spec"]["containers"]}
        return Life(scripts, pod["spec"]["restartPolicy"], time.time())


if __name__ == "__main__":
    Simulator(Api(Path(sys.argv[1]))).run()
