"""HTTP to the API server. The `kubernetes` client supplies kubeconfig handling, credentials and TLS."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from socket import socket
from typing import Any, cast
from urllib.parse import urlencode

import orjson
import urllib3
from urllib3.util import wait_for_read

from harness.clock import scaled
from harness.errors import HarnessError
from harness.kube.objects import Json, dig

_REQUEST_SECONDS = 40  # above the 30 s that a webhook may hold a request
_CONNECT_SECONDS = 10
_CONNECTIONS = 32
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
        # Imported here because it takes a third of a second, which commands with no cluster need not pay.
        from kubernetes.client.rest import RESTClientObject

        self._configuration = _load_configuration(kubeconfig, context)
        self._pool = RESTClientObject(self._configuration).pool_manager
        self.server: str = self._configuration.host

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
        """One attempt, with no hidden retry. Anything but a 2xx answer raises."""
        all_headers = {"Content-Type": "application/json", "User-Agent": "kube-harness", **(headers or {})}
        for setting in self._configuration.auth_settings().values():
            all_headers[setting["key"]] = setting["value"]
        parameters = urlencode({key: value for key, value in (query or {}).items() if value is not None})
        seconds = timeout or scaled(_REQUEST_SECONDS)
        try:
            response: urllib3.BaseHTTPResponse = self._pool.request(
                method,
                f"{self.server}{path}?{parameters}" if parameters else f"{self.server}{path}",
                body=None if body is None else orjson.dumps(body),
                headers=all_headers,
                timeout=urllib3.Timeout(connect=min(seconds, scaled(_CONNECT_SECONDS)), read=seconds),
                retries=False,
                preload_content=preload,
            )
            if response.status >= 300:
                raise ApiError(response.status, _status_in(response.data))
        except urllib3.exceptions.HTTPError as error:
            cause = error.__cause__ or error
            raise Unreachable(f"no answer from the API server at {self.server}: {cause}") from error
        return response

    def close(self) -> None:
        self._pool.clear()


def _status_in(data: bytes) -> Json:
    with contextlib.suppress(orjson.JSONDecodeError):
        if isinstance(status := orjson.loads(data), dict):
            return status
    return {"message": data.decode(errors="replace").strip()[:2000]}


def _load_configuration(kubeconfig: Path, context: str | None) -> Any:
    import yaml
    from kubernetes import client, config

    if not kubeconfig.is_file():
        raise HarnessError(f"the kubeconfig {kubeconfig} does not exist")
    try:
        document = config.kube_config.KubeConfigMerger(str(kubeconfig)).config
        names = [entry["name"] for entry in (document.value.get("contexts") or [] if document else [])]
        if context is not None and context not in names:
            raise HarnessError(
                f"{kubeconfig} has no context {context!r}; it has: {', '.join(names) or 'none'}"
            )
        loader = config.kube_config.KubeConfigLoader(document, active_context=context, config_base_path=None)
        user = loader._user.value if loader._user else {}
        if dig(user, "auth-provider", "name") == "gcp":  # it would look for credentials at a metadata address
            raise HarnessError(f"{kubeconfig} uses the retired gcp auth-provider; use gke-gcloud-auth-plugin")
        configuration = client.Configuration()
        configuration.proxy = None if _is_local(loader) else configuration.proxy
        loader.load_and_set(configuration)
    except yaml.YAMLError as error:  # its text would quote the file, which holds credentials
        mark = getattr(error, "problem_mark", None)
        raise HarnessError(
            f"{kubeconfig} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}"
        ) from None
    except config.ConfigException as error:
        raise HarnessError(f"cannot use the kubeconfig {kubeconfig}: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError, OSError) as error:
        raise HarnessError(f"{kubeconfig} is not a usable kubeconfig ({type(error).__name__})") from None
    if "exec" in user and not (configuration.api_key or configuration.cert_file):
        command = dig(user, "exec", "command")
        raise HarnessError(
            f"the credential plugin {command!r} of {kubeconfig} gave no credentials; log in again"
        )
    configuration.connection_pool_maxsize = _CONNECTIONS
    return configuration


def _is_local(loader: Any) -> bool:
    """Like kubectl, never send loopback traffic to the proxy that the environment names."""
    return urllib3.util.parse_url(loader._cluster["server"]).host in ("127.0.0.1", "localhost", "[::1]")
