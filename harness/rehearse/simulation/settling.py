"""Running the cluster until its state shows that nothing more will happen. No timer decides that."""

import time
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from harness.clock import scaled
from harness.errors import Inconclusive
from harness.history.indexed import BUDGET
from harness.kube import Json
from harness.kube.objects import (
    Ref,
    condition_of,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    revision_of,
    uid_of,
)
from harness.model.controllers import workload_status
from harness.rehearse.simulation import bookkeeping
from harness.rehearse.simulation.admission import AdmissionRefusal, exceeded_in, refusal_of
from harness.rehearse.simulation.barriers import Barriers
from harness.rehearse.simulation.connection import TIMEOUT_SECONDS, Connection
from harness.rehearse.simulation.kubelets import Kubelets
from harness.rehearse.simulation.queueing import Queues, awaits_volume
from harness.rehearse.simulation.survey import plainly_fits
from harness.rehearse.simulation.volumes import Volumes

MAX_PLAYED = 20_000

_NUDGE = "kube-harness.test/nudge"
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.6
_SECONDS_PER_POD = 0.1


class Wait(NamedTuple):
    what: str
    nudge: Json | None = None  # changing this object ends its controller's back-off


class Settler:
    def __init__(self, connection: Connection, barriers: Barriers, kubelets: Kubelets) -> None:
        self.kubelets = kubelets
        self.barriers = barriers
        self.queues = Queues(connection, barriers, kubelets)
        self.volumes = Volumes(connection)
        self.refusals: dict[Ref, AdmissionRefusal] = {}  # by workload, as of now
        self.delayed: dict[Ref, AdmissionRefusal] = {}  # refused while pods of its own were terminating
        self._connection = connection
        self._view = connection.view
        self._nudges = count(1)
        self._ever_refused: set[Ref] = set()  # such a workload gets a turn only if it would be of use
        self._over_quota: dict[tuple[object, ...], AdmissionRefusal] = {}  # by all that it depends on

    def settle(self, *, last: bool = True) -> None:
        """With `last`, also prove that no watch lags, which costs a listing of every kind."""
        view = self._view
        self._over_quota.clear()
        for _ in self._turns():
            self.await_controllers()
            if self.kubelets.turn():
                continue
            before = view.changes
            if view.unbound:
                self.queues.await_retries()
                self._await_obvious_bindings()
            if last:
                self._connection.recorder.catch_up()
            self._connection.read()
            if view.changes == before:
                view.put_in_order()
                return

    def doubt_refusals(self) -> None:
        """After a change to policies, what was refused may be admitted."""
        self._over_quota.clear()
        self._view.unchecked |= dict.fromkeys(self.refusals)

    def run_on(self) -> None:
        """Let pods start, with no proof that the scheduler has finished."""
        for _ in self._turns():
            self.await_controllers()
            if not self.kubelets.turn():
                return

    def await_controllers(self) -> None:
        """Return when only a kubelet could change anything."""
        for _ in self._turns(at_least=len(self._view.unchecked)):
            self._await_rest()
            if not self.queues.advance(self._await_rest):
                self._view.order_departures()
                self._note_delays()
                return

    def _note_delays(self) -> None:
        """Only at rest, since until then a quota may still be charged for a pod that has gone."""
        stopping = {Ref.of(self._view.workload(pod)) for pod in self._view.terminating.values()}
        self.delayed |= {ref: self.refusals[ref] for ref in sorted(stopping & self.refusals.keys())}

    def _await_rest(self) -> None:
        """Return when all that is left waits for its turn."""
        began, pause, quiet = time.monotonic(), _FIRST_PAUSE_SECONDS, False
        self._connection.read()
        while True:
            looked = time.thread_time()
            self.kubelets.between_turns()
            waits = self._waits(quiet=quiet)
            if (first := next(waits, None)) is None:
                return
            if quiet:
                self._nudge([first, *waits], recount=pause == _LONGEST_PAUSE_SECONDS)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            self._check_timeout(began, first)
            if not quiet:  # looking costs as much as the workload is large, so do not look all the time
                time.sleep(min(3 * (time.thread_time() - looked), 0.2))
            quiet = not self._connection.read(pause)

    def _turns(self, *, at_least: int = 0) -> Iterator[None]:
        turns = most_pods = 0
        while turns <= 100 + 6 * (most_pods + at_least):
            yield
            turns, most_pods = turns + 1, max(most_pods, self._pod_count())
        restless = self._view.step_events.departed[-1:]
        example = f", those of {restless[0][0]} among them" if restless else ""
        raise Inconclusive(f"pods were still being replaced after {turns} rounds{example}")

    def _pod_count(self) -> int:
        return sum(map(len, self._view.pods_in.values()))

    def _check_timeout(self, began: float, wait: Wait) -> None:
        pods, waited = self._pod_count(), time.monotonic() - began
        if pods > 2 * MAX_PLAYED:
            raise Inconclusive(f"the controllers have made more than {2 * MAX_PLAYED:,} pods")
        if waited > (limit := scaled(TIMEOUT_SECONDS + _SECONDS_PER_POD * pods)):
            raise Inconclusive(f"gave up after {limit:.0f}s of waiting for {wait.what}")

    def _waits(self, *, quiet: bool) -> Iterator[Wait]:
        view = self._view
        if behind := view.behind():
            yield Wait(behind)
            return
        if view.quota_changed_in:
            view.unchecked |= {ref: None for ref in self.refusals if ref.namespace in view.quota_changed_in}
            view.quota_changed_in.clear()
        # Claims come first since pods wait for them, and quotas last since they are the dearest to check.
        claims = [ref for ref in view.unchecked if ref.kind == "PersistentVolumeClaim"]
        yield from list(self._checked(claims, quiet=quiet))
        others = [ref for ref in view.unchecked if ref.kind not in ("PersistentVolumeClaim", "ResourceQuota")]
        yield from self._checked(others, quiet=quiet)
        for pod in view.unbound.values():
            if self._awaits_scheduler(pod):
                yield Wait(f"the scheduler to decide on Pod {name_of(pod)}")
                break
        yield from self._checked([ref for ref in view.unchecked if ref.kind == "ResourceQuota"], quiet=quiet)

    def _checked(self, refs: list[Ref], *, quiet: bool) -> Iterator[Wait]:
        for ref in refs:
            obj = self._view.get(ref)
            if obj and (wait := self._wait_for(ref, obj, quiet=quiet)):
                yield wait
            else:
                del self._view.unchecked[ref]

    def _wait_for(self, ref: Ref, obj: Json, *, quiet: bool) -> Wait | None:
        view = self._view
        if ref.kind == BUDGET:
            return None if bookkeeping.budget_is_current(view, obj) else Wait(f"the status of {ref}", obj)
        if ref.kind == "Node":
            return None if bookkeeping.node_is_current(view, obj) else Wait(f"the taints of {ref} to act")
        if ref.kind == "PersistentVolumeClaim":
            return None if self.volumes.attend(obj) else Wait(f"{ref} to be bound")
        if ref.kind == "ResourceQuota":
            return None if bookkeeping.quota_is_current(view, obj) else Wait(f"the usage of {ref}", obj)
        return None if view.owner(obj) else self._wait_for_workload(ref, obj, quiet=quiet)

    def _wait_for_workload(self, ref: Ref, workload: Json, *, quiet: bool) -> Wait | None:
        self.refusals.pop(ref, None)
        self.queues.creators.pop(ref, None)
        status = workload_status(self._view, workload)
        if status.busy:
            return Wait(f"the controller of {ref} to finish", workload)
        for controller, missing in status.lacking:
            held = self.queues.holds_creator(controller)
            worth_asking = (
                ref in self._ever_refused
                if held
                else quiet or uid_of(controller) in self._view.failed_to_create
            )
            refusal = worth_asking and self._refusal(controller, missing)
            if not refusal and held:
                self.queues.creators.setdefault(ref, []).append(controller)
                continue
            if not refusal:
                return Wait(f"{ref} to create a pod", controller)
            if refusal.is_stale(self._view):
                return Wait(f"admission to learn the usage of the quota that refuses the pods of {ref}")
            self._ever_refused.add(ref)
            self.refusals[ref] = refusal
        return None

    def _refusal(self, controller: Json, missing: int) -> AdmissionRefusal | None:
        """A full quota gives the same answer until it, the controller or a policy changes."""
        view = self._view
        quotas = frozenset(map(revision_of, view.all("ResourceQuota", namespace_of(controller))))
        key = uid_of(controller), controller["metadata"]["generation"], missing, quotas
        refusal = self._over_quota.get(key) or refusal_of(self._connection.api, view, controller, missing)
        if refusal and exceeded_in(refusal.message) and not refusal.is_stale(view):
            self._over_quota[key] = refusal
        return refusal

    def _awaits_scheduler(self, pod: Json) -> bool:
        if self.queues.holds(pod):
            return False
        if node := dig(pod, "status", "nominatedNodeName"):
            return not any(map(is_terminating, self._view.pods_on[node].values()))
        return (
            condition_of(pod, "PodScheduled").get("reason") != "Unschedulable"
            or self.queues.is_binding(pod)
            or uid_of(pod) in self.volumes.about_to_bind
            or awaits_volume(pod)
        )

    def _await_obvious_bindings(self) -> None:
        """The scheduler binds in the background, so a binding may land just after the barrier."""
        view, before = self._view, self._view.changes
        for pod in {uid_of(view.workload(pod)): pod for pod in view.unbound.values()}.values():
            if plainly_fits(view, pod):
                what = f"the scheduler to bind Pod {name_of(pod)}, which fits"
                self._connection.until(what, lambda: view.changes != before)
                return

    def _nudge(self, waits: list[Wait], *, recount: bool) -> None:
        """Controllers back off for minutes after a refusal, and overlook some changes until they resync."""
        mark = {"metadata": {"annotations": {_NUDGE: str(next(self._nudges))}}}
        for obj in (wait.nudge for wait in waits if wait.nudge):
            if obj["kind"] != "ResourceQuota":
                self._connection.patch_if_there(obj, mark)
            elif recount:  # a recount while a pod is being admitted would miss that pod
                for ceiling in ("1M", None):
                    self._connection.patch(
                        obj, {"spec": {"hard": {"count/nudges.kube-harness.test": ceiling}}}
                    )
