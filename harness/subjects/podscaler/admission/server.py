"""--mode=consumer.admission."""

import asyncio
import time
from pathlib import Path

import aiohttp
from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Histogram

from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission import review
from harness.subjects.podscaler.admission.certificate import ServingCertificate
from harness.subjects.podscaler.admission.history import History
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.admission.reports import Reporter
from harness.subjects.podscaler.admission.scaler import Scaler
from harness.subjects.podscaler.admission.surroundings import ClusterSurroundings
from harness.subjects.podscaler.cache import following
from harness.subjects.podscaler.cache.store import open_store
from harness.subjects.podscaler.flags import Flags
from harness.subjects.podscaler.remote import own_cluster
from harness.subjects.podscaler.serving import LARGEST_BODY, Instruments, listening

PATH = "/pods"

_LATENCY_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5)


class AdmissionHandler:
    def __init__(self, scaler: Scaler, registry: CollectorRegistry) -> None:
        self._scaler = scaler
        # The names are the original's, so that its dashboards go on working (PS-50).
        self._requests = Counter(
            "controller_runtime_webhook_requests", "Reviews answered.", ("webhook", "code"), registry=registry
        ).labels(PATH, "200")
        self._latency = Histogram(
            "controller_runtime_webhook_latency_seconds",
            "Time taken to answer a review.",
            ("webhook",),
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        ).labels(PATH)

    async def admit(self, request: web.Request) -> web.Response:
        started = time.perf_counter()
        try:
            response = await review.answer(self._scaler, await request.read())
        except web.HTTPRequestEntityTooLarge:
            response = review.refusal(413, f"the review is larger than {LARGEST_BODY} bytes")
        asyncio.get_running_loop().call_soon(self._count, time.perf_counter() - started)
        return web.Response(body=review.reply(response), content_type="application/json")

    def _count(self, seconds: float) -> None:
        self._requests.inc()
        self._latency.observe(seconds)


async def run(flags: Flags) -> None:
    instruments, policy = Instruments(), Policy.from_flags(flags)
    certificate = ServingCertificate(Path(flags["serving-cert-dir"]))
    history = History(open_store(flags), policy.caps)
    reporter = Reporter(instruments.registry, flags["report-address"], flags["report-credentials-file"])
    async with instruments.served(flags), reporter.delivering(), aiohttp.ClientSession() as session:
        surroundings = ClusterSurroundings(own_cluster(), session)
        await asyncio.gather(following.load(history.files), surroundings.list_nodes())
        endpoint = AdmissionHandler(
            Scaler(policy, history, surroundings, reporter.report), instruments.registry
        )
        async with listening(flags, "port", [web.post(PATH, endpoint.admit)], certificate.tls):
            instruments.ready = True
            log.info("Admitting pods.", address=flags["bind-address"], port=flags["port"])
            await asyncio.gather(
                following.follow(history.files, flags["cache-reload-interval"]),
                surroundings.follow_nodes(),
                certificate.follow(),
            )
