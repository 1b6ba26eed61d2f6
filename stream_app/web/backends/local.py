"""The backend without a broker: graphs come from files, and writes go to a state file's log."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stream_app.engine.sweep_schedule import SURVEY_SECONDS
from stream_app.errors import brief
from stream_app.events import ClientEvent, Sweep
from stream_app.state import store
from stream_app.state.log import path_for
from stream_app.state.server_inputs import LoadedState
from stream_app.state.store import Store
from stream_app.web.errors import HttpError
from stream_app.web.host.local import WriteResult
from stream_app.web.host.process import EngineProcess
from stream_app.web.replies import GraphReply, Health

# The log is folded into the state file once it would be slow to replay: see `_should_compact`.
_MIN_LOG_BYTES = 4 << 20
_MIN_REPLAY_SECONDS = 10.0
_REPLAY_SECONDS_PER_SAVE_SECOND = 10
_SWEEP_RETRY_SECONDS = 60

log = logging.getLogger(__name__)


class StatePaths(NamedTuple):
    """The state file to start from, and the one that keeps the writes. They may be the same.

    If the `save` file exists, the server goes on from it, and `load` is not read.
    """

    load: Path | None = None
    save: Path | None = None


class LocalBackend:
    """Applies writes one request at a time, and logs the accepted events before it replies.

    The engine process's half is `LocalHost`.
    """

    def __init__(self, engine: EngineProcess, paths: StatePaths) -> None:
        state_file = paths.save or paths.load
        self.name = state_file.name if state_file else "files"
        self.ready = False
        self.writable = paths.save is not None
        self._engine = engine
        self._paths = paths
        self._store: Store | None = None
        self._write_lock = asyncio.Lock()
        self._compaction_due = asyncio.Event()
        self._replay_seconds = 0.0  # that the engine spent on the writes now in the log
        self._save_seconds = 0.0  # that the last save took
        self._engine_is_ahead = False  # it may hold a write that the disk does not

    async def open(self) -> None:
        path = self._paths.save
        stored = None
        if path is not None:
            self._store = Store(path)
            stored = self._store.recover()
        if stored is None:
            path = self._paths.load
            stored = store.read(path) if path else None

        await self._engine.change("prepare")
        loaded = None
        if path is not None and stored is not None:
            await self._engine.change("restore", path, stored, _last_written(path))
            loaded = LoadedState(resumed=path != self._paths.load, log_format=stored.log_format)
        del stored  # frees the state's bytes before the input files are read
        await self._engine.change("initialise", loaded, self.writable)
        await self._engine.change("prepare_for_graphs", self.writable)
        if self._store:
            await self._save(self._store)
        self.ready = True

    async def settled(self) -> None:
        """It is ready as soon as it is open."""

    async def run(self) -> None:
        """Between writes, fold the log into the state file when it is long, and sweep."""
        while True:
            if self._compaction_due.is_set():
                assert self._store  # only a write makes compaction due
                await asyncio.shield(self._compact(self._store))
            elif not await self._sweep():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._compaction_due.wait(), SURVEY_SECONDS)

    async def close(self) -> None:
        if self._store:
            if self.ready:
                await self._compact(self._store)
            self._store.close()

    def behind(self) -> float:
        return 0.0

    def page_fields(self) -> dict[str, Any]:
        return {}

    def health(self) -> Health:
        return Health("ok", 0.0, None)

    async def write(self, graph: str, events: list[ClientEvent]) -> GraphReply:
        assert self._store
        # Shielded, so that a cancelled request cannot stop between the engine and the log.
        return await asyncio.shield(self._write(self._store, graph, events))

    async def _sweep(self) -> bool:
        """Make any sweep that is due, as one more write. Return whether one was made."""
        sweep: Sweep | None = await self._engine.change("next_sweep")
        if sweep is None:
            return False
        try:
            if self._store:
                await self.write(sweep.graph, [sweep])
            else:
                await self._engine.change("write", sweep.graph, [sweep])
        except HttpError as error:
            log.warning("cannot sweep graph %s for alerts: %s", brief(sweep.graph), error)
            await asyncio.sleep(_SWEEP_RETRY_SECONDS)
        return True

    async def _write(self, disk: Store, graph: str, events: list[ClientEvent]) -> GraphReply:
        async with self._write_lock:
            try:
                await self._roll_back_if_ahead(disk)  # the last write's own attempt may have failed
                reply = await self._apply_and_log(disk, graph, events)
            except OSError as error:
                raise HttpError(
                    507, f"the write could not be logged, and was not made: {error.strerror}"
                ) from error
            if self._should_compact(disk):
                self._compaction_due.set()
            return reply

    async def _apply_and_log(
        self, disk: Store, graph: str, events: list[ClientEvent]
    ) -> GraphReply:
        self._engine_is_ahead = True
        try:
            start = time.monotonic()
            result: WriteResult = await self._engine.change("write", graph, events)
            self._replay_seconds += time.monotonic() - start
            if result.state is not None:
                await asyncio.to_thread(disk.fold, result.state)
            elif result.events is not None:
                await asyncio.to_thread(disk.append, result.events)
            self._engine_is_ahead = False
        finally:
            await self._roll_back_if_ahead(disk)
        return result.reply

    async def _roll_back_if_ahead(self, disk: Store) -> None:
        """Reload the engine from the disk, if either of them failed during a write."""
        if self._engine_is_ahead:
            stored = await asyncio.to_thread(store.read, disk.path)
            await self._engine.change("restore", disk.path, stored, time.time())
            self._engine_is_ahead = False

    def _should_compact(self, disk: Store) -> bool:
        """Both limits grow with the state, so that saving takes a small share of the time."""
        max_seconds = max(_MIN_REPLAY_SECONDS, _REPLAY_SECONDS_PER_SAVE_SECOND * self._save_seconds)
        max_bytes = max(_MIN_LOG_BYTES, disk.state_bytes)
        return self._replay_seconds > max_seconds or disk.log_bytes > max_bytes

    async def _compact(self, disk: Store) -> None:
        """Fold the log into the state file, if there were writes. A failure is only logged."""
        async with self._write_lock:
            try:
                if self._replay_seconds > 0 and not self._engine_is_ahead:
                    await self._save(disk)
            except (OSError, HttpError) as error:
                log.warning(
                    "cannot save %s (%s); its log still holds every write", disk.path, error
                )
            self._compaction_due.clear()

    async def _save(self, disk: Store) -> None:
        start = time.monotonic()
        state = await self._engine.read_in_fork("dump")
        await asyncio.to_thread(disk.fold, state)
        self._replay_seconds = 0.0
        self._save_seconds = time.monotonic() - start


def _last_written(state_file: Path) -> float:
    """When a state file or its log was last modified."""
    paths = (state_file, path_for(state_file))
    return max(path.stat().st_mtime for path in paths if path.exists())
