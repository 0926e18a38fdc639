"""Real kubelets, which go by the clock. A turn only waits for them, and says why where it waits in vain."""

from harness.clock import scaled
from harness.errors import HarnessError, Inconclusive
from harness.kube import Json
from harness.kube.objects import Ref, dig, is_terminating, name_of, uid_of
from harness.kube.pods import containers_of, is_finished, is_ready
from harness.providers import RunningCluster
from harness.rehearse.live.adaptation import IN_USE
from harness.rehearse.live.secrets import statuses_of
from harness.rehearse.live.view import LiveView, What
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.kubelets import Kubelets

PATIENCE_SECONDS = 90  # beyond what a pod's own probes or grace period allow
_MOST_CRASHES = 3  # an application may well crash once or twice while its database starts
_NO_IMAGE = ("ErrImageNeverPull", "InvalidImageName")
_UNCONFIGURED_SECONDS = 20  # a Job may be about to make the Secret that it lacks


class LiveKubelets(Kubelets):
    _view: LiveView

    def __init__(self, connection: Connection, cluster: RunningCluster) -> None:
        super().__init__(connection)
        self.loading = False  # a pod may need one that has yet to be loaded, so none is waited for
        self._cluster = cluster
        self._since: dict[tuple[str, bool], float] = {}  # by pod, and whether it is to stop

    def turn(self) -> bool:
        view, busy = self._view, self._busy()
        if self.loading or not busy:
            return False
        self._since = {key: self._since.get(key, self._connection.recorder.now()) for key in busy}
        # Only we can give a claim its volume.
        while self._busy().keys() >= busy.keys() and not any(
            ref.kind == "PersistentVolumeClaim" for ref in view.unchecked
        ):
            for key, pod in busy.items():
                self._check(view.current(pod) or pod, self._connection.recorder.now() - self._since[key])
            self._connection.read(0.25)
        return True

    def lose(self, node: Json) -> None:
        self._cut_power(node)
        super().lose(node)

    def fail(self, node: Json) -> None:
        self._cut_power(node)
        super().fail(node)

    def add(self, node: Json) -> None:
        self._connection.patch(node, {"metadata": {"labels": {IN_USE: "true"}}})

    def _cut_power(self, node: Json) -> None:
        self._view.cut_at.setdefault(name_of(node), self._connection.recorder.now())
        self._cluster.set_node(name_of(node), running=False)

    def _busy(self) -> dict[tuple[str, bool], Json]:
        return {
            (uid, is_terminating(pod)): pod
            for pods in self._view.pods_on.values()
            for uid, pod in pods.items()
            if (is_terminating(pod) or not (is_ready(pod) or is_finished(pod))) and self._is_attended(pod)
        }

    def _check(self, pod: Json, waited: float) -> None:
        view = self._view
        who = f"Pod {name_of(pod)} of {Ref.of(view.workload(pod))}"
        if is_terminating(pod):
            if waited > pod["metadata"]["deletionGracePeriodSeconds"] + scaled(PATIENCE_SECONDS):
                raise Inconclusive(f"{who} has not stopped after {waited:.0f}s")
            return
        waiting = [each for status in statuses_of(pod) if (each := dig(status, "state", "waiting"))]
        for each in waiting:
            if each.get("reason") in _NO_IMAGE:
                raise HarnessError(
                    f"{who}: {each.get('message')}; name the image exactly as its archive does"
                )
        crashes = [
            each for each in view.happenings if each.what is What.CRASHED and uid_of(each.pod) == uid_of(pod)
        ]
        unconfigured = [each for each in waiting if each.get("reason") == "CreateContainerConfigError"]
        if len(crashes) >= _MOST_CRASHES:
            why = f"has ended {len(crashes)} times, last with {ending_of(crashes[-1].ending or {})}"
            raise Inconclusive(
                f"{who} does not stay Ready: {crashes[-1].container} {why}{quoting(crashes[-1].log)}"
            )
        if _evicted_unready(view, Ref.of(view.workload(pod))) >= _MOST_CRASHES:
            raise Inconclusive(f"{who} replaces {_MOST_CRASHES} that were evicted before they were Ready")
        if unconfigured and waited > scaled(_UNCONFIGURED_SECONDS):
            raise Inconclusive(f"{who} cannot start: {unconfigured[0].get('message')}")
        if waited > _own_delay(view.specs.get(uid_of(pod), {})) + scaled(PATIENCE_SECONDS):
            unready = next((each["name"] for each in statuses_of(pod) if not each["ready"]), "")
            why = view.complaints.get(uid_of(pod), "its kubelet gives no reason").strip()
            raise Inconclusive(
                f"{who} is not Ready after {waited:.0f}s: {why}{quoting(view.last_log(pod, unready))}"
            )


def ending_of(ending: Json) -> str:
    return "an OOM kill" if ending.get("reason") == "OOMKilled" else f"exit status {ending['exitCode']}"


def quoting(log: str) -> str:
    return f". Its last log lines: {log.rstrip('.')}" if log else ""


def _evicted_unready(view: LiveView, workload: Ref) -> int:
    def pods(what: What) -> set[str]:
        return {
            uid_of(each.pod) for each in view.happenings if (each.what, each.workload) == (what, workload)
        }

    return len(pods(What.EVICTED) - pods(What.READY))


def _own_delay(spec: Json) -> int:
    def delay(container: Json) -> int:
        startup = container.get("startupProbe", {})
        waits = (
            dig(container, probe, "initialDelaySeconds") or 0 for probe in ("startupProbe", "readinessProbe")
        )
        return int(sum(waits) + startup.get("periodSeconds", 0) * startup.get("failureThreshold", 0))

    return max(map(delay, containers_of(spec)), default=0)
