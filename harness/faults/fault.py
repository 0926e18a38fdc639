"""What every fault is made of: say what it needs, save the undo, strike, confirm, and heal."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import update_wrapper
from typing import Any, ClassVar, Literal, NamedTuple, ParamSpec, Protocol, cast

from harness import hooks
from harness.capability import Capability
from harness.clock import scaled
from harness.cluster import Cluster, Namespace
from harness.cluster.kubelet import poll
from harness.errors import HarnessError, Inconclusive
from harness.expect import Condition, ExpectationFailed
from harness.expect.watcher import ConditionWatcher
from harness.faults.reach import Reach, noting_reach
from harness.kube import ApiError, Json, Unreachable
from harness.undo import UndoStep

P = ParamSpec("P")

# Asks the cluster itself, not the history, and says what is still amiss; None or "" when nothing is.
Probe = Callable[[], str | None]

_SECONDS = 90


class Targets(NamedTuple):
    """What one round of the random mix may strike."""

    cluster: Cluster
    node: Json
    workload: Json
    quota: Json
    pick: int  # chooses among anything else: `pods[pick % len(pods)]`


class _Injects(Protocol[P]):
    def inject(self, cluster: Cluster, /, *arguments: P.args, **options: P.kwargs) -> Iterator[None]: ...


class Fault(ABC):
    """Calling an instance with `inject`'s arguments gives a context manager."""

    name: ClassVar[str]  # in schedules
    needs: ClassVar[Sequence[str]] = ()  # capabilities
    # A round of the random mix has one main fault, and often a lesser one around it.
    mix: ClassVar[Literal["main", "lesser"] | None] = None
    _order: ClassVar[float] = math.inf  # fixed for our own, so that a seed keeps its schedule

    def __init__(self) -> None:
        update_wrapper(self, self.inject)
        self.__name__ = self.name

    def __init_subclass__(cls) -> None:
        if cls.mix not in ("main", "lesser", None):
            raise ValueError(f"`mix` must be 'main', 'lesser' or None, not {cls.mix!r}")
        cls.needs = tuple(map(Capability, cls.needs))

    @abstractmethod
    def inject(self, cluster: Cluster, /, *arguments: Any, **options: Any) -> Iterator[None]:
        """Strike, yield once, and undo."""

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        """How the random mix calls it."""
        return self(at.cluster, at.node)

    def __call__(
        self: _Injects[P], cluster: Cluster, /, *arguments: P.args, **options: P.kwargs
    ) -> AbstractContextManager[None]:
        fault = cast(Fault, self)
        return _in_force(fault, cluster, lambda: contextmanager(fault.inject)(cluster, *arguments, **options))


def blamed(fault: Fault | type[Fault]) -> AbstractContextManager[None]:
    """For a plugin's code. What our own faults raise is about the caller's arguments."""
    plugin = hooks.plugin_of(fault)
    return nullcontext() if plugin == hooks.OURS else hooks.blame(plugin, f"in the fault {fault.name}")


@contextmanager
def _in_force(
    fault: Fault, cluster: Cluster, make: Callable[[], AbstractContextManager[None]]
) -> Iterator[None]:
    """A fault can neither swallow the block's failure nor be blamed for it."""
    __tracebackhide__ = True
    cluster.require(*fault.needs)
    with blamed(fault):
        manager = make()
        manager.__enter__()
    try:
        yield
    except BaseException as failure:
        try:
            with blamed(fault):
                manager.__exit__(type(failure), failure, failure.__traceback__)
        except hooks.PluginCrashed as crash:
            if not isinstance(failure, AssertionError | KeyboardInterrupt):
                raise
            failure.add_note(str(crash))
        raise
    with blamed(fault):
        manager.__exit__(None, None, None)


@contextmanager
def injected(
    cluster: Cluster,
    name: str,
    target: str,
    *,
    undo: Sequence[UndoStep] = (),
    healed: Probe | None = None,
    _reach: Reach | None = None,  # for our own faults
) -> Iterator[None]:
    """The frame around a fault. The block runs only once `undo` is on disk.

    Afterwards it waits for the cluster to heal, even if the block failed, for the next test's sake.
    """
    __tracebackhide__ = True
    note = {"name": name, "target": target}
    ending: Json = {"phase": "end"}
    begun, failure = False, None
    with cluster.recorder.step(f"fault: {name} ({target})"):
        try:
            with cluster.journal.undoing(*undo), noting_reach(cluster, _reach, ending):
                cluster.recorder.note("fault", note | {"phase": "start"})
                begun = True
                try:
                    yield
                except (KeyboardInterrupt, SystemExit, GeneratorExit):
                    raise
                except BaseException as error:  # pytest's fail and skip are not Exceptions
                    failure = error
        except HarnessError as trouble:
            if failure is None:
                raise
            failure.add_note(str(trouble))  # an undo that fails must not hide a broken promise
            raise failure from None
        finally:
            if begun:
                cluster.recorder.note("fault", note | ending)
        amiss = _settle(lambda: _unfinished(cluster, undo) or (healed and healed()))
        if failure:
            raise failure
        if amiss:
            raise ExpectationFailed(f"the cluster heals after the {name}", amiss)


def confirm(cluster: Cluster, effect: Condition | Probe, *, within: float = _SECONDS) -> None:
    """Wait for the sign that a fault has struck. Without it, what the test sees next means nothing."""
    __tracebackhide__ = True
    if isinstance(effect, Condition):
        cluster.recorder.catch_up(own_writes_only=True)
        with cluster.recorder.follow() as cursor:
            watcher = ConditionWatcher(effect, cursor)
            cursor.wait_until(watcher.decided, scaled(within))
        amiss = None if watcher.seen.holds else f"expected {effect.expected}; saw {watcher.seen.saw}"
    else:
        amiss = _settle(effect, within)
    if amiss:
        raise Inconclusive(f"the fault did not take effect: {amiss}")


def hold(cluster: Cluster, seconds: float) -> None:
    """Leave things as they are for so long. Unlike a sleep, it ends at once when the run is aborted."""
    __tracebackhide__ = True
    with cluster.recorder.step(f"hold for {seconds:g}s"), cluster.recorder.follow() as cursor:
        cursor.wait_until(cursor.unread.clear, seconds, at_least_every=seconds)


def own_namespace(cluster: Cluster) -> Namespace:
    """Where faults keep their pods, away from the quotas and webhooks under test."""
    stem = cluster.unique("faults")
    found = (namespace for namespace in cluster.namespaces if namespace.name.startswith(stem))
    return next(found, None) or cluster.namespace("faults")


def _unfinished(cluster: Cluster, undo: Sequence[UndoStep]) -> str | None:
    return next((f"still waiting to {step}" for step in undo if step.is_under_way(cluster.api)), None)


def _settle(probe: Probe, seconds: float = _SECONDS) -> str | None:
    try:
        amiss = poll(probe, until=lambda amiss: not amiss, within=seconds)
    except (ApiError, Unreachable) as error:
        amiss = str(error)
    return f"{amiss}, after {scaled(seconds):g}s" if amiss else None
