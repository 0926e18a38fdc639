"""What a test can expect of a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

from harness.clock import scaled
from harness.errors import Inconclusive
from harness.expect.condition import Condition, Observation
from harness.expect.failure import ExpectationFailed, surroundings
from harness.expect.watcher import ConditionWatcher
from harness.history.record import Record
from harness.history.recorder import Recorder
from harness.history.state import State
from harness.kube.objects import revision_of
from harness.kube.transport import ApiError

T = TypeVar("T")

DEFAULT_SECONDS = 60


@dataclass
class Refusal:
    """Filled in when the `refused` block ends."""

    message: str = ""


class Expect:
    """A broken expectation raises AssertionError; one that a gap in the history hides raises Inconclusive."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def eventually(self, condition: Condition, *, within: float | None = None) -> State:
        """Wait until the condition holds, however briefly, and return that state. The default is 60 seconds.

        The wait ends early once the outcome is impossible. Without `within` it also ends when the cluster
        has said no and nothing is under way that could change its mind.
        """
        __tracebackhide__ = True
        seconds = scaled(DEFAULT_SECONDS if within is None else within)
        with self._recorder.step(f"eventually: {condition.expected}"):
            self._recorder.catch_up(own_writes_only=True)
            with self._recorder.follow() as cursor:
                earlier_gaps = len(cursor.state.gaps)
                watcher = ConditionWatcher(condition, cursor)

                def settled() -> bool:
                    if not watcher.decided() and within is None and watcher.stalled():
                        self._recorder.catch_up()  # the standstill may be only a lagging watch's
                        return watcher.decided() or watcher.stalled()
                    return watcher.decided()

                in_time = cursor.wait_until(settled, seconds)
                if not in_time:
                    self._recorder.catch_up()  # blame the cluster only for what a lagging watch did not hide
                    watcher.decided()
                if watcher.seen.holds:
                    return cursor.state
                saw = f"{watcher.seen.saw}, at +{self._recorder.now():.1f}s"
                if not watcher.seen.impossible:
                    _doubt(cursor.state.gaps[earlier_gaps:], condition.expected)
                    saw += (
                        ", with nothing under way to change that"
                        if in_time
                        else f", after waiting {seconds:g}s"
                    )
                raise _failure(condition, saw, cursor.state)

    def now(self, condition: Condition) -> State:
        """Bring the history up to the present, and require that the condition holds there."""
        __tracebackhide__ = True
        with self._recorder.step(f"now: {condition.expected}"):
            self._recorder.catch_up()
            state = self._recorder.state()
            _require(condition, state)
            return state

    @contextmanager
    def throughout(self, condition: Condition) -> Iterator[None]:
        """Require that the condition holds when the block begins, and after every change until it ends."""
        __tracebackhide__ = True
        condition = _while_it_exists(condition)
        with self._recorder.step(f"throughout: {condition.expected}"):
            self._recorder.catch_up()
            breach: list[ExpectationFailed] = []

            def look(state: State) -> None:
                if not breach and not (seen := condition.observe(state)).holds:
                    breach.append(_failure(condition, f"{seen.saw}, at +{state.at:.1f}s", state))
                    # The waits inside the block need not run their course.
                    self._recorder.interrupt(breach[0])

            with self._recorder.observe(look) as start:
                _require(condition, start)
                try:
                    yield
                    self._recorder.catch_up()
                except BaseException as error:  # a skip, above all, must not hide the breach
                    if not breach or isinstance(error, AssertionError | KeyboardInterrupt):
                        raise
                finally:
                    if breach:
                        self._recorder.interrupt(None)
            if breach:
                raise breach[0]
            _doubt(self._recorder.state().gaps[len(start.gaps) :], f"throughout, {condition.expected}")

    def in_order(
        self, first: Condition, second: Condition, *more: Condition, within: float | None = None
    ) -> None:
        """Require that each condition first came to hold, since the test began, later than the one before."""
        __tracebackhide__ = True
        conditions = (first, second, *more)
        expected = ", then ".join(condition.expected for condition in conditions)
        with self._recorder.step(f"in order: {expected}"), self._recorder.follow(from_start=True) as cursor:
            onsets: dict[int, Record] = {}
            impossible: list[Condition] = []

            def decided() -> bool:
                for record in cursor.advance():
                    for index, condition in enumerate(conditions):
                        if index not in onsets and record.is_object:
                            seen = condition.observe(cursor.state)
                            if seen.holds:
                                onsets[index] = record
                            elif seen.impossible:
                                impossible.append(condition)
                skipped_one = max(onsets, default=-1) >= len(onsets)
                return len(onsets) == len(conditions) or skipped_one or bool(impossible)

            cursor.wait_until(decided, scaled(DEFAULT_SECONDS if within is None else within))
            self._recorder.catch_up()  # kinds arrive on separate watches, so one may have overtaken another
            decided()
            _doubt(cursor.state.gaps, expected)
            happened = sorted(onsets, key=lambda index: revision_of(onsets[index].body))
            for earlier, later in pairwise(happened):
                if onsets[earlier] is onsets[later] or onsets[later].type == "listed":
                    pair = f"{conditions[earlier].expected} and {conditions[later].expected}"
                    raise Inconclusive(f"the history does not show which came first of: {pair}")
            if happened != list(range(len(conditions))):
                seen = ", then ".join(
                    f"{conditions[index].expected} at +{onsets[index].at:.1f}s" for index in happened
                )
                missing = [c.observe(cursor.state).saw for i, c in enumerate(conditions) if i not in onsets]
                about = [obj for condition in conditions for obj in condition.about]
                saw = "; ".join(filter(None, [seen, *missing]))
                raise ExpectationFailed(expected, saw, surroundings(cursor.state, about))

    def retrying(self, expected: str, check: Callable[[], T], *, within: float = 10) -> T:
        """Call `check` until it raises no AssertionError. For what no watch shows, such as a cache."""
        __tracebackhide__ = True
        results: list[T] = []
        errors: list[AssertionError] = []
        with self._recorder.step(f"eventually: {expected}"), self._recorder.follow() as cursor:

            def passes() -> bool:
                cursor.unread.clear()
                try:
                    results.append(check())
                except AssertionError as error:
                    errors[:] = [error]
                return bool(results)

            if cursor.wait_until(passes, scaled(within)):
                return results[0]
            if isinstance(errors[0], ExpectationFailed):
                raise errors[0]
            raise ExpectationFailed(expected, f"{errors[0]}, after waiting {scaled(within):g}s") from errors[
                0
            ]

    def equal(self, what: str, saw: object, expected: object) -> None:
        """Compare a plain value, as a named step."""
        __tracebackhide__ = True
        with self._recorder.step(f"{what} is {expected!r}"):
            if saw != expected:
                raise ExpectationFailed(f"{what} is {expected!r}", repr(saw))

    @contextmanager
    def refused(self, status: int, *saying: str) -> Iterator[Refusal]:
        """Require that the API server refuses the block's request with that status and all those words."""
        __tracebackhide__ = True
        expected = " ".join([f"refusal {status}", *(f'"{words}"' for words in saying)])
        refusal = Refusal()
        with self._recorder.step(expected):
            try:
                yield refusal
            except ApiError as error:
                if error.missing_permission:  # also a 403, and no sign that the promise holds
                    raise
                refusal.message = str(error)
                if error.status == status and all(words in refusal.message for words in saying):
                    return
                raise ExpectationFailed(expected, refusal.message) from None
            raise ExpectationFailed(expected, "the request was accepted")

    @contextmanager
    def accepted(self) -> Iterator[None]:
        """Make a refusal in the block a broken promise, where it would otherwise be a broken set-up."""
        __tracebackhide__ = True
        with self._recorder.step("the API server accepts"):
            try:
                yield
            except ApiError as error:
                if error.missing_permission:
                    raise
                raise ExpectationFailed("the request is accepted", str(error)) from None


def _while_it_exists(condition: Condition) -> Condition:
    def observe(state: State) -> Observation:
        seen = condition.observe(state)
        if seen.holds and seen.deleted:
            return Observation(False, f"it was deleted, and before that: {seen.saw}", impossible=True)
        return seen

    return replace(condition, observe=observe)


def _failure(condition: Condition, saw: str, state: State) -> ExpectationFailed:
    return ExpectationFailed(condition.expected, saw, surroundings(state, condition.about, said=saw))


def _require(condition: Condition, state: State) -> None:
    __tracebackhide__ = True
    if not (seen := condition.observe(state)).holds:
        raise _failure(condition, f"{seen.saw}, at +{state.at:.1f}s", state)


def _doubt(gaps: Sequence[Record], expected: str) -> None:
    __tracebackhide__ = True
    if gaps:
        gap = gaps[0]
        raise Inconclusive(
            f"cannot tell whether {expected}: changes to {gap.kind} objects may be missing from "
            f"+{gap.body['since']:.1f}s to +{gap.at:.1f}s ({gap.body['reason']})"
        )
