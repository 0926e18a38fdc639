"""Users that fetch one address."""

import socket
import sys
import time
from contextlib import closing
from functools import cache
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from locust import User, task


@cache
def _await_route(host: str, port: int) -> None:
    """A new Service takes a moment to be routed, which is no failure of the workload's."""
    said = ""
    while True:
        try:
            return socket.create_connection((host, port), timeout=1).close()
        except OSError as error:
            if said != (said := f"waiting for {host}:{port}: {error}"):
                print(said, file=sys.stderr)
            time.sleep(0.1)


class Visitor(User):
    """Connects afresh for each request: a kept connection stays on its pod, and never tests the Service."""

    def on_start(self) -> None:
        self.settings = self.environment.parsed_options.harness_settings
        url = urlsplit(str(self.host))
        self.address = str(url.hostname), url.port or 80
        if not self.settings.get("eager"):  # then the caller tells a slow route from a server that is down
            _await_route(*self.address)

    @task
    def fetch(self) -> None:
        began, linger = time.perf_counter(), self.settings.get("linger", 0)
        error: Exception | None = None
        try:
            with closing(HTTPConnection(*self.address, timeout=self.settings["timeout"])) as connection:
                connection.connect()
                time.sleep(linger)
                connection.request("GET", self.settings["path"], headers={"Connection": "close"})
                response = connection.getresponse()
                response.read()
            if response.status >= 400:
                error = HTTPException(f"HTTP {response.status} {response.reason}")
        except (OSError, HTTPException) as caught:
            error = caught
        self.environment.events.request.fire(
            request_type="GET",
            name=self.settings["path"],
            response_time=1000 * (time.perf_counter() - began),
            response_length=0,
            exception=error,
        )
