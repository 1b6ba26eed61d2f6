"""Cut a graph update that is too large for one record into numbered pieces, which the engine applies as one event."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from stream_app.errors import brief
from stream_app.events import AbortUpdate, Edge, Event, Features, GraphEvent, GraphUpdate, Invalid, Restore, encode
from stream_app.graph.edges import EdgeList, Load
from stream_app.kafka.journal import RECORD_BYTES

# Well under Kafka's usual limit of 1 MB, and well over the longest single edge.
PIECE_BYTES = 256 * 1024
_NUMBER_BYTES = 40  # that a piece's number may add
_ITEMS = 5000
_LISTS = ("remove_edges", "remove_vertices", "add_vertices", "add_edges")


class Cutter:
    """Cuts the steps of one stream. Pieces that come numbered keep any gap, and those that come bare stay bare."""

    def __init__(self) -> None:
        self._added: dict[str, int] = {}  # for each graph with an update open: how many pieces cutting has added

    def cut(self, step: GraphEvent | Load) -> Iterator[GraphEvent]:
        """Yield, lazily, events that do what `step` does and that each fit in a record."""
        if isinstance(step, Load):
            self._added.pop(step.graph, None)
            yield AbortUpdate(graph=step.graph)  # a sender that was killed may have left pieces behind
            yield from _numbered(_load(step.graph, step.edges))
        elif isinstance(step, GraphUpdate):
            yield from self._update(step)
        else:
            if isinstance(step, AbortUpdate) and not step.more:
                self._added.pop(step.graph, None)
            yield step

    def _update(self, update: GraphUpdate) -> Iterator[GraphUpdate]:
        added = self._added.pop(update.graph, None)
        if update.nth_piece is None and (update.more or added is not None):
            yield from _split(update)
        elif update.nth_piece is None:
            yield from _numbered(_split(update))
        else:
            first = update.nth_piece + (added or 0) * (update.nth_piece > 1)
            for number, piece in enumerate(_split(update), first):
                yield replace(piece, nth_piece=number)
                added = number - update.nth_piece
        if update.more:
            self._added[update.graph] = added or 0


def pieces(step: GraphEvent | Load) -> Iterator[GraphEvent]:
    """Cut a step that stands by itself."""
    return Cutter().cut(step)


def is_held(event: Event) -> bool:
    """Whether an event leaves an update open, so that the graph's next update would join it."""
    return isinstance(event, GraphUpdate | AbortUpdate) and event.more


def unsendable(step: object) -> Invalid | None:
    """Why a step of a file cannot go to an input topic, if it cannot."""
    if isinstance(step, Restore):
        return Invalid("an input topic takes no state; use `spinestream state import`", graph=step.graph)
    if isinstance(step, Features) and len(encode(step)) > RECORD_BYTES:
        reason = f"the features of {brief(step.vertex)} take over {RECORD_BYTES:,} bytes; send them in several events"
        return Invalid(reason, graph=step.graph)
    return None


def _numbered(cut: Iterator[GraphUpdate]) -> Iterator[GraphUpdate]:
    for number, piece in enumerate(cut, 1):
        yield replace(piece, nth_piece=number) if piece.more or number > 1 else piece


def _split(update: GraphUpdate) -> Iterator[GraphUpdate]:
    if _fits(update):
        yield update
        return
    blank = GraphUpdate(graph=update.graph, more=True, time=update.time)
    for name in _LISTS:
        yield from _cut(blank, name, getattr(update, name))
    yield replace(blank, more=update.more)


def _load(graph: str, edges: EdgeList) -> Iterator[GraphUpdate]:
    if len(edges.ids) + len(edges.sources) <= _ITEMS:
        yield from _split(GraphUpdate(graph=graph, add_vertices=edges.ids, add_edges=_rows(edges, 0)))
        return
    blank = GraphUpdate(graph=graph, more=True)
    yield from _cut(blank, "add_vertices", edges.ids)
    for start in range(0, len(edges.sources), _ITEMS):
        yield from _cut(blank, "add_edges", _rows(edges, start))
    yield GraphUpdate(graph=graph)


def _rows(edges: EdgeList, start: int) -> list[Edge]:
    columns = (column[start : start + _ITEMS].tolist() for column in (edges.sources, edges.targets, edges.weights))
    return [Edge(edges.ids[a], edges.ids[b], weight) for a, b, weight in zip(*columns, strict=True)]


def _cut(blank: GraphUpdate, name: str, items: list[Any], size: int = _ITEMS) -> Iterator[GraphUpdate]:
    for start in range(0, len(items), size):
        part = items[start : start + size]
        piece = replace(blank, **{name: part})
        if _fits(piece):
            yield piece
        else:
            yield from _cut(blank, name, part, (len(part) + 1) // 2)


def _fits(update: GraphUpdate) -> bool:
    return len(encode(update)) <= PIECE_BYTES - _NUMBER_BYTES
