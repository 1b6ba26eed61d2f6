"""`spinestream serve` on loopback, for tests, fault runs and benchmarks."""

import json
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
    """Returns once it has said its `url`. Its standard error goes to `log`."""

    def __init__(self, log: Path, *flags: object, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        command = [sys.executable, "-m", "stream_app", "serve", "--port", 0, *flags]
        with log.open("ab") as errors:
            super().__init__(list(map(str, command)), env=env, stdout=subprocess.PIPE, stderr=errors, text=True)
        with self.stdout:
            self.url = self.stdout.readline().strip()
        if not self.url:
            raise Unavailable(f"the server ended with status {self.wait()}:\n{log.read_text()[-3000:]}")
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

    def ask(self, graph: str, route: str = "", **query: object) -> Any:
        """The JSON of a GET about a graph."""
        return self.request(f"/graphs/{quote(graph, '')}/{route}".rstrip("/") + f"?{urlencode(query)}")[1]

    def post(self, graph: str, *events: object) -> tuple[int, Any]:
        return self.request(f"/graphs/{quote(graph, '')}/events", json.dumps(events).encode())
