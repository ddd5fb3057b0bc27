"""The worker's HTTP endpoints. Nothing here can change the model."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from model_store.errors import TallybirdError
from worker.monitoring.metrics import registry_of
from worker.monitoring.monitor import STALL_SECONDS, Monitor
from worker.monitoring.status import status_of

log = logging.getLogger(__name__)

# Explaining holds the loop's lock, so its input is far shorter than a message may be.
MAX_EXPLAIN_BYTES = 8_192
_SCRIPTS = ("status.js", "charts.js", "tables.js", "explain.js", "elements.js")
_PAGE_FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/status.css": ("status.css", "text/css; charset=utf-8"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
    **{f"/{name}": (name, "text/javascript; charset=utf-8") for name in _SCRIPTS},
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


@contextmanager
def serve(address: str, monitor: Monitor) -> Iterator[str]:
    """Serve from background threads, and give the status page's URL."""
    with _listen(address, monitor) as server:
        threading.Thread(target=server.serve_forever, args=(0.25,), daemon=True).start()
        try:
            yield f"http://{address.rpartition(':')[0] or 'localhost'}:{server.server_port}/"
        finally:
            server.shutdown()


def _listen(address: str, monitor: Monitor) -> ThreadingHTTPServer:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16):
        raise TallybirdError(f"--http {address!r} is not HOST:PORT; try 127.0.0.1:9877")

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        return Server((host.strip("[]"), int(port)), partial(_Handler, monitor))
    except OSError as error:
        cause = error.strerror or error
        raise TallybirdError(f"cannot serve on {address}: {cause}; give another --http") from error


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, monitor: Monitor, *request: Any) -> None:
        self._monitor = monitor
        with suppress(ConnectionError):  # A client may hang up at any time.
            super().__init__(*request)

    def do_GET(self) -> None:
        match urlsplit(self.path).path:
            case "/metrics":
                self._send(generate_latest(registry_of(self._monitor)), CONTENT_TYPE_PLAIN_0_0_4)
            case "/healthz":
                self._check(self._monitor.alive, f"the loop has stood for {STALL_SECONDS:.0f} s")
            case "/readyz":
                self._check(self._monitor.ready, "connecting, or catching up with the journal")
            case "/status.json":
                self._send_json(status_of(self._monitor.read()))
            case path if path in _PAGE_FILES:
                name, content_type = _PAGE_FILES[path]
                self._send((files(__package__) / "page" / name).read_bytes(), content_type)
            case _:
                self._say(HTTPStatus.NOT_FOUND, "no such page; the status page is at /")

    do_HEAD = do_GET  # noqa: N815

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if self.path != "/explain":
            self._say(HTTPStatus.NOT_FOUND, "only /explain takes a POST")
        elif not length.isdecimal():
            self._say(HTTPStatus.LENGTH_REQUIRED, "send the tweet with a Content-Length")
        elif float(length) > MAX_EXPLAIN_BYTES:
            cure = "use `tallybird explain` for a longer text"
            self._say(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"over {MAX_EXPLAIN_BYTES} bytes; {cure}"
            )
        elif result := self._monitor.explain(self.rfile.read(int(length)).decode(errors="replace")):
            self._send_json(result)
        else:
            self._say(HTTPStatus.SERVICE_UNAVAILABLE, "nothing learned yet; send labelled tweets")

    def log_message(self, format: str, *args: Any) -> None:
        log.debug("%r", format % args)

    def _check(self, passed: bool, failure: str) -> None:
        if passed:
            self._say(HTTPStatus.OK, "ok")
        else:
            self._say(HTTPStatus.SERVICE_UNAVAILABLE, failure)

    def _say(self, status: HTTPStatus, line: str) -> None:
        self._send(f"{line}\n".encode(), "text/plain; charset=utf-8", status)

    def _send_json(self, document: object) -> None:
        self._send(msgspec.json.encode(document), "application/json")

    def _send(self, body: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        headers = {"Content-Type": content_type, "Content-Length": str(len(body)), **_HEADERS}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
