"""The graphs in the engine's process, and the questions that they answer. No question changes anything."""

import gc
import time
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

from stream_app.engine import Engine, warm_up
from stream_app.errors import brief
from stream_app.events import (
    Configure,
    DeleteGraph,
    Event,
    GraphUpdate,
    Output,
    Query,
    Rank,
    Rejected,
    Restore,
    Suggest,
    encode,
)
from stream_app.monitor.board import MAX_GRAPHS, Board
from stream_app.monitor.listener import Refusal
from stream_app.monitor.state import describe
from stream_app.serving.neighbourhood import neighbourhood
from stream_app.serving.replies import Details, GraphList, Summary
from stream_app.serving.turns import Turns

# A stand-in costs a few milliseconds, so it is only for events that should take several times as long.
_LARGE = 20_000  # vertices and edges
_LONG_SECONDS = 0.025

Answer = tuple[bytes, float]  # JSON about one graph, and the time of that graph's latest event


class Held:
    """What a local engine and a replica have in common. `board` is what the page shows of their outputs."""

    def __init__(self, turns: Turns) -> None:
        self.turns = turns
        self.board = Board()
        self.changed_at: dict[str, float] = {}
        self._long: set[tuple[str, type]] = set()  # graphs, each with a type of event that took long last time

    def engines(self) -> Iterable[Engine]:
        raise NotImplementedError

    def engine_for(self, graph: str) -> Engine:
        """The engine that would hold a graph, or a `Refusal`."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Load the compiled loops, so that no look-up waits for them and no fork loads them again."""
        warm_up(["auto", "spine"], asking=True)
        gc.freeze()  # or each full collection would pause to go through the libraries' objects

    def vertex(self, graph: str, vertex: str, explain: bool) -> Answer:
        return self.answer(Query(vertex, scored=False, explain=explain, graph=graph))

    def answer(self, question: Query | Rank | Suggest) -> Answer:
        return encode(self._holding(question.graph).look_up(question)), self.changed_at[question.graph]

    def neighbours(self, graph: str, vertex: str, k: int) -> Answer:
        state = self._holding(graph).graphs[graph]
        if vertex not in state.graph.index:
            raise Refusal(404, f"graph {brief(graph)} has no vertex {brief(vertex)}")
        around = neighbourhood(state.graph, graph, state.graph.index[vertex], k, state.applied)
        return encode(around), self.changed_at[graph]

    def details(self, graph: str) -> Answer:
        return encode(self._details(graph)), self.changed_at[graph]

    def position(self, graph: str) -> tuple[int, float]:
        """A graph's `applied`, and the time of that event. It need not exist."""
        state = self.engine_for(graph).graphs.get(graph)
        return (state.applied, self.changed_at[graph]) if state else (0, time.time())

    def listing(self, behind: float) -> bytes:
        now = time.time()
        graphs = [
            Summary(name, state.graph.vertices, state.graph.edges, state.applied, age(self.changed_at[name], now))
            for engine in self.engines()
            for name, state in engine.graphs.items()
            if self.serves(name)
        ]
        return encode(GraphList(sorted(graphs, key=lambda summary: summary.graph), behind))

    def page(self, graph: str | None, server: dict[str, Any]) -> bytes:
        """What the page draws, with what the server has to add."""
        held = {name: engine for engine in self.engines() for name in engine.graphs if self.serves(name)}
        if graph is None and (shown := self.board.graphs() or list(self.board.panels.values())):
            graph = shown[0].name
        details = None
        if graph is not None and graph in held:
            details = self._details(graph)
            self.show(details.counts, self.changed_at[graph])
            details.counts = []
        return encode(describe(self.board, graph) | {"details": details, "held": len(held)} | server)

    def serves(self, graph: str) -> bool:
        return True

    def adopt(self, engine: Engine, at: float) -> None:
        """Take note of the graphs of an engine that was just loaded."""
        self.changed_at |= {name: self.changed_at.get(name, at) for name in engine.graphs}
        for name in [name for name in engine.graphs if self.serves(name)][:MAX_GRAPHS]:
            self.show(engine.counts(name), self.changed_at[name])

    def show(self, outputs: Iterable[Output], at: float) -> None:
        for output in outputs:
            if output.graph is None or self.serves(output.graph):
                self.board.add(output, at)

    def take(self, engine: Engine, event: Event, apply: Callable[[], list[Output]], at: float) -> list[Output]:
        """Have `apply` put an event through its engine, without keeping look-ups waiting."""
        graph = getattr(event, "graph", None)
        if graph is None:
            return apply()
        kind = graph, type(event)
        if (self._long and kind in self._long) or _may_be_long(engine, graph, event):
            with self.turns.covered():
                outputs = self._timed(kind, apply)
        else:
            outputs = self._timed(kind, apply)
        if graph not in engine.graphs:
            self.changed_at.pop(graph, None)
        elif graph not in self.changed_at or not (outputs and type(outputs[0]) is Rejected):
            self.changed_at[graph] = at
        self.show(outputs, at)
        self.turns.give_way()
        return outputs

    def _timed(self, kind: tuple[str, type], apply: Callable[[], list[Output]]) -> list[Output]:
        start = perf_counter()
        outputs = apply()
        (self._long.add if perf_counter() - start > _LONG_SECONDS else self._long.discard)(kind)
        return outputs

    def _holding(self, graph: str) -> Engine:
        engine = self.engine_for(graph)
        if graph not in engine.graphs:
            raise Refusal(404, f"there is no graph named {brief(graph)}; /graphs lists them")
        return engine

    def _details(self, name: str) -> Details:
        engine = self._holding(name)
        state = engine.graphs[name]
        sizes = zip(state.graph.classes, state.graph.class_sizes.tolist(), strict=False)
        classes = {label: size for label, size in sizes if size}
        return Details(name, state.graph.settings, classes, engine.counts(name), state.applied)


def age(at: float, now: float) -> float:
    return round(max(0.0, now - at), 3)


def _may_be_long(engine: Engine, name: str, event: Event) -> bool:
    """Whether an event's work is in proportion to a graph, and that graph large."""
    state = engine.graphs.get(name)
    size = state.graph.vertices + state.graph.edges if state else 0
    if isinstance(event, GraphUpdate):
        if state and state.pieces.held and not event.more:
            return True
        size += len(event.add_edges) + len(event.add_vertices)
    if isinstance(event, Restore):
        return True
    return size >= _LARGE and (isinstance(event, Rank | Suggest | Configure | DeleteGraph) or engine.may_rebuild(event))
