"""Applying an accepted update at its time: what has expired, and the weight that each edge gets."""

from functools import partial

from stream_app.engine import changes, expiry
from stream_app.engine.changes import SpineChange
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.events.settings import RepeatedEdges, Settings


def apply(state: GraphState, update: Update, moment: expiry.Moment | None) -> SpineChange | None:
    """Let time pass and change the graph. Return how the spine followed, if anything changed."""
    graph = state.graph
    expired = None if moment is None else expiry.pass_to(state, moment)
    if moment is not None and expiry.has_expired(graph, moment):
        state.late_edges += update.added_edges
        update = update.without_additions()

    # But the answer for a vertex that only ages out still awaits its label.
    for name in update.remove_vertices:
        state.trials.waiting.drop(name)
    repeats = _repeats(graph.settings, update)
    if state.ageing is not None and moment is not None:
        expiry.count_removals(graph, state.ageing, update)
        weigh = partial(expiry.count_additions, state.ageing, moment, repeats)
        changed = changes.change(state, update, weigh=weigh)
    else:
        changed = changes.change(state, update, repeats)
    if state.links is not None:
        changes.claim(graph, state.links, update)
    return expiry.combined(expired, changed)


def _repeats(settings: Settings, update: Update) -> RepeatedEdges:
    """What an update does to the weight of an edge that is there."""
    if settings.repeated_edges == "sum":
        return "sum"
    if update.interactions is not None:
        return "max"
    return update.repeated_edges or settings.repeated_edges
