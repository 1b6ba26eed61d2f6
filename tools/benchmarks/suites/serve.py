"""Look-ups over HTTP while events stream in, against a bare aiohttp handler that replies with the same bytes."""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from benchmarks.graphs import real
from benchmarks.measure import DATA, ratio
from local_kafka import free_ports
from local_server import Server

CLIENTS, SECONDS, EVENTS_A_SECOND = 16, 5, 200
BARE = """
import sys
from aiohttp import web
async def same(request):
    return web.Response(body=sys.argv[2].encode(), content_type="application/json")
app = web.Application()
app.add_routes([web.route("*", "/graphs/{graph}/{route}", same)])
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=lambda _: print(flush=True))
"""


async def client(port: int, requests: list[bytes], pause: float = 0) -> list[float]:
    """Send requests in turn on one connection for a while, and return each one's milliseconds."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    waits, end = [], time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        writer.write(requests[len(waits) % len(requests)])
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(head.partition(b"Content-Length: ")[2].split()[0]))
        waits.append((time.perf_counter() - start) * 1000)
        if pause:
            await asyncio.sleep(pause)
    writer.close()
    return waits


def request(route: str, *events: dict) -> bytes:
    method, body = ("POST", json.dumps(events)) if events else ("GET", "")
    lines = f"{method} /graphs/default/{route} HTTP/1.1", "Host: localhost", f"Content-Length: {len(body)}", "", body
    return "\r\n".join(lines).encode()


async def load(port: int, rows: list[tuple[str, str]], query: str, aside: list[bytes]) -> tuple[float, float, float]:
    """Look-ups a second, their 99th percentile and the longest."""
    labels = [{"type": "label", "vertex": vertex, "label": label} for vertex, label in rows[: len(rows) // 2]]
    writes = [request("events", *labels[at : at + 10]) for at in range(0, len(labels), 10)]
    looks = [request(f"vertex?id={vertex}{query}") for vertex, _ in rows[len(rows) // 2 :]]
    others = [client(port, writes, 10 / EVENTS_A_SECOND), *([client(port, aside, 0.2)] if aside else [])]
    done = await asyncio.gather(*(client(port, looks[k::CLIENTS]) for k in range(CLIENTS)), *others)
    waits = np.concatenate(done[:CLIENTS])
    return len(waits) / SECONDS, np.quantile(waits, 0.99), waits.max()


def run() -> None:
    rows, [port] = real("pubmed").labels, free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        flags = "--edges", DATA / "graphs/pubmed/edges.csv", "--positive", "1", "--allow-writes"
        with Server(Path(folder, "log"), *flags, "--save-state", Path(folder, "state")) as server:
            server.post("default", *({"type": "label", "vertex": v, "label": c} for v, c in rows[-1:] + rows[:5000]))
            rows = rows[5000:]
            reply = urlopen(f"{server.url}graphs/default/vertex?id={rows[-2][0]}").read().decode()
            with subprocess.Popen([sys.executable, "-c", BARE, str(port), reply], stdout=subprocess.PIPE) as bare:
                try:
                    bare.stdout.readline()
                    measure(server.port, port, rows)
                finally:
                    bare.kill()


def measure(ours: int, bare: int, rows: list[tuple[str, str]]) -> None:
    for what, query in (("explained", ""), ("plain", "&explain=false")):
        runs = [[asyncio.run(load(port, rows, query, [])) for port in (ours, bare)] for _ in range(3)]
        rates, tails, _ = np.median(runs, axis=0).T
        ratio(f"{what} look-ups", *rates, "a second", at_least=0.5)
        ratio("  their 99th percentile", *tails, "ms", at_most=3)
    for what, aside in (("rankings", request("rank?k=50")), ("rebuilds", request("events", {"type": "rebuild"}))):
        rate, tail, longest = asyncio.run(load(ours, rows, "", [aside]))
        print(f"beside {what}: {rate:,.0f} a second, 99th percentile {tail:.1f} ms, longest {longest:.0f} ms")
