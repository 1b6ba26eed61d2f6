import subprocess
import sys
import time
import urllib.request
import uuid

import pytest

from local_kafka import Broker, Unavailable, free_ports


class Worker(subprocess.Popen):
    """A `spinestream worker` process in a folder of its own. Later flags override earlier ones."""

    def __init__(self, folder, *flags, env=None):
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "worker.log"
        command = [sys.executable, "-m", "stream_app", "worker", "--port", self.port, *flags]
        with self.log.open("wb") as log:
            super().__init__(list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log)

    def healthy(self):
        try:
            with urllib.request.urlopen(f"{self.url}/healthz", timeout=5) as response:
                return response.status == 200
        except OSError:
            return False

    def wait_until_healthy(self, seconds=240):
        deadline = time.monotonic() + seconds
        while not self.healthy():
            assert self.poll() is None, f"the worker ended:\n{self.log.read_text()}"
            assert time.monotonic() < deadline, f"the worker never became healthy:\n{self.log.read_text()}"
            time.sleep(0.1)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, unavailable):
    """One real broker for the whole run, with its TLS and SASL listeners."""
    try:
        started = Broker(tmp_path_factory.mktemp("kafka"), secure=True).start()
    except Unavailable as reason:
        unavailable(f"no Kafka broker: {reason}")
    yield started
    started.kill()


@pytest.fixture(scope="session")
def broker(kafka):
    """HOST:PORT of the plain listener, which has every right."""
    return kafka.address


@pytest.fixture
def prefix():
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def start_worker(broker, prefix, tmp_path_factory):
    """Call with further flags. Returns a `Worker` on an empty disk, healthy unless `wait` is false."""
    workers = []

    def start(*flags, env=None, wait=True):
        folder = tmp_path_factory.mktemp("worker")
        workers.append(worker := Worker(folder, "--broker", broker, "--prefix", prefix, *flags, env=env))
        if wait:
            worker.wait_until_healthy()
        return worker

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()
