"""Whether a worker is well, how far behind it is, and the two pages that say so."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web
from aiokafka import TopicPartition, errors
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from stream_app.errors import InputError
from stream_app.kafka import clients
from stream_app.kafka.connection import CHECK_SECONDS, BrokerError, Connection
from stream_app.kafka.worker.agents import Agents
from stream_app.kafka.worker.health import LONG_STEP_SECONDS, STALL_SECONDS, Backlog, Fetching

_PROBE_SECONDS = 2

log = logging.getLogger(__name__)


class Status:
    def __init__(self, connection: Connection, agents: Agents) -> None:
        self._connection, self._agents = connection, agents
        self._lost_broker: str | None = None
        self._fetching = Fetching()
        self._backlogs: dict[int, Backlog] = {}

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
        """Keep measuring the lag, and say when work stalls and when it moves again."""
        told = None
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            await self._measure_lag()
            now = asyncio.get_running_loop().time()
            for number, wait in self._waits().items():
                if state := self._agents.appliers[number].state:
                    self._backlogs.setdefault(number, Backlog(number)).note(wait, state.seconds, now)
            stall = self._stall()
            kind = stall and re.sub(r"\d+ s\b", "", stall)
            if kind != told:
                log.warning("%s", f"{stall}; trying again" if stall else "Kafka answers again, and work is moving")
            told = kind

    async def _measure_lag(self) -> None:
        member, ends = self._agents.app.member, dict[TopicPartition, int]()
        inboxes = member.current
        if inboxes:
            with suppress(errors.KafkaError, TimeoutError):
                ends = await asyncio.wait_for(member.kafka.end_offsets(list(inboxes)), CHECK_SECONDS)
        try:
            if not ends:
                await self._connection.check()
            self._lost_broker = None
        except BrokerError as error:
            self._lost_broker = str(error)
        lag, behind = {}, {}
        for partition, inbox in inboxes.items():
            position = clients.position(member.kafka, partition)
            if position is not None and partition in ends:
                lag[partition] = max(0, ends[partition] - position) + inbox.waiting
            if inbox.open and not inbox.full and lag.get(partition) != inbox.waiting:
                behind[partition] = position
        self._fetching.note(behind, asyncio.get_running_loop().time())
        if ends or not inboxes:
            self._agents.metrics.lag = lag | self._agents.sources.lag()

    def _waits(self) -> Mapping[int, float]:
        now, appliers = time.time(), self._agents.appliers.items()
        return {number: max(0, now - each.oldest / 1000) if each.oldest else 0 for number, each in appliers}

    def _stall(self) -> str | None:
        """Why work that should be moving is not."""
        now, agents = asyncio.get_running_loop().time(), self._agents
        seconds, sentence = max(writer.longest_wait() for writer in agents.writers)
        if self._lost_broker or seconds > STALL_SECONDS:
            return self._lost_broker or sentence
        for number, applier in agents.appliers.items():
            if applier.stepping_since and now - applier.stepping_since > LONG_STEP_SECONDS:
                return f"one event has held up journal partition {number} for over {LONG_STEP_SECONDS} s"
        return None if self._starting() else self._fetching.trouble(now)

    def _starting(self) -> str | None:
        if not self._agents.app.member.flowing:
            return "joining the group, or reading the changelog"
        return None if all(applier.state for applier in self._agents.appliers.values()) else "loading saved state"

    def _trouble(self) -> str | None:
        return self._stall() or self._starting() or self._agents.sources.trouble()

    async def _health(self, _: web.Request) -> web.Response:
        trouble = self._trouble()
        return web.Response(text=f"{trouble or 'ok'}\n", status=503 if trouble else 200)

    async def _metrics(self, _: web.Request) -> web.Response:
        metrics = self._agents.metrics
        metrics.waits = self._waits()
        metrics.healthy.set(not self._trouble())
        metrics.write_wait.set(max(writer.longest_wait()[0] for writer in self._agents.writers))
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
