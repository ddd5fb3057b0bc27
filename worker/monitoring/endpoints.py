"""The worker's HTTP endpoints. Nothing here can change the model."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from importlib.resources import files
from pathlib import PurePath

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from worker.messages.fields import Fields
from worker.messages.refusals import Code
from worker.monitoring.metrics import registry_of
from worker.monitoring.monitor import STALL_SECONDS, Monitor
from worker.monitoring.queries import Queries, QueryError
from worker.monitoring.status import status_of
from worker.monitoring.throttle import Throttle
from worker.options import Topics

MAX_PREDICT_BYTES = 2**20
# Explaining scores the text once for each word, with the loop's lock held.
MAX_EXPLAIN_BYTES = 8_192
ANSWER_SECONDS = 10
# Larger bodies wait in their sockets for one of a few places, so that memory stays bounded.
_LARGE_BYTES, _LARGE_AT_ONCE = 65_536, 32

_JSON = "application/json"
_PAGE_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(monitor: Monitor, fields: Fields, topics: Topics) -> web.Application:
    endpoints = _Endpoints(monitor, fields, topics)
    app = web.Application(client_max_size=MAX_PREDICT_BYTES)
    app.add_routes(
        [
            web.post("/predict", endpoints.predict),
            web.post("/explain", endpoints.explain),
            web.get("/metrics", endpoints.metrics),
            web.get("/healthz", endpoints.health),
            web.get("/readyz", endpoints.readiness),
            web.get("/status.json", endpoints.status),
            web.get("/{name:(?!(?:predict|explain)$).*}", endpoints.page),
        ]
    )
    return app


class _Endpoints:
    def __init__(self, monitor: Monitor, fields: Fields, topics: Topics) -> None:
        self._monitor = monitor
        self._topics = topics
        self._queries = Queries(monitor, fields)
        self._throttle = Throttle(monitor)
        self._large_bodies = asyncio.Semaphore(_LARGE_AT_ONCE)
        self._page = {file.name: file for file in (files(__package__) / "page").iterdir()}

    async def predict(self, request: web.Request) -> web.Response:
        cure = "send fewer messages at once"
        return await self._answer(request, self._queries.predict, MAX_PREDICT_BYTES, cure)

    async def explain(self, request: web.Request) -> web.Response:
        query = partial(self._queries.explain, is_json=request.content_type == _JSON)
        cure = "use `tallybird explain` for a longer text"
        return await self._answer(request, query, MAX_EXPLAIN_BYTES, cure)

    async def metrics(self, request: web.Request) -> web.Response:
        scrape = partial(generate_latest, registry_of(self._monitor))
        body = await self._throttle.run(request.path, scrape, is_small=False)
        return _response(body, CONTENT_TYPE_PLAIN_0_0_4)

    async def status(self, request: web.Request) -> web.Response:
        def document() -> bytes:
            return msgspec.json.encode(status_of(self._monitor.read(), self._topics))

        return _response(await self._throttle.run(request.path, document, is_small=False), _JSON)

    async def health(self, _: web.Request) -> web.Response:
        return _check(self._monitor.alive, f"the loop has stood for {STALL_SECONDS:.0f} s")

    async def readiness(self, _: web.Request) -> web.Response:
        return _check(self._monitor.ready, "connecting, or catching up with the journal")

    async def page(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        if name not in self._page:
            return _line(404, "no such page; the status page is at /")
        return _response(self._page[name].read_bytes(), _PAGE_TYPES[PurePath(name).suffix])

    async def _answer(
        self,
        request: web.Request,
        query: Callable[[bytes], tuple[bytes, int]],
        limit: int,
        cure: str,
    ) -> web.Response:
        length = request.content_length
        is_large = length is None or length > _LARGE_BYTES
        too_large = QueryError(413, Code.TOO_LARGE, f"over {limit:,} bytes; {cure}")
        if length and length > limit:
            return _refusal(too_large)
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                async with self._large_bodies if is_large else nullcontext():
                    if len(body := await request.read()) > limit:
                        return _refusal(too_large)
                    is_small = request.path == "/predict" and not is_large
                    work = partial(query, body)
                    answer, version = await self._throttle.run(request.path, work, is_small)
        except web.HTTPRequestEntityTooLarge:
            return _refusal(too_large)
        except TimeoutError:
            return _refusal(QueryError(503, "busy", f"no answer in {ANSWER_SECONDS} s; try again"))
        except QueryError as error:
            return _refusal(error)
        response = _response(answer, _JSON)
        response.headers["Tallybird-Model"] = str(version)
        return response


def _refusal(error: QueryError) -> web.Response:
    body = msgspec.json.encode({"error": error.error, "message": error.message})
    return _response(body, _JSON, error.status)


def _check(passed: bool, failure: str) -> web.Response:
    return _line(200, "ok") if passed else _line(503, failure)


def _line(status: int, line: str) -> web.Response:
    return _response(f"{line}\n".encode(), "text/plain; charset=utf-8", status)


def _response(body: bytes, content_type: str, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, headers={"Content-Type": content_type} | _HEADERS)
