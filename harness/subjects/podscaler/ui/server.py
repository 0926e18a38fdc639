"""--mode=consumer.ui."""

import asyncio
from pathlib import Path

from aiohttp import web

from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.cache import following
from harness.subjects.podscaler.cache.store import open_store
from harness.subjects.podscaler.flags import Flags
from harness.subjects.podscaler.identity import Key
from harness.subjects.podscaler.serving import Instruments, listening
from harness.subjects.podscaler.ui.catalogue import Catalogue
from harness.subjects.podscaler.ui.pages import Pages

_STYLE = Path(__file__).with_name("style.css")
_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'self'; form-action 'self'"}


async def run(flags: Flags) -> None:
    instruments, catalogue = Instruments(), Catalogue(open_store(flags))
    async with instruments.served(flags):
        await following.load(catalogue.files)
        async with listening(flags, "ui-port", _routes(Pages(catalogue, Policy.from_flags(flags)))):
            instruments.ready = True
            log.info("Serving the UI.", address=f"http://{flags['bind-address']}:{flags['ui-port']}/")
            await following.follow(catalogue.files, flags["cache-reload-interval"])


def _routes(pages: Pages) -> list[web.RouteDef]:
    async def search(request: web.Request) -> web.Response:
        return _html(await asyncio.to_thread(pages.search, request.query.get("q", "")))

    async def workload(request: web.Request) -> web.Response:
        page = pages.workload(Key(*(request.query.get(name, "") for name in Key._fields)))
        return _html(page) if page else _html(pages.not_found(), status=404)

    async def style(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STYLE)

    return [web.get("/", search), web.get("/workload", workload), web.get("/style.css", style)]


def _html(page: str, status: int = 200) -> web.Response:
    return web.Response(text=page, status=status, content_type="text/html", headers=_HEADERS)
