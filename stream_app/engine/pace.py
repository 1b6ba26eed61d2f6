"""Foreseeing which events take long, so that a worker can keep them off its event loop. No result depends on this."""

from contextlib import suppress
from itertools import islice

from stream_app.engine import changes, passing
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import AbortUpdate, DeleteGraph, Event, Features, GraphUpdate, Label, Query, Rebuild, Report

_QUICK = 200  # edges and vertices touched
_SMALL = 5000  # a graph of so many is rebuilt in a moment


def may_rebuild(state: GraphState | None, event: Event) -> bool:
    """Whether an event may recompute its graph's spine in full."""
    if isinstance(event, Query | Label | Features):
        return state is not None and (work := _unasked(state, event)) > 0 and changes.may_rebuild(state, work)
    if not isinstance(event, GraphUpdate):
        return isinstance(event, Rebuild)
    if event.more or (state is not None and state.pieces.spoiled):
        return False
    if state is None or state.pieces.held is not None or changes.may_rebuild(state, len(event.add_edges)):
        return True
    (update := Update()).gather(event)
    return changes.may_rebuild(state, changes.work_of(state.graph, update) + _unasked(state, event))


def is_slow(state: GraphState | None, event: Event) -> bool:
    """Whether an event may take milliseconds or more, if only because its loops are yet to be compiled."""
    if isinstance(event, GraphUpdate):
        large = len(event.add_edges) + len(event.add_vertices) > _QUICK
        if large or event.remove_edges or event.remove_vertices or may_rebuild(state, event):
            return True
    elif not isinstance(event, Query | Label) or getattr(event, "explain", False):
        return hasattr(event, "graph") and not isinstance(event, Report | AbortUpdate | DeleteGraph)
    return state is None or not state.trials.usual or any((state.graph.features, state.clock, state.alerts))


def _unasked(state: GraphState, event: Query | Label | Features | GraphUpdate) -> int:
    """About how many vertices and edges of a large graph an event changes by expiry and by linking."""
    graph, work = state.graph, 0
    if (size := graph.vertices + graph.edges) < _SMALL:
        return 0
    if isinstance(event, Features) and graph.settings.link is not None:
        work = 3 * (graph.settings.link.knn or 10)
    with suppress(EventError):
        if state.ageing is not None and (moment := passing.moment_of(state, event.time)) and moment.clock.now:
            due = state.ageing.due(moment.clock.now - (graph.settings.edge_lifetime or 0))
            work += 2 * sum(1 for _ in islice(due, size // 16))
    return work
