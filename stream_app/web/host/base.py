"""`EngineHost`: holds the graphs in the engine process, and answers the server's reads."""

import gc
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stream_app.engine import Engine, warm_up, warm_up_auto
from stream_app.engine.graph_state import GraphState
from stream_app.engine.reasons import reasons_for_class
from stream_app.errors import brief
from stream_app.events import (
    Alert,
    Configure,
    Defaults,
    DeleteGraph,
    Event,
    GraphUpdate,
    Interaction,
    Output,
    Query,
    Rank,
    Rejected,
    Restore,
    Suggest,
    Sweep,
    encode,
)
from stream_app.web.dashboard.dashboard import MAX_GRAPHS, Dashboard
from stream_app.web.dashboard.page_state import describe
from stream_app.web.dashboard.rejections import Rejections
from stream_app.web.errors import HttpError
from stream_app.web.host.activity import LatestInteractions, channel_totals
from stream_app.web.host.neighbourhood import neighbourhood
from stream_app.web.host.recent_alerts import RecentAlerts
from stream_app.web.host.retries import FirstOutputs
from stream_app.web.host.scheduler import Scheduler
from stream_app.web.replies import (
    AlertList,
    Details,
    GraphList,
    GraphReply,
    History,
    Summary,
    VertexActivity,
)

# A fork costs a few milliseconds, so one is made only for an event that should take much longer.
_LARGE_GRAPH = 20_000  # vertices plus edges
_SLOW_SECONDS = 0.025


class EngineHost(ABC):
    """What a local engine and a replica have in common.

    The server calls the methods by name, through `EngineProcess`. Reads leave the engines as they
    are. `changed_at` has the time of each graph's latest event.
    """

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.dashboard = Dashboard()
        self.changed_at: dict[str, float] = {}
        # The graphs that were loaded without that time. Their latest event was no later than it.
        self._undated: set[str] = set()
        self.latest_interactions = LatestInteractions()
        self.recent_alerts = RecentAlerts()
        self._first_outputs = FirstOutputs()
        self._started_at = time.time()
        # What a cluster's workers have rejected, if that can be read.
        self.published_rejections: Rejections | None = None
        # Pairs of a graph and a type of event, where the last such event was slow.
        self._slow_last_time: set[tuple[str, type]] = set()

    @abstractmethod
    def engines(self) -> Iterable[Engine]:
        """Every engine that this host has."""

    @abstractmethod
    def engine_for(self, graph: str) -> Engine:
        """The engine that holds a graph, or would if it existed. Raises `HttpError`."""

    def serves(self, graph: str) -> bool:
        """Whether clients may see a graph."""
        return True

    def prepare(self) -> None:
        """Load the compiled loops now, so that no look-up waits for them and no fork loads them."""
        warm_up(["auto", "spine"], asking=True)
        gc.freeze()  # otherwise each full collection pauses to visit the libraries' objects

    def prepare_for_graphs(self, may_change: bool) -> None:
        """Load the loops that `auto` needs for the graphs, or else for the first to begin.

        Any graph that `may_change` may get its first interaction.
        """
        needs = set()
        for engine in self.engines():
            if may_change and not engine.graphs and "auto" in engine.defaults.learners:
                needs.add((engine.defaults.settings.mode, False, True))
            for state in engine.graphs.values():
                graph = state.graph
                if "auto" in state.trials.learners:
                    has_features = graph.features is not None
                    interactions = may_change or graph.activity is not None
                    needs.add((graph.settings.mode, has_features, interactions))
        with self.scheduler.fork_answers_reads():
            for mode, features, interactions in sorted(needs):
                warm_up_auto(mode, asking=True, features=features, interactions=interactions)

    # Reads.

    def predict(self, graph: str, vertex: str, explain: bool) -> GraphReply:
        return self.answer(Query(vertex, scored=False, explain=explain, graph=graph))

    def predict_and_explain(self, graph: str, vertex: str, label: str) -> GraphReply:
        """A prediction whose reasons are for the class `label`."""
        engine = self._engine_holding(graph)
        state = engine.graphs[graph]
        if label == state.graph.settings.positive:
            return self.predict(graph, vertex, explain=True)
        prediction = engine.look_up(Query(vertex, scored=False, graph=graph))
        prediction.reasons = reasons_for_class(state.graph, state.trials.served, vertex, label)
        return self._reply(graph, prediction)

    def answer(self, question: Query | Rank | Suggest) -> GraphReply:
        engine = self._engine_holding(question.graph)
        return self._reply(question.graph, engine.look_up(question))

    def neighbours(self, graph: str, vertex: str, k: int) -> GraphReply:
        state = self._state_holding(graph, [vertex])
        number = state.graph.index[vertex]
        return self._reply(graph, neighbourhood(state.graph, graph, number, k, state.applied))

    def activity(self, graph: str, vertex: str) -> GraphReply:
        state = self._state_holding(graph, [vertex])
        activity = VertexActivity(
            graph=graph,
            vertex=vertex,
            interactions=self.latest_interactions.of(graph, state.graph, vertex),
            totals=channel_totals(state.graph, state.graph.index[vertex]),
            since=self._started_at,
            applied=state.applied,
        )
        return self._reply(graph, activity)

    def history(self, graph: str, vertex: str) -> GraphReply:
        state = self._state_holding(graph, [vertex])
        labels = self.engine_for(graph).label_history(graph, vertex)
        return self._reply(graph, History(graph, vertex, labels, state.applied))

    def alerts(self, graph: str, since: int) -> GraphReply:
        engine = self._engine_holding(graph)
        state = engine.graphs[graph]
        alerts = self.recent_alerts.of(graph, max(since, state.since))  # none of a deleted graph
        is_swept = not engine.needs_sweep(graph)
        return self._reply(graph, AlertList(graph, alerts, is_swept, state.applied))

    def check_vertices(self, graph: str, vertices: list[str]) -> None:
        """Raise `HttpError` unless the graph exists and has all these vertices."""
        self._state_holding(graph, vertices)

    def details(self, graph: str) -> GraphReply:
        return self._reply(graph, self._details(graph))

    def position(self, graph: str) -> tuple[int, float]:
        """A graph's `applied` and the time of its latest event; 0 and now if it does not exist."""
        state = self.engine_for(graph).graphs.get(graph)
        if state is None:
            return 0, time.time()
        return state.applied, self.changed_at[graph]

    def graph_list(self, behind: float) -> bytes:
        """An encoded `GraphList`."""
        now = time.time()
        summaries = []
        for name, engine in sorted(self._served_graphs().items()):
            state = engine.graphs[name]
            age = round(max(0.0, now - self.changed_at[name]), 3)
            summaries.append(
                Summary(name, state.graph.vertices, state.graph.edges, state.applied, age)
            )
        return encode(GraphList(summaries, behind))

    def page_state(self, graph: str | None, server_fields: dict[str, Any]) -> bytes:
        """The JSON that the page draws, with the fields that only the server process knows."""
        served = self._served_graphs()
        if graph is None:
            graph = self.dashboard.default_graph()
        self.dashboard.viewed = graph
        details = None
        if graph is not None and graph in served:
            details = self._details(graph)
            # The page gets the counts through the dashboard's curves, so they are not sent twice.
            self.show(details.counts, self.changed_at[graph])
            details.counts = []
        unlisted = len(served) - len(self.dashboard.panels) if len(served) > MAX_GRAPHS else 0
        host_fields = {
            "details": details,
            "held": len(served),
            "unlisted": unlisted,
            "undated": graph in self._undated,
        }
        state = describe(self.dashboard, graph, self.published_rejections)
        return encode(state | host_fields | server_fields)

    # For subclasses, as they change their engines.

    def adopt(
        self, engine: Engine, at: float, latest_at: Mapping[str, float] | None = None
    ) -> None:
        """Take note of the graphs of an engine that was just loaded, with no event after `at`.

        `latest_at` has the time of each graph's latest event, where that is known.
        """
        for name in engine.graphs.keys() - self.changed_at.keys():
            if latest_at and name in latest_at:
                self.changed_at[name] = min(at, latest_at[name])
            else:
                self.changed_at[name] = at
                self._undated.add(name)
        served = [name for name in engine.graphs if self.serves(name)]
        served.sort(key=lambda name: -self.changed_at[name])
        for name in served[:MAX_GRAPHS]:
            self.show(engine.counts(name), self.changed_at[name])

    def show(self, outputs: Iterable[Output], at: float) -> None:
        """Put outputs on the dashboard, and keep the alerts."""
        for output in outputs:
            if output.graph is None or self.serves(output.graph):
                self.dashboard.add(output, at)
                if isinstance(output, Alert):
                    self.recent_alerts.add(output)

    def run_step(
        self, engine: Engine, event: Event, step: Callable[[], list[Output]], at: float
    ) -> list[Output]:
        """Call `step`, which applies `event` to `engine`, without keeping look-ups waiting.

        `at` is the event's time. The outputs are put on the dashboard, and returned.
        """
        graph = getattr(event, "graph", None)
        if graph is None:
            return step()
        once = getattr(event, "once", None)
        if once is not None and not isinstance(event, Defaults) and engine.is_repeat(graph, once):
            step()  # moves past the event, and applies nothing
            return self._first_outputs.recall(engine, event, once)
        kind = (graph, type(event))
        if kind in self._slow_last_time or _may_be_slow(engine, graph, event):
            with self.scheduler.fork_answers_reads():
                outputs = self._timed(kind, step)
        else:
            outputs = self._timed(kind, step)

        if graph not in engine.graphs:
            self.changed_at.pop(graph, None)
            self._undated.discard(graph)
        elif graph not in self.changed_at or not (is_rejection(outputs) or type(event) is Sweep):
            self.changed_at[graph] = at
            self._undated.discard(graph)
        if self.serves(graph) and not is_rejection(outputs):
            self._note_activity(engine, event)
            if once is not None:
                self._first_outputs.keep(graph, once, outputs)
        self.show(outputs, at)
        self.scheduler.answer_waiting_reads()
        return outputs

    def _note_activity(self, engine: Engine, event: Event) -> None:
        """Keep the latest interactions in step with an accepted event."""
        if isinstance(event, Interaction):
            self.latest_interactions.add(event, engine.graphs[event.graph].graph.now)
        elif isinstance(event, GraphUpdate):
            self.latest_interactions.drop_vertices(event.graph, event.remove_vertices)
        elif isinstance(event, DeleteGraph | Restore):
            self.latest_interactions.drop_graph(event.graph)

    def _timed(self, kind: tuple[str, type], step: Callable[[], list[Output]]) -> list[Output]:
        # Processor time, so that a busy machine does not make quick events pay for forks.
        start = time.thread_time()
        outputs = step()
        if time.thread_time() - start > _SLOW_SECONDS:
            self._slow_last_time.add(kind)
        else:
            self._slow_last_time.discard(kind)
        return outputs

    def _served_graphs(self) -> dict[str, Engine]:
        return {
            name: engine for engine in self.engines() for name in engine.graphs if self.serves(name)
        }

    def _engine_holding(self, graph: str) -> Engine:
        engine = self.engine_for(graph)
        if graph not in engine.graphs:
            raise HttpError(404, f"there is no graph named {brief(graph)}; /graphs lists them")
        return engine

    def _state_holding(self, graph: str, vertices: list[str]) -> GraphState:
        state = self._engine_holding(graph).graphs[graph]
        for vertex in vertices:
            if vertex not in state.graph.index:
                raise HttpError(404, f"graph {brief(graph)} has no vertex {brief(vertex)}")
        return state

    def _reply(self, graph: str, value: object) -> GraphReply:
        return GraphReply(encode(value), self.changed_at[graph])

    def _details(self, name: str) -> Details:
        engine = self._engine_holding(name)
        state = engine.graphs[name]
        sizes = zip(state.graph.classes, state.graph.class_sizes.tolist(), strict=False)
        classes = {label: size for label, size in sizes if size}
        return Details(name, state.graph.settings, classes, engine.counts(name), state.applied)


def is_rejection(outputs: list[Output]) -> bool:
    """Whether one event's outputs say that it was rejected."""
    return bool(outputs) and isinstance(outputs[0], Rejected)


def _may_be_slow(engine: Engine, graph: str, event: Event) -> bool:
    """Whether an event's work grows with the size of its graph, and that graph may be large."""
    if isinstance(event, Restore):
        return True
    state = engine.graphs.get(graph)
    size = state.graph.vertices + state.graph.edges if state else 0
    if isinstance(event, GraphUpdate):
        is_last_of_several_pieces = state and state.pieces.pending and not event.more
        if is_last_of_several_pieces:
            return True
        size += len(event.add_edges) + len(event.add_vertices)
    if size < _LARGE_GRAPH:
        return False
    return isinstance(event, Rank | Suggest | Configure | DeleteGraph) or engine.may_rebuild(event)
