"""A webhook that runs as a program on this machine."""

import os
import shlex
import socket
import ssl
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import orjson
import urllib3

from harness.clock import scaled
from harness.errors import HarnessError, SetupFailed
from harness.kube import Json
from harness.polling import Pace, poll
from harness.webhooks.certificates import Certificates
from harness.webhooks.reviews import review_of

HOST = "127.0.0.1"

# The program's own process group ends when the pipe from this process closes, even after a SIGKILL.
_ON_A_LEAD = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" 3<&- </dev/null'
_LAST_LINES = 8


class Program:
    def __init__(
        self, command: str | Sequence[str], folder: Path, certificates: Certificates, kubeconfig: Path
    ) -> None:
        try:
            words = shlex.split(command) if isinstance(command, str) else command
        except ValueError as error:
            raise HarnessError(f"cannot read the webhook's command: {error}") from None
        if not any("{port}" in word for word in words):
            raise HarnessError("the webhook's command must say where {port} goes, and may use {certs}")
        with socket.create_server((HOST, 0)) as free:
            self._port = free.getsockname()[1]
        for name, text in certificates.files.items():
            (folder / name).write_text(text)
        self._words = [
            one.replace("{port}", str(self._port)).replace("{certs}", str(folder)) for one in words
        ]
        self._environment = os.environ | {"KUBECONFIG": str(kubeconfig)}
        self._log = folder / "output.log"
        self._pool = urllib3.PoolManager(
            ssl_context=ssl.create_default_context(cadata=certificates.authority)
        )
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("wb") as log:
            self._process = process = subprocess.Popen(
                ["sh", "-c", _ON_A_LEAD, "webhook", *self._words],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._environment,
                start_new_session=True,
            )
        poll(lambda: process.poll() is not None or self._listens(), Pace(60))
        if process.returncode is not None or not self._listens():
            how = "does not listen" if process.returncode is None else f"exited with {process.returncode}"
            last = self._log.read_text(errors="replace").splitlines()[-_LAST_LINES:]
            raise SetupFailed("\n".join([f"the webhook's program {how}", *last]))

    def stop(self) -> None:
        if self._process:
            self._process.communicate()
        self._process = None
        self._pool.clear()

    def call(self, path: str, review: Json) -> Json:
        """Raises OSError, or ValueError for an answer that is not JSON."""
        url = f"https://{HOST}:{self._port}{path}"
        try:
            answer = self._pool.request("POST", url, json=review, timeout=scaled(30), retries=False)
        except urllib3.exceptions.HTTPError as error:
            raise OSError(error) from None
        if answer.status != 200:
            raise OSError(f"it answered {path} with the status {answer.status}")
        reply: Json = orjson.loads(answer.data)
        return reply

    def relay(self, path: str, request: Json) -> Json | None:
        """The API server may be in a network of its own, so it calls the test, which calls the program."""
        with suppress(OSError, ValueError):
            response: Json | None = self.call(path, review_of(request)).get("response")
            return response and {"uid": ""} | response  # a missing uid must stay the program's mistake
        return None

    def _listens(self) -> bool:
        with suppress(OSError), socket.create_connection((HOST, self._port), timeout=1):
            return True
        return False
