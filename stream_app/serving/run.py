"""Run a server until it is told to stop."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from stream_app.monitor.listener import Access, listening
from stream_app.serving.held import Held
from stream_app.serving.process import EngineProcess, engine_process
from stream_app.serving.routes import Api, public_paths, routes
from stream_app.serving.source import Source
from stream_app.serving.turns import Turns


def serve(
    hold: Callable[[Turns], Held],
    source_of: Callable[[EngineProcess], Source],
    access: Access,
    announce: Callable[[str], None],
    hint: str | None = None,
) -> None:
    """`hold` is called in the engine's process. `announce` is given the address. SIGTERM and SIGINT end it cleanly."""

    async def main(engine: EngineProcess) -> None:
        async with engine.connected():
            source = source_of(engine)
            api = Api(engine, source, replace(access, public=public_paths()), hint)
            try:
                await _until_first(_listen(api, announce), engine.outlive(), _signalled())
            finally:
                await source.close()

    with engine_process(hold) as engine:
        asyncio.run(main(engine))


async def _listen(api: Api, announce: Callable[[str], None]) -> None:
    async def greet(address: str) -> None:
        await api.source.settled()
        announce(address)
        await asyncio.Future()

    await api.source.open()
    async with listening(routes(api), api.access, "--host and --port") as address:
        await _until_first(api.source.run(), greet(address))


async def _signalled() -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    await stop.wait()


async def _until_first(*work: Coroutine[Any, Any, None]) -> None:
    """Run until one of them ends, and end as that one did."""
    tasks = [asyncio.create_task(one) for one in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in reversed(tasks):
        if task in done:
            task.result()
