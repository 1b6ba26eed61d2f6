"""The passing of time on one graph: when an event happens, and what has expired by then."""

from typing import NamedTuple

from stream_app.engine.ageing import ADDITION_BYTES, FOR_GOOD, Ageing, pair
from stream_app.engine.changes import How, change
from stream_app.engine.clock import Clock
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.events import seconds
from stream_app.graph.labelled import LabelledGraph


class Moment(NamedTuple):
    """The clock after an event, the event's own time or else the clock's, and that time unless it is doubted."""

    clock: Clock
    given: float | None
    accepted: float | None


def moment_of(state: GraphState, time: float | str | None) -> Moment | None:
    """When an event with this `time` happens; None on a graph that reads no time. Raises `EventError`."""
    if (clock := state.clock) is None:
        return None
    if time is None:
        return Moment(clock, clock.now, clock.now)
    given = seconds(time)
    clock = clock.after(given, state.graph.settings.edge_lifetime)
    return Moment(clock, given, None if clock.doubted else given)


def pass_to(state: GraphState, moment: Moment) -> How | None:
    """Move the clock, and take out the edges that have expired and the vertices that they leave idle."""
    graph, ageing, now = state.graph, state.ageing, moment.clock.now
    graph.version += now != graph.now
    state.clock, graph.now = moment.clock, now
    graph.observed_at = now if moment.accepted is None else moment.accepted
    if ageing is None or now is None:
        return None
    if not moment.clock.doubted:
        ageing.date(now)
    if not (left := ageing.expire(now - (graph.settings.edge_lifetime or 0))):
        return None
    ended = [ends for ends, weight in left.items() if weight is None]
    lighter = [(*ends, weight) for ends, weight in left.items() if weight is not None]
    gone = []
    for a, b in ended:
        if a != b and state.links is not None and state.links.reclaim(graph.index[a], graph.index[b]):
            lighter.append((a, b, 1.0))
        elif a != b:
            gone.append((a, b))
    how = change(state, Update.of(lighter, remove_edges=gone))
    named = dict.fromkeys(name for ends in ended for name in ends)
    if idle := [name for name in named if _is_idle(state, ageing, name)]:
        return either(how, change(state, Update.of(remove_vertices=idle)))
    return how


def either(first: How | None, second: How | None) -> How | None:
    """How the spine followed two changes."""
    return "rebuilt" if "rebuilt" in (first, second) else first or second


def aged(state: GraphState, ageing: Ageing, update: Update, time: float | None) -> Update:
    """Count an update's additions from its time. Return it with each edge's whole weight, less what is too old."""
    graph, index, ids = state.graph, state.graph.index, list(update.ids)
    bereft = [name for ends in update.remove_edges for name in ends if name in index]
    for ends in update.remove_edges:
        ageing.remove(pair(*ends))
    for name in update.remove_vertices:
        others = [graph.name(other) for other in graph.neighbours(index[name])[0].tolist()] if name in index else []
        for other in (name, *others):
            ageing.remove(pair(name, other))
        bereft += others
    for name in bereft:
        if name not in update.remove_vertices:
            keep(ageing, name, graph.now)

    if time is not None and graph.now is not None and time <= graph.now - (graph.settings.edge_lifetime or 0):
        return Update.of((), (), update.remove_edges, update.remove_vertices)
    summed, edges, lone = graph.settings.repeated_edges == "sum", [], dict.fromkeys(ids)
    ids = [graph.name(index[name]) if name in index else name for name in ids]  # so that no second copy is kept
    for source, target, weight in update.rows():
        if source != target:
            ends = pair(ids[source], ids[target])
            edges.append((*ends, ageing.add(ends, weight, time, summed)))
            for name in ends:
                lone.pop(name, None)
    for name in lone:
        keep(ageing, name, time)
    return Update.of(edges, lone, update.remove_edges, update.remove_vertices)


def keep(ageing: Ageing, name: str, time: float | None) -> None:
    """Keep a vertex for a lifetime from that time, even without an edge or a label."""
    ageing.add((name, name), 1.0, time)


def keep_described(state: GraphState, ageing: Ageing, name: str, time: float | None) -> None:
    """Keep a vertex that has got features. Those given before any time are a standing table, and keep it for good."""
    keep(ageing, name, FOR_GOOD if state.graph.now is None else time)


def ageing_bytes(graph: LabelledGraph) -> int:
    """The memory that `start_ageing` takes, at most."""
    return ADDITION_BYTES * (graph.vertices + graph.edges)


def start_ageing(state: GraphState, ageing: Ageing) -> None:
    """Count what a graph already holds as added now."""
    graph, linked = state.graph, set(() if state.links is None else state.links.edges())
    for vertex in sorted(graph.index.values()):
        name, (others, weights) = graph.name(vertex), graph.neighbours(vertex)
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
