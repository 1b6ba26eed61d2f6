"""Changing a graph's vertices and edges, and keeping its spine and its learners in step."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from stream_app.engine.graph_state import GraphState
from stream_app.engine.update import Update
from stream_app.events.settings import RepeatedEdges
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import LabelledGraph

if TYPE_CHECKING:
    from stream_app.points.linker import PointLinker

# A rebuild costs as much as the graph is large, so it waits for changes in proportion.
# Both are shares of vertices + edges, and neither applies below _ALWAYS_PATCH changes.
_REBUILD_AFTER = 1 / 4  # patches since the last rebuild
_TOO_LARGE_TO_PATCH = 1 / 16  # one update
_ALWAYS_PATCH = 32
# With more vertices and edges than this, a rebuild would hold up the answers. A patched spine keeps
# its bound, so patches alone then bring none about.
_TOO_LARGE_TO_REBUILD = 1_000_000

SpineChange = Literal["patched", "rebuilt"]
Pairs = list[tuple[int, int]]


class Additions(NamedTuple):
    """What an update adds, by number: every vertex that it names, and its edges."""

    vertices: Ints
    sources: Ints
    targets: Ints
    weights: Floats


def change(
    state: GraphState,
    update: Update,
    repeats: RepeatedEdges = "replace",
    weigh: Callable[[Additions], Floats] | None = None,
) -> SpineChange | None:
    """Apply an update, removals first. If given, `weigh` says what weights its edges get.

    `weigh` is not shown the loops. Return how the spine followed, or None if nothing changed.
    """
    graph = state.graph
    leaving = [graph.index[name] for name in update.remove_vertices if name in graph.index]
    if state.links is not None:
        for vertex in leaving:
            relink(state, *state.links.leaving(vertex))
    patch = _patchable(state, work_of(graph, update))
    for vertex in leaving:
        forget(state, vertex)

    before = graph.version
    if update.remove_edges or leaving:
        graph.remove_edges(named_edges(graph, update), patch)
        graph.remove_edges(graph.edges_at(leaving), patch)
        for vertex in leaving:
            graph.remove_vertex(vertex)
    patches = graph.version - before
    if update.ids:
        patches += _add(state, update.additions(), repeats, weigh, patch)
    if graph.version == before and not patches:
        return None
    return _follow_changes(state, patches, patch)


def lighten(state: GraphState, ends: Ints, weights: Floats) -> SpineChange | None:
    """Give edges the weights that expiry has left them. A weight of 0 removes one."""
    patch = _patchable(state, len(ends))
    patches = state.graph.lighten_edges(ends, weights, patch)
    return _follow_changes(state, patches, patch) if patches else None


def forget(state: GraphState, vertex: int) -> None:
    """Drop all that is kept beside the graph about a vertex that is leaving."""
    state.trials.vertex_leaving(vertex)
    state.records.leaving(vertex)
    if state.clears is not None:
        state.clears.forget(vertex)
    if state.alerts is not None:
        state.alerts.leaving(vertex)


def named_edges(graph: LabelledGraph, update: Update) -> Ints:
    """The ends of the edges that an update asks to remove, where both exist."""
    index = graph.index
    ends = [(index[a], index[b]) for a, b in update.remove_edges if a in index and b in index]
    return np.array(ends, np.int32).reshape(-1, 2)


def _add(
    state: GraphState,
    edges: EdgeList,
    repeats: RepeatedEdges,
    weigh: Callable[[Additions], Floats] | None,
    patch: bool,
) -> int:
    """Add vertices and edges, and note their kinds and interactions. Return the patches made."""
    graph = state.graph
    version = graph.version
    vertex_count = graph.vertices
    if patch:
        for name in graph.absent(edges.ids):
            graph.add_vertex(name)
    vertices = graph.add_vertices(edges.ids)
    sources = vertices[edges.sources]
    targets = vertices[edges.targets]
    added = Additions(vertices, sources, targets, edges.linking())
    if weigh is not None:
        is_edge = sources != targets
        added = Additions(vertices, sources[is_edge], targets[is_edge], added.weights[is_edge])
        added = added._replace(weights=weigh(added))

    if patch:
        rows = added.sources.tolist(), added.targets.tolist(), added.weights.tolist()
        for a, b, weight in zip(*rows, strict=True):
            if a != b:
                graph.set_edge(a, b, weight, repeats)
        patches = graph.version - version
    else:
        is_changed = graph.adjacency.set_edges(added.sources, added.targets, added.weights, repeats)
        patches = int(is_changed or graph.vertices > vertex_count)

    for kind, places in edges.kinds.items():
        graph.set_kind(vertices[places], kind)
    if edges.interactions is not None:
        graph.record(sources, targets, edges.interactions)
        if state.clears is not None:
            state.clears.interacted(np.concatenate([sources, targets]))
    return patches


def _follow_changes(state: GraphState, patches: int, was_patched: bool) -> SpineChange:
    """Count the patches of a change, and rebuild the spine if need be."""
    graph = state.graph
    state.patches = (state.patches or 0) + patches
    is_due = _due(state, 0)
    if was_patched and is_due and graph.vertices + graph.edges > _TOO_LARGE_TO_REBUILD:
        graph.recycle()
        state.patches = 0
        state.note_update()
        state.trials.graph_changed(rebuilt=True)
        return "patched"
    return follow(state, rebuild=is_due or not was_patched)


def follow(state: GraphState, rebuild: bool) -> SpineChange:
    """Bring the spine and the learners up to date with the graph."""
    if rebuild:
        state.graph.rebuild()
        state.patches = 0
    state.note_update()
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
    added = update.additions()
    slots = graph.numbers_of(added.ids)
    links.claim(slots[added.sources], slots[added.targets])
    links.claim(*named_edges(graph, update).T)


def work_of(graph: LabelledGraph, update: Update) -> int:
    """How many vertices and edges an update touches, at most."""
    work = len(update.ids) + update.added_edges + len(update.remove_edges)
    for name in update.remove_vertices:
        work += 1 + (graph.adjacency.degree(graph.index[name]) if name in graph.index else 0)
    return work


def may_rebuild(state: GraphState, work: int) -> bool:
    """Whether touching so many vertices and edges next may recompute the spine in full."""
    return not _patchable(state, work) or _due(state, work)


def patches_before_rebuild(state: GraphState) -> int:
    """How many more patches are sure not to make a rebuild due, even if each shrinks the graph."""
    if state.patches is None:
        return 0
    size = state.graph.vertices + state.graph.edges
    return int((size * _REBUILD_AFTER - state.patches) / (1 + _REBUILD_AFTER))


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
