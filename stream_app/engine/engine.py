"""Routing events to graphs, and the beginning and end of each graph."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, overload

import msgspec

from stream_app.engine import (
    alerting,
    capacity,
    cost_estimate,
    events,
    interaction_runs,
    look_ups,
    runs,
    sections,
)
from stream_app.engine.graph_state import GraphState, check_served
from stream_app.engine.requests import AppliedRequests
from stream_app.errors import EventError, SnapshotError, brief
from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    DeleteGraph,
    Event,
    Features,
    GraphEvent,
    GraphUpdate,
    Interaction,
    Label,
    LabelRecord,
    Limits,
    Mistakes,
    Once,
    Output,
    Prediction,
    Query,
    Rank,
    Ranking,
    Rebuild,
    Report,
    Restore,
    Suggest,
    Suggestions,
    Sweep,
)
from stream_app.graph.edges import Load
from stream_app.learners import ALIASES, BUILT_IN, Learner

_NO_TOTAL = Limits().total_memory_mb


class Engine:
    """Applies events to any number of graphs.

    Its output depends on the order of events and on nothing else.

    >>> from stream_app.events import Edge, GraphUpdate, Label, Query
    >>> engine = Engine()
    >>> _ = engine.apply(GraphUpdate(add_edges=[Edge("a", "b"), Edge("x", "y")]))
    >>> _ = engine.apply(Label("a", "fraud"))
    >>> [engine.apply(Query(vertex))[0].label for vertex in "bx"]
    ['fraud', None]
    """

    def __init__(self, plugins: Mapping[str, type[Learner]] | None = None) -> None:
        self.defaults = Defaults()
        self.graphs: dict[str, GraphState] = {}
        # The count of events at which a graph of that name goes on.
        self.deleted: dict[str, int] = {}
        self.learner_types = {**BUILT_IN, **ALIASES, **(plugins or {})}
        self._in_scope: Counter[int] = Counter()
        # Of the graphs in the defaults' scope, once that is needed.
        self._scope_bytes: int | None = None

    def apply(self, event: Event | Load) -> list[Output]:
        """Apply an event and return its outputs, or raise `EventError` and apply none of it."""
        if isinstance(event, Defaults):
            return self._take_defaults(event)
        if type(event) is Restore:
            return self._restore(event)
        state = self.graphs.get(event.graph)
        if state is None:
            return self._begin(event)
        if not isinstance(event, Load) and event.once is not None:
            return self._apply_once(state, event, event.once)
        return self._apply_to(state, event)

    def is_repeat(self, graph: str, once: Once) -> bool:
        """Whether a graph has already applied an event, and so would pass over it."""
        requests = self.graphs[graph].requests if graph in self.graphs else None
        return requests is not None and requests.has(once)

    def _apply_once(self, state: GraphState, event: GraphEvent, once: Once) -> list[Output]:
        """The pieces of an update share one `once`, which is noted when the last is applied."""
        requests = state.requests or AppliedRequests()
        if requests.has(once):
            return []
        requests.check(once)
        applied = state.applied
        outputs = self._apply_to(state, event)
        if state.applied > applied:
            requests.add(once, state.limits)
            state.requests = requests
        return outputs

    def _apply_to(self, state: GraphState, event: GraphEvent | Load) -> list[Output]:
        if self.defaults.limits.total_memory_mb >= _NO_TOTAL or isinstance(event, DeleteGraph):
            return self._route(state, event)
        with self._sharing_memory(state):
            return self._route(state, event)

    def apply_run(
        self, events: Sequence[Any], start: int = 0, answered: bool = True
    ) -> tuple[int, list[Output]]:
        """Apply as many events from `start` on as can go through compiled code together, just as
        `apply` would.

        Return how many that was, which may be none, and if `answered` their outputs.
        """
        state = self.graphs.get(getattr(events[start], "graph", ""))
        if state is None:
            return 0, []
        with self._sharing_memory(state):
            count, outputs = interaction_runs.apply(state, events, start)
            if count or len(events) - start < runs.SHORTEST:
                return count, outputs
            count, predictions = runs.apply(state, events, start, answered)
            return count, [*predictions]

    @overload
    def look_up(self, event: Query) -> Prediction: ...
    @overload
    def look_up(self, event: Rank) -> Ranking: ...
    @overload
    def look_up(self, event: Suggest) -> Suggestions: ...

    def look_up(self, event: Query | Rank | Suggest) -> Prediction | Ranking | Suggestions:
        """Answer from a graph as it stands.

        Nothing changes, not even `applied`. Raises `EventError`.
        """
        if event.graph not in self.graphs:
            raise EventError(f"there is no graph named {brief(event.graph)}")
        return look_ups.look_up(self.graphs[event.graph], event)

    def label_history(self, graph: str, vertex: str) -> list[LabelRecord]:
        """A vertex's latest labels and withdrawals, oldest first; none for an unknown vertex.

        Nothing changes. Raises `EventError` for an unknown graph.
        """
        if graph not in self.graphs:
            raise EventError(f"there is no graph named {brief(graph)}")
        state = self.graphs[graph]
        return state.records.of(state.graph.index.get(vertex, -1))

    def counts(self, graph: str) -> list[Mistakes]:
        """Every learner's totals now; none for an unknown graph."""
        return self.graphs[graph].counts() if graph in self.graphs else []

    def warnings(self, graph: str) -> list[str]:
        """What a user should know about a graph's data."""
        return self.graphs[graph].warnings() if graph in self.graphs else []

    def needs_sweep(self, graph: str) -> bool:
        """Whether a graph may have a vertex above `alert_above` that has not been told of."""
        state = self.graphs.get(graph)
        alerts = None if state is None else state.alerts
        return alerts is not None and not alerts.is_swept

    def memory(self) -> int:
        """The estimated peak of all the graphs, in bytes."""
        return sum(map(capacity.memory, list(self.graphs.values())))

    def may_rebuild(self, event: Event) -> bool:
        """Whether an event, applied next, is one that may recompute a spine in full and publish
        that.
        """
        return cost_estimate.may_rebuild(self.graphs.get(getattr(event, "graph", "")), event)

    def is_slow(self, event: Event) -> bool:
        """Whether applying an event next may take milliseconds or more."""
        state = self.graphs.get(getattr(event, "graph", ""))
        return cost_estimate.is_slow(state, event)

    def learners_named(self, names: Iterable[str]) -> dict[str, type[Learner]]:
        """The classes of some learners, or an `EventError`."""
        for name in names:
            if name not in self.learner_types:
                raise EventError(
                    f"there is no learner named {brief(name)}; "
                    f"choose from {', '.join(self.learner_types)}"
                )
        return {name: self.learner_types[name] for name in names}

    def adopt(self, state: GraphState) -> None:
        """Take on a graph that is new or restored."""
        self.graphs[state.name] = state
        self._in_scope[state.scope] += 1
        if self._scope_bytes is not None and state.scope == self.defaults.scope:
            self._scope_bytes += capacity.memory(state)

    def _route(self, state: GraphState, event: GraphEvent | Load) -> list[Output]:
        match event:
            case Query():
                return events.query(state, event)
            case Label():
                return events.label(state, event)
            case Interaction():
                return events.interaction(state, event)
            case GraphUpdate():
                return events.update_piece(state, event)
            case Features():
                return events.features(state, event)
            case Load():
                return events.load(state, event.edges)
            case Rank() | Suggest():
                return look_ups.request(state, event)
            case Sweep():
                return alerting.sweep(state, event.k)
            case Report():
                return events.report(state, event)
            case Rebuild():
                return events.rebuild(state)
            case Configure():
                return events.configure(
                    state, event, self.learners_named(event.learners or state.trials.learners)
                )
            case AbortUpdate():
                state.pieces.abort(event.more)
            case DeleteGraph():
                return self._delete(state)
        return []

    @contextmanager
    def _sharing_memory(self, state: GraphState) -> Iterator[None]:
        """Keep a graph within the memory that the other graphs of its scope leave."""
        if self.defaults.limits.total_memory_mb >= _NO_TOTAL or state.scope != self.defaults.scope:
            yield
            return
        others = self._taken() - capacity.memory(state)
        room = state.room
        state.room = (self.defaults.limits.total_memory_mb << 20) - others
        try:
            yield
        finally:
            state.room = room
            self._scope_bytes = others + capacity.memory(state)

    def _taken(self) -> int:
        if self._scope_bytes is None:
            scope = self.defaults.scope
            self._scope_bytes = sum(
                capacity.memory(state) for state in self.graphs.values() if state.scope == scope
            )
        return self._scope_bytes

    def _take_defaults(self, defaults: Defaults) -> list[Output]:
        check_served(self.learners_named(defaults.learners), defaults.settings)
        self.defaults = defaults
        self._scope_bytes = None
        return []

    def _begin(self, event: GraphEvent | Load) -> list[Output]:
        """Apply the first event of a graph, which is kept only if the event leaves a trace."""
        ends_an_update = isinstance(event, AbortUpdate) and not event.more
        if ends_an_update or isinstance(event, DeleteGraph | Sweep):
            return []
        name = event.graph
        defaults = self.defaults
        applied = self.deleted.get(event.graph, 0)
        state = GraphState(name, defaults, applied)
        state.set_up(self.learners_named(defaults.learners), defaults.window, defaults.settings)
        self._admit(state)
        try:
            return self.apply(event)
        finally:
            if state.applied > applied or state.pieces.pending or state.pieces.aborted:
                self.deleted.pop(name, None)
            else:
                self._drop(state)

    def _restore(self, event: Restore) -> list[Output]:
        """Take a graph from a state file.

        Its `applied` goes on from the file's, or the name's if that is later.
        """
        name = event.graph
        present = self.graphs.get(event.graph)
        if present is not None and not event.replace:
            raise EventError(
                f"there is already a graph named {brief(name)}; ask to replace it, "
                "or choose another name"
            )
        try:
            _, graphs = sections.split(event.state)
            if len(graphs) != 1:
                raise SnapshotError(
                    f"the state holds {len(graphs):,} graphs, and one is imported at a time"
                )
            state = sections.graph(name, next(iter(graphs.values())), self.learner_types)
        except SnapshotError as error:
            raise EventError(str(error)) from error
        state.scope = self.defaults.scope
        if present is not None or name in self.deleted:
            state.applied = state.since = max(
                state.applied, (present.applied if present else self.deleted[name]) + 1
            )
        if present is not None:
            self._drop(present)
        try:
            self._admit(state)
        except EventError:
            if present is not None:
                self.adopt(present)
            raise
        self.deleted.pop(name, None)
        return [*state.counts()]

    def _admit(self, state: GraphState) -> None:
        """Adopt a graph, unless its scope has no room for another."""
        limits = self.defaults.limits
        scope = state.scope
        if self._in_scope[scope] >= limits.graphs:
            raise EventError(
                f"graph {brief(state.name)} would pass the limit of {limits.graphs:,} graphs; "
                "delete one"
            )
        total = limits.total_memory_mb
        if total < _NO_TOTAL and self._taken() + capacity.memory(state) > total << 20:
            raise EventError(
                f"graph {brief(state.name)} would take the graphs past total_memory_mb, "
                f"which is {total:,}; "
                "delete one or allow more memory"
            )
        self.adopt(state)

    def _delete(self, state: GraphState) -> list[Output]:
        """Forget a graph, and say so in a last set of counts."""
        self.deleted[state.name] = applied = state.applied + 1
        self._drop(state)
        empty = GraphState(state.name, self.defaults, applied)
        empty.trials.configure(
            dict.fromkeys(state.trials.learners, Learner), 1, empty.graph.settings
        )
        return [
            msgspec.structs.replace(counts, deleted=True, revision=msgspec.UNSET)
            for counts in empty.counts()
        ]

    def _drop(self, state: GraphState) -> None:
        del self.graphs[state.name]
        self._in_scope[state.scope] -= 1
        if self._scope_bytes is not None and state.scope == self.defaults.scope:
            self._scope_bytes -= capacity.memory(state)
