"""Foreseeing which events take long, so that a worker can keep them off its event loop.

No result depends on this.
"""

from contextlib import suppress

from stream_app.engine import changes, expiry
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import (
    AbortUpdate,
    DeleteGraph,
    Event,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Query,
    Rebuild,
    Report,
)

_QUICK = 200  # edges and vertices touched
_SMALL = 5000  # a graph of so many is rebuilt in a moment
_INTERACTION = 3  # it touches two vertices and an edge


def may_rebuild(state: GraphState | None, event: Event) -> bool:
    """Whether an event may recompute its graph's spine in full."""
    if isinstance(event, Query | Label | Features):
        if state is None:
            return False
        work = _implied_work(state, event)
        return work > 0 and changes.may_rebuild(state, work)
    if isinstance(event, Interaction):
        work = _INTERACTION + (0 if state is None else _implied_work(state, event))
        return state is None or changes.may_rebuild(state, work)
    if not isinstance(event, GraphUpdate):
        return isinstance(event, Rebuild)
    if event.more or (state is not None and state.pieces.aborted):
        return False
    if (
        state is None
        or state.pieces.pending is not None
        or changes.may_rebuild(state, len(event.add_edges))
    ):
        return True
    update = Update()
    update.gather(event)
    return changes.may_rebuild(
        state, changes.work_of(state.graph, update) + _implied_work(state, event)
    )


def is_slow(state: GraphState | None, event: Event) -> bool:
    """Whether an event may take milliseconds or more, if only because its loops are yet to be
    compiled.
    """
    if isinstance(event, GraphUpdate):
        large = len(event.add_edges) + len(event.add_vertices) > _QUICK
        if large or event.remove_edges or event.remove_vertices or may_rebuild(state, event):
            return True
    elif not isinstance(event, Query | Label) or getattr(event, "explain", False):
        return hasattr(event, "graph") and not isinstance(event, Report | AbortUpdate | DeleteGraph)
    if state is None or not all(each.can_run for each in state.trials.learners.values()):
        return True
    graph = state.graph
    return any((graph.features, graph.activity, graph.settings.reads_time, state.alerts))


def _implied_work(
    state: GraphState, event: Query | Label | Features | GraphUpdate | Interaction
) -> int:
    """About how many vertices and edges of a large graph an event expires or links."""
    graph = state.graph
    work = 0
    size = graph.vertices + graph.edges
    if size < _SMALL:
        return 0
    if isinstance(event, Features) and graph.settings.link is not None:
        work = 3 * (graph.settings.link.knn or 10)
    if state.ageing is None:
        return work
    with suppress(EventError):
        moment = expiry.moment_of(state, event)
        if moment and moment.clock.now:
            until = moment.clock.now - (graph.settings.edge_lifetime or 0)
            work += 2 * state.ageing.count_due(until, size // 16)
    return work
