"""A stand-in for a schema registry on loopback: the few routes of Confluent's published API that clients use here."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from local_kafka import self_signed


class LocalRegistry(ThreadingHTTPServer):
    """With `tls`, a folder for its `certificate`, it speaks HTTPS. `login` is NAME:PASSWORD.

    While `failing` holds a status, every request gets that. `refused` counts those requests.
    """

    def __init__(self, tls: Path | None = None, login: str | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.login, self.failing, self.refused = login, None, 0
        self.schemas: list[dict] = []
        self.subjects: dict[str, list[int]] = {}
        if tls:
            self_signed(certificate := tls / "registry.pem", key := tls / "registry.key")
            self.certificate, context = certificate, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def register(self, subject: str, entry: dict) -> int:
        """Return the id of an entry, which has `schema` and may have `schemaType` and `references`."""
        if entry not in self.schemas:
            self.schemas.append(entry)
        if (number := self.schemas.index(entry) + 1) not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def answer(self, method: str, path: list[str], body: bytes) -> tuple[int, dict]:
        match method, path:
            case "POST", ["subjects", subject, "versions"]:
                return 200, {"id": self.register(subject, json.loads(body))}
            case "GET", ["schemas", "ids", number]:
                if not 0 < int(number) <= len(self.schemas):
                    return 404, {"error_code": 40403, "message": "Schema not found"}
                return 200, self.schemas[int(number) - 1]
            case "GET", ["subjects", subject, "versions", version] if subject in self.subjects:
                number = self.subjects[subject][int(version) - 1]
                return 200, {"subject": subject, "version": int(version), "id": number, **self.schemas[number - 1]}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}


class _Handler(BaseHTTPRequestHandler):
    server: LocalRegistry

    def do_GET(self) -> None:
        server, sent = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if failing := server.failing:
            server.refused += 1
            status, answer = failing, {"error_code": failing, "message": "failing"}
        elif (
            server.login
            and self.headers["Authorization"] != "Basic " + base64.b64encode(server.login.encode()).decode()
        ):
            status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
        else:
            path = [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]
            status, answer = server.answer(self.command, path, sent)
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass
