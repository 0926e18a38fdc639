"""The few requests that start-up makes. Importing the full client would take a tenth of the time it has."""

import http.client
import json
import ssl
from pathlib import Path
from typing import Any

from harness.clock import scaled
from harness.errors import HarnessError


class Probe:
    """One connection to the API server, as the administrator."""

    def __init__(self, pki: Path, port: int) -> None:
        context = ssl.create_default_context(cafile=pki / "ca.crt")
        context.load_cert_chain(pki / "admin.crt", pki / "admin.key")
        self._connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=scaled(20))

    def close(self) -> None:
        self._connection.close()

    def get(self, path: str) -> bytes | None:
        """The body, or None for any answer but 200 and for no answer."""
        status, body = self._request("GET", path)
        return body if status == http.HTTPStatus.OK else None

    def create(self, path: str, body: dict[str, Any]) -> None:
        # This is tried once, and on a slow start the server has hung up on the idle connection.
        self._connection.close()
        status, answer = self._request("POST", path, json.dumps(body))
        if status != http.HTTPStatus.CREATED:
            raise HarnessError(f"cannot create {path}/{body['metadata']['name']}: {answer.decode()}")

    def patch(self, path: str, body: dict[str, Any]) -> None:
        """Try a merge patch. The caller looks again to see whether it took."""
        self._request("PATCH", path, json.dumps(body), "application/merge-patch+json")

    def _request(
        self, method: str, path: str, body: str | None = None, media: str = "application/json"
    ) -> tuple[int, bytes]:
        try:
            self._connection.request(method, path, body, {"Content-Type": media})
            response = self._connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            return 0, str(error).encode()
