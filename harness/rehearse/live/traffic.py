"""The loads of a live rehearsal. Each runs from before the first step until after the last."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.clock import scaled
from harness.errors import HarnessError, Inconclusive
from harness.kube import Json
from harness.kube.objects import Ref, dig, labels_of, namespace_of
from harness.kube.pods import is_ready
from harness.kube.transport import ignoring
from harness.load.http import url_of
from harness.load.plan import SECONDS_TO_FINISH_A_TASK, LoadPlan, users_for
from harness.load.process import CHILD
from harness.load.run import Load
from harness.providers import RunningCluster
from harness.rehearse.live.kubelets import quoting
from harness.rehearse.live.view import LiveView
from harness.rehearse.live_options import DEFAULT_RATE, Target
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.simulation.connection import Connection
from harness.terminal import progress

# Like a slow client's, each connection is open this long before its request. So every pod has requests under
# way whenever it stops, even at a modest rate, and an abrupt stop cannot pass by luck.
LINGER_SECONDS = 0.5
TIMEOUT_SECONDS = 5
RECOVERY_SECONDS = 30
FEWEST_REQUESTS = 10
_LONGEST_PLAY_SECONDS = 6 * 3600
_EVEN = {"sessionAffinity": "None", "internalTrafficPolicy": "Cluster", "trafficDistribution": None}


@dataclass
class Stream:
    """One load on one Service."""

    target: Target
    rate: int
    locustfile: Path | None = None
    load: Load | None = None
    selector: Json = field(default_factory=dict)
    skews: list[str] = field(default_factory=list)  # what makes the Service favour some pods
    since: float = math.inf  # from when it was seen to work
    lasting: list[float] = field(default_factory=list)  # the ends of the steps after which it still failed

    def __str__(self) -> str:
        return self.locustfile.name if self.locustfile else str(self.target)

    def reaches(self, pod: Json) -> bool:
        home = namespace_of(pod) == self.target.service.namespace
        return home and bool(self.selector) and self.selector.items() <= labels_of(pod).items()


class Traffic:
    def __init__(
        self, plan: RehearsalPlan, connection: Connection, view: LiveView, cluster: RunningCluster
    ) -> None:
        rate = plan.rate or DEFAULT_RATE
        self.streams = [Stream(target, rate) for target in dict.fromkeys(plan.traffic)]
        if plan.locustfile:
            self.streams.append(Stream(plan.traffic[0], rate, plan.locustfile))
        self._connection = connection
        self._view = view
        self._cluster = cluster
        self._stack = ExitStack()

    def start(self) -> None:
        """Start each load whose Service is there by now, and see it answered."""
        for stream in self.streams:
            if not stream.load and (plan := self._plan_for(stream)):
                progress(f"Starting traffic: {stream}")
                if not self._pods_behind(stream):
                    raise Inconclusive(f"{stream.target.service} selects no Ready pod")
                load = Load(self._connection.recorder, plan, wrap=self._cluster.inside_network)
                stream.load = self._stack.enter_context(load)
                if (since := self._await_answers(stream, load)) is None:
                    raise Inconclusive(self._why_unanswered(stream, load))
                stream.since = since

    def await_recovery(self) -> None:
        for stream in self.streams:
            if stream.load and not (self._pods_behind(stream) and self._await_answers(stream, stream.load)):
                stream.lasting.append(self._connection.recorder.now())

    def stop(self) -> None:
        """Return once every request under way has ended."""
        recorder = self._connection.recorder
        began = recorder.now()
        self._stack.close()
        self._connection.read()
        if recorder.now() - began >= SECONDS_TO_FINISH_A_TASK:
            raise Inconclusive(
                "some of Locust's requests never ended, so they were not counted: give each a timeout"
            )

    def abandon(self) -> None:
        self._stack.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)

    def _plan_for(self, stream: Stream) -> LoadPlan | None:
        ref, service = stream.target.service, None
        with ignoring(404):
            service = self._connection.api.get("Service", ref.name, ref.namespace)
        try:
            host = service and url_of(service, stream.target.port)
        except HarnessError:  # a later step gives it that port
            return None
        if not host:
            return None
        stream.selector = dig(service, "spec", "selector") or {}
        stream.skews = [key for key, even in _EVEN.items() if dig(service, "spec", key) != even]
        workloads = sorted(Ref.of(self._view.workload(pod)).name for pod in self._pods_behind(stream))
        plan = LoadPlan(
            CHILD / "http_users.py",
            name=str(stream),
            rate=stream.rate,
            users=users_for(stream.rate, TIMEOUT_SECONDS + LINGER_SECONDS),
            host=host,
            settings={
                "path": stream.target.path,
                "timeout": TIMEOUT_SECONDS,
                "linger": LINGER_SECONDS,
                "eager": True,
            },
            workload=next(iter(workloads), None),
            limit=_LONGEST_PLAY_SECONDS,
            patience=RECOVERY_SECONDS,
        )
        if stream.locustfile:
            return replace(plan, locustfile=stream.locustfile, users=users_for(stream.rate, 2), settings={})
        return plan

    def _pods_behind(self, stream: Stream) -> list[Json]:
        return [pod for pod in self._view.all("Pod") if stream.reaches(pod) and is_ready(pod)]

    def _await_answers(self, stream: Stream, load: Load) -> float | None:
        """When a run of requests began of which none failed. None if no such run comes."""
        now = self._connection.recorder.now
        wanted = FEWEST_REQUESTS if stream.locustfile else max(FEWEST_REQUESTS, stream.rate)
        deadline, failures = now() + scaled(RECOVERY_SECONDS), -1
        while now() < deadline:
            if failures != load.failures:
                since, first, failures = now(), load.requests, load.failures
            elif load.requests - first >= wanted:
                return since
            self._connection.read(0.05)
        return None

    def _why_unanswered(self, stream: Stream, load: Load) -> str:
        errors = [error for second in self._view.seconds[str(stream)] for error in second["errors"]]
        if not errors:
            seconds = scaled(RECOVERY_SECONDS)
            return f"there is too little traffic: {stream} sent {load.requests} requests in {seconds:.0f}s"
        logs = (
            self._view.last_log(pod, pod["spec"]["containers"][0]["name"])
            for pod in self._pods_behind(stream)
        )
        return (
            f"{stream} does not answer well even before a step: {load.failures} of {load.requests} requests "
            f"failed, the last with {errors[-1]['error']}{quoting(next(logs, ''))}"
        )
