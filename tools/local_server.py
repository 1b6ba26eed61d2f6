"""`spinestream serve` on loopback, for tests, fault runs and benchmarks."""

import json
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from local_kafka import Unavailable


class Server(subprocess.Popen):
    """A server on a free port. It is ready once made, and is killed at the end of a `with` block.

    Its standard error goes to the file `log`. Raises `Unavailable` if it does not start.
    """

    def __init__(self, log: Path, *flags: object, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        command = [sys.executable, "-m", "stream_app", "serve", "--port", "0", *map(str, flags)]
        with log.open("ab") as errors:
            super().__init__(command, env=env, stdout=subprocess.PIPE, stderr=errors, text=True)
        with self.stdout:
            self.url = self.stdout.readline().strip()
        if not self.url:
            status = self.wait()
            end_of_log = log.read_text()[-3000:]
            raise Unavailable(f"the server ended with status {status}:\n{end_of_log}")
        self.port = urlsplit(self.url).port

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.wait()

    def request(self, path: str, body: bytes | None = None, **headers: str) -> tuple[int, Any]:
        """The status and the JSON of a reply. With a body, it is a POST."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as http:
            http.request("GET" if body is None else "POST", path, body, headers)
            response = http.getresponse()
            return response.status, json.loads(response.read())

    def probe(self, rest: bytes) -> int:
        """The status of /healthz. `rest` is the request after its path, sent just as it is."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as connection:
            connection.sendall(b"GET /healthz " + rest + b"\r\n\r\n")
            return int(connection.recv(100).split()[1])

    def ask(self, graph: str, route: str = "", **query: object) -> Any:
        """The JSON of a GET about a graph, whatever its status."""
        _, reply = self.request(_graph_path(graph, route, query))
        return reply

    def post(self, graph: str, *events: object, **query: object) -> tuple[int, Any]:
        """Send events to a graph. Return the status and the JSON of the reply."""
        return self.request(_graph_path(graph, "events", query), json.dumps(events).encode())


def _graph_path(graph: str, route: str, query: Mapping[str, object]) -> str:
    path = f"/graphs/{quote(graph, safe='')}/{route}".rstrip("/")
    return f"{path}?{urlencode(query)}"
