"""The handle on a process that runs a cluster's or a node's programs. Any process of the user can take it."""

from __future__ import annotations

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.clock import scaled
from harness.errors import HarnessError
from harness.polling import wait_until
from harness.providers.daemon import launch, server
from harness.providers.registry import Home, try_lock, write_private

_ANSWER_SECONDS = 60
_TAIL_BYTES = 1 << 20
_LINES_IN_ERRORS = 8
_LINE_WIDTH = 400


class NotRunning(HarnessError):
    """No supervisor answers."""


@dataclass(frozen=True)
class Program:
    """A command, whose first word is a path. It runs in the supervisor's directory, in this environment."""

    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)

    def description(self) -> dict[str, Any]:
        return {"command": list(map(str, self.command)), "environment": dict(self.environment)}


def daemon_command(module: str, settings: Mapping[str, Any]) -> list[str]:
    return [sys.executable, "-I", "-S", launch.__file__, module, json.dumps(settings, default=str)]


class Supervisor:
    def __init__(self, home: Home, node: str | None = None) -> None:
        self._home = home
        self._label = f"{node}/" if node else ""
        self._title = f"node {node}" if node else f"cluster {home.name}"
        self.directory = home.path / "nodes" / node if node else home.path

    def launch(
        self,
        settings: Mapping[str, Any] | None = None,
        *,
        descriptors: Sequence[int] = (),
        environment: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
    ) -> None:
        """Start a cluster's supervisor, which holds `descriptors` open for as long as it lives."""
        with (
            (self.directory / "group.lock").open("w") as lock,
            write_private(self._log("supervisor"), "").open("a") as log,
            os.fdopen(os.pidfd_open(os.getpid())) as owner,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX)
            common = {
                "group_lock": lock.fileno(),
                "owner": owner.fileno(),
                "kept_marker": self._home.kept_marker,
            }
            process = subprocess.Popen(
                [*wrapper, *daemon_command("cluster", {**common, **(settings or {})})],
                cwd=self.directory,
                env={**os.environ, **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno(), owner.fileno(), *descriptors],
                start_new_session=True,
            )
        threading.Thread(target=process.wait, daemon=True).start()

        def check() -> None:
            if process.returncode is not None:
                raise HarnessError(f"the supervisor could not start{self.last_words('supervisor')}")

        wait_until(self.answers, "the supervisor to start", check)

    def shut_down(self) -> None:
        """End a cluster's supervisor and all below it, whether or not it still answers.

        Each of those processes holds group.lock. While it is held, the id in it is still their group's.
        """
        try:
            lock = (self.directory / "group.lock").open()
        except FileNotFoundError:
            return
        asked = False

        def gone() -> bool:
            nonlocal asked
            if try_lock(lock, fcntl.LOCK_SH):
                return True
            if group := int(os.pread(lock.fileno(), 32, 0) or 0):
                try:
                    if time.monotonic() > polite_until:
                        os.killpg(group, signal.SIGKILL)
                    else:
                        os.kill(group, 0 if asked else signal.SIGTERM)
                except ProcessLookupError:  # the supervisor alone was killed
                    with suppress(ProcessLookupError):
                        os.killpg(group, signal.SIGKILL)
                asked = True
            return False

        polite_until = time.monotonic() + scaled(10)
        with lock:
            wait_until(gone, f"the processes of {self._title} to end")

    def answers(self) -> bool:
        try:
            self._ask({})
        except NotRunning:
            return False
        return True

    @property
    def pid(self) -> int:
        return int(self._ask({})["pid"])

    def define(self, program: Program) -> None:
        write_private(self.directory / f"programs/{program.name}.json", json.dumps(program.description()))

    def start(self, program: Program | str) -> None:
        """Start a program, or one that was defined before, unless it is running."""
        if isinstance(program, Program):
            self.define(program)
        else:
            self._upgrade(program)
        self._ask({"start": program.name if isinstance(program, Program) else program})

    def stop(self, name: str) -> None:
        """Kill a program and wait until it has gone."""
        self._ask({"stop": name})

    def is_running(self, name: str) -> bool:
        return name in self._ask({})["running"]

    def sees(self, path: str) -> bool:
        """Whether a file exists among the supervisor's mounts."""
        return bool(self._ask({"exists": path})["exists"])

    def ended(self) -> dict[str, int]:
        """The exit status of each program that ended without being asked to."""
        return dict(self._ask({})["ended"])

    def check(self, *names: str) -> None:
        """Raise if one of these programs, or else any, ended without being asked to."""
        for name, status in self.ended().items():
            if names and name not in names:
                continue
            how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
            raise HarnessError(f"{self._label}{name} {how}{self.last_words(name)}")

    def run(self, program: Program, source: Path = Path(os.devnull)) -> str:
        """Run a command to its end in the supervisor's namespaces, and return its output."""
        with source.open("rb") as stdin, tempfile.TemporaryFile("w+", errors="replace") as output:
            status = self._ask({"run": program.description()}, stdin.fileno(), output.fileno())["status"]
            output.seek(0)
            if status != 0:
                raise HarnessError(f"{program.name} failed on {self._title}: {output.read().strip()}")
            return output.read()

    def listen(self) -> socket.socket:
        """A listening socket on the loopback of the supervisor's network."""
        listener = socket.socket(fileno=self._ask({"listen": "127.0.0.1"})["descriptors"][0])
        listener.set_inheritable(False)
        return listener

    def logs(self, lines: int) -> dict[str, str]:
        tails = {log.stem: self.tail(log.stem, lines) for log in sorted(self.directory.glob("logs/*.log"))}
        return {self._label + name: text for name, text in tails.items() if text}

    def tail(self, name: str, lines: int) -> str:
        with suppress(FileNotFoundError), self._log(name).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-lines:] if lines > 0 else [])
        return ""

    def has_logged(self, name: str, words: str, *, since: str = "") -> bool:
        """A log outlasts a restart, so `since` may give the words with which each run begins."""
        log = self._log(name).read_bytes()
        return words.encode() in (log.rpartition(since.encode())[2] if since else log)

    def last_words(self, name: str) -> str:
        """The end of a log, fit to follow a sentence about its program."""
        lines = [line for line in self.tail(name, 2000).splitlines() if line.strip()]
        # A refused flag is followed by pages of usage, and a panic by pages of stack.
        causes = ("Error:", "flag provided but not defined", "invalid value", "panic:")
        shown = [line for line in lines if line.startswith(causes)] or lines
        indented = "".join(f"\n    {line[:_LINE_WIDTH]}" for line in shown[-_LINES_IN_ERRORS:])
        return f". Its log ends:{indented}" if shown else ", and logged nothing"

    def _upgrade(self, name: str) -> None:
        """Release 0.1.0 stored a node's command with the path of a module that has since moved."""
        with suppress(FileNotFoundError):  # the supervisor will say so
            stored = json.loads((self.directory / f"programs/{name}.json").read_text())
            match stored["command"]:
                case [*python, launcher, "node", text] if launcher.endswith("/resident/launch.py"):
                    settings = json.loads(text)
                    settings["timeout"] = settings.pop("patience")
                    command = [*python, launch.__file__, "node", json.dumps(settings)]
                    self.define(Program(name, command, stored["environment"]))

    def _log(self, name: str) -> Path:
        return self.directory / f"logs/{name}.log"

    def _ask(self, request: Mapping[str, Any], *descriptors: int) -> dict[str, Any]:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(scaled(5 * _ANSWER_SECONDS if "run" in request else _ANSWER_SECONDS))
            try:
                directory = os.open(self.directory, os.O_PATH)
                try:
                    connection.connect(server.address_in(directory))
                finally:
                    os.close(directory)
                socket.send_fds(connection, [json.dumps(request).encode()], descriptors)
                message, received, _, _ = socket.recv_fds(connection, server.MESSAGE_BYTES, 1)
            except TimeoutError as error:
                raise HarnessError(f"{self._title} did not answer the request {request}") from error
            except (FileNotFoundError, ConnectionError):
                message = b""
        if not message:
            raise NotRunning(f"{self._title} is not running")
        answer = json.loads(message)
        if "error" in answer:
            raise HarnessError(f"{self._title} could not serve {request}: {answer['error']}")
        return {**answer, "descriptors": received}
