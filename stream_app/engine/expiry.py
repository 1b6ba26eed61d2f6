"""The passing of time on one graph: when an event happens, and what has expired by then."""

from typing import NamedTuple

import numpy as np

from stream_app.engine import changes
from stream_app.engine.ageing import Ageing
from stream_app.engine.ageing_rows import FOR_GOOD, ended_vertices, is_idle
from stream_app.engine.changes import SpineChange
from stream_app.engine.clock import Clock, Stamp
from stream_app.engine.graph_state import GraphState
from stream_app.engine.prices import ADDITION_BYTES
from stream_app.engine.update import Update
from stream_app.events import Features, GraphUpdate, Interaction, Label, Query, seconds
from stream_app.events.settings import RepeatedEdges
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph


class Moment(NamedTuple):
    """When an event happens."""

    clock: Clock  # after the event
    given: float | None  # the event's own time, or else the clock's
    accepted: float | None  # the same, but None while the clock has not confirmed it


def moment_of(
    state: GraphState, event: Query | Label | Features | GraphUpdate | Interaction | Update | None
) -> Moment | None:
    """When an event happens; None if the graph has no use for time so far. Raises `EventError`."""
    clock = state.clock
    settings = state.graph.settings
    if event is None or event.time is None:
        if clock.now is None and not settings.reads_time:
            return None
        return Moment(clock, clock.now, clock.now)
    return moment_at(state, Stamp(seconds(event.time), type(event).__name__, event.same_record))


def moment_at(state: GraphState, stamp: Stamp) -> Moment:
    """When an event that has a time happens."""
    clock = state.clock.after(stamp, state.graph.settings.edge_lifetime)
    return Moment(clock, stamp.time, None if clock.is_unconfirmed(stamp.time) else stamp.time)


def pass_to(state: GraphState, moment: Moment) -> SpineChange | None:
    """Move the clock, and take out the edges that have expired and the vertices that they leave
    idle.
    """
    graph = state.graph
    ageing = state.ageing
    now = moment.clock.now
    before = graph.now
    graph.version += now != before and (graph.settings.reads_time or graph.activity is not None)
    state.clock = moment.clock
    graph.now = now
    graph.observed_at = now if moment.accepted is None else moment.accepted
    if now is not None and graph.activity is not None:
        must_date_all = ageing is not None if before is None else now < before
        if must_date_all:
            graph.settle_activity(graph.present())
        elif graph.activity.unconfirmed and not moment.clock.unconfirmed:
            graph.settle_activity(np.zeros(0, np.int64))
    if ageing is None or now is None:
        return None
    if not moment.clock.unconfirmed:
        ageing.date(now)
    due = ageing.count_due(now - (graph.settings.edge_lifetime or 0))
    return _expire(state, ageing, due) if due else None


def combined(first: SpineChange | None, second: SpineChange | None) -> SpineChange | None:
    """How the spine followed two changes."""
    return "rebuilt" if "rebuilt" in (first, second) else first or second


def has_expired(graph: LabelledGraph, moment: Moment) -> bool:
    """Whether what is added at a moment is already a lifetime old."""
    lifetime = graph.settings.edge_lifetime
    if lifetime is None or moment.accepted is None or graph.now is None:
        return False
    return moment.accepted <= graph.now - lifetime


def count_removals(graph: LabelledGraph, ageing: Ageing, update: Update) -> None:
    """Stop counting what an update is about to remove. Whoever loses an edge by it is kept."""
    if not (update.remove_edges or update.remove_vertices):
        return
    index = graph.index
    leaving = {index[name] for name in update.remove_vertices if name in index}
    ends = np.concatenate([changes.named_edges(graph, update), graph.edges_at(sorted(leaving))])
    for a, b in ends.tolist():
        ageing.remove(a, b)
    for vertex in leaving:
        ageing.remove(vertex, vertex)
    named = [index[name] for pair in update.remove_edges for name in pair if name in index]
    for vertex in dict.fromkeys([*named, *ends[:, 1].tolist()]):
        if vertex not in leaving:
            ageing.keep(vertex, graph.now)


def count_additions(
    ageing: Ageing, moment: Moment, repeats: RepeatedEdges, added: changes.Additions
) -> Floats:
    """Count an update's additions from its time, and return each edge's whole weight."""
    vertices, sources, targets, weights = added
    whole = ageing.add(sources, targets, weights, moment.accepted, repeats, moment.given)
    lone = vertices[~np.isin(vertices, np.concatenate([sources, targets]))]
    _keep_all(ageing, lone, moment.accepted)
    return whole


def keep_described(graph: LabelledGraph, ageing: Ageing, vertex: int, time: float | None) -> None:
    """Keep a vertex that has got features.

    Those given before any time are a standing table, and keep it for good.
    """
    ageing.keep(vertex, FOR_GOOD if graph.now is None else time)


def ageing_bytes(graph: LabelledGraph) -> int:
    """The memory that `start_ageing` takes, at most."""
    return ADDITION_BYTES * (graph.vertices + graph.edges)


def start_ageing(state: GraphState, ageing: Ageing) -> None:
    """Count what a graph already holds as added now. Points' own links do not age."""
    graph = state.graph
    vertices = graph.present()
    offsets, targets, weights = graph.adjacency.compressed(vertices)
    degrees = np.diff(offsets)
    sources = np.repeat(vertices, degrees)
    is_counted = sources < targets
    if state.links is not None:
        linked = [(a << 32) + b for a, b in state.links.edges()]
        is_counted &= ~np.isin((sources << 32) + targets, linked)
    ageing.add(sources[is_counted], targets[is_counted], weights[is_counted], graph.now)

    is_described = graph.have_features(vertices)
    _keep_all(ageing, vertices[is_described], FOR_GOOD if graph.now is None else graph.now)
    _keep_all(ageing, vertices[~is_described & (degrees == 0)], graph.now)


def _keep_all(ageing: Ageing, vertices: Ints, time: float | None) -> None:
    if len(vertices):
        ageing.add(vertices, vertices, np.ones(len(vertices)), time)


def _expire(state: GraphState, ageing: Ageing, additions: int) -> SpineChange | None:
    """Drop the earliest additions, and then the vertices that nothing keeps."""
    graph = state.graph
    expired = ageing.expire(additions)
    ended = ended_vertices(expired)
    if state.links is not None:
        for k, (a, b) in enumerate(expired.ends.tolist()):
            if expired.left[k] == 0 and a != b and state.links.reclaim(a, b):
                expired.left[k] = 1.0
    spine_change = changes.lighten(state, expired.ends, expired.left)
    if len(ended) and not state.clock.unconfirmed:
        graph.settle_activity(ended)

    rows = ageing.rows()
    idle = [each for each in dict.fromkeys(ended.tolist()) if is_idle(rows, graph.labels, each)]
    if not idle:
        return spine_change
    removal = Update.of(remove_vertices=map(graph.name, idle))
    return combined(spine_change, changes.change(state, removal))
