"""Refusing growth past a graph's limits, before any of it is done."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from stream_app.engine.ageing import ADDITION_BYTES
from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import Limits
from stream_app.graph.adjacency import MOST_EDGES
from stream_app.graph.labelled import LabelledGraph, text_bytes
from stream_app.learners import Learner

_VERTEX_BYTES, _EDGE_BYTES = 400, 70  # at the peak of a load or a checkpoint
_GRAPH_BYTES = 20_000  # of an empty one
_REMOVAL_BYTES = 250
_RECOUNT_UP_TO = 1_000_000  # a larger update is held to the limits as if all it adds were new

Learners = Mapping[str, Learner | type[Learner]]


class Size(NamedTuple):
    """A graph's size, or a change in it. `extra` is the bytes of long texts, features, ageing edges and the like."""

    vertices: int = 0
    edges: int = 0
    classes: int = 0
    extra: int = 0


def check_capacity(
    limits: Limits, learners: Learners, vertices: int, edges: int, classes: int, extra: int = 0, room: float = inf
) -> None:
    """Raise `EventError` if a graph of this size, with these learners, would pass a limit or outgrow `room` bytes."""
    for what, count in (("vertices", vertices), ("edges", edges), ("classes", classes)):
        if count > (most := min(getattr(limits, what), MOST_EDGES)):
            raise EventError(f"the graph would have {count:,} {what}; the limit is {most:,}")
    own = _VERTEX_BYTES * vertices + _EDGE_BYTES * edges + extra
    needs = {name: learner.memory(vertices, edges, classes) for name, learner in learners.items()}
    if (total := own + sum(needs.values())) > limits.memory_mb * 2**20:
        largest = max(needs, key=needs.__getitem__)
        advice = "split the graph or allow more memory"
        if needs[largest] > own:
            advice = f"{largest} takes {needs[largest] >> 20:,} MB of it, so use auto or spine in its place"
        elif 2 * extra > total:
            advice = f"long ids, features and ageing edges take {extra >> 20:,} MB of it; allow more memory"
        raise EventError(
            f"{vertices:,} vertices, {edges:,} edges and {classes:,} classes would need about {total >> 20:,} MB, "
            f"and the limit is {limits.memory_mb:,} MB; {advice}"
        )
    if total + _GRAPH_BYTES > room:
        raise EventError(
            f"the graph would need about {total >> 20:,} MB, and the others leave it {max(0, int(room)) >> 20:,} MB "
            "of the limit total_memory_mb; delete a graph or allow more memory"
        )


def size_of(state: GraphState) -> Size:
    graph, extra = state.graph, 0
    if state.revision > 1:
        extra = graph.text
        if graph.features is not None:
            extra += graph.features.memory() + sum(each.feature_memory() for each in state.trials.learners.values())
        if state.ageing is not None:
            extra += ADDITION_BYTES * state.ageing.additions
        if state.links is not None:
            extra += state.links.memory()
        if state.alerts is not None:
            extra += state.alerts.memory()
    return Size(graph.vertices, graph.edges, len(graph.classes), extra)


def memory(state: GraphState) -> int:
    """The estimated peak of a graph with all that it holds, in bytes."""
    vertices, edges, classes, extra = size_of(state)
    learners = sum(learner.memory(vertices, edges, classes) for learner in state.trials.learners.values())
    if held := state.pieces.held:
        vertices, edges, extra = vertices + len(held.ids), edges + held.added_edges, extra + _held_bytes(held)
    own = _GRAPH_BYTES + _VERTEX_BYTES * vertices + _EDGE_BYTES * edges + extra
    return own + learners + state.trials.waiting.memory()


def check_growth(state: GraphState, growth: Size, now: float | None = None) -> None:
    """Refuse growth past a limit, allowing for what will have expired by `now`."""
    try:
        _check(state, growth)
    except EventError:
        if state.ageing is None or now is None:
            raise
        additions, ending = state.ageing.ending(now - (state.graph.settings.edge_lifetime or 0))
        names = {name for ends in ending for name in ends}  # at most; so a graph may pass its limit by these
        freed = len(names), sum(a != b for a, b in ending), 0, ADDITION_BYTES * additions + text_bytes(names)
        _check(state, Size(*(more - less for more, less in zip(growth, freed, strict=True))))


def check_update(state: GraphState, update: Update, now: float | None) -> None:
    """Refuse an update that would take the graph past a limit."""
    ages = 0 if state.ageing is None else ADDITION_BYTES * max(update.added_edges, len(update.ids) // 2)
    try:
        check_growth(state, Size(len(update.ids), update.added_edges, 0, update.text + ages), now)
    except EventError:
        if update.added_edges > _RECOUNT_UP_TO:
            raise
        vertices, edges, _, text = _growth(state.graph, update)
        check_growth(state, Size(vertices, edges, 0, text + ages), now)


def check_held(state: GraphState, held: Update) -> None:
    """Refuse the pieces so far, if they alone pass a limit or if holding them beside the graph takes too much."""
    vertices, edges = max(len(held.ids), len(held.remove_vertices)), max(held.added_edges, len(held.remove_edges))
    extra = 0 if state.revision == 1 else _held_bytes(held)
    room = state.room - _VERTEX_BYTES * state.graph.vertices - _EDGE_BYTES * state.graph.edges
    check_capacity(state.limits, state.trials.learners, vertices, edges, 0, extra + size_of(state).extra, room)


def _check(state: GraphState, growth: Size) -> None:
    vertices, edges, classes, extra = size_of(state)
    after = vertices + growth.vertices, edges + growth.edges, classes + growth.classes
    extra += growth.extra if state.revision > 1 else 0
    room = state.room - state.trials.waiting.memory()
    check_capacity(state.limits, state.trials.learners, *after, extra, room)


def _held_bytes(held: Update) -> int:
    return held.text + _REMOVAL_BYTES * (len(held.remove_edges) + len(held.remove_vertices))


def _growth(graph: LabelledGraph, update: Update) -> Size:
    """Exactly how an update would change the graph's size. This is slow on a large one."""
    index, ids = graph.index, list(update.ids)
    leaving = [name for name in update.remove_vertices if name in index]
    gone = {index[name] for name in leaving}
    lost = {frozenset((v, u)) for v in gone for u in graph.neighbours(v)[0].tolist()}
    named = ((index[a], index[b]) for a, b in update.remove_edges if a in index and b in index)
    lost |= {frozenset(ends) for ends in named if graph.adjacency.has_edge(*ends)}
    slots = [index.get(name, -1 - k) for k, name in enumerate(ids)]
    added = {frozenset((slots[a], slots[b])) for a, b, _ in update.rows() if a != b}
    edges = sum(ends in lost or min(ends) < 0 or not graph.adjacency.has_edge(*ends) for ends in added)
    new = [name for name, slot in zip(ids, slots, strict=True) if slot < 0 or slot in gone]
    return Size(len(new) - len(gone), edges - len(lost), 0, text_bytes(new) - text_bytes(leaving))
