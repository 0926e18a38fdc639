"""The view of a real cluster: without what the provider runs there, and with the times of what happens."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from harness.history import Record
from harness.kube import Api, ApiError, Json
from harness.kube.objects import Ref, controller_of, dig, is_terminating, labels_of, name_of, uid_of
from harness.kube.pods import disruption_of, is_ready, sidecars_of
from harness.kube.resources import WELL_KNOWN
from harness.kube.transport import Unreachable, ignoring
from harness.rehearse.inputs.manifest import WORKLOADS
from harness.rehearse.live.adaptation import IN_USE
from harness.rehearse.live.secrets import Censor, statuses_of
from harness.rehearse.simulation.view import View, is_own
from harness.wording import shorten

_LOG_LINES = 5
_LOG_BYTES = 8192
_LINE_LENGTH = 200


class What(Enum):
    READY = auto()
    STOPPING = auto()  # of a pod that was Ready
    UNREADY = auto()
    CRASHED = auto()
    EVICTED = auto()  # by its kubelet


@dataclass(frozen=True)
class Happening:
    at: float
    what: What
    pod: Json
    workload: Ref
    container: str = ""
    ending: Json | None = None  # the container's `terminated` state
    log: str = ""


class LiveView(View):
    def __init__(self, api: Api, censor: Censor) -> None:
        super().__init__(api.version)
        self.happenings: list[Happening] = []
        self.gone_at: dict[str, float] = {}  # by pod
        self.cut_at: dict[str, float] = {}  # when each node lost its power
        self.specs: dict[str, Json] = {}  # by pod, with the probes and hooks that a history leaves out
        self.seconds: defaultdict[str, list[Json]] = defaultdict(list)  # the notes of each load
        self.complaints: dict[str, str] = {}  # the last warning about each pod
        self._api = api
        self._censor = censor
        self._add_ons: set[str] = set()
        self._endings: set[object] = set()

    def apply(self, record: Record) -> None:
        body = record.body
        if record.kind == "load":
            self.seconds[body["name"]].append(body)
        elif record.kind == "Event" and body.get("type") == "Warning" and body.get("reason") != "BackOff":
            self.complaints[dig(body, "involvedObject", "uid")] = body.get("message", "")
        elif record.is_object and record.kind == "Node" and IN_USE not in labels_of(body):
            return
        elif record.is_object and record.kind in (*WORKLOADS, "ReplicaSet"):
            if record.type == "listed" or dig(controller_of(body), "uid") in self._add_ons:
                self._add_ons.add(uid_of(body))
            if uid_of(body) in self._add_ons:
                return
        super().apply(record)

    def last_log(self, pod: Json, container: str, *, previous: bool = False) -> str:
        path = WELL_KNOWN["Pod"].path(Ref.of(pod).namespace, name_of(pod), "log")
        query = {"container": container, "tailLines": _LOG_LINES, "limitBytes": _LOG_BYTES}
        try:
            text = self._api.text(path, query=query | {"previous": str(previous).lower()}, timeout=10)
        except (ApiError, Unreachable):  # it has not started, or has gone
            return ""
        lines = self._censor.text(text).splitlines()
        return " | ".join(shorten(line.strip(), _LINE_LENGTH) for line in lines if line.strip())

    def _index(self, before: Json | None, obj: Json, *, gone: bool) -> None:
        if obj["kind"] == "Pod" and not is_own(obj):
            if before is None:
                with ignoring(404):
                    self.specs[uid_of(obj)] = self._api.refresh(obj)["spec"]
            if gone:
                self.gone_at[uid_of(obj)] = self.at
            self.happenings += self._changes(before, obj, gone=gone)
        super()._index(before, obj, gone=gone)

    def _changes(self, before: Json | None, pod: Json, *, gone: bool) -> Iterator[Happening]:
        workload, leaving = Ref.of(self.workload(pod)), gone or is_terminating(pod)
        was_ready, ready = bool(before and is_ready(before)), is_ready(pod) and not gone
        if ready != was_ready:
            yield Happening(
                self.at, What.READY if ready else What.STOPPING if leaving else What.UNREADY, pod, workload
            )
        evicted = dig(pod, "status", "reason") == "Evicted"
        if evicted and dig(before, "status", "reason") != "Evicted":
            yield Happening(self.at, What.EVICTED, pod, workload)
        told_to_stop = leaving or evicted or disruption_of(pod)
        for status in statuses_of(pod):
            for state in ("lastState", "state"):
                ending = dig(status, state, "terminated")
                key = uid_of(pod), status["name"], dig(ending, "containerID")
                if not ending or key in self._endings:
                    continue
                self._endings.add(key)
                failed = ending["exitCode"] or _must_run_on(pod, status["name"])
                expected = told_to_stop or _is_spent_sidecar(pod, status["name"])
                if ending.get("reason") == "OOMKilled" or (failed and not expected):
                    log = self.last_log(pod, status["name"], previous=state == "lastState")
                    yield Happening(self.at, What.CRASHED, pod, workload, status["name"], ending, log)


def _must_run_on(pod: Json, container: str) -> bool:
    is_main = any(each["name"] == container for each in pod["spec"]["containers"])
    return pod["spec"]["restartPolicy"] == "Always" if is_main else _is_sidecar(pod, container)


def _is_sidecar(pod: Json, container: str) -> bool:
    return any(each["name"] == container for each in sidecars_of(pod["spec"]))


def _is_spent_sidecar(pod: Json, container: str) -> bool:
    """The kubelet stops a Job's sidecars once its containers have ended."""
    ended = all(dig(each, "state", "terminated") for each in dig(pod, "status", "containerStatuses") or [{}])
    return ended and pod["spec"]["restartPolicy"] != "Always" and _is_sidecar(pod, container)
