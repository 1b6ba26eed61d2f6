"""Keep a frozen broker from holding up a client's work with the others.

Such a broker accepts connections and never answers. aiokafka waits out a whole request on it at each of several steps,
one after another, and opens one connection at a time.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.client import ConnectionGroup

_DOUBT_SECONDS = 1
_MOST_ATTEMPTS = 8  # at once, each of which draws a broker at random


def go_around(client: AIOKafkaClient) -> None:
    """Change a client that is yet to be started."""
    client.bootstrap = _raced(client.bootstrap, lambda: len(client.hosts))
    client._metadata_update = _raced(client._metadata_update, lambda: len(client.cluster.brokers()))
    _connect_apart(client)


def hang_up_on_the_departed(client: AIOKafkaClient) -> None:
    """End the requests that wait on brokers which have left the cluster."""
    for (node, _), link in list(client._conns.items()):
        if node != "bootstrap" and client.cluster.broker_metadata(node) is None and link.connected():
            link.close()


def _raced(ask: Callable[..., Awaitable[Any]], brokers: Callable[[], int]) -> Callable[..., Awaitable[Any]]:
    """A question that any broker can answer is asked again while it is slow, and the first answer counts."""

    async def race(*arguments: object) -> Any:
        attempts: list[asyncio.Future[Any]] = []
        try:
            while True:
                attempts.append(asyncio.ensure_future(ask(*arguments)))
                patience = _DOUBT_SECONDS if brokers() > 1 and len(attempts) < _MOST_ATTEMPTS else None
                for done in (await asyncio.wait(attempts, timeout=patience, return_when=asyncio.FIRST_COMPLETED))[0]:
                    return done.result()
        finally:
            for attempt in attempts:
                attempt.cancel()

    return race


def _connect_apart(client: AIOKafkaClient) -> None:
    """Each connection is opened by itself, and given up once its broker has left the cluster."""
    connect, turns = client._get_conn, defaultdict[tuple[int, int], asyncio.Lock](asyncio.Lock)
    client._get_conn_lock_value = nullcontext()

    async def in_turn(node: int, group: int) -> Any:
        async with turns[node, group]:
            return await connect(node, group=group)

    async def connection(node: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False) -> Any:
        if (link := client._conns.get((node, group))) is not None and link.connected():
            return link
        attempt = asyncio.ensure_future(in_turn(node, group))
        try:
            while not (await asyncio.wait([attempt], timeout=_DOUBT_SECONDS))[0]:
                if client.cluster.broker_metadata(node) is None:
                    return None
                client.force_metadata_update()
            return attempt.result()
        finally:
            attempt.cancel()

    client._get_conn = connection
