"""HTTP: routes, bodies and the two listening ports."""

import gzip
import json
import re
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from standin.catalog.objects import Account
from standin.errors import SqlError
from standin.wire import control, queries, sessions
from standin.wire.state import Interrupt, Json, Request, State
from standin.wire.storage import server as storage

Routes = dict[str, Callable[[State, Request], Json | bytes]]
_ROUTES: Routes = {
    "POST /session/v1/login-request": sessions.log_in,
    "POST /session/authenticator-request": sessions.authenticator,
    "POST /session/token-request": sessions.renew,
    "POST /session/heartbeat": sessions.heartbeat,
    "POST /session": sessions.log_out,
    "POST /queries/v1/query-request": queries.submit,
    "POST /queries/v1/abort-request": queries.abort,
    "GET /queries/[^/]+/result": queries.poll,
    "GET /monitoring/queries/[^/]+": queries.monitor,
    "GET /control/log": control.log,
    "GET /control/held": control.held,
    "POST /control/faults": control.faults,
    "POST /control/release": control.release,
    "POST /control/idle": control.idle,
    "POST /control/storage": control.storage,
    "POST /control/sql": control.sql,
}
_CHUNK_ROUTES: Routes = {"GET /chunks/[^/]+/[0-9]+": queries.chunk}


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, state: State, routes: Routes) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state, self.routes, self.port = state, routes, self.server_address[1]
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # tests kill their clients
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.do_GET()

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        try:
            raw = self._body()
            if (self.command, url.path) == ("GET", "/sso"):  # the identity provider, which approves at once
                port = int(dict(parse_qsl(url.query))["port"])
                self._send(302, b"", {"Location": f"http://127.0.0.1:{port}/?token=stand-in-sso-token"})
                return
            bearer = re.fullmatch(r'Snowflake Token="(.*)"', self.headers.get("Authorization", ""))
            token = bearer[1] if bearer else self.headers.get(queries.CHUNK_HEADER, "")
            request = Request(url.path, dict(parse_qsl(url.query)), token, json.loads(raw or "{}") or {})
            request.headers = {name.lower(): value for name, value in self.headers.items()}
            answer = self._route(request)
        except Interrupt as interrupt:
            if interrupt.status is None:
                self.close_connection = True
            else:
                self._send(interrupt.status, json.dumps(interrupt.body).encode())
        except (KeyError, TypeError, ValueError, re.error, SqlError) as error:
            self._send(400, json.dumps({"success": False, "message": f"Bad request: {error!r}"}).encode())
        else:
            if isinstance(answer, bytes):
                self._send(200, answer, {"Content-Encoding": "gzip"})
            else:
                self._send(200, json.dumps(answer).encode())

    def _route(self, request: Request) -> Json | bytes:
        for pattern, route in self.server.routes.items():
            if re.fullmatch(pattern, f"{self.command} {request.path}"):
                return route(self.server.state, request)
        raise Interrupt(404)

    def _body(self) -> bytes:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _send(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def start(root: Path, answers: Path) -> int:
    """Serves on background threads, and returns the port for drivers."""
    state = State(Account(root, answers))
    main, chunks = _Server(state, _ROUTES), _Server(state, _CHUNK_ROUTES)
    state.origin, state.chunk_origin = (f"http://127.0.0.1:{each.port}" for each in (main, chunks))
    state.storage_origin = f"http://127.0.0.1:{storage.Server(state).port}"
    return main.port
