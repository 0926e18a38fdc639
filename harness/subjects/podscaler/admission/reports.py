"""The 10x warning, as a metric and as a report that no admission waits for (PS-49, PS-57, PS-62)."""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NoReturn

import aiohttp
from prometheus_client import CollectorRegistry, Gauge

from harness.errors import HarnessError
from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission.sizing import Underrequest

_LABELS = (
    "workload_name",
    "workload_type",
    "configured_amount",
    "determined_amount",
    "resource_type",
    "measured",
    "workload_class",
)
_MOST_SERIES = 10_000  # the most recent are kept; deploy/alerts.yaml has the alert on them
_LONGEST_QUEUE = 1000
_TIME_TO_FINISH = 1.0
_TIMEOUT = aiohttp.ClientTimeout(total=10)


class Reporter:
    def __init__(self, registry: CollectorRegistry, address: str, credentials_file: str) -> None:
        # A Counter would have _total put on its name, and alerts written for the original would miss it.
        self._metric = Gauge(
            "pod_scaler_admission_high_determined_resource",
            "Admissions in which the recommendation was over ten times the configured value.",
            _LABELS,
            registry=registry,
        )
        self._series: dict[tuple[str, ...], None] = {}  # the one least recently counted comes first
        self._url = address and f"{address.rstrip('/')}/pod-scaler"
        self._headers = {"Authorization": _basic_authorization(credentials_file)} if address else {}
        self._queue: asyncio.Queue[Underrequest] = asyncio.Queue(_LONGEST_QUEUE)

    def report(self, found: Underrequest) -> None:
        self._count(found)
        if self._url and self._queue.full():
            log.warning("Dropped a report: the receiver is not keeping up.", workloadName=found.workload.name)
        elif self._url:
            self._queue.put_nowait(found)

    def _count(self, found: Underrequest) -> None:
        workload = found.workload
        series = (
            *(workload.name, workload.type, found.configured, found.determined, found.resource),
            *(str(found.measured).lower(), workload.workload_class or "unknown"),
        )
        self._metric.labels(*series).inc()
        self._series[series] = self._series.pop(series, None)
        if len(self._series) > _MOST_SERIES:
            stalest = next(iter(self._series))
            del self._series[stalest]
            self._metric.remove(*stalest)

    @asynccontextmanager
    async def delivering(self) -> AsyncIterator[None]:
        """Send reports while the block runs, and give the last of them a moment when it ends."""
        sender = asyncio.create_task(self._deliver())
        try:
            yield
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._queue.join(), _TIME_TO_FINISH)
            sender.cancel()

    async def _deliver(self) -> NoReturn:
        async with aiohttp.ClientSession(timeout=_TIMEOUT, headers=self._headers) as session:
            while True:
                body = report_body(await self._queue.get())
                try:
                    async with session.post(self._url, json=body, allow_redirects=False) as response:
                        if not response.ok:
                            log.warning("A report was refused.", status=response.status)
                except (aiohttp.ClientError, OSError) as error:
                    log.warning("Could not send a report.", error=log.cause(error))
                self._queue.task_done()


def report_body(found: Underrequest) -> dict[str, object]:
    optional = {"measured": found.measured, "workload_class": found.workload.workload_class}
    return {
        "WorkloadName": found.workload.name,
        "WorkloadType": found.workload.type,
        "ConfiguredAmount": found.configured,
        "DeterminedAmount": found.determined,
        "ResourceType": found.resource,
        **{name: value for name, value in optional.items() if value},
    }


def _basic_authorization(file: str) -> str:
    try:
        credentials = Path(file).read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise HarnessError(f"--report-credentials-file cannot be read: {error}") from None
    if ":" not in credentials:
        raise HarnessError(f"--report-credentials-file: {file} must hold user:password")
    return "Basic " + base64.b64encode(credentials.encode()).decode()
