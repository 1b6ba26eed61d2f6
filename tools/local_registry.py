"""A stand-in for a schema registry, on loopback.

It has only the routes of Confluent's published API that the worker and the tests' serializer use.
"""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import NAMESPACE_URL, uuid5

from local_kafka import self_signed

_NOT_FOUND = 404, {"error_code": 40403, "message": "Schema not found"}


class LocalRegistry(ThreadingHTTPServer):
    """With `tls`, a folder for its `certificate`, it speaks HTTPS. `login` is NAME:PASSWORD.

    While `failing` holds a status, every request gets that. `refused` counts those requests. The
    subjects in `hidden` are those that the user may not read. As in Karapace, their schemas are not
    found. A subject such as `:.staging:NAME` is in a context, which counts its own ids. `saved` has
    the answers that a real registry gave, by their paths.
    """

    def __init__(self, tls: Path | None = None, login: str | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.login = login
        self.failing = None
        self.refused = 0
        self.schemas: list[dict] = []
        self.contexts: dict[str, list[dict]] = {"": self.schemas}
        self.saved: dict[str, dict] = {}
        self.subjects: dict[str, list[int]] = {}
        self.hidden: set[str] = set()
        self.reports_max_id = True
        if tls:
            self.certificate = tls / "registry.pem"
            key = tls / "registry.key"
            self_signed(self.certificate, key)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def register(self, subject: str, entry: dict) -> int:
        """Return an entry's id. It has `schema`, and may have `schemaType` and `references`."""
        schemas = self.contexts.setdefault(_context(subject), [])
        if entry not in schemas:
            schemas.append(entry)
        number = schemas.index(entry) + 1
        if number not in self.subjects.setdefault(subject, []):
            self.subjects[subject].append(number)
        return number

    def answer(self, method: str, path: list[str], query: str, body: bytes) -> tuple[int, dict]:
        saved = self.saved.get("/" + "/".join(path))
        if saved:
            return 200, saved
        match method, path:
            case "POST", ["subjects", subject, "versions"]:
                entry = json.loads(body)
                return 200, {"id": self.register(subject, entry), "guid": _guid(entry)}
            case "GET", ["schemas", "ids", number]:
                return self._by_id(int(number), dict(parse_qsl(query)))
            case "GET", ["schemas", "guids", guid]:
                for subject in self.subjects.keys() - self.hidden:
                    for number in self.subjects[subject]:
                        if _guid(self._entry(subject, number)) == guid:
                            return 200, self._entry(subject, number)
                return _NOT_FOUND
            case "GET", ["subjects", subject, *_] if subject in self.hidden:
                return 403, {"message": "Forbidden"}
            case "GET", ["subjects", subject, "versions", version] if subject in self.subjects:
                if version == "latest":
                    version = str(len(self.subjects[subject]))
                number = self.subjects[subject][int(version) - 1]
                return 200, {
                    "subject": subject,
                    "version": int(version),
                    "id": number,
                    **self._entry(subject, number),
                }
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _by_id(self, number: int, query: dict[str, str]) -> tuple[int, dict]:
        """A subject's name is looked for in its own context, and if it has none then in all."""
        asked = query.get("subject", "")
        context = _context(asked)
        name = asked.removeprefix(context)
        for subject in sorted(self.subjects.keys() - self.hidden, key=_context):
            its_context = _context(subject)
            name_fits = name in ("", subject.removeprefix(its_context))
            context_fits = its_context == context or (name and not context)
            if name_fits and context_fits and number in self.subjects[subject]:
                reported = self.reports_max_id and query.get("fetchMaxId") == "true"
                highest = {"maxId": len(self.contexts[its_context])} if reported else {}
                return 200, self._entry(subject, number) | highest
        return _NOT_FOUND

    def _entry(self, subject: str, number: int) -> dict:
        return self.contexts[_context(subject)][number - 1]


def _context(subject: str) -> str:
    """The `:.NAME:` in front of a subject, if it has one."""
    return subject[: subject.rindex(":") + 1] if subject.startswith(":.") else ""


def _guid(entry: dict) -> str:
    return str(uuid5(NAMESPACE_URL, entry["schema"]))


class _Handler(BaseHTTPRequestHandler):
    server: LocalRegistry

    def do_GET(self) -> None:
        server = self.server
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        failing = server.failing
        if failing:
            server.refused += 1
            self._reply(failing, {"error_code": failing, "message": "failing"})
        elif not self._is_authorised():
            self._reply(401, {"error_code": 401, "message": "Unauthorized"})
        else:
            url = urlsplit(self.path)
            path = [unquote(part) for part in url.path.split("/")[1:]]
            self._reply(*server.answer(self.command, path, url.query, request_body))

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass

    def _is_authorised(self) -> bool:
        login = self.server.login
        if not login:
            return True
        return self.headers["Authorization"] == "Basic " + base64.b64encode(login.encode()).decode()

    def _reply(self, status: int, answer: dict) -> None:
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
