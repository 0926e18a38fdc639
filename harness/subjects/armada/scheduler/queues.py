"""The queues, and who may do what on them."""

import hmac
import math
import threading
import time
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import grpc

from harness.subjects.armada.scheduler.model import Queue
from harness.subjects.armada.scheduler.refusal import RequestRefused
from harness.subjects.armada.scheduler.settings import Settings

_EVERYONE = "everyone"  # the group that Armada puts every user in
_UNCODED = ("cancel", "preempt", "reprioritize")  # Armada gives the refusal of these no status of its own


@dataclass(frozen=True)
class Caller:
    name: str
    is_administrator: bool

    def require(self, verb: str, queue: Any = None) -> None:
        if not self.is_administrator and (queue is None or not self._is_granted(verb, queue)):
            where = f" on queue {queue.name}" if queue else ""
            code = grpc.StatusCode.UNKNOWN if verb in _UNCODED else grpc.StatusCode.PERMISSION_DENIED
            raise RequestRefused(f"{self.name} lacks permission {verb}{where}", code)

    def _is_granted(self, verb: str, queue: Any) -> bool:
        if self.name in queue.user_owners or _EVERYONE in queue.group_owners:
            return True
        return any(
            (subject.kind, subject.name) in (("User", self.name), ("Group", _EVERYONE))
            for permission in queue.permissions
            if verb in permission.verbs
            for subject in permission.subjects
        )


class Queues:
    """Holds the API's Queue messages, which are replaced and never changed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._queues: dict[str, Any] = {}
        self._known_from: dict[str, float] = {}
        self._for_rounds: dict[str, Queue] = {}

    def caller(self, context: grpc.ServicerContext) -> Caller:
        offered = dict(context.invocation_metadata()).get("authorization")
        administrator, guest = self._settings.administrator, self._settings.guest
        for known in filter(None, (administrator, guest)):
            if isinstance(offered, str) and hmac.compare_digest(
                offered.encode(), known.authorization.encode()
            ):
                return Caller(known.user or "token", is_administrator=known is administrator)
        if administrator or (guest and offered):
            raise RequestRefused("missing or invalid credentials", grpc.StatusCode.UNAUTHENTICATED)
        return Caller("anonymous", is_administrator=True)

    def put(self, queue: Any) -> None:
        if not queue.name:
            raise RequestRefused("queue name cannot be empty")
        if not 1 <= queue.priority_factor < math.inf:
            raise RequestRefused("priority factor cannot be lower than 1.0, and must be finite")
        period, now = self._settings.queue_cache_seconds, time.monotonic()
        with self._lock:
            self._queues[queue.name] = queue
            self._known_from.setdefault(queue.name, now + (-now % period if period else 0))
            self._for_rounds[queue.name] = Queue(
                queue.name, Fraction(str(queue.priority_factor)), queue.cordoned
            )

    def delete(self, name: str) -> None:
        with self._lock:
            self._queues.pop(name, None)
            self._known_from.pop(name, None)
            self._for_rounds.pop(name, None)

    def get(self, name: str) -> Any:
        if (queue := self._queues.get(name)) is None:
            raise RequestRefused(f'could not find queue "{name}"', grpc.StatusCode.NOT_FOUND)
        return queue

    def cached(self, name: str) -> Any:
        """The queue as calls about jobs see it, or None."""
        with self._lock:
            return self._queues[name] if self._known_from.get(name, math.inf) <= time.monotonic() else None

    def by_name(self) -> list[Any]:
        with self._lock:
            return [self._queues[name] for name in sorted(self._queues)]

    def for_round(self) -> dict[str, Queue]:
        with self._lock:
            return dict(self._for_rounds)
