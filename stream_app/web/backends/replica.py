"""The backend with a broker: graphs are a copy of a cluster's, and writes go through Kafka."""

import asyncio
from collections.abc import Collection
from contextlib import AsyncExitStack
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from stream_app.errors import SnapshotError
from stream_app.events import ClientEvent, GraphEvent, encode
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.feed import Feed, open_feed
from stream_app.kafka.client.followed_topics import NO_WORKER
from stream_app.kafka.client.rejection_reader import RejectionReader
from stream_app.kafka.client.replica import Replica, Stored
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.pieces import pieces, unsendable
from stream_app.web.backends.pending_write import PendingWrite
from stream_app.web.errors import HttpError
from stream_app.web.host.process import EngineProcess
from stream_app.web.host.replica import AwaitedRecords, RecordPosition
from stream_app.web.replies import GraphReply, Health, Receipt

STALE_SECONDS = 30


class _Outgoing(NamedTuple):
    """A request's records, on their way to Kafka. It has a `write` if it awaits their outputs."""

    records: list[GraphEvent]
    write: PendingWrite | None
    sent: asyncio.Future[None]


class ReplicaBackend:
    """Follows the journal of `graphs`, or with none named, of all.

    The engine process's half is `ReplicaHost`.
    """

    def __init__(
        self, engine: EngineProcess, connection: Connection, graphs: Collection[str], writable: bool
    ) -> None:
        self.name = f"{connection.prefix} on {connection.broker}"
        self.writable = writable
        self._engine = engine
        self._connection = connection
        self._graphs = graphs
        self._pending_writes: set[PendingWrite] = set()
        proxy = _HostProxy(engine, Topics(connection.prefix).events, self._pending_writes)
        self._replica = Replica(connection, graphs, proxy)
        self._outbox: list[_Outgoing] = []
        self._rejections = RejectionReader(
            connection,
            begin=partial(engine.change, "begin_rejections"),
            hear=partial(engine.change, "add_rejections"),
        )
        self._send_lock = asyncio.Lock()  # so that the pieces of two updates do not mix
        self._feed: Feed | None = None  # opened at the first write
        self._feed_cleanup = AsyncExitStack()

    @property
    def ready(self) -> bool:
        return self._replica.ready

    async def open(self) -> None:
        await self._connection.check()
        await self._engine.change("prepare")

    async def settled(self) -> None:
        await self._replica.settled.wait()
        await self._engine.change("prepare_for_graphs", True)

    async def run(self) -> None:
        await asyncio.gather(self._replica.run(), self._rejections.run())

    async def close(self) -> None:
        await self._feed_cleanup.aclose()

    def behind(self) -> float:
        return round(self._replica.behind(), 3)

    def page_fields(self) -> dict[str, Any]:
        return {
            "current_at": self._replica.current_at(),
            "rejections_trouble": self._rejections.trouble,
        }

    def health(self) -> Health:
        behind = self.behind()
        trouble = self._replica.trouble
        if not self._replica.ready:
            return Health("loading", behind, trouble or "reading the checkpoints and the journal")
        if trouble:
            return Health("stale", behind, trouble)
        if behind > STALE_SECONDS:
            return Health("stale", behind, f"this replica is over {STALE_SECONDS} s behind")
        return Health("ok", behind, NO_WORKER if self._replica.no_worker else None)

    async def write(self, graph: str, events: list[ClientEvent]) -> GraphReply:
        applied, changed_at = await self._engine.look_up("position", graph)
        records, _ = _split_into_records(events)
        await self._send(records, write=None)
        receipt = Receipt(graph, accepted=len(events), rejected=[], outputs=[], applied=applied)
        return GraphReply(encode(receipt), changed_at, status=202)

    async def write_and_wait(
        self, graph: str, events: list[ClientEvent], seconds: int
    ) -> GraphReply:
        is_unwanted = self._graphs and graph not in self._graphs
        if is_unwanted or self._replica.trouble:
            # This refuses a graph that the replica does not hold, before anything is sent.
            await self._engine.look_up("position", graph)
        if not events:
            applied, changed_at = await self._engine.look_up("position", graph)
            receipt = Receipt(graph, accepted=0, rejected=[], outputs=[], applied=applied)
            return GraphReply(encode(receipt), changed_at)

        records, event_indices = _split_into_records(events)
        write = PendingWrite(graph, len(events), event_indices)
        try:
            await self._send(records, write)
            await asyncio.wait([write.reply], timeout=seconds)
        finally:
            self._pending_writes.discard(write)
            write.abandon()
        if write.reply.done():
            return write.reply.result()
        reason = self.health().trouble or "the workers or this replica may be behind"
        if all(event.once is not None for event in events):
            advice = "They stay queued; send them again with the same key to get their outputs"
        else:
            advice = "They stay queued, so sending them again would repeat them"
        raise HttpError(
            504,
            f"Kafka has the events, but they were not seen applied within {seconds} s: {reason}. "
            f"{advice}",
        )

    async def _send(self, records: list[GraphEvent], write: PendingWrite | None) -> None:
        """Return once Kafka has the records. Those that wait for an earlier send go together."""
        request = _Outgoing(records, write, sent=asyncio.Future())
        self._outbox.append(request)
        async with self._send_lock:
            if not request.sent.done():
                await self._send_outbox()
        await request.sent

    async def _send_outbox(self) -> None:
        requests = self._outbox
        self._outbox = []
        self._pending_writes.update(request.write for request in requests if request.write)
        records = [record for request in requests for record in request.records]
        try:
            positions = iter(await self._produce(records))
        except Exception as error:
            for request in requests:
                request.sent.set_exception(error)
            return
        except asyncio.CancelledError:  # the server is stopping
            for request in requests:
                request.sent.cancel()
            raise
        for request in requests:
            own_positions = list(islice(positions, len(request.records)))
            if request.write:
                request.write.set_positions(own_positions)
            request.sent.set_result(None)

    async def _produce(self, records: list[GraphEvent]) -> list[RecordPosition]:
        try:
            if self._feed is None:
                opening = open_feed(self._connection)
                self._feed = await self._feed_cleanup.enter_async_context(opening)
            return await self._feed.write(records)
        except BrokerError as error:
            self._feed = None
            await self._feed_cleanup.aclose()
            reason = str(error).partition("\n")[0]
            raise HttpError(503, f"{reason}. Some of these events may have been written") from error


class _HostProxy:
    """Passes what a `Replica` reads to the `ReplicaHost`, and the results to the pending writes."""

    def __init__(
        self, engine: EngineProcess, events_topic: str, pending_writes: Collection[PendingWrite]
    ) -> None:
        self._engine = engine
        self._events_topic = events_topic
        self._pending_writes = pending_writes

    async def load(self, number: int, partitions: int, table: dict[bytes, bytes], at: float) -> int:
        return await self._call("load", number, partitions, table, at)

    async def read(self, number: int, records: list[Stored]) -> None:
        writes = list(self._pending_writes)  # a write that begins later cannot be in these records
        awaited = AwaitedRecords(self._events_topic, offsets={})
        for write in writes:
            awaited.offsets.setdefault(write.graph, []).append(write.offsets)
        results = await self._call("apply_records", number, records, awaited)
        for write in writes:
            await write.collect(results)

    async def clear(self) -> None:
        await self._call("clear")

    async def _call(self, method: str, *arguments: object) -> Any:
        """The host's errors arrive as `HttpError`. A `Replica` expects `SnapshotError`."""
        try:
            return await self._engine.change(method, *arguments)
        except HttpError as error:
            raise SnapshotError(error.message) from error


def _split_into_records(events: list[ClientEvent]) -> tuple[list[GraphEvent], list[int]]:
    """The events in pieces that each fit in a Kafka record, and the index of each piece's event."""
    records = []
    event_indices = []
    for index, event in enumerate(events):
        invalid = unsendable(event)
        if invalid:
            raise HttpError(413, f"index {index}: {invalid.reason}")
        for piece in pieces(event):
            records.append(piece)
            event_indices.append(index)
    return records, event_indices
