"""Measure a worker's health and lag, and serve them at /healthz and /metrics."""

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
from stream_app.kafka.client import clients
from stream_app.kafka.client.connection import CHECK_SECONDS, BrokerError, Connection
from stream_app.kafka.worker.agents import Agents
from stream_app.kafka.worker.health import (
    LONG_STEP_SECONDS,
    STALL_SECONDS,
    BacklogWarning,
    FetchWatchdog,
)

_PROBE_SECONDS = 2

log = logging.getLogger(__name__)


class Status:
    def __init__(self, connection: Connection, agents: Agents) -> None:
        self._connection = connection
        self._agents = agents
        self._lost_broker: str | None = None
        self._fetching = FetchWatchdog()
        self._backlogs: dict[int, BacklogWarning] = {}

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
            raise InputError(
                f"cannot listen on {host}:{port}: {reason}; pass another --port or --host"
            ) from error
        log.info("/healthz and /metrics are on %s:%d", host, runner.addresses[0][1])

    async def probe(self) -> None:
        """Keep measuring the lag, and say when work stalls and when it moves again."""
        logged_kind = None
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            await self._measure_lag()
            now = asyncio.get_running_loop().time()
            for number, wait in self._waits().items():
                state = self._agents.appliers[number].state
                if state:
                    backlog = self._backlogs.setdefault(number, BacklogWarning(number))
                    backlog.note(wait, state.seconds, now)
            stall = self._stall()
            # Without its growing count of seconds, so that one stall is logged once.
            kind = re.sub(r"\d+ s\b", "", stall) if stall else None
            if kind == logged_kind:
                continue
            logged_kind = kind
            if stall:
                log.warning("%s; trying again", stall)
            else:
                log.warning("Kafka answers again, and work is moving")

    async def _measure_lag(self) -> None:
        member = self._agents.app.member
        ends = dict[TopicPartition, int]()
        inboxes = member.current
        if inboxes:
            with suppress(errors.KafkaError, TimeoutError):
                ends = await asyncio.wait_for(
                    member.kafka.end_offsets(list(inboxes)), CHECK_SECONDS
                )
        try:
            if not ends:
                await self._connection.check()
            self._lost_broker = None
        except BrokerError as error:
            self._lost_broker = str(error)
        lag = {}
        behind = {}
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
        """The age in seconds of each journal partition's oldest record that is not yet applied."""
        now = time.time()
        waits: dict[int, float] = {}
        for number, applier in self._agents.appliers.items():
            milliseconds = applier.oldest_timestamp
            waits[number] = max(0, now - milliseconds / 1000) if milliseconds else 0
        return waits

    def _stall(self) -> str | None:
        """Why work that should be moving is not."""
        now = asyncio.get_running_loop().time()
        agents = self._agents
        seconds, sentence = max(writer.longest_wait() for writer in agents.writers)
        if self._lost_broker or seconds > STALL_SECONDS:
            return self._lost_broker or sentence
        for number, applier in agents.appliers.items():
            if applier.in_thread_since and now - applier.in_thread_since > LONG_STEP_SECONDS:
                return (
                    f"one event has held up journal partition {number} for over "
                    f"{LONG_STEP_SECONDS} s"
                )
        for (topic, number), inbox in agents.app.member.current.items():
            if inbox.unanswered:
                since, reason = inbox.unanswered
                if now - since > STALL_SECONDS:
                    return f"Kafka does not answer about {topic} partition {number}: {reason}"
        return None if self._starting() else self._fetching.trouble(now)

    def _starting(self) -> str | None:
        if not self._agents.app.member.flowing:
            return "joining the group, or reading the changelog"
        if not all(applier.state for applier in self._agents.appliers.values()):
            return "loading saved state"
        return None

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
        return web.Response(
            body=generate_latest(metrics.registry),
            headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4},
        )
