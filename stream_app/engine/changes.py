"""Changing a graph's vertices and edges, and keeping its spine and its learners in step."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.events.settings import RepeatedEdges
from stream_app.graph.adjacency import NO_WEIGHT
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import LabelledGraph

if TYPE_CHECKING:
    from stream_app.points.linker import PointLinker

# A rebuild costs as much as the graph is large, so it waits for changes in proportion.
# Both are shares of vertices + edges, and neither applies below _ALWAYS_PATCH changes.
_REBUILD_AFTER = 1 / 4  # patches since the last rebuild
_TOO_LARGE_TO_PATCH = 1 / 16  # one update
_ALWAYS_PATCH = 32

SpineChange = Literal["patched", "rebuilt"]
Pairs = list[tuple[int, int]]


def change(
    state: GraphState,
    update: Update,
    repeats: RepeatedEdges = "replace",
    recorded: EdgeList | None = None,
) -> SpineChange | None:
    """Apply an update, removals first, and then note the kinds and interactions of `recorded`.

    Return how the spine followed, or None if nothing changed.
    """
    graph = state.graph
    index = state.graph.index
    leaving = [name for name in update.remove_vertices if name in index]
    if state.links is not None:
        for name in leaving:
            relink(state, *state.links.leaving(index[name]))
    work = work_of(graph, update)
    patch = _patchable(state, work)
    may_fall_due = _due(state, work)
    for name in leaving:
        state.trials.vertex_leaving(index[name])
        state.records.leaving(index[name])
        if state.clears is not None:
            state.clears.forget(index[name])
        if state.alerts is not None:
            state.alerts.leaving(index[name])

    before = graph.version
    for a, b in update.remove_edges:
        if a in index and b in index:
            graph.remove_edge(index[a], index[b], patch)
    for name in leaving:
        graph.remove_vertex(name, patch)
    if patch:
        for name in graph.absent(update.ids):
            graph.add_vertex(name)
        slots = [index[name] for name in update.ids]
        for source, target, weight in update.rows():
            if source != target:
                graph.set_edge(
                    slots[source], slots[target], weight if weight > 0 else NO_WEIGHT, repeats
                )
        changes = graph.version - before
    else:
        changes = graph.add_all(update.additions(), repeats) + graph.version - before
    if recorded is not None:
        _record(state, recorded)
    if graph.version == before and not changes:
        return None

    state.patches = (state.patches or 0) + changes
    return follow(state, rebuild=not patch or (may_fall_due and _due(state, 0)))


def _record(state: GraphState, added: EdgeList) -> None:
    """Note the kinds and the interactions of some additions that are in place."""
    graph = state.graph
    slots = np.fromiter(map(graph.index.__getitem__, added.ids), np.int64, len(added.ids))
    for kind, places in added.kinds.items():
        graph.set_kind(slots[places], kind)
    if added.interactions is not None:
        graph.record(slots[added.sources], slots[added.targets], added.interactions)
        if state.clears is not None:
            state.clears.interacted(slots[np.concatenate([added.sources, added.targets])])


def follow(state: GraphState, rebuild: bool) -> SpineChange:
    """Bring the spine and the learners up to date with the graph."""
    if rebuild:
        state.graph.rebuild()
        state.patches = 0
    state.fixed &= not state.graph.classes
    state.trials.graph_changed(rebuild)
    return "rebuilt" if rebuild else "patched"


def add_vertex(state: GraphState, name: str) -> int:
    """Add the vertex that a label or some features name."""
    vertex = state.graph.add_vertex(name)
    state.trials.graph_changed(rebuilt=False)
    return vertex


def relink(state: GraphState, added: Pairs, removed: Pairs) -> None:
    """Make the changes that linking points calls for. An edge that is there keeps its weight."""
    if added or removed:
        graph = state.graph
        new = [
            (graph.name(a), graph.name(b), 1.0)
            for a, b in added
            if not graph.adjacency.has_edge(a, b)
        ]
        change(
            state, Update.of(new, remove_edges=[(graph.name(a), graph.name(b)) for a, b in removed])
        )


def claim(graph: LabelledGraph, links: "PointLinker", update: Update) -> None:
    """Tell the links which edges are the user's own, now that an update has been applied."""
    index = graph.index
    added = update.additions()
    slots = np.array([index[name] for name in added.ids], np.int32)
    removed = np.array(
        [(index[a], index[b]) for a, b in update.remove_edges if a in index and b in index],
        np.int32,
    )
    links.claim(slots[added.sources], slots[added.targets])
    links.claim(*removed.reshape(-1, 2).T)


def work_of(graph: LabelledGraph, update: Update) -> int:
    """How many vertices and edges an update touches, at most."""
    work = len(update.ids) + update.added_edges + len(update.remove_edges)
    for name in update.remove_vertices:
        work += 1 + (graph.adjacency.degree(graph.index[name]) if name in graph.index else 0)
    return work


def may_rebuild(state: GraphState, work: int) -> bool:
    """Whether touching so many vertices and edges next may recompute the spine in full."""
    return not _patchable(state, work) or _due(state, work)


def _patchable(state: GraphState, work: int) -> bool:
    size = state.graph.vertices + state.graph.edges
    return state.patches is not None and (
        work <= _ALWAYS_PATCH or work <= size * _TOO_LARGE_TO_PATCH
    )


def _due(state: GraphState, work: int) -> bool:
    patches = (state.patches or 0) + work
    return (
        patches > _ALWAYS_PATCH
        and patches > (state.graph.vertices + state.graph.edges) * _REBUILD_AFTER
    )
