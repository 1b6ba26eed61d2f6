"""The passing of time on one graph: when an event happens, and what has expired by then."""

from typing import NamedTuple

import numpy as np

from stream_app.engine.ageing import ADDITION_BYTES, FOR_GOOD, Ageing, pair
from stream_app.engine.changes import SpineChange, change
from stream_app.engine.clock import Clock, Stamp
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.events import Features, GraphUpdate, Interaction, Label, Query, seconds
from stream_app.events.settings import RepeatedEdges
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
    left = ageing.expire(now - (graph.settings.edge_lifetime or 0))
    if not left:
        return None
    ended = [ends for ends, weight in left.items() if weight is None]
    lighter = [(*ends, weight) for ends, weight in left.items() if weight is not None]
    gone = []
    for a, b in ended:
        if (
            a != b
            and state.links is not None
            and state.links.reclaim(graph.index[a], graph.index[b])
        ):
            lighter.append((a, b, 1.0))
        elif a != b:
            gone.append((a, b))
    spine_change = change(state, Update.of(lighter, remove_edges=gone))
    named = dict.fromkeys(name for ends in ended for name in ends)
    if named and graph.activity is not None and not moment.clock.unconfirmed:
        graph.settle_activity(np.array([graph.index[name] for name in named]))
    idle = [name for name in named if _is_idle(state, ageing, name)]
    if idle:
        return combined(spine_change, change(state, Update.of(remove_vertices=idle)))
    return spine_change


def combined(first: SpineChange | None, second: SpineChange | None) -> SpineChange | None:
    """How the spine followed two changes."""
    return "rebuilt" if "rebuilt" in (first, second) else first or second


def has_expired(graph: LabelledGraph, moment: Moment) -> bool:
    """Whether what is added at a moment is already a lifetime old."""
    lifetime = graph.settings.edge_lifetime
    if lifetime is None or moment.accepted is None or graph.now is None:
        return False
    return moment.accepted <= graph.now - lifetime


def aged(
    state: GraphState, ageing: Ageing, update: Update, moment: Moment, repeats: RepeatedEdges
) -> Update:
    """Count an update's additions from its time, and return it with each edge's whole weight."""
    graph = state.graph
    index = state.graph.index
    ids = list(update.ids)
    lost_an_edge = [name for ends in update.remove_edges for name in ends if name in index]
    for ends in update.remove_edges:
        ageing.remove(pair(*ends))
    for name in update.remove_vertices:
        others = (
            [graph.name(other) for other in graph.neighbours(index[name])[0].tolist()]
            if name in index
            else []
        )
        for other in (name, *others):
            ageing.remove(pair(name, other))
        lost_an_edge += others
    for name in lost_an_edge:
        if name not in update.remove_vertices:
            keep(ageing, name, graph.now)

    time = moment.accepted
    edges = []
    lone = dict.fromkeys(ids)
    # So that no second copy is kept.
    ids = [graph.name(index[name]) if name in index else name for name in ids]
    for source, target, weight in update.rows():
        if source != target:
            ends = pair(ids[source], ids[target])
            edges.append((*ends, ageing.add(ends, weight, time, repeats, moment.given)))
            for name in ends:
                lone.pop(name, None)
    for name in lone:
        keep(ageing, name, time)
    return Update.of(edges, lone, update.remove_edges, update.remove_vertices)


def keep(ageing: Ageing, name: str, time: float | None) -> None:
    """Keep a vertex for a lifetime from that time, even without an edge or a label."""
    ageing.add((name, name), 1.0, time)


def keep_described(state: GraphState, ageing: Ageing, name: str, time: float | None) -> None:
    """Keep a vertex that has got features.

    Those given before any time are a standing table, and keep it for good.
    """
    keep(ageing, name, FOR_GOOD if state.graph.now is None else time)


def ageing_bytes(graph: LabelledGraph) -> int:
    """The memory that `start_ageing` takes, at most."""
    return ADDITION_BYTES * (graph.vertices + graph.edges)


def start_ageing(state: GraphState, ageing: Ageing) -> None:
    """Count what a graph already holds as added now."""
    graph = state.graph
    linked = set(() if state.links is None else state.links.edges())
    for vertex in sorted(graph.index.values()):
        name = graph.name(vertex)
        (others, weights) = graph.neighbours(vertex)
        for other, weight in zip(others.tolist(), weights.tolist(), strict=True):
            if other > vertex and (vertex, other) not in linked:
                ageing.add(pair(name, graph.name(other)), weight, graph.now)
        if graph.features is not None and graph.features.has(vertex):
            keep_described(state, ageing, name, graph.now)
        elif not len(others):
            keep(ageing, name, graph.now)


def _is_idle(state: GraphState, ageing: Ageing, name: str) -> bool:
    """Whether nothing keeps a vertex. The edges by which points link themselves do not."""
    graph = state.graph
    vertex = graph.index[name]
    if graph.labels[vertex] >= 0 or (name, name) in ageing:
        return False
    return not any(pair(name, graph.name(other)) in ageing for other in graph.neighbours(vertex)[0])
