"""What `kube-harness armada` does on a connection, in armadactl's words."""

import re
from argparse import Namespace
from collections import Counter
from datetime import UTC
from typing import Any

from harness.errors import HarnessError
from harness.subjects.armada.client.connection import Connection
from harness.subjects.armada.client.job_file import read_job_file

_JOBS_PER_REQUEST = 200
_ACTIVE = ("Queued", "Leased", "Pending", "Running")
_FINAL = ("Succeeded", "Failed", "Cancelled")
_STATE_AFTER = {state.lower(): state for state in _ACTIVE + _FINAL} | {
    "submitted": "Queued",
    "lease_returned": "Queued",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def create_queue(armada: Connection, options: Namespace) -> None:
    armada.create_queue(
        options.queue, options.priority_factor, user_owners=options.owners, group_owners=options.group_owners
    )
    print(f"Created queue {options.queue}")


def submit(armada: Connection, options: Namespace) -> None:
    queue, job_set, items = read_job_file(options.file)
    for start in range(0, len(items), _JOBS_PER_REQUEST):
        try:
            ids = armada.submit(queue, job_set, items[start : start + _JOBS_PER_REQUEST])
        except HarnessError as error:
            if start:
                raise HarnessError(
                    f"{error}; the first {start} jobs of {len(items)} were submitted"
                ) from None
            raise
        for job in ids:
            print(f"Submitted job with id {job} to job set {job_set}", flush=True)


def preempt(armada: Connection, options: Namespace) -> None:
    armada.preempt(options.queue, options.job_set, [options.job], options.reason)
    print(f"Requested preemption for job {options.job}")


def reprioritize(armada: Connection, options: Namespace) -> None:
    ids = [options.job] if "job" in options else []
    armada.reprioritize(options.queue, options.job_set, ids, options.priority)
    print(f"Requested priority {options.priority:g} for {_target(options)}")


def cancel(armada: Connection, options: Namespace) -> None:
    if "job" in options:
        armada.cancel(options.queue, options.job_set, options.job)
    else:
        armada.cancel_set(options.queue, options.job_set)
    print(f"Requested cancellation for {_target(options)}")


def watch(armada: Connection, options: Namespace) -> None:
    print(f"Watching job set {options.job_set}", flush=True)
    states: dict[str, str] = {}

    def is_over() -> bool:
        return options.exit_if_inactive and bool(states) and set(states.values()) <= set(_FINAL)

    # The past is shown whole: a set may have been idle once and be busy again.
    last = ""
    for past in armada.events(options.queue, options.job_set, must_exist=options.exit_if_inactive):
        last = past.id
        _show(past.message, states)
    if not is_over():
        for new in armada.events(options.queue, options.job_set, after=last, watch=True):
            _show(new.message, states)
            if is_over():
                return
        raise HarnessError("the server ended the watch")


def _show(message: Any, states: dict[str, str]) -> None:
    kind = message.WhichOneof("events")
    if kind in (None, "utilisation"):
        return
    event = getattr(message, kind)
    if kind in _STATE_AFTER and states.get(event.job_id) not in _FINAL:
        states[event.job_id] = _STATE_AFTER[kind]
    counts = Counter(states.values())
    summary = ", ".join(f"{state}: {counts[state]}" for state in _ACTIVE + _FINAL)
    when = event.created.ToDatetime(UTC).astimezone()
    line = f"{when:%b %d %H:%M:%S} | {summary} | {event.DESCRIPTOR.name}, job id: {event.job_id}"
    if requestor := getattr(event, "requestor", ""):
        line += f", user: {requestor}"
    if hasattr(event, "pod_number"):
        line += f" pod: {event.pod_number}"
    if kind == "failed":
        line += f"\nJob failed: {event.reason.rstrip()}"
    print(_CONTROL.sub("?", line), flush=True)  # a reason may quote a container's output


def _target(options: Namespace) -> str:
    return f"job {options.job}" if "job" in options else f"job set {options.job_set}"
