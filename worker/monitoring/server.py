"""Runs the HTTP endpoints on a thread of their own, with a bounded number of connections."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from aiohttp import web

from model_store.errors import TallybirdError
from worker.messages.fields import Fields
from worker.monitoring.endpoints import application
from worker.monitoring.monitor import Monitor
from worker.options import Topics

# With a full backlog these still leave Kafka some of the 1,024 files that a process often gets.
MAX_CONNECTIONS = 512
_BACKLOG = 128
IDLE_SECONDS = 75
_USUAL_FIELDS, _USUAL_TOPICS = Fields(), Topics()

# A malformed request is the client's fault, and is not worth a traceback in the worker's log.
logging.getLogger("aiohttp.server").addFilter(
    lambda record: not (record.exc_info and "aiohttp" in type(record.exc_info[1]).__module__)
)


@contextmanager
def serve(
    address: str, monitor: Monitor, fields: Fields = _USUAL_FIELDS, topics: Topics = _USUAL_TOPICS
) -> Iterator[str]:
    """Serve in the background, and give the status page's URL."""
    stop: Future[None] = Future()
    with _listen(address) as listener:
        serving = _serve(listener, application(monitor, fields, topics), stop)
        thread = threading.Thread(target=asyncio.run, args=[serving], name="http", daemon=True)
        url = f"http://{address.rpartition(':')[0] or 'localhost'}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            stop.set_result(None)
            thread.join()


def _listen(address: str) -> socket.socket:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16):
        raise TallybirdError(f"--http {address!r} is not HOST:PORT; try 127.0.0.1:9877")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(
            (host.strip("[]"), int(port)), family=family, dualstack_ipv6=host == "[::]"
        )
    except OSError as error:
        cause = error.strerror or error
        raise TallybirdError(f"cannot serve on {address}: {cause}; give another --http") from error


async def _serve(listener: socket.socket, app: web.Application, stop: Future[None]) -> None:
    # Least recently used first. A new client always gets in, so idle ones cannot lock a probe out.
    connections: dict[web.RequestHandler, None] = {}

    async def note_use(request: web.Request, _: web.StreamResponse) -> None:
        connections[request.protocol] = connections.pop(request.protocol, None)

    def accept() -> web.RequestHandler:
        assert runner.server
        if len(connections) >= MAX_CONNECTIONS:
            _make_room(connections)
        connections[connection := runner.server()] = None
        return connection

    app.on_response_prepare.append(note_use)
    runner = web.AppRunner(
        app,
        access_log=None,
        auto_decompress=False,
        handler_cancellation=True,
        keepalive_timeout=IDLE_SECONDS,
        shutdown_timeout=0.5,
    )
    await runner.setup()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(accept, sock=listener, backlog=_BACKLOG)
    await asyncio.wrap_future(stop)
    server.close()
    await runner.cleanup()


def _make_room(connections: dict[web.RequestHandler, None]) -> None:
    """Forget those that have closed or, if none has, close the least recently used."""
    # The newest may have been accepted and not have a transport yet.
    older = list(connections)[:-_BACKLOG]
    for connection in [each for each in older if not each.transport] or older[:1]:
        if connection.transport:
            connection.transport.abort()
        del connections[connection]
