"""Start a worker, keep its periodic tasks going, and stop it."""

import asyncio
import gc
import logging
import signal
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

from stream_app.engine import Engine, warm_up, warm_up_auto
from stream_app.events import Defaults
from stream_app.kafka.client.admin import survey
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.source_sample import check_sources
from stream_app.kafka.client.topic_checks import check_topics
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.worker.agents import Agents, WorkerOptions
from stream_app.kafka.worker.kept_settings import notices
from stream_app.kafka.worker.status import Status

STOP_SECONDS = 20
_LEAVE_SECONDS = 3
_TICK_SECONDS = 0.1
_COMMIT_SECONDS = 1

log = logging.getLogger(__name__)


async def prepare(
    connection: Connection, options: WorkerOptions, partitions: int
) -> dict[str, int]:
    """Check the learners and the topics, creating those that are missing.

    Return each topic's partition count.
    """
    Engine().learners_named(options.defaults.learners)
    topics = Topics(connection.prefix)
    found = await survey(connection, topics.settings, create=True, partitions=partitions)
    findings = check_topics(topics, found)
    if findings.errors:
        raise BrokerError("\n".join(findings.errors))
    await check_sources(connection, options.mapping)
    for warning in (*findings.warnings, *findings.notes):
        log.warning("%s", warning)
    return {name: topic.partitions for name, topic in found.items()}


async def work(
    connection: Connection, options: WorkerOptions, partitions: dict[str, int], host: str, port: int
) -> None:
    """Run until SIGTERM or SIGINT, or raise what went wrong.

    Threads and tasks stay behind, so the process must end.
    """
    loop = asyncio.get_running_loop()
    journal_partitions = partitions[Topics(connection.prefix).journal]
    loop.set_default_executor(ThreadPoolExecutor(2 * journal_partitions + 4))
    ended: asyncio.Future[BaseException | None] = loop.create_future()

    def end(error: BaseException | None = None) -> None:
        if not ended.done():
            ended.set_result(error)

    async def guarded(part: Coroutine[Any, Any, None]) -> None:
        try:
            await part
        except Exception as error:
            end(error)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, end)
    agents = Agents(connection, options, partitions, end)
    status = Status(connection, agents)
    await status.serve(host, port)
    starting = asyncio.create_task(guarded(_start(agents, options)))
    periodic = [
        asyncio.create_task(guarded(_tick(agents))),
        asyncio.create_task(guarded(_commit(agents))),
        asyncio.create_task(guarded(status.probe())),
        asyncio.create_task(guarded(_compare_settings(agents, options.defaults, connection))),
    ]
    failure = await ended
    for task in periodic:
        task.cancel()
    try:
        with connection.explained():
            if failure:
                raise failure
        log.info("stopping")
        try:
            await asyncio.wait_for(agents.stop(), STOP_SECONDS)
        except TimeoutError:
            log.warning(
                "no checkpoint in %d s; the next worker will replay the journal from the last",
                STOP_SECONDS,
            )
    finally:
        # Leaving only saves the others from waiting for the session to time out.
        with suppress(Exception):
            await asyncio.wait_for(agents.app.member.kafka.stop(), _LEAVE_SECONDS)
        starting.cancel()


async def _start(agents: Agents, options: WorkerOptions) -> None:
    """Start once the loops are loaded that the flags and the mapping call for.

    An event topic may bring interactions too. Their loops are loaded while the worker serves.
    """
    sources = options.mapping.sources if options.mapping else ()
    actions = {rule.action for source in sources for rule in source.rules}

    async def load_auto(interactions: bool) -> None:
        if "auto" in options.defaults.learners:
            await asyncio.to_thread(
                warm_up_auto,
                options.defaults.settings.mode,
                asking=True,
                features="features" in actions,
                interactions=interactions,
            )

    log.info("loading the learners; the first start has to compile them")
    await asyncio.to_thread(warm_up, Defaults().learners)
    if actions & {"edge", "features"}:
        await load_auto(interactions="edge" in actions)
    threadpool_limits(1)  # a fork stops OpenBLAS's own threads, even in the middle of their work
    gc.freeze()  # otherwise each full collection pauses to visit the libraries' objects
    await agents.start()
    if "edge" not in actions:
        await load_auto(interactions=True)


async def _tick(agents: Agents) -> None:
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        agents.tick()


async def _compare_settings(agents: Agents, flags: Defaults, connection: Connection) -> None:
    """Warn of the graphs that the flags do not describe, once for each partition."""
    compared: set[int] = set()
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        numbers = agents.appliers.keys() - compared
        appliers = [agents.appliers[number] for number in numbers]
        states = [
            applier.state for applier in appliers if applier.state and applier.backlog_applied
        ]
        if states and len(states) == len(appliers):
            compared |= numbers
            graphs = [graph for state in states for graph in list(state.engine.graphs.values())]
            for notice in notices(graphs, flags, connection):
                log.warning("%s", notice)


async def _commit(agents: Agents) -> None:
    while True:
        await asyncio.sleep(_COMMIT_SECONDS)
        await agents.app.member.commit_done()
