"""Conditions on jobs, for `expect`. Each job event is a note in the history, which wakes a wait."""

from collections.abc import Callable, Sequence

from harness.expect import Condition, Observation
from harness.history import State
from harness.subjects.armada.client.jobs import Job


def reach(event: str, *jobs: Job) -> Condition:
    """Every job has had that event: `running`, `preempting`, `failed` and so on."""
    return _each(jobs, f"had the event {event}", lambda job: event in job.kinds)


def ended(*jobs: Job) -> Condition:
    return _each(jobs, "ended", lambda job: job.has_ended)


def waiting(*jobs: Job) -> Condition:
    def was_leased(job: Job) -> bool:
        return "leased" in job.kinds

    return _each(
        jobs, "not been leased", lambda job: job.state == "queued" and not was_leased(job), was_leased
    )


def still_running(*jobs: Job) -> Condition:
    return _each(jobs, "kept running", lambda job: job.state == "running" and "preempted" not in job.kinds)


def _each(
    jobs: Sequence[Job],
    done: str,
    holds: Callable[[Job], bool],
    too_late: Callable[[Job], bool] | None = None,
) -> Condition:
    if not jobs:
        raise TypeError("a condition on no jobs would hold whatever happened")

    def observe(_state: State) -> Observation:
        # Read first, since events arrive on other threads.
        over = [job for job in jobs if job.has_ended or (too_late and too_late(job))]
        unmet = [job for job in jobs if not holds(job)]
        saw = "; ".join(f"{job.name} is {job}" for job in (unmet or jobs)[:5])
        return Observation(not unmet, saw, impossible=any(job in over for job in unmet))

    names = ", ".join(job.name for job in jobs) if len(jobs) <= 10 else f"all {len(jobs)} jobs"
    return Condition(f"{names} {'has' if len(jobs) == 1 else 'have'} {done}", observe)
