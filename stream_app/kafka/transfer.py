"""A cluster's graphs, out to a state file and in from one. No worker need be running."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress

from stream_app.engine import Engine
from stream_app.errors import InputError, SnapshotError, brief
from stream_app.events import Rejected, Restore
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.journal import ImportEnd, partition_of, seal, where
from stream_app.kafka.partition import EngineFailure, PartitionState
from stream_app.kafka.progress import IMPORT, import_parts
from stream_app.kafka.reader import Reader, open_reader
from stream_app.kafka.topics import Topics
from stream_app.kafka.writer import Writer

_WRITE_SECONDS = 60
_CANCEL_SECONDS = 5
_CANCELLED = -1  # parts: no import has so many


async def partitions(connection: Connection, graphs: Collection[str] = ()) -> AsyncIterator[PartitionState]:
    """Each partition's state as of now, one at a time. If `graphs` names any, only the partitions that they are in."""
    async with open_reader(connection) as reader:
        homes = {partition_of(graph, reader.partitions) for graph in graphs}
        for number in sorted(homes or range(reader.partitions)):
            yield await reader.current(number)


async def export_graphs(connection: Connection, graphs: Collection[str] = ()) -> Engine:
    """One engine with all of a cluster's graphs, or with those named."""
    whole = Engine()
    async for state in partitions(connection, graphs):
        if not graphs:
            whole.deleted |= state.engine.deleted
        for name, graph in state.engine.graphs.items():
            if name in graphs or not graphs:
                whole.adopt(graph)
    if absent := [name for name in graphs if name not in whole.graphs]:
        raise InputError(f"there is no graph named {brief(absent[0])}; `spinestream state list` shows those there are")
    return whole


async def import_graphs(connection: Connection, events: list[Restore]) -> dict[str, str | None]:
    """Journal some graphs.

    Return, for each name, why the workers refuse it, or None. No partition is told to take its graphs until every
    partition has all of them. Raises `InputError`, with nothing written, if any would be refused as things stand.
    """
    async with open_reader(connection) as reader:
        homes: dict[int, list[Restore]] = {}
        for event in events:
            homes.setdefault(partition_of(event.graph, reader.partitions), []).append(event)
        for number, graphs in homes.items():
            _rehearse(await reader.current(number), graphs)
        states = [await reader.current(number) for number in homes]
        token = secrets.token_hex(8)
        ends = await _journal(connection, reader.partitions, homes, token)
        verdicts: dict[str, str | None] = {}
        for state, end in zip(states, ends, strict=True):
            verdicts |= await _verdicts(reader, state, homes[state.number], token, end)
        return verdicts


def _rehearse(state: PartitionState, graphs: list[Restore]) -> None:
    """Try the import on a copy of a partition, which is then thrown away."""
    for event in graphs:
        if event.graph in state.engine.graphs and not event.replace:
            raise InputError(
                f"the cluster has a graph named {brief(event.graph)}, so nothing was imported; "
                "pass --replace to overwrite it, or --as NAME"
            )
        try:
            state.engine.apply(event)
        except InputError as error:
            raise InputError(
                f"graph {brief(event.graph)} would be refused, so nothing was imported: {error}"
            ) from error


async def _journal(connection: Connection, count: int, homes: Mapping[int, list[Restore]], token: str) -> list[int]:
    """Write every part, and then every end. Return the offsets of the ends."""
    writer, topic = Writer(connection), Topics(connection.prefix).journal

    async def end(parts: Mapping[int, int]) -> list[int]:
        ends = (writer.write(topic, number, [(None, seal(ImportEnd(count, token, parts[number])))]) for number in homes)
        return [offset for [offset] in await asyncio.gather(*ends)]

    written = dict.fromkeys(homes, 0)
    try:
        await writer.within(_WRITE_SECONDS, writer.start())
        try:
            for number, graphs in homes.items():
                for part in import_parts(graphs, count, token):
                    await writer.within(_WRITE_SECONDS, writer.write(topic, number, [(None, seal(part))]))
                    written[number] += 1
        except BaseException:
            with suppress(Exception):  # it only frees the workers' memory sooner
                await writer.within(_CANCEL_SECONDS, end(dict.fromkeys(homes, _CANCELLED)))
            raise
        try:
            return await writer.within(_WRITE_SECONDS, end(written))
        except TimeoutError as error:
            raise BrokerError("Kafka did not acknowledge the import's end; see `spinestream state list`") from error
    finally:
        await writer.close()


async def _verdicts(
    reader: Reader, state: PartitionState, graphs: list[Restore], token: str, end: int
) -> dict[str, str | None]:
    """Follow the journal through the import's end, as any worker does."""
    try:
        await reader.catch_up(state, end)
        if not state.progress.arriving or state.progress.arriving.token != token:
            return {event.graph: "another import began meanwhile; try again" for event in graphs}
        outputs = await reader.catch_up(state, end + 1)
    except EngineFailure as failure:
        raise SnapshotError(
            f"the import is in the journal, but the engine fails on {failure}; see `spinestream state list`"
        ) from failure
    reasons = {output.where: output.reason for output in outputs if type(output) is Rejected}
    return {event.graph: reasons.get(where(IMPORT, state.number, end, index)) for index, event in enumerate(graphs)}
