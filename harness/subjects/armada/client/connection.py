"""A channel to an Armada API, on which every call has a deadline and a readable error."""

import ipaddress
import ssl
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import grpc
from armada_client.armada import event_pb2, submit_pb2
from armada_client.client import ArmadaClient
from google.protobuf.empty_pb2 import Empty

from harness.clock import scaled
from harness.errors import HarnessError
from harness.subjects.armada.credentials import Credentials
from harness.subjects.armada.wire import STAND_IN_HEADER

_CONNECT_SECONDS = 5
_CALL_SECONDS = 30
_DEFAULT_PORT = 50051
_SILENCE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class Refused(HarnessError):
    """The server said no."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(f"{code}: {text}")
        self.code, self.text = code, text


@dataclass(frozen=True)
class Endpoint:
    address: str
    tls: bool
    loopback: bool
    authority: bytes | None = None

    @classmethod
    def parse(cls, url: str, ca: Path | None = None) -> "Endpoint":
        """HOST:PORT means TLS, but on loopback. `http://` and `https://` settle it."""
        try:
            parts = urlsplit(url if "://" in url else f"//{url}")
            host, port = parts.hostname, parts.port or (443 if parts.scheme == "https" else _DEFAULT_PORT)
            if not host or parts.scheme not in ("", "http", "https") or parts.path.strip("/") or "@" in url:
                raise ValueError
        except ValueError:  # the URL is not quoted, since it may hold a password
            raise HarnessError(
                "Armada's URL must be HOST:PORT, http://HOST:PORT or https://HOST:PORT"
            ) from None
        if ca and parts.scheme == "http":
            raise HarnessError("a certificate authority was given, but http:// turns TLS off")
        loopback = _is_loopback(host)
        tls = parts.scheme == "https" or bool(ca) or (not parts.scheme and not loopback)
        return cls(
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            tls,
            loopback,
            _read_ca(ca) if ca else None,
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_ca(path: Path) -> bytes:
    try:
        ssl.create_default_context(cafile=path)
        return path.read_bytes()
    except ssl.SSLError:
        raise HarnessError(f"{path} holds no certificate in PEM form") from None
    except OSError as error:
        raise HarnessError(f"cannot read {path}: {error.strerror}") from None


class Connection:
    """A context manager. `stubs` is the official client, whose own wrappers set no deadline."""

    def __init__(self, endpoint: Endpoint, credentials: Credentials | None = None) -> None:
        self.endpoint = endpoint
        self._metadata = [("authorization", credentials.authorization)] if credentials else []
        target = f"dns:///{endpoint.address}"
        options = [("grpc.enable_http_proxy", not endpoint.loopback), ("grpc.use_local_subchannel_pool", 1)]
        if endpoint.tls:
            trust = grpc.ssl_channel_credentials(endpoint.authority)
            self._channel = grpc.secure_channel(target, trust, options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self.stubs: Any = ArmadaClient(self._channel)
        self.is_stand_in = False

    def __enter__(self) -> Self:
        try:
            _, call = self.call(self.stubs.submit_stub.Health.with_call, Empty(), seconds=_CONNECT_SECONDS)
            self.is_stand_in = STAND_IN_HEADER in call.initial_metadata()
        except BaseException:
            self._channel.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def call(self, method: Any, request: Any, *, seconds: float = _CALL_SECONDS) -> Any:
        try:
            return method(request, timeout=scaled(seconds), metadata=self._metadata)
        except grpc.RpcError as error:
            raise self._explain(error) from None

    def create_queue(self, name: str, factor: float = 1.0, **fields: Any) -> None:
        self.call(
            self.stubs.queue_stub.CreateQueue, submit_pb2.Queue(name=name, priority_factor=factor, **fields)
        )

    def delete_queue(self, name: str) -> None:
        self.call(self.stubs.queue_stub.DeleteQueue, submit_pb2.QueueDeleteRequest(name=name))

    def submit(self, queue: str, job_set: str, items: Iterable[Any]) -> list[str]:
        request = submit_pb2.JobSubmitRequest(queue=queue, job_set_id=job_set, job_request_items=items)
        answers = self.call(self.stubs.submit_stub.SubmitJobs, request).job_response_items
        _require_clean(answer.error for answer in answers)
        return [answer.job_id for answer in answers]

    def preempt(self, queue: str, job_set: str, ids: Iterable[str], reason: str = "") -> None:
        request = submit_pb2.JobPreemptRequest(queue=queue, job_set_id=job_set, job_ids=ids, reason=reason)
        _require_clean(self.call(self.stubs.submit_stub.PreemptJobs, request).preemption_results.values())

    def reprioritize(self, queue: str, job_set: str, ids: Iterable[str], priority: float) -> None:
        """With no ids, the whole set."""
        request = submit_pb2.JobReprioritizeRequest(
            queue=queue, job_set_id=job_set, job_ids=ids, new_priority=priority
        )
        _require_clean(
            self.call(self.stubs.submit_stub.ReprioritizeJobs, request).reprioritization_results.values()
        )

    def cancel(self, queue: str, job_set: str, job: str) -> None:
        request = submit_pb2.JobCancelRequest(queue=queue, job_set_id=job_set, job_ids=[job])
        self.call(self.stubs.submit_stub.CancelJobs, request)

    def cancel_set(self, queue: str, job_set: str) -> None:
        self.call(
            self.stubs.submit_stub.CancelJobSet,
            submit_pb2.JobSetCancelRequest(queue=queue, job_set_id=job_set),
        )

    def events(
        self, queue: str, job_set: str, *, after: str = "", watch: bool = False, must_exist: bool = False
    ) -> Iterator[Any]:
        """A job set's EventStreamMessages. A watch lasts until the connection is closed."""
        request = event_pb2.JobSetRequest(
            queue=queue, id=job_set, from_message_id=after, watch=watch, errorIfMissing=must_exist
        )
        deadline = None if watch else scaled(_CALL_SECONDS)
        try:
            yield from self.stubs.event_stub.GetJobSetEvents(
                request, timeout=deadline, metadata=self._metadata
            )
        except grpc.RpcError as error:
            raise self._explain(error) from None

    def _explain(self, error: Any) -> HarnessError:
        if error.code() not in _SILENCE:
            return Refused(error.code().name, error.details())
        cause = error.details().rpartition("last error: ")[2].removeprefix("UNKNOWN: ")
        how = "with TLS" if self.endpoint.tls else "without TLS"
        return HarnessError(f"no answer from Armada at {self.endpoint.address} ({how}): {cause}")


def _require_clean(errors: Iterable[str]) -> None:
    if error := next(filter(None, errors), None):
        raise Refused("UNKNOWN", error)
