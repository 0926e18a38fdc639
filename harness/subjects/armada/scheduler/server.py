"""The whole scheduler: API, rounds and executor, from start to stop."""

import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from harness.errors import HarnessError
from harness.kube import Api, Json
from harness.kube.builders import manifest
from harness.kube.transport import ignoring
from harness.polling import Pace, poll
from harness.subjects.armada.scheduler.api import build_server
from harness.subjects.armada.scheduler.executor import Executor
from harness.subjects.armada.scheduler.intake import new_id
from harness.subjects.armada.scheduler.ledger import Ledger
from harness.subjects.armada.scheduler.nodes import pool_of
from harness.subjects.armada.scheduler.queues import Queues
from harness.subjects.armada.scheduler.rounds import run_round, vet
from harness.subjects.armada.scheduler.settings import STOCK_CLASSES, Settings

OWNER_LABEL = "kube-harness.test/armada-scheduler"
_CYCLE_SECONDS = 0.05
_PARTING_GRACE_SECONDS = 5


class Scheduler:
    """Made by `serving`."""

    def __init__(self, api: Api, settings: Settings, labels: dict[str, str]) -> None:
        self.address = ""
        self.ledger = Ledger(settings)
        self.queues = Queues(settings)
        self.executor = Executor(api, self.ledger, settings, labels)
        self.stopping = threading.Event()
        self.crash: str | None = None
        self._round_seconds = settings.round_seconds

    def run(self) -> None:
        next_round = 0.0
        try:
            while not self.stopping.wait(_CYCLE_SECONDS):
                round_is_due = time.monotonic() >= next_round
                if round_is_due:
                    next_round = time.monotonic() + self._round_seconds
                self._decide(round_is_due)
                self.executor.reconcile(self.stopping)
        except Exception:
            self.crash = traceback.format_exc()
            self.stopping.set()

    def _decide(self, round_is_due: bool) -> None:
        with self.ledger.lock:
            waiting = [entry for entry in self.ledger.live.values() if not entry.holds_lease]
            if any(round_is_due or not entry.vetted for entry in waiting):
                nodes = self.executor.others("Node")
                pool = pool_of(nodes, self.executor.others("Pod"))
                vet(self.ledger, nodes, pool)
                if round_is_due:
                    run_round(self.ledger, nodes, pool, self.queues.for_round())


@contextmanager
def serving(
    api: Api, settings: Settings, *, port: int = 0, labels: dict[str, str] | None = None
) -> Iterator[Scheduler]:
    """Serve on loopback. At the end, remove every pod and PriorityClass that the scheduler made."""
    owner = new_id()
    selector = f"{OWNER_LABEL}={owner}"
    labels = {**(labels or {}), OWNER_LABEL: owner}
    scheduler = Scheduler(api, settings, labels)
    server = build_server(scheduler.ledger, scheduler.queues, settings)
    try:
        scheduler.address = f"127.0.0.1:{server.add_insecure_port(f'127.0.0.1:{port}')}"
    except RuntimeError:
        raise HarnessError(f"cannot listen on 127.0.0.1:{port}: is the port in use?") from None
    with ExitStack() as stack:
        server.start()
        stack.callback(server.stop, 0)
        stack.callback(scheduler.executor.stop)
        scheduler.executor.start()
        stack.callback(api.delete_all, "PriorityClass", None, labels=selector)
        _provide_classes(api, settings, labels)
        stack.callback(_remove_pods, api, selector)
        loop = threading.Thread(target=scheduler.run, name="armada rounds", daemon=True)
        loop.start()
        stack.callback(loop.join)
        stack.callback(scheduler.stopping.set)
        stack.callback(server.stop, 0)  # first of all, so that no job is accepted and then dropped
        yield scheduler
    if scheduler.crash:
        raise HarnessError(f"the bundled Armada scheduler crashed:\n{scheduler.crash}")


def _provide_classes(api: Api, settings: Settings, labels: dict[str, str]) -> None:
    """Make the PriorityClasses that pods will name, where the cluster lacks them."""
    names = settings.classes if settings.class_override is None else filter(None, [settings.class_override])
    for name in names:
        value = settings.classes.get(name, STOCK_CLASSES[0]).priority
        with ignoring(409):
            api.create(manifest("scheduling.k8s.io/v1", "PriorityClass", name, labels=labels, value=value))


def _remove_pods(api: Api, selector: str) -> None:
    def remaining() -> list[Json]:
        return api.list("Pod", labels=selector)

    try:
        for pod in remaining():
            grace = min(pod["spec"]["terminationGracePeriodSeconds"], _PARTING_GRACE_SECONDS)
            api.delete(pod, grace=grace, missing_ok=True)
        poll(lambda: not remaining(), Pace(_PARTING_GRACE_SECONDS + 15))
    finally:  # pods on a lost node, or a second Ctrl-C
        for pod in remaining():
            api.delete(pod, grace=0, missing_ok=True)
