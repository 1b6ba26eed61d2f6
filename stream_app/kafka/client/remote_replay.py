"""A replay through Kafka and a running worker, with the outputs that a file replay gives.

Only a table of interactions may give other scores: a worker fits as its rows come, and not once.

Outputs come back on several topics, in no common order, and some may come twice. So the events go
in rounds. Each round ends with a report, whose answer shows that the worker has come that far. The
round's outputs are then put in the order of the events that caused them.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import ceil
from time import monotonic
from typing import NamedTuple

from msgspec.structs import asdict, replace

from stream_app.engine.events import takes_a_number
from stream_app.errors import EventError
from stream_app.events import (
    Alert,
    Configure,
    Defaults,
    DeleteGraph,
    Event,
    GraphEvent,
    Interaction,
    Invalid,
    Label,
    Mistakes,
    Output,
    Query,
    Rejected,
    Report,
    Sweep,
)
from stream_app.graph.edges import Load, Step
from stream_app.kafka.client.admin import has_worker
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.feed import Feed, open_feed
from stream_app.kafka.client.output_reader import OutputReader, open_outputs
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.journal import where as place_of
from stream_app.kafka.protocol.pieces import Cutter, is_held, unsendable

# How long there may be no worker: before anything is sent, and in mid-replay. A worker that is only
# slow is waited for.
START_SECONDS = 15
RETURN_SECONDS = 180
_ROUND_EVENTS = 20_000
_BATCH_EVENTS = 1000
_CHECK_SECONDS = 3
_DELETION_SECONDS = 10


def replay(
    connection: Connection,
    defaults: Defaults,
    steps: Iterable[Step],
    emit: Callable[[Output], object],
    counts_every: int = 100,
    keep: bool = False,
) -> list[Mistakes]:
    """Apply `steps` in a worker, and return the final counts.

    Each output is passed to `emit` once and in order. Each graph gets a fresh name, which its
    outputs carry, and is deleted afterwards unless it is to be kept. With `counts_every`, a graph's
    counts are emitted after that many of its labels, and at the end. A refused `Load` raises
    `EventError`.
    """
    if counts_every:
        steps = _with_reports(steps, counts_every)
    final_counts = asyncio.run(_replay(connection, defaults, steps, emit, keep))
    if counts_every:
        for counts in final_counts:
            emit(counts)
    return final_counts


def _with_reports(steps: Iterable[Step], every: int) -> Iterator[Step]:
    labels: Counter[str] = Counter()
    for step, where in steps:
        yield step, where
        if isinstance(step, Label):
            labels[step.graph] += 1
            if labels[step.graph] % every == 0:
                yield Report(graph=step.graph), where


async def _replay(
    connection: Connection,
    defaults: Defaults,
    steps: Iterable[Step],
    emit: Callable[[Output], object],
    keep: bool,
) -> list[Mistakes]:
    await _wait_for_worker(connection)
    alerts = defaults.settings.alert_above is not None
    async with open_outputs(connection, alerts) as outputs, open_feed(connection) as feed:
        rounds = _Rounds(connection, feed, outputs, defaults, emit)
        try:
            for step, where in steps:
                await rounds.take(unsendable(step) or step, where)
            await rounds.finish()
            if alerts:
                await rounds.sweep()
        except BrokerError:
            keep = True  # there is no way to delete the graphs
            raise
        finally:
            if not keep:
                await rounds.delete(list(rounds.graphs.values()))
    return [counts for graph in rounds.graphs.values() for counts in graph.last_counts]


async def _wait_for_worker(connection: Connection) -> None:
    deadline = monotonic() + START_SECONDS
    while not await has_worker(connection):
        if monotonic() > deadline:
            raise BrokerError(
                f"no worker is running with prefix {connection.prefix} on {connection.broker}; "
                "wait for the /healthz of one that is starting, or start one with "
                f"`spinestream worker --broker {connection.broker} --prefix {connection.prefix}`"
            )
        await asyncio.sleep(0.5)


@dataclass
class _EventOutputs:
    """The outputs of one event. A repeat takes the place of its first copy."""

    answer: Output | None = None
    counts: dict[str, Mistakes] = field(default_factory=dict)  # by learner
    alerts: dict[str, Alert] = field(default_factory=dict)  # by vertex

    def add(self, output: Output) -> None:
        if isinstance(output, Mistakes):
            self.counts[output.learner] = output
        elif isinstance(output, Alert):
            self.alerts[output.vertex] = output
        else:
            self.answer = output


@dataclass(eq=False)
class _RemoteGraph:
    """A graph in the worker. `applied` counts the events whose outputs have been emitted."""

    name: str
    applied: int = 0
    last_counts: list[Mistakes] = field(default_factory=list)
    outputs: dict[int, _EventOutputs] = field(default_factory=dict)  # by their `applied`
    last_alerted: set[str] = field(default_factory=set)  # the vertices told of at `applied`
    answered_reports: set[str | None] = field(default_factory=set)  # ids, in this round


class _SentEvent(NamedTuple):
    """An event in a round.

    `counted` says whether it adds to its graph's `applied`. `where` is its place in the user's
    files. That is None for an event that the replay cannot do without.
    """

    graph: _RemoteGraph
    kind: type
    counted: bool
    where: str | None


class _Rounds:
    """Sends steps, and at the end of each round emits their outputs in order."""

    def __init__(
        self,
        connection: Connection,
        feed: Feed,
        outputs: OutputReader,
        defaults: Defaults,
        emit: Callable[[Output], object],
    ) -> None:
        self._connection = connection
        self._feed = feed
        self._outputs = outputs
        self._defaults = defaults
        self._emit = emit
        self._topic = Topics(connection.prefix).events
        self._cutter = Cutter()
        self._unsent: list[GraphEvent] = []
        self.graphs: dict[str, _RemoteGraph] = {}  # by the name that the steps use
        self._by_fresh_name: dict[str, _RemoteGraph] = {}
        self._start_round()

    def _start_round(self) -> None:
        self._round: list[_SentEvent | Rejected] = []
        self._active: dict[str, _RemoteGraph] = {}  # the round's graphs, by their fresh names
        self._places: list[str] = []  # of the events sent, as a rejection would give them
        self._rejections: dict[str, Rejected] = {}  # by place

    async def take(self, step: Event | Load | Invalid, where: str) -> None:
        match step:
            case Invalid():
                self._round.append(Rejected(step.reason, where, step.graph))
                if step.abort:
                    await self.take(step.abort, where)
            case Defaults():
                self._defaults = step
            case DeleteGraph():
                graph = self.graphs.pop(step.graph, None)
                if graph:
                    await self.finish()  # a report after the deletion would create the graph again
                    await self.delete([graph])
            case Load():
                graph = self._graph_for(step.graph)
                await self._send(graph, Load(graph.name, step.edges), None)
            case _:
                graph = self._graph_for(step.graph)
                await self._send(graph, replace(step, graph=graph.name), where)
        if len(self._round) >= _ROUND_EVENTS:
            await self.finish()

    async def finish(self) -> None:
        """End the round: wait for all the outputs of its events, and emit them."""
        # A worker writes a batch's outputs in any order, but ends one batch before the next. So the
        # first report's answer may overtake other outputs. The second's comes after them all.
        await self._send_and_await_report()
        await self._send_and_await_report()
        async for outputs in self._outputs.backlog():
            self._collect(outputs)
        places = iter(self._places)
        for entry in self._round:
            if isinstance(entry, Rejected):
                self._emit(entry)
            else:
                self._emit_outputs_of(entry, self._rejections.get(next(places)))
        for graph in self._active.values():
            graph.answered_reports.clear()
        self._start_round()

    async def sweep(self) -> None:
        """After a round, have every vertex checked for alerts, and emit those."""
        for graph in self.graphs.values():
            sweep = Sweep(graph=graph.name)
            vertices = graph.last_counts[0].vertices if graph.last_counts else 0
            for _ in range(ceil(vertices / sweep.k)):
                await self._send(graph, sweep, None)
        await self.finish()

    async def delete(self, graphs: list[_RemoteGraph]) -> None:
        """Delete some graphs, and wait a little for the worker to say that they are gone."""
        await self._feed.write([DeleteGraph(graph=graph.name) for graph in graphs])
        remaining = {graph.name for graph in graphs}
        deadline = monotonic() + _DELETION_SECONDS
        while remaining and monotonic() < deadline:
            for output in await self._outputs.poll():
                if isinstance(output, Mistakes) and output.deleted:
                    remaining.discard(output.graph)

    def _graph_for(self, name: str) -> _RemoteGraph:
        """The graph that the steps call `name`. A new one is configured with the defaults."""
        if name not in self.graphs:
            graph = _RemoteGraph(f"{name[:100]}-{secrets.token_hex(4)}")
            self.graphs[name] = graph
            self._by_fresh_name[graph.name] = graph
            defaults = self._defaults
            settings = asdict(defaults.settings)
            configure = Configure(defaults.learners, defaults.window, graph=graph.name, **settings)
            self._queue(graph, configure, None)
        return self.graphs[name]

    async def _send(self, graph: _RemoteGraph, step: GraphEvent | Load, where: str | None) -> None:
        for event in self._cutter.cut(step):
            self._queue(graph, event, where)
            if len(self._unsent) >= _BATCH_EVENTS or is_held(event):
                await self._flush()
            if len(self._round) >= _ROUND_EVENTS and isinstance(event, Interaction):
                await self.finish()  # a load may have millions

    def _queue(self, graph: _RemoteGraph, event: GraphEvent, where: str | None) -> None:
        self._active[graph.name] = graph
        self._round.append(_SentEvent(graph, type(event), takes_a_number(event), where))
        self._unsent.append(event)

    async def _flush(self) -> None:
        for partition, offset in await self._feed.write(self._unsent):
            self._places.append(place_of(self._topic, partition, offset, 0))
        self._unsent = []

    async def _send_and_await_report(self) -> None:
        """Ask each of the round's graphs for a report, and collect outputs until all have come."""
        report_id = secrets.token_hex(8)
        graphs = list(self._active.values())
        for graph in graphs:
            self._queue(graph, Report(report_id, graph=graph.name), None)
        await self._flush()
        places = self._places[len(self._places) - len(graphs) :]
        worker_seen_at = monotonic()
        checked_at = worker_seen_at
        for graph, place in zip(graphs, places, strict=True):
            while report_id not in graph.answered_reports and place not in self._rejections:
                if self._collect(await self._outputs.poll()):
                    worker_seen_at = monotonic()
                    checked_at = worker_seen_at
                elif monotonic() - checked_at > _CHECK_SECONDS:
                    worker_seen_at = await self._expect_worker(worker_seen_at)
                    checked_at = monotonic()

    async def _expect_worker(self, seen_at: float) -> float:
        """Return when a worker was last seen, or raise `BrokerError` if that is too long ago."""
        try:
            if await has_worker(self._connection):
                return monotonic()
            why = f"no worker has run with prefix {self._connection.prefix} for {RETURN_SECONDS} s"
        except BrokerError as error:
            why = str(error)
        if monotonic() - seen_at > RETURN_SECONDS:
            raise BrokerError(f"the replay stopped midway: {why}")
        return seen_at

    def _collect(self, outputs: list[Output]) -> bool:
        """Keep the outputs that belong to this round. Return whether any came from its graphs."""
        any_ours = False
        for output in outputs:
            if isinstance(output, Rejected):
                self._rejections[output.where] = output
                continue
            if isinstance(output, Alert):
                self._emit_if_late(output)
            graph = self._active.get(output.graph)
            if graph is None or output.applied <= graph.applied:
                continue
            any_ours = True
            graph.outputs.setdefault(output.applied, _EventOutputs()).add(output)
            if isinstance(output, Mistakes):
                graph.answered_reports.add(output.id)
        return any_ours

    def _emit_if_late(self, alert: Alert) -> None:
        """A sweep takes no number, so its alerts may be of an event in the round before."""
        graph = self._by_fresh_name.get(alert.graph)
        if graph and alert.applied == graph.applied and alert.vertex not in graph.last_alerted:
            graph.last_alerted.add(alert.vertex)
            self._emit(alert)

    def _emit_outputs_of(self, sent: _SentEvent, rejection: Rejected | None) -> None:
        if rejection:
            if sent.where is None:
                raise EventError(f"the worker refused the replay: {rejection.reason}")
            self._emit(replace(rejection, where=sent.where))
            return
        if not sent.counted:
            return
        graph = sent.graph
        graph.applied += 1
        outputs = graph.outputs.pop(graph.applied, None) or _EventOutputs()
        lacks_answer = sent.kind is Query and not outputs.answer
        lacks_counts = sent.kind is Report and not outputs.counts
        if lacks_answer or lacks_counts:
            raise BrokerError(
                f"an answer is missing for {sent.where or 'a report'}; "
                f"did another client write to {graph.name}?"
            )
        if outputs.answer:
            self._emit(outputs.answer)
        elif sent.kind is Report and sent.where is None:
            graph.last_counts = [replace(counts, id=None) for counts in outputs.counts.values()]
        elif sent.kind is Report:
            for counts in outputs.counts.values():
                self._emit(counts)
        graph.last_alerted = set(outputs.alerts)
        for alert in outputs.alerts.values():
            self._emit(alert)
