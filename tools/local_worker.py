"""A worker process on loopback, for the demo, tests, fault runs and benchmarks."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self, TypeVar

from local_kafka import Unavailable, free_ports

T = TypeVar("T")


def until(condition: Callable[[], T], seconds: float = 120) -> T:
    """Return the first true value of a condition, or raise `TimeoutError`."""
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s: {condition}")
        time.sleep(0.05)


def freeze(process: subprocess.Popen) -> None:
    """Stop a child, and wait until each of its threads has. The signal alone only asks them to."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


class Worker(subprocess.Popen):
    """`spinestream worker`, run from `module`, with its log in `folder`.

    Later flags override earlier ones.
    """

    def __init__(
        self,
        folder: Path,
        *flags: object,
        env: Mapping[str, str] | None = None,
        module: str = "stream_app",
    ) -> None:
        (self.port,) = free_ports(1)
        folder.mkdir(exist_ok=True)
        self.log = folder / "worker.log"
        command = [sys.executable, "-m", module, "worker", "--port", self.port, *flags]
        with self.log.open("wb") as log:
            super().__init__(list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log)

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.wait()

    def get(self, path: str) -> tuple[int, str]:
        """The status and the text of a page; 0 if there is no answer."""
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=5)) as http:
                http.request("GET", path)
                response = http.getresponse()
                return response.status, response.read().decode()
        except (OSError, HTTPException):
            return 0, ""

    def healthy(self) -> bool:
        """Whether /healthz says ok. Raises `Unavailable` if the process has ended."""
        if self.poll() is not None:
            raise Unavailable(
                f"the worker ended with status {self.returncode}:\n{self.log.read_text()[-3000:]}"
            )
        return self.get("/healthz")[0] == 200

    def ready(self, seconds: float = 300) -> Self:
        """Wait until it is healthy."""
        until(self.healthy, seconds)
        return self

    def metric(self, name: str) -> float:
        """The sum of a metric over its labels."""
        _, page = self.get("/metrics")
        values = re.findall(rf"(?m)^{name}(?:{{.*}})? (\S+)$", page)
        return sum(map(float, values))

    def partitions(self) -> set[int]:
        """The journal partitions that it took at the last rebalance."""
        lines = re.findall(r"journal partitions: (.*)", self.log.read_text())
        return set(map(int, re.findall(r"\d+", lines[-1]))) if lines else set()
