"""Routing events to graphs."""

from collections import Counter
from collections.abc import Iterable, Mapping

from stream_app.engine.graph_state import GraphState
from stream_app.errors import EventError, brief
from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    DeleteGraph,
    Edge,
    Event,
    GraphEvent,
    GraphUpdate,
    Label,
    Mistakes,
    Output,
    Query,
    Rebuild,
    Report,
)
from stream_app.graph.edges import Load
from stream_app.learners import BUILT_IN, Learner

_QUICK_UPDATE = 200  # edges and vertices


class Engine:
    """Applies events to any number of graphs. Its output depends on the order of events and on nothing else.

    >>> engine = Engine()
    >>> _ = engine.apply(GraphUpdate(add_edges=[Edge("a", "b"), Edge("x", "y")]))
    >>> _ = engine.apply(Label("a", "fraud"))
    >>> [engine.apply(Query(vertex))[0].label for vertex in "bx"]
    ['fraud', None]
    """

    def __init__(self, plugins: Mapping[str, type[Learner]] | None = None) -> None:
        self.defaults = Defaults()
        self.graphs: dict[str, GraphState] = {}
        self.deleted: dict[str, int] = {}  # the count of events at which a graph of that name goes on
        self._kinds = {**BUILT_IN, **(plugins or {})}
        self._in_scope: Counter[int] = Counter()

    def apply(self, event: Event | Load) -> list[Output]:
        """Apply an event and return its outputs, or raise `EventError` and apply none of it."""
        if type(event) is Defaults:
            self.learners_named(event.learners)
            self.defaults = event
            return []
        state = self.graphs.get(event.graph)  # type: ignore[union-attr]
        if state is None:
            return self._begin(event)  # type: ignore[arg-type]
        if type(event) is Query:
            state.applied += 1
            return [state.trials.query(event, state.applied)]
        if type(event) is Label:
            state.label(event)
            return []
        return self._change(state, event)  # type: ignore[arg-type]

    def counts(self, graph: str) -> list[Mistakes]:
        """Every learner's totals now; none for an unknown graph."""
        return self.graphs[graph].counts() if graph in self.graphs else []

    def may_rebuild(self, event: Event) -> bool:
        """Whether applying an event next may recompute a spine in full."""
        if isinstance(event, GraphUpdate):
            return self.graphs[event.graph].may_rebuild(event) if event.graph in self.graphs else not event.more
        return isinstance(event, Rebuild)

    def is_slow(self, event: Event) -> bool:
        """Whether applying an event next may take milliseconds or more."""
        if isinstance(event, GraphUpdate):
            large = len(event.add_edges) + len(event.add_vertices) > _QUICK_UPDATE
            if large or event.remove_edges or event.remove_vertices or self.may_rebuild(event):
                return True
        elif not isinstance(event, Query | Label):
            return isinstance(event, Rebuild)
        state = self.graphs.get(event.graph)
        return state is not None and state.trials.slow

    def learners_named(self, names: Iterable[str]) -> dict[str, type[Learner]]:
        """The classes of some learners, or an `EventError`."""
        for name in names:
            if name not in self._kinds:
                raise EventError(f"there is no learner named {brief(name)}; choose from {', '.join(self._kinds)}")
        return {name: self._kinds[name] for name in names}

    def adopt(self, state: GraphState) -> None:
        """Take on a graph that is new or restored."""
        self.graphs[state.name] = state
        self._in_scope[state.scope] += 1

    def _begin(self, event: GraphEvent | Load) -> list[Output]:
        """Apply the first event of a graph, which is kept only if the event leaves a trace."""
        if isinstance(event, DeleteGraph) or (isinstance(event, AbortUpdate) and not event.more):
            return []
        name, defaults = event.graph, self.defaults
        if self._in_scope[defaults.scope] >= defaults.limits.graphs:
            raise EventError(
                f"graph {brief(name)} would pass the limit of {defaults.limits.graphs:,} graphs; delete one"
            )
        applied = self.deleted.get(name, 0)
        state = GraphState(name, defaults.limits, defaults.scope, defaults.window, applied)
        state.configure(self.learners_named(defaults.learners), defaults.window)
        self.adopt(state)
        try:
            return self.apply(event)
        finally:
            if state.applied > applied or state.held or state.spoiled:
                self.deleted.pop(name, None)
            else:
                self._drop(state)

    def _change(self, state: GraphState, event: GraphEvent | Load) -> list[Output]:
        match event:
            case GraphUpdate():
                return state.piece(event)
            case Load():
                return state.load(event.edges)
            case Rebuild():
                return state.rebuild()
            case Report():
                return [*state.report(event.id)]
            case AbortUpdate():
                state.held, state.spoiled = None, event.more
            case Configure():
                learners = self.learners_named(event.learners or state.trials.learners)
                state.configure(learners, event.window or state.trials.window)
                state.applied += 1
            case DeleteGraph():
                self.deleted[state.name] = state.applied + 1
                self._drop(state)
        return []

    def _drop(self, state: GraphState) -> None:
        del self.graphs[state.name]
        self._in_scope[state.scope] -= 1


def warm_up(learners: Iterable[str] = BUILT_IN) -> None:
    """Compile or load the loops that some learners use, so that no event waits for that."""
    engine = Engine()
    ring = [Edge("a", "b"), Edge("b", "c"), Edge("c", "d"), Edge("d", "a")]
    for event in (
        Configure(list(learners)),
        GraphUpdate(add_edges=ring),
        Label("a", "x"),
        Label("c", "y"),
        Query("b"),
        GraphUpdate(add_edges=[Edge("d", "e")], remove_edges=ring[:1]),
        Label("c", None),
    ):
        engine.apply(event)
