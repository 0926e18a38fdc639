"""The listeners that every mode has: health and metrics (PS-4)."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from harness.errors import HarnessError
from harness.subjects.podscaler.flags import Flags

LARGEST_BODY = 7 * 2**20  # twice what an API server accepts, as a review may hold an object twice

_TIME_TO_FINISH = 5.0


@asynccontextmanager
async def listening(
    flags: Flags, port_flag: str, routes: Iterable[web.AbstractRouteDef], tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    application = web.Application(client_max_size=LARGEST_BODY)
    application.add_routes(routes)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=_TIME_TO_FINISH)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, flags["bind-address"], flags[port_flag], ssl_context=tls).start()
        except OSError as error:
            raise HarnessError(f"cannot listen on --{port_flag}={flags[port_flag]}: {error}") from None
        yield
    finally:
        await runner.cleanup()


class Instruments:
    def __init__(self) -> None:
        self.ready = False
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

    @asynccontextmanager
    async def served(self, flags: Flags) -> AsyncIterator[None]:
        health = [web.get("/healthz", self._alive), web.get("/healthz/ready", self._readiness)]
        async with (
            listening(flags, "health-port", health),
            listening(flags, "metrics-port", [web.get("/metrics", self._metrics)]),
        ):
            yield

    async def _alive(self, _: web.Request) -> web.Response:
        return web.Response(text="OK")

    async def _readiness(self, _: web.Request) -> web.Response:
        return web.Response(text="OK") if self.ready else web.Response(text="loading the cache", status=503)

    async def _metrics(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(generate_latest, self.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})
