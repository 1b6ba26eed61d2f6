"""Look-ups over HTTP while labels arrive, against an aiohttp handler with a fixed reply."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from benchmarks.graphs import Rows, halves, real
from benchmarks.measure import DATA, print_ratio
from local_kafka import free_ports
from local_server import Server

CLIENTS = 16
SECONDS = 5
EVENTS_A_SECOND = 200
BARE_SERVER = """
import sys
from aiohttp import web
async def same(request):
    return web.Response(body=sys.argv[2].encode(), content_type="application/json")
app = web.Application()
app.add_routes([web.route("*", "/graphs/{graph}/{route}", same)])
port = int(sys.argv[1])
web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=lambda _: print(flush=True))
"""


async def client(port: int, requests: list[bytes], pause: float = 0) -> list[float]:
    """Send requests in turn on one connection for a while, and return each one's milliseconds."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    waits = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter()
        writer.write(requests[len(waits) % len(requests)])
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        _, _, from_length = head.partition(b"Content-Length: ")
        await reader.readexactly(int(from_length.split()[0]))
        waits.append((time.perf_counter() - start) * 1000)
        if pause:
            await asyncio.sleep(pause)
    writer.close()
    return waits


def request(route: str, *events: dict) -> bytes:
    """The bytes of a GET, or with events, of a POST."""
    method = "POST" if events else "GET"
    body = json.dumps(events) if events else ""
    lines = (
        f"{method} /graphs/default/{route} HTTP/1.1",
        "Host: localhost",
        f"Content-Length: {len(body)}",
        "",
        body,
    )
    return "\r\n".join(lines).encode()


def label_events(rows: Rows) -> list[dict]:
    return [{"type": "label", "vertex": vertex, "label": label} for vertex, label in rows]


async def under_load(
    port: int, rows: Rows, query: str, slow_request: bytes | None = None
) -> tuple[float, float, float]:
    """The look-ups a second, and the 99th percentile and the longest of their milliseconds.

    Half of the rows are sent as labels while the other half is looked up. Any `slow_request` is
    sent five times a second.
    """
    to_label, to_look_up = halves(rows)
    labels = label_events(to_label)
    writes = [request("events", *labels[at : at + 10]) for at in range(0, len(labels), 10)]
    look_ups = [request(f"vertex?id={vertex}{query}") for vertex, _ in to_look_up]
    clients = [client(port, look_ups[number::CLIENTS]) for number in range(CLIENTS)]
    clients.append(client(port, writes, pause=10 / EVENTS_A_SECOND))
    if slow_request:
        clients.append(client(port, [slow_request], pause=0.2))
    results = await asyncio.gather(*clients)
    waits = np.concatenate(results[:CLIENTS])
    return len(waits) / SECONDS, np.quantile(waits, 0.99), waits.max()


@contextmanager
def bare_server(reply: str) -> Iterator[int]:
    """Serve one reply to every request, and yield the port."""
    [port] = free_ports(1)
    command = [sys.executable, "-c", BARE_SERVER, str(port), reply]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()  # it prints a line once it listens
            yield port
        finally:
            process.kill()


def run() -> None:
    rows = real("pubmed").labels
    flags = "--edges", DATA / "graphs/pubmed/edges.csv", "--positive", "1", "--allow-writes"
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "log"), *flags, "--save-state", Path(folder, "state")) as server,
    ):
        server.post("default", *label_events(rows[-1:] + rows[:5000]))
        unlabelled, _ = rows[-2]
        reply = urlopen(f"{server.url}graphs/default/vertex?id={unlabelled}").read().decode()
        with bare_server(reply) as bare_port:
            measure(server.port, bare_port, rows[5000:])


def measure(our_port: int, bare_port: int, rows: Rows) -> None:
    for what, query in (("explained", ""), ("plain", "&explain=false")):
        our_runs = []
        bare_runs = []
        for _ in range(3):
            our_runs.append(asyncio.run(under_load(our_port, rows, query)))
            bare_runs.append(asyncio.run(under_load(bare_port, rows, query)))
        our_rate, our_tail, _ = np.median(our_runs, axis=0)
        bare_rate, bare_tail, _ = np.median(bare_runs, axis=0)
        print_ratio(f"{what} look-ups", our_rate, bare_rate, "a second", at_least=0.5)
        print_ratio("  their 99th percentile", our_tail, bare_tail, "ms", at_most=3)
    slow_requests = {
        "rankings": request("rank?k=50"),
        "rebuilds": request("events", {"type": "rebuild"}),
    }
    for what, slow_request in slow_requests.items():
        rate, tail, longest = asyncio.run(under_load(our_port, rows, "", slow_request))
        print(
            f"beside {what}: {rate:,.0f} a second, 99th percentile {tail:.1f} ms, "
            f"longest {longest:.0f} ms"
        )
