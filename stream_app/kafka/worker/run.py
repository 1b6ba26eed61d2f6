"""A worker's life, from checking the topics to leaving the group."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from stream_app.engine import Engine, warm_up
from stream_app.events import Defaults
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.fitness import judge
from stream_app.kafka.sample import check_sources
from stream_app.kafka.topics import Topics, survey
from stream_app.kafka.worker.agents import Agents, Options
from stream_app.kafka.worker.status import Status

STOP_SECONDS = 20
_LEAVE_SECONDS = 3
_TICK_SECONDS = 0.1
_COMMIT_SECONDS = 1

log = logging.getLogger(__name__)


async def prepare(connection: Connection, options: Options, partitions: int) -> dict[str, int]:
    """Check the learners and the topics, creating those that are missing. Return each topic's partition count."""
    Engine().learners_named(options.defaults.learners)
    topics = Topics(connection.prefix)
    found = await survey(connection, topics.settings, create=True, partitions=partitions)
    if (fitness := judge(topics, found)).faults:
        raise BrokerError("\n".join(fitness.faults))
    await check_sources(connection, options.mapping)
    if options.defaults.revision == 1:
        log.warning("at --revision 1 no checkpoint is written; restart without it well within the journal's retention")
    for warning in (*fitness.doubts, *fitness.remarks):
        log.warning("%s", warning)
    return {name: topic.partitions for name, topic in found.items()}


async def work(connection: Connection, options: Options, partitions: dict[str, int], host: str, port: int) -> None:
    """Run until SIGTERM or SIGINT, or raise what went wrong. Threads and tasks stay behind, so the process must end."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(2 * partitions[Topics(connection.prefix).journal] + 4))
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
    parts = [
        asyncio.create_task(guarded(part)) for part in (_start(agents), _tick(agents), _commit(agents), status.probe())
    ]
    failure = await ended
    for part in parts[1:]:
        part.cancel()
    try:
        with connection.explained():
            if failure:
                raise failure
        log.info("stopping")
        try:
            await asyncio.wait_for(agents.stop(), STOP_SECONDS)
        except TimeoutError:
            log.warning("no checkpoint in %d s; the next worker will replay the journal from the last", STOP_SECONDS)
    finally:
        with suppress(Exception):  # leaving only saves the others from waiting for the session to time out
            await asyncio.wait_for(agents.app.member.kafka.stop(), _LEAVE_SECONDS)


async def _start(agents: Agents) -> None:
    log.info("loading the learners; the first start has to compile them")
    await asyncio.to_thread(warm_up, Defaults().learners)
    await agents.start()


async def _tick(agents: Agents) -> None:
    while True:
        await asyncio.sleep(_TICK_SECONDS)
        agents.tick()


async def _commit(agents: Agents) -> None:
    while True:
        await asyncio.sleep(_COMMIT_SECONDS)
        await agents.app.member.commit_done()
