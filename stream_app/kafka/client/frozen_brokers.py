"""Keep a frozen broker from holding up a client's work with the others.

Such a broker accepts connections and never answers. aiokafka waits out a whole request on it at
each of several steps, one after another, and opens one connection at a time.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.client import ConnectionGroup

_SLOW_SECONDS = 1  # a broker that has not answered by then may be frozen
_MAX_ATTEMPTS = 8  # at once; each goes to a broker drawn at random

_Call = Callable[..., Awaitable[Any]]


def go_around(client: AIOKafkaClient) -> None:
    """Patch a client that is yet to be started."""
    client.bootstrap = _hedged(client.bootstrap, lambda: len(client.hosts))
    client._metadata_update = _hedged(
        client._metadata_update, lambda: len(client.cluster.brokers())
    )
    _connect_independently(client)


def disconnect_departed(client: AIOKafkaClient) -> None:
    """End the requests that wait on brokers which have left the cluster."""
    for (node, _), link in list(client._conns.items()):
        has_left = node != "bootstrap" and client.cluster.broker_metadata(node) is None
        if has_left and link.connected():
            link.close()


def _hedged(request: _Call, broker_count: Callable[[], int]) -> _Call:
    """Repeat a request that any broker can answer while it is slow, and take the first answer."""

    async def first_answer(*arguments: object) -> Any:
        attempts: list[asyncio.Future[Any]] = []
        try:
            while True:
                attempts.append(asyncio.ensure_future(request(*arguments)))
                may_repeat = broker_count() > 1 and len(attempts) < _MAX_ATTEMPTS
                done, _ = await asyncio.wait(
                    attempts,
                    timeout=_SLOW_SECONDS if may_repeat else None,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                if done:
                    return done.pop().result()
        finally:
            for attempt in attempts:
                attempt.cancel()

    return first_answer


def _connect_independently(client: AIOKafkaClient) -> None:
    """Lock each connection by itself, and give it up once its broker has left the cluster."""
    connect = client._get_conn
    locks = defaultdict[tuple[int, int], asyncio.Lock](asyncio.Lock)
    client._get_conn_lock_value = nullcontext()  # aiokafka's one lock for all connections

    async def connect_under_lock(node: int, group: int) -> Any:
        async with locks[node, group]:
            return await connect(node, group=group)

    async def connect_while_listed(
        node: int, *, group: int = ConnectionGroup.DEFAULT, no_hint: bool = False
    ) -> Any:
        link = client._conns.get((node, group))
        if link is not None and link.connected():
            return link
        attempt = asyncio.ensure_future(connect_under_lock(node, group))
        try:
            while True:
                await asyncio.wait([attempt], timeout=_SLOW_SECONDS)
                if attempt.done():
                    return attempt.result()
                if client.cluster.broker_metadata(node) is None:
                    return None
                client.force_metadata_update()
        finally:
            attempt.cancel()

    client._get_conn = connect_while_listed
