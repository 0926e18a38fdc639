"""Ending a wait as soon as it sees a failure that is `final`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from evidence.defect import Trial
from harness.expect import Condition, Expect, ExpectationFailed, Observation


class _Decided(Exception):
    """Carries a failure past the loop that would try again."""


def cut_waits_short(trial: Trial) -> None:
    eventually, retrying, explains = Expect.eventually, Expect.retrying, trial.defect.explains

    def brief_eventually(expect: Expect, condition: Condition, **options: Any) -> Any:
        def observe(state: Any) -> Observation:
            seen = condition.observe(state)
            decided = not seen.holds and explains(str(ExpectationFailed(condition.expected, seen.saw)))
            return seen._replace(impossible=True) if decided else seen

        return eventually(expect, replace(condition, observe=observe), **options)

    def brief_retrying(expect: Expect, expected: str, check: Callable[[], Any], **options: Any) -> Any:
        def checked() -> Any:
            try:
                return check()
            except AssertionError as error:
                failure = ExpectationFailed(expected, str(error))
                if explains(str(failure)):
                    raise _Decided(failure) from None
                raise

        try:
            return retrying(expect, expected, checked, **options)
        except _Decided as decided:
            raise decided.args[0] from None

    trial.replace(Expect, "eventually", brief_eventually)
    trial.replace(Expect, "retrying", brief_retrying)
