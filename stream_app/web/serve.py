"""`spinestream serve`: run the engine process and the HTTP server until SIGINT or SIGTERM.

`announce` is given the server's URL once it can answer. `hint` is a command that would make a first
graph, which the page shows while there is none.
"""

import asyncio
import signal
from collections.abc import Callable, Collection, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from stream_app.state.server_inputs import ServerInputs
from stream_app.web.access import Access
from stream_app.web.api.routes import Handlers, api_routes
from stream_app.web.backends.base import Backend
from stream_app.web.backends.local import LocalBackend, StatePaths
from stream_app.web.host.base import EngineHost
from stream_app.web.host.local import LocalHost
from stream_app.web.host.process import EngineProcess, engine_process
from stream_app.web.host.scheduler import Scheduler
from stream_app.web.server import listening

if TYPE_CHECKING:
    from stream_app.kafka.client.connection import Connection

Announce = Callable[[str], None]


def serve_files(
    inputs: ServerInputs,
    paths: StatePaths,
    access: Access,
    announce: Announce,
    hint: str | None = None,
) -> None:
    """Serve graphs from input files and a state file. With `paths.save`, take writes."""
    make_host = partial(LocalHost, inputs=inputs)
    make_backend = partial(LocalBackend, paths=paths)
    _serve(make_host, make_backend, access, announce, hint)


def serve_replica(
    cluster: "Connection",
    graphs: Collection[str],
    access: Access,
    announce: Announce,
    hint: str | None = None,
    *,
    writable: bool = False,
) -> None:
    """Serve a copy of some of a cluster's graphs, or with none named, of all."""
    # Imported here, so that a server of files does not load the Kafka client.
    from stream_app.web.backends.replica import ReplicaBackend
    from stream_app.web.host.replica import ReplicaHost

    make_host = partial(ReplicaHost, graphs=graphs)
    make_backend = partial(ReplicaBackend, connection=cluster, graphs=graphs, writable=writable)
    _serve(make_host, make_backend, access, announce, hint)


def _serve(
    make_host: Callable[[Scheduler], EngineHost],
    make_backend: Callable[[EngineProcess], Backend],
    access: Access,
    announce: Announce,
    hint: str | None,
) -> None:
    """`make_host` is called in the engine process, and `make_backend` in this one."""

    async def main(engine: EngineProcess) -> None:
        async with engine.connected():
            backend = make_backend(engine)
            try:
                await _run_until_one_ends(
                    _open_and_listen(engine, backend, access, announce, hint),
                    engine.raise_when_ended(),
                    _wait_for_stop_signal(),
                )
            finally:
                await backend.close()

    with engine_process(make_host) as engine:
        asyncio.run(main(engine))


async def _open_and_listen(
    engine: EngineProcess, backend: Backend, access: Access, announce: Announce, hint: str | None
) -> None:
    async def page_state(graph: str | None) -> bytes:
        server_fields = {
            "source": backend.name,
            "trouble": backend.health().trouble,
            **backend.page_fields(),
            "hint": hint,
            "writable": backend.writable,
            "answers": True,  # this server has the API, so the page can look up and rank
        }
        return await engine.look_up("page_state", graph, server_fields)

    async def announce_when_settled(url: str) -> None:
        await backend.settled()
        announce(url)
        await asyncio.Future()  # never ends, since that would stop the server

    await backend.open()
    routes = api_routes(Handlers(engine, backend, access))
    async with listening(access, page_state, routes) as url:
        await _run_until_one_ends(backend.run(), announce_when_settled(url))


async def _wait_for_stop_signal() -> None:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(stop_signal, stop.set)
    await stop.wait()


async def _run_until_one_ends(*coroutines: Coroutine[Any, Any, None]) -> None:
    """Cancel the others when one ends, and raise its error if it had one.

    If several fail together, the error is that of the last in the list.
    """
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in reversed(tasks):
        if task in done:
            task.result()
