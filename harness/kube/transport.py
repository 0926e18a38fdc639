"""HTTP to the API server.

The `kubernetes` client serves only for kubeconfigs and TLS. Its typed models drop unknown fields, its retries
hide a budget's 429, and its watch hides an expiry.
"""

import contextlib
import re
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from socket import socket
from typing import cast
from urllib.parse import urlencode

import orjson
import urllib3
from urllib3.util import wait_for_read

from harness.clock import scaled
from harness.errors import HarnessError
from harness.kube.kubeconfig import Access, read_access
from harness.kube.objects import Json, dig

_REQUEST_SECONDS = 40  # above the 30 s that a webhook may hold a request
_CONNECT_SECONDS = 10
_THROTTLED_RETRIES = 10  # as client-go
_HEADERS = {"Content-Type": "application/json", "User-Agent": "kube-harness"}
_BATCH_LINES = 16  # more would leave the processor's cache before they were written
_RBAC_REFUSAL = re.compile(r'User ".*" (cannot \w+ (?:resource "[^"]+"|path "[^"]+"))')


class ApiError(HarnessError):
    """The API server's refusal of a request."""

    def __init__(self, status: int, body: Json) -> None:
        self.status = status
        self.body = body
        self.reason = str(body.get("reason", ""))
        self.message = str(body.get("message", ""))
        self.causes: list[Json] = dig(body, "details", "causes") or []
        details = [cause.get("message", "") for cause in self.causes]
        super().__init__(
            " ".join([str(status), self.message, *(d for d in details if d not in self.message)])
        )

    @property
    def missing_permission(self) -> str | None:
        """For a refusal by RBAC, words such as `cannot create resource "pods"`."""
        match = _RBAC_REFUSAL.search(self.message) if self.status == 403 else None
        return match[1] if match else None


@contextlib.contextmanager
def ignoring(*statuses: int, forbidden: bool = False) -> Iterator[None]:
    """Leave the block on a refusal with one of these statuses, or with `forbidden` on one by RBAC."""
    try:
        yield
    except ApiError as error:
        if not (error.status in statuses or (forbidden and error.missing_permission)):
            raise


class Unreachable(HarnessError):
    """The API server gave no answer, so a write may or may not have happened."""


class Stream:
    """A long response, read in batches of whole lines. Another thread may `close` it."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response

    def __iter__(self) -> Iterator[list[bytes]]:
        batch: list[bytes] = []
        unfinished = b""
        try:
            for chunk in self._response.stream(1 << 16):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                batch += lines
                # Waking the readers of a history costs more than recording a line, so a burst goes as one.
                if len(batch) >= _BATCH_LINES or not self._more_has_arrived():
                    yield batch
                    batch = []
            yield batch
        except (urllib3.exceptions.HTTPError, OSError) as error:
            yield batch
            raise Unreachable(f"the stream broke: {error}") from error
        finally:
            self._response.close()
            self._response.release_conn()

    def _more_has_arrived(self) -> bool:
        return not self._response.closed and wait_for_read(cast("socket", self._response), timeout=0)

    def close(self) -> None:
        with contextlib.suppress(ValueError, RuntimeError, OSError):  # it had ended already
            self._response.shutdown()


class Transport:
    def __init__(self, kubeconfig: Path, context: str | None) -> None:
        self._kubeconfig = kubeconfig
        self._access = read_access(kubeconfig, context)
        self._renewing = threading.Lock()
        self.server = self._access.server

    def send(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        preload: bool = True,
    ) -> urllib3.BaseHTTPResponse:
        """Anything but a 2xx answer raises. Only a throttled or unauthenticated request is sent again."""
        parameters = urlencode({key: value for key, value in (query or {}).items() if value is not None})
        seconds = timeout or scaled(_REQUEST_SECONDS)
        deadline, renewed, throttled = time.monotonic() + seconds, False, 0
        if time.time() > (access := self._access).certificate_expiry:
            access = self._renew(access)
        while True:
            try:
                response = access.pool.request(
                    method,
                    f"{self.server}{path}?{parameters}" if parameters else f"{self.server}{path}",
                    body=None if body is None else orjson.dumps(body),
                    headers={**_HEADERS, **(headers or {}), **access.headers()},
                    timeout=urllib3.Timeout(connect=min(seconds, scaled(_CONNECT_SECONDS)), read=seconds),
                    retries=False,
                    preload_content=preload,
                )
                if response.status < 300:
                    return response
                refusal = ApiError(response.status, _status_in(response.data))
            except urllib3.exceptions.HTTPError as error:
                cause = error.__cause__ or error
                raise Unreachable(f"no answer from the API server at {self.server}: {cause}") from error
            if refusal.status == 401 and not renewed:
                access, renewed = self._renew(access), True
                continue
            if (pause := _throttled_for(refusal, response)) is None:
                raise refusal
            throttled += 1
            if throttled > _THROTTLED_RETRIES or time.monotonic() + pause > deadline:
                # Not an ApiError, since callers take its 429 for a budget's refusal.
                raise Unreachable(f"the API server at {self.server} keeps throttling: {refusal.message}")
            time.sleep(pause)

    def close(self) -> None:
        self._access.pool.clear()

    def _renew(self, stale: Access) -> Access:
        """Read the credentials again, once for all the threads that found them stale."""
        with self._renewing:
            if self._access is stale:
                fresh = read_access(self._kubeconfig, stale.context)
                if fresh.server != self.server:
                    raise HarnessError(f"{self._kubeconfig} now names another server for {stale.context}")
                self._access = fresh
            return self._access


def is_by_budget(refusal: ApiError) -> bool:
    """Throttling and webhooks answer 429 too, but only a budget names itself as the cause."""
    return any(cause.get("reason") == "DisruptionBudget" for cause in refusal.causes)


def _throttled_for(refusal: ApiError, response: urllib3.BaseHTTPResponse) -> int | None:
    """A budget's refusal may carry Retry-After too. A gateway that throttles may not, and sends no Status."""
    seconds = response.headers.get("Retry-After", "")
    if (
        refusal.status != 429
        or is_by_budget(refusal)
        or (not seconds and refusal.body.get("kind") == "Status")
    ):
        return None
    return int(seconds) if seconds.isdecimal() else 1


def _status_in(data: bytes) -> Json:
    with contextlib.suppress(orjson.JSONDecodeError):
        if isinstance(status := orjson.loads(data), dict):
            return status
    return {"message": data.decode(errors="replace").strip()[:2000]}
