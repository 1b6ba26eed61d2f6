"""A replay through Kafka and a running worker, with the outputs that a file replay gives.

Outputs come back on several topics, in no common order, and some may come twice. So the events go in rounds. Each
round ends with a report, whose answer shows that the worker has come that far; the round's outputs are then put in the
order of the events that caused them.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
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
    Invalid,
    Label,
    Mistakes,
    Output,
    Query,
    Rejected,
    Report,
)
from stream_app.graph.edges import Load
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.feed import Feed, open_feed
from stream_app.kafka.follow import Follower, follow
from stream_app.kafka.journal import where as place_of
from stream_app.kafka.pieces import Cutter, is_held, unsendable
from stream_app.kafka.topics import Topics, has_worker

# How long there may be no worker: before anything is sent, and in mid-replay. A worker that is only slow is waited for.
START_SECONDS = 15
RETURN_SECONDS = 180
ROUND = 20_000
_BATCH = 1000
_CHECK_SECONDS = 3
_DELETION_SECONDS = 10

Step = tuple[Event | Load | Invalid, str]


def replay(
    connection: Connection,
    defaults: Defaults,
    steps: Iterable[Step],
    emit: Callable[[Output], object],
    counts_every: int = 100,
    keep: bool = False,
) -> list[Mistakes]:
    """Apply `steps` in a worker, pass each output to `emit` once and in order, and return the final counts.

    Each graph gets a fresh name, which its outputs carry, and is deleted afterwards unless it is to be kept. With
    `counts_every`, a graph's counts are emitted after that many of its labels, and at the end. A refused `Load` raises
    `EventError`.
    """
    counts = asyncio.run(_replay(connection, defaults, _with_reports(steps, counts_every), emit, keep))
    for totals in counts if counts_every else ():
        emit(totals)
    return counts


def _with_reports(steps: Iterable[Step], every: int) -> Iterator[Step]:
    labels: Counter[str] = Counter()
    for step, where in steps:
        yield step, where
        if every and isinstance(step, Label):
            labels[step.graph] += 1
            if labels[step.graph] % every == 0:
                yield Report(graph=step.graph), where


async def _replay(
    connection: Connection, defaults: Defaults, steps: Iterable[Step], emit: Callable[[Output], object], keep: bool
) -> list[Mistakes]:
    deadline = monotonic() + START_SECONDS
    while not await has_worker(connection):
        if monotonic() > deadline:
            raise BrokerError(
                f"no worker is running with prefix {connection.prefix} on {connection.broker}; start one with "
                f"`spinestream worker --broker {connection.broker} --prefix {connection.prefix}`"
            )
        await asyncio.sleep(0.5)
    alerts = defaults.settings.alert_above is not None
    async with follow(connection, alerts) as follower, open_feed(connection) as feed:
        rounds = _Rounds(connection, feed, follower, defaults, emit)
        try:
            for step, where in steps:
                await rounds.take(unsendable(step) or step, where)
            await rounds.finish()
        except BrokerError:
            keep = True  # there is no way to delete them
            raise
        finally:
            await rounds.delete([] if keep else list(rounds.graphs.values()))
    return [totals for graph in rounds.graphs.values() for totals in graph.totals]


@dataclass(eq=False)
class _Graph:
    """A graph in the worker. `applied` is its count of events, as far as outputs have been passed on."""

    name: str
    applied: int = 0
    totals: list[Mistakes] = field(default_factory=list)
    # By `applied`, then by what tells one event's outputs apart, so a repeat takes the place of its first copy.
    outputs: dict[int, dict[object, Output]] = field(default_factory=dict)
    answered: set[str | None] = field(default_factory=set)  # the ids of this round's reports


class _Sent(NamedTuple):
    """An event in a round. `where` is None for one that the replay cannot do without."""

    graph: _Graph
    kind: type
    counted: bool
    where: str | None


class _Rounds:
    def __init__(
        self,
        connection: Connection,
        feed: Feed,
        follower: Follower,
        defaults: Defaults,
        emit: Callable[[Output], object],
    ) -> None:
        self._connection, self._feed, self._follower = connection, feed, follower
        self._defaults, self._emit = defaults, emit
        self._topic = Topics(connection.prefix).events
        self.graphs: dict[str, _Graph] = {}  # by the name that the steps use
        self._active: dict[str, _Graph] = {}  # those in this round, by their fresh name
        self._round: list[_Sent | Rejected] = []
        self._unsent: list[GraphEvent] = []
        self._cutter = Cutter()
        self._places: list[str] = []  # of the events sent, as a rejection would give them
        self._refusals: dict[str, Rejected] = {}

    async def take(self, step: Event | Load | Invalid, where: str) -> None:
        match step:
            case Invalid():
                self._round.append(Rejected(step.reason, where, step.graph))
                if step.abort:
                    await self.take(step.abort, where)
            case Defaults():
                self._defaults = step
            case DeleteGraph():
                if graph := self.graphs.pop(step.graph, None):
                    await self.finish()  # a report after the deletion would begin the graph again
                    await self.delete([graph])
            case _:
                graph = self.graphs.get(step.graph) or self._begin(step.graph)
                named = Load(graph.name, step.edges) if isinstance(step, Load) else replace(step, graph=graph.name)
                for event in self._cutter.cut(named):
                    self._add(graph, event, None if isinstance(step, Load) else where)
                    if len(self._unsent) >= _BATCH or is_held(event):
                        await self._flush()
        if len(self._round) >= ROUND:
            await self.finish()

    async def finish(self) -> None:
        """Wait for all the outputs of the events so far, and pass them on."""
        # A worker writes a batch's outputs all at once, but ends one batch before the next. So the first report's
        # answer may overtake other outputs, and the answer to a second report, sent after it, comes after them all.
        for _ in range(2):
            await self._report()
        async for outputs in self._follower.backlog():
            self._collect(outputs)
        places = iter(self._places)
        for entry in self._round:
            if isinstance(entry, Rejected):
                self._emit(entry)
            else:
                self._pass_on(entry, self._refusals.get(next(places)))
        for graph in self._active.values():
            graph.answered.clear()
        self._active, self._round, self._places, self._refusals = {}, [], [], {}

    async def delete(self, graphs: list[_Graph]) -> None:
        """Delete some graphs, and wait a little for the worker to say that they are gone."""
        await self._feed.write([DeleteGraph(graph=graph.name) for graph in graphs])
        left, deadline = {graph.name for graph in graphs}, monotonic() + _DELETION_SECONDS
        while left and monotonic() < deadline:
            left -= {out.graph for out in await self._follower.poll() if isinstance(out, Mistakes) and out.deleted}

    def _begin(self, name: str) -> _Graph:
        graph = self.graphs[name] = _Graph(f"{name[:100]}-{secrets.token_hex(4)}")
        learners, window, settings = self._defaults.learners, self._defaults.window, self._defaults.settings
        self._add(graph, Configure(learners, window, graph=graph.name, **asdict(settings)), None)
        return graph

    def _add(self, graph: _Graph, event: GraphEvent, where: str | None) -> None:
        self._active[graph.name] = graph
        self._round.append(_Sent(graph, type(event), takes_a_number(event), where))
        self._unsent.append(event)

    async def _flush(self) -> None:
        self._places += [place_of(self._topic, *receipt, 0) for receipt in await self._feed.write(self._unsent)]
        self._unsent = []

    async def _report(self) -> None:
        token, graphs = secrets.token_hex(8), list(self._active.values())
        for graph in graphs:
            self._add(graph, Report(token, graph=graph.name), None)
        await self._flush()
        places = self._places[len(self._places) - len(graphs) :]
        seen = checked = monotonic()
        for graph, place in zip(graphs, places, strict=True):
            while token not in graph.answered and place not in self._refusals:
                if self._collect(await self._follower.poll()):
                    seen = checked = monotonic()
                elif monotonic() - checked > _CHECK_SECONDS:
                    seen = await self._expect_worker(seen)
                    checked = monotonic()

    async def _expect_worker(self, seen: float) -> float:
        """Return when a worker was last seen, or raise `BrokerError` if that is too long ago."""
        try:
            if await has_worker(self._connection):
                return monotonic()
            why = f"no worker has run with prefix {self._connection.prefix} for {RETURN_SECONDS} s"
        except BrokerError as error:
            why = str(error)
        if monotonic() - seen > RETURN_SECONDS:
            raise BrokerError(f"the replay stopped midway: {why}")
        return seen

    def _collect(self, outputs: list[Output]) -> bool:
        """Keep the outputs that belong to this round, and say whether any came from its graphs."""
        ours = False
        for output in outputs:
            if isinstance(output, Rejected):
                self._refusals[output.where] = output
            elif (graph := self._active.get(output.graph)) and output.applied > graph.applied:
                key: object = (Alert, output.vertex) if isinstance(output, Alert) else None
                ours = True
                if isinstance(output, Mistakes):
                    key = Mistakes, output.learner
                    graph.answered.add(output.id)
                graph.outputs.setdefault(output.applied, {})[key] = output
        return ours

    def _pass_on(self, sent: _Sent, refusal: Rejected | None) -> None:
        graph = sent.graph
        if refusal:
            if sent.where is None:
                raise EventError(f"the worker refused the replay: {refusal.reason}")
            self._emit(replace(refusal, where=sent.where))
        elif sent.counted:
            graph.applied += 1
            outputs = graph.outputs.pop(graph.applied, {})
            own = outputs.pop(None, None)
            counts = [output for output in outputs.values() if isinstance(output, Mistakes)]
            if (sent.kind is Query and not own) or (sent.kind is Report and not counts):
                raise BrokerError(
                    f"an answer is missing for {sent.where or 'a report'}; did another client write to {graph.name}?"
                )
            if own:
                self._emit(own)
            elif sent.kind is Report and sent.where is None:
                graph.totals = [replace(totals, id=None) for totals in counts]
            elif sent.kind is Report:
                for totals in counts:
                    self._emit(totals)
            for alert in outputs.values():
                if isinstance(alert, Alert):
                    self._emit(alert)
