"""The calls of S3, Azure and GCS that an upload needs, on one port. The credentials say which cloud is meant."""

import hashlib
import re
import secrets
import shutil
import socketserver
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from standin.wire.exchange import Exchange
from standin.wire.state import Grant, Interrupt, State
from standin.wire.storage import objects
from standin.wire.storage.grants import AZURE_ACCOUNT, BUCKET, REGION, signed_name

_EXPIRED = {
    "s3": (400, "ExpiredToken"),
    "azure": (403, "AuthenticationFailed"),
    "gcs": (401, "AuthenticationRequired"),
    "gcs-presigned": (400, "ExpiredToken"),
}
_SMALLEST_PART = 5 << 20


def _error(status: int, code: str) -> Interrupt:
    return Interrupt(status, {"message": code})


@dataclass
class _Unfinished:
    headers: dict[str, str]
    parts: dict[str, Path] = field(default_factory=dict)
    completed: bool = False


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, state: State) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state, self.port = state, self.server_address[1]
        self.unfinished: dict[str, _Unfinished] = {}  # by upload id, or on Azure by key
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_PUT(self) -> None:
        url = urlsplit(self.path)
        self.arguments = dict(parse_qsl(url.query, keep_blank_values=True))
        self.fields = {name.lower(): value for name, value in self.headers.items()}
        incoming = self.server.state.account.root / "incoming"
        incoming.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(dir=incoming) as folder:
                body = self._receive(Path(folder, "body"))
                grant, name = self._authorize(unquote(url.path))
                status, answer = self._faulted(grant, name, body)
        except Interrupt as interrupt:
            if interrupt.status is None:
                self.close_connection = True
                return
            # The clouds, too, repeat credentials in their errors.
            details = f"<Message>Server failed to authenticate the request.</Message><Token>{self._token()}</Token>"
            status, answer = interrupt.status, f"<Error><Code>{interrupt.body['message']}</Code>{details}</Error>"
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer.encode())))
        self.send_header("ETag", f'"{self.arguments.get("partNumber", "whole")}"')
        if status == 307:
            self.send_header("x-amz-bucket-region", REGION)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.encode())

    do_POST = do_DELETE = do_HEAD = do_PUT

    def _receive(self, path: Path) -> Path:
        if "transfer-encoding" in self.fields or (self.command == "PUT" and "content-length" not in self.fields):
            self.close_connection = True
            raise _error(411, "MissingContentLength")
        left = int(self.fields.get("content-length", 0))
        with path.open("wb") as file:
            while left:
                if not (block := self.rfile.read(min(left, 1 << 20))):
                    raise Interrupt(None)
                left -= file.write(block)
        return path

    def _token(self) -> str:
        signed = self.arguments.get("sig") or self.arguments.get("X-Goog-Signature")
        bearer = self.fields.get("authorization", "").removeprefix("Bearer ")
        return signed or self.fields.get("x-amz-security-token") or bearer

    def _authorize(self, path: str) -> tuple[Grant, str]:
        grant = self.server.state.grants.get(self._token())
        if not grant:
            raise _error(403, "AccessDenied")
        if grant.cloud == "s3" and f"/{REGION}/s3/" not in self.fields.get("authorization", ""):
            raise _error(307, "TemporaryRedirect")
        if grant.expired or grant.query.login.refusal == "390111":
            raise _error(*_EXPIRED[grant.cloud])
        prefix = f"/{AZURE_ACCOUNT}" * (grant.cloud == "azure") + f"/{BUCKET}/{grant.prefix}"
        name = path.removeprefix(prefix)
        if not path.startswith(prefix) or ".." in f"{grant.prefix}{name}".split("/") or name.startswith("/"):
            raise _error(403, "AccessDenied")
        signed_for = ("PUT", signed_name(grant))
        if grant.cloud == "gcs-presigned" and (self.command, name) != signed_for:
            raise _error(403, "SignatureDoesNotMatch")
        return grant, name

    def _faulted(self, grant: Grant, name: str, body: Path) -> tuple[int, str]:
        login, call = grant.query.login, self._call()
        exchange = Exchange(self.server.state, "storage", login.user, login, subject=f"{call} {name}")
        login.user.requests.append({"route": "storage", "call": call, "name": name, "session": login.session.number})
        faults = exchange.faults()
        if any(fault.action == "expire-token" for fault in faults):
            grant.expired = True
            raise _error(*_EXPIRED[grant.cloud])
        exchange.fire(faults, "before")
        try:
            answer = self._serve(call, grant, name, body)
        except (KeyError, ValueError, ElementTree.ParseError):
            raise _error(422, "UnreadableObject") from None
        exchange.fire(faults, "after")
        return answer

    def _call(self) -> str:
        if self.command == "POST":
            return "begin" if "uploads" in self.arguments else "complete"
        if self.command != "PUT":
            return "abort" if self.command == "DELETE" else "head"
        if "partNumber" in self.arguments or "blockid" in self.arguments:
            return "part"
        return "complete" if self.arguments.get("comp") == "blocklist" else "whole"

    def _serve(self, call: str, grant: Grant, name: str, body: Path) -> tuple[int, str]:
        state, unfinished, is_azure = self.server.state, self.server.unfinished, grant.cloud == "azure"
        counts, stored = grant.query.login.user.counts, 201 if is_azure else 200
        if call == "head":
            return (200 if grant.file(name).is_file() else 404), ""
        if call == "whole":
            objects.store(state, grant, name, self.fields, [body])
            return stored, ""
        if call == "begin":
            upload_id = secrets.token_hex(8)
            unfinished[upload_id] = _Unfinished(self.fields)
            counts["open_uploads"] += 1
            result = "InitiateMultipartUploadResult"
            place = f"<Bucket>{BUCKET}</Bucket><Key>{escape(grant.prefix + name)}</Key>"
            return 200, f"<{result}>{place}<UploadId>{upload_id}</UploadId></{result}>"
        if is_azure:
            upload_id = hashlib.sha256(f"{grant.prefix}{name}".encode()).hexdigest()
            unfinished.setdefault(upload_id, _Unfinished({}))
        else:
            upload_id = self.arguments["uploadId"]
        if upload_id not in unfinished:
            raise _error(404, "NoSuchUpload")
        upload, folder = unfinished[upload_id], state.account.root / "incoming" / upload_id
        if call == "part":
            folder.mkdir(exist_ok=True)
            label = self.arguments["blockid" if is_azure else "partNumber"]
            upload.parts[label], upload.completed = body.replace(folder / secrets.token_hex(8)), False
            return stored, ""
        if not upload.completed:  # completing twice is no error
            if call == "complete":
                objects.store(state, grant, name, upload.headers or self.fields, self._listed(upload, body, is_azure))
                upload.completed = True
            else:
                del unfinished[upload_id]
            counts["open_uploads"] -= not is_azure
            shutil.rmtree(folder, ignore_errors=True)
        if call == "abort":
            return 204, ""
        return stored, '<CompleteMultipartUploadResult><ETag>"whole"</ETag></CompleteMultipartUploadResult>'

    def _listed(self, upload: _Unfinished, body: Path, is_azure: bool) -> list[Path]:
        listing = ElementTree.parse(body).iter()
        parts = [upload.parts[each.text or ""] for each in listing if re.search("Latest|Uncommitted|Number", each.tag)]
        if not is_azure and any(part.stat().st_size < _SMALLEST_PART for part in parts[:-1]):
            raise _error(400, "EntityTooSmall")
        return parts
