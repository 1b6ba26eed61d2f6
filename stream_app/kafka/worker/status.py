"""Whether a worker is well, how far behind it is, and the two pages that say so."""

import asyncio
import logging
import os

from aiohttp import web
from aiokafka import errors
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from stream_app.errors import InputError
from stream_app.kafka.connection import CHECK_SECONDS, BrokerError, Connection
from stream_app.kafka.worker.agents import Agents

_PROBE_SECONDS = 2

log = logging.getLogger(__name__)


class Status:
    def __init__(self, connection: Connection, agents: Agents) -> None:
        self._connection, self._agents = connection, agents
        self._trouble: str | None = None

    async def serve(self, host: str, port: int) -> None:
        """Start answering /healthz and /metrics."""
        app = web.Application()
        app.add_routes([web.get("/healthz", self._health), web.get("/metrics", self._metrics)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"cannot listen on {host}:{port}: {reason}; pass another --port or --host") from error
        log.info("/healthz and /metrics are on %s:%d", host, runner.addresses[0][1])

    async def probe(self) -> None:
        """Keep measuring the lag, and say when the broker is lost and when it is back."""
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            trouble = None
            try:
                await asyncio.wait_for(self._measure_lag(), CHECK_SECONDS)
            except (errors.KafkaError, BrokerError, TimeoutError):
                try:
                    await self._connection.check()
                except BrokerError as error:
                    trouble = str(error)
            if trouble != self._trouble:
                log.warning("%s", f"{trouble}; trying again" if trouble else "Kafka answers again")
            self._trouble = trouble

    async def _measure_lag(self) -> None:
        consumer = self._agents.app.member
        inboxes = consumer.current
        if not inboxes:
            self._agents.metrics.lag = {}
            await self._connection.check()
            return
        ends = await consumer.kafka.end_offsets(list(inboxes))
        self._agents.metrics.lag = {
            partition: max(0, ends[partition] - await consumer.kafka.position(partition)) + inbox.waiting
            for partition, inbox in inboxes.items()
        }

    async def _health(self, _: web.Request) -> web.Response:
        trouble = self._trouble
        if not self._agents.app.member.flowing:
            trouble = trouble or "joining the group, or reading the changelog"
        elif not all(applier.state for applier in self._agents.appliers.values()):
            trouble = trouble or "loading saved state"
        return web.Response(text=f"{trouble or 'ok'}\n", status=503 if trouble else 200)

    async def _metrics(self, _: web.Request) -> web.Response:
        body = generate_latest(self._agents.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
