"""Stop a run that is doing more harm than was bargained for."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.expect import Condition
from harness.history import Record, State
from harness.kube import Json

_WINDOW_SECONDS = 5
_FEWEST_REQUESTS = 10  # one failure among three is not a rate
_LOOK_SECONDS = 0.05


class Aborted(AssertionError):
    pass


@contextmanager
def abort_when(
    cluster: Cluster, condition: Condition | None = None, *, error_rate: float | None = None
) -> Iterator[None]:
    """Fail the block as soon as the condition holds, or a load's share of failures passes `error_rate`.

    Whatever wait is under way raises, so the faults around it are undone at once.
    """
    __tracebackhide__ = True
    alarm = _Alarm(condition, error_rate)
    recorder, finished = cluster.recorder, threading.Event()
    raised: list[Exception] = []

    def keep_watch() -> None:
        last_look = False
        while not (last_look or raised):
            last_look = finished.wait(_LOOK_SECONDS)
            try:
                if reason := next(
                    filter(None, (alarm.reason(one, cursor.state) for one in cursor.advance())), None
                ):
                    recorder.note("abort", {"reason": reason})
                    raise Aborted(f"aborted at +{recorder.now():.1f}s: {reason}")
            except Exception as error:  # a condition that breaks must stop the run too: nothing guards it now
                raised.append(error)
                recorder.interrupt(error)

    with recorder.follow() as cursor:
        watch = threading.Thread(target=keep_watch, name="abort condition", daemon=True)
        watch.start()
        try:
            yield
        except Exception:
            if not raised:
                raise
        finally:
            finished.set()
            watch.join()
            if raised:
                recorder.interrupt(None)
    if raised:
        raise raised[0]


class _Alarm:
    def __init__(self, condition: Condition | None, error_rate: float | None) -> None:
        if condition is None and error_rate is None:
            raise TypeError("abort_when needs a condition or an error_rate")
        if error_rate is not None and not 0 <= error_rate < 1:
            raise HarnessError(f"an error rate is a share from 0 to below 1, such as 0.2, not {error_rate}")
        self._condition, self._error_rate = condition, error_rate
        self._windows: dict[str, deque[Json]] = defaultdict(lambda: deque(maxlen=_WINDOW_SECONDS))

    def reason(self, record: Record, state: State) -> str | None:
        if self._condition is not None and (seen := self._condition.observe(state)).holds:
            return f"{self._condition.expected} ({seen.saw})"
        if self._error_rate is None or record.kind != "load":
            return None
        window = self._windows[record.body["name"]]
        window.append(record.body)
        requests, failures = (sum(second[key] for second in window) for key in ("requests", "failures"))
        if failures <= self._error_rate * max(requests, _FEWEST_REQUESTS):
            return None
        return (
            f"{failures} of the last {requests} requests of {record.body['name']} failed, "
            f"which is over {100 * self._error_rate:g}%"
        )
