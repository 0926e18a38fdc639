"""A locustfile loaded beside every other: it paces the users and reports their requests to the harness.

It imports only Locust, because the master sends it to workers on other machines. Times travel as ages, so
the machines' clocks need not agree.
"""

import json
import os
import time
import traceback
from collections import Counter
from typing import Any

import gevent
from locust import events
from locust.runners import MasterRunner, WorkerRunner

_REPORT = "harness-report"
_FINISH = "harness-finish"
_BATCH_SECONDS = 0.2
_FAILURES_DESCRIBED = 10  # in one batch; the rest are only counted
_TEXT_LENGTH = 300


class _Pace:
    """Hands out evenly spaced turns. A turn that nobody was free to take is not made up for."""

    def __init__(self, options: Any) -> None:
        self._options = options  # a worker learns these from the master, after it has started
        self._next = 0.0

    def impose_on(self, user_class: Any, own_start: Any, own_wait: Any) -> None:
        def on_start(user: Any) -> None:
            own_start(user)
            gevent.sleep(self._until_next_turn())

        def wait_time(user: Any) -> float:
            gevent.sleep(own_wait(user))
            return self._until_next_turn()

        user_class.on_start, user_class.wait_time = on_start, wait_time

    def _until_next_turn(self) -> float:
        now = time.monotonic()
        turn = max(now, self._next)
        self._next = turn + self._options.expect_workers / self._options.harness_rate
        return turn - now


class _Reporter:
    """Gathers one process's requests into batches."""

    def __init__(self, runner: Any) -> None:
        self._runner = runner
        self._latencies: Counter[float] = Counter()
        self._failures = 0
        self._described: list[tuple[float, float, str, str]] = []

    def run(self) -> None:
        while True:
            gevent.sleep(_BATCH_SECONDS)
            self._flush()

    def count(self, request_type: str, name: str, response_time: float | None, **more: Any) -> None:
        milliseconds = response_time or 0
        self._latencies[float(f"{milliseconds:.2g}")] += 1
        if (error := more.get("exception")) is None:
            return
        self._failures += 1
        if len(self._described) < _FAILURES_DESCRIBED:
            self._described.append(
                (
                    time.monotonic(),
                    milliseconds / 1000,
                    f"{request_type} {name}",
                    str(error) or type(error).__name__,
                )
            )

    def crash(self, exception: Exception, **_: Any) -> None:
        _send(self._runner, {"event": "crash", "text": "".join(traceback.format_exception(exception))})

    def finish(self, **_: Any) -> None:
        self._runner.stop()  # waits for the requests under way
        self._flush()
        _send(self._runner, {"event": "finished"})

    def _flush(self) -> None:
        if not self._latencies:
            return
        now = time.monotonic()
        batch = {
            "event": "batch",
            "latencies": list(self._latencies.items()),
            "failures": self._failures,
            "errors": [
                {
                    "age": now - ended,
                    "took": took,
                    "request": request[:_TEXT_LENGTH],
                    "error": error[:_TEXT_LENGTH],
                }
                for ended, took, request, error in self._described
            ],
        }
        self._latencies, self._failures, self._described = Counter(), 0, []
        _send(self._runner, batch)


def _send(runner: Any, report: dict[str, Any]) -> None:
    if isinstance(runner, WorkerRunner):
        runner.send_message(_REPORT, report)
    else:
        os.write(int(os.environ["KUBE_HARNESS_REPORT_FD"]), json.dumps(report).encode() + b"\n")


def _relay(master: Any, hooks: Any) -> None:
    finished = set()

    def pass_on(msg: Any, **_: Any) -> None:
        _send(master, msg.data)
        if msg.data["event"] == "finished":
            finished.add(msg.node_id)

    def finish(**_: Any) -> None:
        # Left alone, the master gives its workers half a second, and the last failures would be lost.
        master.send_message(_FINISH)
        while {worker.id for worker in master.clients.all} - finished:
            gevent.sleep(_BATCH_SECONDS)

    master.register_message(_REPORT, pass_on)
    hooks.quitting.add_listener(finish)
    _send(master, {"event": "listening", "port": master.server.port})


def _add_options(parser: Any) -> None:
    parser.add_argument("--harness-rate", type=float, default=1, help="tasks a second, over all workers")
    parser.add_argument("--harness-settings", type=json.loads, default={}, help="JSON for the locustfile")


def _attach(environment: Any, runner: Any, **_: Any) -> None:
    hooks = environment.events
    if isinstance(runner, MasterRunner):
        _relay(runner, hooks)
        return
    pace = _Pace(environment.parsed_options)
    # Read every class before changing any, or a subclass would be paced twice.
    for own in [(each, each.on_start, each.wait_time) for each in environment.user_classes]:
        pace.impose_on(*own)
    reporter = _Reporter(runner)
    hooks.request.add_listener(reporter.count)
    hooks.user_error.add_listener(reporter.crash)
    if isinstance(runner, WorkerRunner):
        runner.register_message(_FINISH, reporter.finish, concurrent=True)
    else:
        hooks.quitting.add_listener(reporter.finish)
    gevent.spawn(reporter.run)


_events: Any = events
_events.init_command_line_parser.add_listener(_add_options)
_events.init.add_listener(_attach)
