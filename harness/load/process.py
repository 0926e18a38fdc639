"""One Locust process: started on a lead, heard through a pipe, and never left behind."""

import contextlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from harness.clock import scaled
from harness.errors import HarnessError

Wrap = Callable[[Sequence[str]], list[str]]

CHILD = Path(__file__).parent / "child"

_LINES_KEPT = 40
_LINE_LENGTH = 2000


class LocustProcess:
    """`on_report` is called from another thread with each report, and last with an `exited` event."""

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        limit: float,
        wrap: Wrap,
        on_report: Callable[[dict[str, Any]], None],
    ) -> None:
        if importlib.util.find_spec("locust") is None:
            raise HarnessError("load needs Locust: install kube-harness with its `chaos` extra")
        self._output: deque[str] = deque(maxlen=_LINES_KEPT)
        self._process = subprocess.Popen(
            # A script, because importing this package first would load urllib3 before gevent has patched.
            wrap([sys.executable, "-P", str(CHILD / "launcher.py"), str(limit), *arguments]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if not name.startswith("LOCUST_")}
            | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,  # Ctrl-C is for the harness, which then stops the load in order
        )
        self.pid = self._process.pid
        assert self._process.stdin
        self._lead = self._process.stdin
        self._readers = [
            threading.Thread(target=self._keep_output, args=(self._process.stderr,), daemon=True),
            threading.Thread(target=self._pass_reports, args=(self._process.stdout, on_report), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    @property
    def output(self) -> str:
        return "\n".join(self._output.copy())

    def ask_to_stop(self) -> None:
        self._tell(b".")

    def abandon(self) -> None:
        """Kill a process that seems stuck, once it has added to its output where it is."""
        self._tell(b"?")
        self._readers[0].join(scaled(2))
        self.kill()

    def kill(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._lead.close()
        if self._process.returncode is None:
            # Not reaped yet, so the id is still ours. macOS refuses a signal to a group of zombies.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        for reader in self._readers:
            reader.join(scaled(5))

    def _tell(self, word: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._lead.fileno(), word)

    def _keep_output(self, stream: IO[bytes]) -> None:
        with stream:
            while line := stream.readline(_LINE_LENGTH):
                self._output.append(line.decode(errors="replace").rstrip())

    def _pass_reports(self, stream: IO[bytes], on_report: Callable[[dict[str, Any]], None]) -> None:
        with stream:
            for line in stream:
                if line.endswith(b"\n"):  # a kill can cut the last one short
                    on_report(json.loads(line))
        on_report({"event": "exited", "pid": self.pid})
