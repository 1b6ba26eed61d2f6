"""Cut a graph update that is too large for one record into pieces that the engine applies as one event."""

from collections.abc import Iterator
from typing import Any

from stream_app.events import AbortUpdate, Edge, Event, GraphEvent, GraphUpdate, encode
from stream_app.graph.edges import EdgeList, Load

# Well under Kafka's usual limit of 1 MB, and well over the longest single edge.
PIECE_BYTES = 256 * 1024
_ITEMS = 5000
_LISTS = ("remove_edges", "remove_vertices", "add_vertices", "add_edges")


def pieces(step: GraphEvent | Load) -> Iterator[GraphEvent]:
    """Yield, lazily, events that do what `step` does and that each fit in a record."""
    if isinstance(step, Load):
        yield from _load(step.graph, step.edges)
    elif isinstance(step, GraphUpdate) and not _fits(step):
        for name in _LISTS:
            yield from _cut(step.graph, name, getattr(step, name))
        yield GraphUpdate(graph=step.graph, more=step.more)
    else:
        yield step


def is_held(event: Event) -> bool:
    """Whether an event leaves an update open, so that the graph's next update would join it."""
    return isinstance(event, GraphUpdate | AbortUpdate) and event.more


def _load(graph: str, edges: EdgeList) -> Iterator[GraphEvent]:
    yield AbortUpdate(graph=graph)  # a sender that was killed may have left pieces behind
    if len(edges.ids) + len(edges.sources) <= _ITEMS:
        yield from pieces(GraphUpdate(graph=graph, add_vertices=edges.ids, add_edges=_rows(edges, 0)))
        return
    yield from _cut(graph, "add_vertices", edges.ids)
    for start in range(0, len(edges.sources), _ITEMS):
        yield from _cut(graph, "add_edges", _rows(edges, start))
    yield GraphUpdate(graph=graph)


def _rows(edges: EdgeList, start: int) -> list[Edge]:
    columns = (column[start : start + _ITEMS].tolist() for column in (edges.sources, edges.targets, edges.weights))
    return [Edge(edges.ids[a], edges.ids[b], weight) for a, b, weight in zip(*columns, strict=True)]


def _cut(graph: str, name: str, items: list[Any], size: int = _ITEMS) -> Iterator[GraphUpdate]:
    for start in range(0, len(items), size):
        part = items[start : start + size]
        fields: dict[str, Any] = {name: part}
        piece = GraphUpdate(graph=graph, more=True, **fields)
        if _fits(piece):
            yield piece
        else:
            yield from _cut(graph, name, part, (len(part) + 1) // 2)


def _fits(update: GraphUpdate) -> bool:
    return len(encode(update)) <= PIECE_BYTES
