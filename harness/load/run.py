"""Run a plan for the length of a `with` block, and put what it meets in the history."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from textwrap import indent
from types import TracebackType
from typing import Self

from harness.clock import scaled
from harness.errors import SetupFailed
from harness.history import Recorder
from harness.kube import Json
from harness.load.plan import LoadPlan
from harness.load.process import LocustProcess, Wrap
from harness.load.tally import Tally

_START_SECONDS = 30  # on top of the plan's patience, for Python and Locust to load
_STOP_SECONDS = 55


class Load:
    """Entering returns once requests flow. After leaving, `requests` and `failures` are final."""

    def __init__(self, recorder: Recorder, plan: LoadPlan, *, wrap: Wrap = list) -> None:
        self.plan = plan
        self.requests = 0
        self.failures = 0
        self._recorder, self._wrap = recorder, wrap
        self._reports: SimpleQueue[Json] = SimpleQueue()
        self._processes: list[LocustProcess] = []
        self._tally: Tally | None = None
        self._finished = 0
        self._stopping = False
        self._deadline = recorder.now()
        self._trouble: SetupFailed | None = None
        self._flowing, self._over = threading.Event(), threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name=f"load {plan.name}", daemon=True)

    def __enter__(self) -> Self:
        self._spawn(self.plan.leader_arguments())
        try:
            self._supervisor.start()
            self._flowing.wait()
        except BaseException:
            self._end(orderly=False)
            raise
        if self._trouble:
            self._end(orderly=False)
            raise self._trouble
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._end(orderly=not isinstance(error, KeyboardInterrupt))
        if self._trouble and error is None:
            raise self._trouble

    def wait_for_more(self, requests: int) -> None:
        """Return once that many more requests have ended, such as to see how things stand after a fault."""
        goal = self.requests + requests
        with self._recorder.follow() as cursor:
            while self.requests < goal and not self._over.is_set():
                cursor.unread.clear()
                cursor.wait(0.1)

    def _spawn(self, arguments: list[str]) -> None:
        self._processes.append(
            LocustProcess(arguments, limit=self.plan.limit, wrap=self._wrap, on_report=self._reports.put)
        )

    def _end(self, *, orderly: bool) -> None:
        try:
            if orderly:
                self._reports.put({"event": "stop"})
                self._over.wait()
        finally:
            self._reports.put({"event": "leave"})
            if self._supervisor.is_alive():
                self._supervisor.join()
            for process in self._processes:
                process.kill()
            if self._trouble:
                self._recorder.interrupt(None)

    def _supervise(self) -> None:
        complete = False
        try:
            complete = self._listen()
        except Exception as error:  # a dead supervisor must never look like a quiet load
            self._trouble = SetupFailed(f"load {self.plan.name} {error}{self._outputs()}")
            self._recorder.interrupt(self._trouble)
        finally:
            if self._tally:
                self._note_second(self._tally)
                self._note_run("end", complete=complete)
            self._over.set()
            self._flowing.set()

    def _listen(self) -> bool:
        """Serve reports until the load is over. True if it ran to the block's end and every request is in."""
        self._deadline = self._recorder.now() + scaled(_START_SECONDS + self.plan.patience)
        while True:
            with suppress(Empty):
                if (outcome := self._serve(self._reports.get(timeout=0.05))) is not None:
                    return outcome
            now = self._recorder.now()
            if self._tally and now >= self._tally.start + 1:
                self._note_second(self._tally)
            if now > self._deadline and self._reports.empty():
                for process in self._processes:
                    process.abandon()
                what = "it did not stop when asked" if self._stopping else "no request ended in time"
                raise SetupFailed(f"hangs: {what}")

    def _serve(self, report: Json) -> bool | None:
        now = self._recorder.now()
        match report["event"]:
            case "loaded" if not (self.plan.all_workers or self._tally):
                self._deadline = now + scaled(self.plan.patience)
            case "listening":
                for _ in range(self.plan.workers):
                    self._spawn(self.plan.worker_arguments(report["port"]))
            case "batch":
                self._count(report, now)
            case "crash":
                raise SetupFailed(f"crashed:\n{indent(report['text'].rstrip(), '  ')}")
            case "finished":
                self._finished += 1
            case "stop":
                self._stopping, self._deadline = True, now + scaled(_STOP_SECONDS)
                self._note_run("stop")
                self._processes[0].ask_to_stop()
            case "exited" if report["pid"] == self._processes[0].pid or not self._finished:
                all_in = self._finished == (self.plan.all_workers or 1)
                if not self._stopping and not (all_in and self._tally):
                    raise SetupFailed("ended by itself")
                return self._stopping and all_in
            case "leave":
                return False
        return None

    def _count(self, batch: Json, now: float) -> None:
        if self._tally is None:
            self._tally = Tally(now)
            plan = self.plan
            self._note_run("start", rate=plan.rate, max_failures=plan.max_failures, workload=plan.workload)
        self._tally.add(batch, now)
        self.requests += sum(count for _, count in batch["latencies"])
        self.failures += batch["failures"]
        if not self._stopping:
            self._deadline = now + scaled(self.plan.patience)
        self._flowing.set()

    def _note_second(self, tally: Tally) -> None:
        now = self._recorder.now()
        note = {"name": self.plan.name, **tally.as_note(now)}
        self._tally = Tally(now)
        self._recorder.note("load", note)

    def _note_run(self, phase: str, **facts: object) -> None:
        self._recorder.note("load-run", {"name": self.plan.name, "phase": phase, **facts})

    def _outputs(self) -> str:
        for process in self._processes:
            process.kill()
        outputs = dict.fromkeys(process.output for process in self._processes if process.output)
        return "".join(f"\noutput of Locust:\n{indent(output, '  ')}" for output in outputs)
