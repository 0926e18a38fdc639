"""Starts, stops and reaps programs on request. `harness.providers.supervisor` is the other end.

It works in the current directory: programs/NAME.json describes a program, and logs/NAME.log takes its output.
A request is one JSON message, perhaps with file descriptors, and so is its answer.
"""

import json
import os
import selectors
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

SOCKET = "control.sock"
MESSAGE_BYTES = 1 << 16


def address_in(directory: int) -> str:
    """The socket in an open directory. Its real path could be longer than a socket's address may be."""
    return f"/proc/self/fd/{directory}/{SOCKET}"


class Server:
    def __init__(self) -> None:
        self._running: dict[str, int] = {}
        self._ended: dict[str, int] = {}  # the exit status of programs that nobody asked to stop
        self._waiting: dict[int, list[socket.socket]] = {}  # clients to answer when a process ends
        self._selector = selectors.DefaultSelector()
        self._finished = False

        self._signals, self._wakeup = socket.socketpair()
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: self.finish())
        self._selector.register(self._signals, selectors.EVENT_READ, self._reap)

    def when_readable(self, descriptor: int, action: Callable[[], None]) -> None:
        def once() -> None:
            self._selector.unregister(descriptor)
            action()

        self._selector.register(descriptor, selectors.EVENT_READ, once)

    def finish(self) -> None:
        self._finished = True

    def serve(self) -> None:
        """Answer requests until told to finish, then kill every program and wait for it."""
        Path(SOCKET).unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(SOCKET)
            Path(SOCKET).chmod(0o600)
            listener.listen(128)
            self._selector.register(listener, selectors.EVENT_READ, lambda: self._accept(listener))
            try:
                while not self._finished:
                    for key, _ in self._selector.select():
                        key.data()
            finally:
                self._kill_all()

    def _accept(self, listener: socket.socket) -> None:
        client, _ = listener.accept()
        self.when_readable(client.fileno(), lambda: self._handle(client))

    def _handle(self, client: socket.socket) -> None:
        descriptors: list[int] = []
        try:
            message, descriptors, _, _ = socket.recv_fds(client, MESSAGE_BYTES, 2)
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            self._dispatch(client, json.loads(message), descriptors)
        except (OSError, ValueError) as error:
            _answer(client, {"error": str(error)})
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def _dispatch(self, client: socket.socket, request: dict[str, Any], descriptors: list[int]) -> None:
        match request:
            case {"start": name}:
                self._start(name)
                _answer(client, {})
            case {"stop": name} if pid := self._running.pop(name, None):
                os.kill(pid, signal.SIGKILL)
                self._waiting[pid] = [client]
            case {"stop": name}:
                self._ended.pop(name, None)
                _answer(client, {})
            case {"run": program}:
                self._waiting[_spawn(program, *descriptors)] = [client]
            case {"exists": path}:
                _answer(client, {"exists": Path(path).exists()})
            case {"listen": address}:
                with socket.create_server((address, 0)) as listener:
                    _answer(client, {}, listener.fileno())
            case _:
                _answer(client, {"pid": os.getpid(), "running": self._running, "ended": self._ended})

    def _start(self, name: str) -> None:
        if name in self._running:
            return
        program = json.loads(Path(f"programs/{name}.json").read_text())
        Path("logs").mkdir(exist_ok=True)
        with Path(os.devnull).open("rb") as nothing, Path(f"logs/{name}.log").open("ab") as log:
            self._running[name] = _spawn(program, nothing.fileno(), log.fileno())
        self._ended.pop(name, None)

    def _reap(self) -> None:
        self._signals.recv(MESSAGE_BYTES)
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = child[0], os.waitstatus_to_exitcode(child[1])
                for name in [name for name, running in self._running.items() if running == pid]:
                    del self._running[name]
                    self._ended[name] = status
                for client in self._waiting.pop(pid, []):
                    _answer(client, {"status": status})

    def _kill_all(self) -> None:
        doomed = [*self._running.values(), *self._waiting]
        for pid in doomed:
            os.kill(pid, signal.SIGKILL)
        for pid in doomed:
            os.waitpid(pid, 0)


def _spawn(program: dict[str, Any], source: int, sink: int) -> int:
    return os.posix_spawn(
        program["command"][0],
        program["command"],
        program["environment"],
        file_actions=[(os.POSIX_SPAWN_DUP2, *pair) for pair in ((source, 0), (sink, 1), (sink, 2))],
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT),
    )


def _answer(client: socket.socket, answer: dict[str, Any], *descriptors: int) -> None:
    with client, suppress(OSError):  # a client may be killed while it waits
        socket.send_fds(client, [json.dumps(answer).encode()], descriptors)
