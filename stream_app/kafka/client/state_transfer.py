"""List a cluster's graphs, and move them to and from a state file. No worker need be running."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from stream_app.engine import Engine, snapshot
from stream_app.errors import InputError, SnapshotError, brief
from stream_app.events import Rejected, Restore
from stream_app.events.values import as_text
from stream_app.kafka.client.admin import survey, topic_exists
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.journal_reader import JournalReader, open_journal
from stream_app.kafka.client.topics import DEFAULT_PARTITIONS, Topics
from stream_app.kafka.client.writer import Writer
from stream_app.kafka.protocol.journal import ImportEnd, partition_of, seal, where
from stream_app.kafka.protocol.partition import EngineFailure, PartitionState
from stream_app.kafka.protocol.progress import IMPORT, ImportedGraph, import_parts
from stream_app.kafka.protocol.saved_positions import (
    Choice,
    imported,
    is_placeholder,
    with_positions,
)
from stream_app.state import files

_WRITE_SECONDS = 60
_CANCEL_SECONDS = 5
_CANCELLED = -1  # a count of parts that matches no import, so that the workers drop the parts


class ListedGraph(NamedTuple):
    """A row of `state list`."""

    graph: str
    partition: int
    vertices: int
    edges: int
    trials: int
    applied: int
    learners: list[str]


class ExportResult(NamedTuple):
    """The names in a state file. A placeholder has source positions and no graph."""

    graphs: list[str]
    placeholders: list[str]


@dataclass(frozen=True)
class ImportOptions:
    """The flags of `state import`. No `graphs` means all of them."""

    graphs: Sequence[str] = ()
    new_name: str | None = None
    replace: bool = False
    source_start: Choice | None = None
    partitions: int | None = None  # of each topic, if they have to be created


class ImportResult(NamedTuple):
    """`resumed_topics` are the source topics that are now read from the file's positions."""

    imported: list[str]
    refusals: dict[str, str]  # the reason, by graph
    resumed_topics: list[str]


# Reading the cluster.


async def partition_states(
    connection: Connection, graphs: Collection[str] = ()
) -> AsyncIterator[PartitionState]:
    """Each partition's present state, one at a time. With `graphs`, only their partitions'."""
    async with open_journal(connection) as reader:
        numbers = {partition_of(graph, reader.partitions) for graph in graphs}
        for number in sorted(numbers or range(reader.partitions)):
            yield await reader.current(number)


async def list_graphs(connection: Connection) -> list[ListedGraph]:
    """Every graph, in the order of their names."""
    rows = []
    async for state in partition_states(connection):
        for name in state.engine.graphs:
            counts = state.engine.counts(name)
            first = counts[0]
            sizes = first.vertices, first.edges, first.trials, first.applied
            learners = [count.learner for count in counts]
            rows.append(ListedGraph(name, state.number, *sizes, learners))
    return sorted(rows)


async def export_graphs(connection: Connection, graphs: Collection[str] = ()) -> Engine:
    """One engine with all of a cluster's graphs, or those named, and their source positions."""
    engine = Engine()
    async for state in partition_states(connection, graphs):
        if not graphs:
            engine.deleted |= state.engine.deleted
        for graph in with_positions(state):
            if graph.name in graphs or not graphs:
                engine.deleted.pop(graph.name, None)
                engine.adopt(graph)
    absent = [name for name in graphs if name not in engine.graphs]
    if absent:
        raise InputError(
            f"there is no graph named {brief(absent[0])}; "
            "`spinestream state list` shows those there are"
        )
    return engine


def export_file(connection: Connection, path: str, graphs: Collection[str] = ()) -> ExportResult:
    """Write all of a cluster's graphs, or those named, to a state file."""
    with files.reserved(path) as write:
        engine = asyncio.run(export_graphs(connection, graphs))
        write(snapshot.dump(engine))
    result = ExportResult([], [])
    for name, graph in engine.graphs.items():
        names = result.placeholders if is_placeholder(graph) else result.graphs
        names.append(name)
    return result


# Importing.


def import_file(
    connection: Connection, path: str, options: ImportOptions, say: Callable[[str], None]
) -> ImportResult:
    """Give a state file's graphs to the workers. The topics are created if there is no journal."""
    graphs = _read_graphs(path, options)
    topics = Topics(connection.prefix)
    if not asyncio.run(topic_exists(connection, topics.journal)):
        partitions = options.partitions or DEFAULT_PARTITIONS
        asyncio.run(survey(connection, topics.settings, create=True, partitions=partitions))
        say(
            "Created the topics. No worker has run with this --prefix yet; the graphs wait for one."
        )
    refusals = asyncio.run(import_graphs(connection, graphs))
    names = []
    resumed_topics: set[str] = set()
    for graph in graphs:
        if graph.event.graph in refusals:
            continue
        if isinstance(graph.event, Restore):  # and not a placeholder
            names.append(graph.event.graph)
        if graph.resumption:
            resumed_topics.update(position.topic for position in graph.resumption.positions)
    return ImportResult(names, refusals, sorted(resumed_topics))


async def import_graphs(connection: Connection, graphs: list[ImportedGraph]) -> dict[str, str]:
    """Write graphs to the journal. Return the reason for each that the workers refuse.

    Raises `InputError`, with nothing written, if any would be refused as things stand.
    """
    async with open_journal(connection) as reader:
        by_partition: defaultdict[int, list[ImportedGraph]] = defaultdict(list)
        for graph in graphs:
            by_partition[partition_of(graph.event.graph, reader.partitions)].append(graph)
        for number in by_partition:
            _dry_run(await reader.current(number), by_partition[number])
        states = [await reader.current(number) for number in by_partition]
        token = secrets.token_hex(8)
        end_offsets = await _write_import(connection, reader.partitions, by_partition, token)
        refusals: dict[str, str] = {}
        for state, end_offset in zip(states, end_offsets, strict=True):
            names = [graph.event.graph for graph in by_partition[state.number]]
            refusals |= await _read_refusals(reader, state, names, token, end_offset)
        return refusals


def _read_graphs(path: str, options: ImportOptions) -> list[ImportedGraph]:
    """The graphs to import. The file's engine is not kept, since the import loads them again."""
    engine = files.load(path)
    available = list(engine.graphs)
    if not available:
        raise InputError(f"{path} holds no graph")
    absent = [name for name in options.graphs if name not in available]
    if absent:
        raise InputError(
            f"{path} has no graph named {brief(absent[0])}; "
            f"it has {brief(', '.join(available), 200)}"
        )
    if options.new_name is None:
        new_names = {name: name for name in options.graphs or available}
    else:
        real_graphs = [name for name in available if not is_placeholder(engine.graphs[name])]
        chosen = set(options.graphs or real_graphs or available)
        if len(chosen) > 1:
            raise InputError(
                f"--as names one graph, and there are {len(chosen):,}; choose one with --graph"
            )
        new_names = {chosen.pop(): as_text(options.new_name, "--as")}
    return [
        imported(engine, name, new_name, options.replace, options.source_start)
        for name, new_name in new_names.items()
    ]


def _dry_run(state: PartitionState, graphs: list[ImportedGraph]) -> None:
    """Try the import on a copy of a partition, which must then be thrown away."""
    for graph in graphs:
        event = graph.event
        if event.graph in state.engine.graphs and not graph.replace:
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


async def _write_import(
    connection: Connection,
    partition_count: int,
    by_partition: Mapping[int, list[ImportedGraph]],
    token: str,
) -> list[int]:
    """Write every partition's parts, and only then the end records that make them count.

    Return the offsets of the end records, in the order of `by_partition`.
    """
    writer = Writer(connection)
    topic = Topics(connection.prefix).journal

    async def write(number: int, value: bytes) -> int:
        [offset] = await writer.write(topic, number, [(None, value)])
        return offset

    async def write_ends(part_counts: Mapping[int, int]) -> list[int]:
        writes = [
            write(number, seal(ImportEnd(partition_count, token, parts)))
            for number, parts in part_counts.items()
        ]
        return await asyncio.gather(*writes)

    parts_written = dict.fromkeys(by_partition, 0)
    try:
        await writer.within(_WRITE_SECONDS, writer.start())
        try:
            for number, graphs in by_partition.items():
                for part in import_parts(graphs, partition_count, token):
                    await writer.within(_WRITE_SECONDS, write(number, seal(part)))
                    parts_written[number] += 1
        except BaseException:
            with suppress(Exception):  # cancelling only frees the workers' memory sooner
                cancelled = dict.fromkeys(by_partition, _CANCELLED)
                await writer.within(_CANCEL_SECONDS, write_ends(cancelled))
            raise
        try:
            return await writer.within(_WRITE_SECONDS, write_ends(parts_written))
        except TimeoutError as error:
            raise BrokerError(
                "Kafka did not acknowledge the import's end; see `spinestream state list`"
            ) from error
    finally:
        await writer.close()


async def _read_refusals(
    reader: JournalReader, state: PartitionState, names: list[str], token: str, end_offset: int
) -> dict[str, str]:
    """Apply the journal through the import's end record, as a worker does, to see the result."""
    try:
        await reader.catch_up(state, end_offset)
        arriving = state.progress.arriving
        if not arriving or arriving.token != token:
            return dict.fromkeys(names, "another import began meanwhile; try again")
        outputs = await reader.catch_up(state, end_offset + 1)
    except EngineFailure as failure:
        raise SnapshotError(
            f"the import is in the journal, but the engine fails on {failure}; "
            "see `spinestream state list`"
        ) from failure
    reasons = {output.where: output.reason for output in outputs if isinstance(output, Rejected)}
    refusals = {}
    for index, name in enumerate(names):
        place = where(IMPORT, state.number, end_offset, index)
        if place in reasons:
            refusals[name] = reasons[place]
    return refusals
