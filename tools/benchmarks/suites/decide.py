"""A decision for each payment: an interaction and a query in one call, through Kafka and back.

Calls start at a steady rate, whether or not the earlier ones have ended, and each is timed from
when it was due. The baseline is the same calls without `wait`, which end once Kafka has them.
"""

import asyncio
import json
import os
import time
import uuid
from itertools import count

import aiohttp
import numpy as np

from benchmarks.deployment import Deployment, own_broker
from benchmarks.measure import print_figure, print_ratio
from local_server import Server

CALLS_A_SECOND = 200
SECONDS = 15
WARM_UP_SECONDS = 8
TARGET_MS = 100
ACCOUNTS = 5000
HISTORY = 10_000  # payments before the first call
START = 1_772_323_200

_random = np.random.default_rng(0)
_clock = count(START)


def payment() -> dict:
    source, target = _random.integers(ACCOUNTS, size=2).tolist()
    return {
        "type": "interaction",
        "source": source,
        "target": target,
        "features": {"amount": round(_random.lognormal(4), 2)},
        "time": next(_clock),
    }


async def call(session: aiohttp.ClientSession, url: str, due: float) -> float:
    """The milliseconds from when a call was due until its reply."""
    paid = payment()
    body = json.dumps([paid, {"type": "query", "vertex": paid["source"]}])
    async with session.post(url, data=body, headers={"Idempotency-Key": uuid.uuid4().hex}) as reply:
        receipt = await reply.json()
    assert reply.status == 202 or "score" in receipt["outputs"][-1], receipt
    return (time.perf_counter() - due) * 1000


async def steady_calls(url: str, seconds: int) -> list[float]:
    async with aiohttp.ClientSession() as session:
        calls = []
        start = time.perf_counter()
        for number in range(CALLS_A_SECOND * seconds):
            due = start + number / CALLS_A_SECOND
            await asyncio.sleep(due - time.perf_counter())
            calls.append(asyncio.create_task(call(session, url, due)))
        return await asyncio.gather(*calls)


def send_history(server: Server) -> None:
    labels = [
        {"type": "label", "vertex": account, "label": "ok" if account % 5 else "fraud"}
        for account in range(200)
    ]
    payments = [[payment() for _ in range(1000)] for _ in range(HISTORY // 1000)]
    verdicts = [labels[start : start + 20] for start in range(0, len(labels), 20)]
    for events in [*payments, *verdicts]:
        status, receipt = server.post("default", *events, wait="true", timeout=60)
        assert status == 200, receipt


def run() -> None:
    with own_broker() as broker, Deployment(broker) as deployment:
        deployment.worker("--positive", "fraud").ready()
        flags = "--broker", broker.address, "--prefix", deployment.prefix, "--allow-writes"
        server = deployment.enter_context(Server(broker.directory.parent / "serve.log", *flags))
        send_history(server)
        url = f"{server.url}graphs/default/events"
        asyncio.run(steady_calls(f"{url}?wait=true", WARM_UP_SECONDS))
        decided = asyncio.run(steady_calls(f"{url}?wait=true", SECONDS))
        queued = asyncio.run(steady_calls(url, SECONDS))
    print_ratio("a decision's median", np.median(decided), np.median(queued), "ms")
    tail = np.quantile(decided, 0.99)
    print_ratio("  its 99th percentile", tail, np.quantile(queued, 0.99), "ms")
    print_figure("  in milliseconds", tail, at_most=TARGET_MS)
    print_figure("the machine's load average", os.getloadavg()[0])
